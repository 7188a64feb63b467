"""What tools print reads the same inside a container's log or a system's."""

import json

import pandas as pd
import pytest

import postmortem as pm
from tests import writing
from tests.readers.test_contract import FILES, content_of

WRAPPERS = {
    "Compose": "web-1 | {}".format,
    "kubectl": "2026-03-04T09:15:07.000000000Z {}".format,
    "CRI": "2026-03-04T09:15:07.0Z stdout F {}".format,
    "Docker": lambda line: json.dumps(
        {"log": f"{line}\n", "stream": "stdout", "time": "2026-03-04T09:15:07Z"}
    ).replace(">", "\\u003e"),
    "journal": "Mar 04 09:15:07 web-1 java[310]: {}".format,
    "journal as JSON": lambda line: json.dumps(
        {"__REALTIME_TIMESTAMP": "1772615707000000", "_PID": "310", "MESSAGE": line}
    ),
    "rsyslog": lambda line: f"2026-03-04T09:15:07.25+01:00 web-1 shop: {line}".replace(
        "\t", "#011"
    ),
    "RFC 5424": "<14>1 2026-03-04T09:15:07Z web-1 shop 310 - - {}".format,
    "service wrapper": "INFO   | jvm 1    | 2026/03/04 09:15:07 | {}".format,
}
PRINTED = ["thread dump", "javacore", "heap histogram", "GC log", "top output", "socket list"]


def wrapped(text, wrapper):
    return "".join(f"{WRAPPERS[wrapper](line)}\n" for line in text.splitlines())


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("kind", PRINTED)
def test_a_wrapped_file_reads_as_the_bare_one(kind, wrapper, write):
    read, text = FILES[kind]
    bare = content_of(read(write(text)))
    pd.testing.assert_frame_equal(content_of(read(write(wrapped(text, wrapper)))), bare)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_thread_dump_is_found_in_a_wrapped_log(wrapper, write):
    text = writing.log([(0, "INFO", "Started")] * 30) + FILES["thread dump"][1]
    bare, inside = (pm.load(write(each)).threads for each in (text, wrapped(text, wrapper)))
    assert len(bare) == 1
    assert inside[["thread", "stack", "line"]].equals(bare[["thread", "stack", "line"]])


def test_another_process_in_the_journal_does_not_break_a_stack(write):
    lines = wrapped(writing.dump(writing.thread("t", "RUNNABLE", "a.B.f", "a.B.g")), "journal")
    before, frame, after = lines.rpartition("Mar 04 09:15:07 web-1 java[310]: \tat")
    other = wrapped("a.OddError\n\tat a.C.h(C.java:1)", "journal").replace("310", "77")
    assert len(pm.read_thread_dump(write(before + other + frame + after))["stack"][0]) == 2


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (pm.read_gc_log, "[0.004s][info][gc] Using G1\n"),
        (pm.read_sockets, writing.SS.splitlines()[0]),
        (pm.read_heap_histogram, " num  #instances  #bytes  class name\n"),
    ],
)
def test_a_known_format_with_no_rows_says_so(read, text, write):
    with pytest.warns(pm.EvidenceWarning, match="no row"):
        assert read(write(text)).empty


def test_a_logs_own_fields_are_no_thread_dump(write):
    with pytest.raises(pm.InputError, match="not a thread dump"):
        pm.read_thread_dump(write('ts=2026-03-04T09:15:07Z msg="paid" id=7\n'))
