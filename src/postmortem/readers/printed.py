"""What a tool printed, without what a container runtime or a system log put around each line."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from postmortem.readers.files import File, Line
from postmortem.readers.logs.layout import bare_lines

_LINES_AT_ONCE = 100_000
_UNDER_A_PREFIX = " " * 20  # journalctl indents a message's further lines past its prefix
_CLOCK = r"\d\d:\d\d:\d\d[\d.,]*"
_SYSLOG_TIME = (
    rf"\w{{3}} +\d+ {_CLOCK}|[\d-]{{10}}T{_CLOCK}(?:Z|[+-]\d\d:?\d\d)"
    rf"|\w{{3}} [\d-]{{10}} {_CLOCK} \S+|\[ *\d+\.\d{{6}}\]|\d{{10}}\.\d{{6}}"
)
_SYSLOG_WRITER = r"(?:[\w.-]+ )?[\w./@-]+\[[\w.]+\]|[\w.-]+ [a-z/][\w./@-]*"
# Each has one group, which tells the writers that share a file apart.
_PREFIX = re.compile(
    "|".join(
        (
            rf"(?:<\d+>)?(?:{_SYSLOG_TIME}) ({_SYSLOG_WRITER}):(?: |$)",
            r"<\d+>1 \S+ (\S+ \S+ \S+) \S+ (?:-|(?:\[[^\]]*\])+)(?: |$)",  # RFC 5424
            rf"[A-Z]+ +\| (jvm \d+) +\| [\d/]+ {_CLOCK} \|(?: |$)",  # Java Service Wrapper
            rf" *[\d-]{{10}}T{_CLOCK}\S* (\[[\w/]+\]) (?:OUT|ERR)(?: |$)",  # Cloud Foundry
            rf"[\d-]{{10}}T{_CLOCK}(?:Z|[+-]\d\d:?\d\d)()[ \t]",  # a collector's time alone
        )
    )
)
_FORWARDED = re.compile(r'"(?:MESSAGE|log|textPayload)" ?: ?("(?:[^"\\]|\\.)*+")')
_WRITER = re.compile(r'"(?:_PID|pod_name)" ?: ?"([^"]*)"')


def printed_lines(file: File, near: re.Pattern[bytes]) -> Iterator[Line]:
    """As `File.lines`, but as each process wrote them, and one process after another."""
    lines = bare_lines(file, near)
    while batch := list(islice(lines, _LINES_AT_ONCE)):
        yield from chain.from_iterable(_by_writer(batch).values())


def _by_writer(lines: Iterable[Line]) -> dict[str, list[Line]]:
    written: dict[str, list[Line]] = defaultdict(list)
    writer = ""
    for number, text in lines:
        if prefix := _PREFIX.match(text):
            writer = prefix[prefix.lastindex or 0]
            text = text[prefix.end() :].replace("#011", "\t")  # as rsyslog escapes a tab
        elif text.startswith("{") and (message := _FORWARDED.search(text)):
            writer = named[1] if (named := _WRITER.search(text)) else ""
            with suppress(ValueError):
                parts = json.loads(message[1]).encode(errors="replace").splitlines()
                written[writer] += [(number, part.decode()) for part in parts]
            continue
        elif not text.startswith(_UNDER_A_PREFIX):
            writer = ""
        written[writer].append((number, text))
    return written
