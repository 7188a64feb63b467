"""Logs whose first lines do not tell how the rest is written."""

import json
from datetime import datetime, timedelta
from itertools import product

import pandas as pd
import pytest

import postmortem as pm

START = datetime(2026, 3, 14, 9)


def record(at, key="ts", **fields):
    return json.dumps({key: f"{at:%FT%T}Z", **fields})


WRITERS = {
    "log4j": lambda at, level, text: f"{at:%F %T},000 {level} [main] a.Cart - {text}",
    "json": lambda at, level, text: record(at, level=level, msg=text),
    "other keys": lambda at, level, text: record(at, "@timestamp", severity=level, message=text),
    "json epoch": lambda at, level, text: json.dumps(
        {"ts": pd.Timestamp(at).timestamp(), "level": level, "msg": text}
    ),
    "logfmt": lambda at, level, text: f'time={at:%FT%T}Z level={level} msg="{text}"',
    "bracketed": lambda at, level, text: f"[{at:%d/%b/%Y %T}] [{level}] {text}",
    "level first": lambda at, level, text: f"{level} [main] {at:%F %T} Cart.java:9 - {text}",
    "klog": lambda at, level, text: f"{level[0]}{at:%m%d %T}.000000 1 cart.go:8] {text}",
    "no date": lambda at, level, text: f"{at:%T}.000 [main] {level} a.Cart - {text}",
    "rearranged": lambda at, level, text: f"{at:%F %T},000 [7] [main] a.Cart {level}: {text}",
}
TEXTS = ["Cart is empty", "Paid by card", "Could not reach the bank"]


def events(*stretches):
    """(writer, count) to lines, and the time, level and message that each should be read as."""
    writers = [WRITERS[name] for name, count in stretches for _ in range(count)]
    rows = [
        (START + timedelta(seconds=n), ["INFO", "ERROR"][n % 2], TEXTS[n % 3])
        for n in range(len(writers))
    ]
    return "".join(f"{write(*row)}\n" for write, row in zip(writers, rows, strict=True)), rows


def read(path, **options):
    logs = pm.read_logs(path, **options)
    assert logs["detail"].isna().all()
    return list(zip(logs["time"].dt.tz_localize(None), logs["level"], logs["message"], strict=True))


@pytest.mark.parametrize(
    ("first", "second"),
    [*product(["log4j", "json"], WRITERS), ("no date", "json"), ("no date", "log4j")],
)
def test_a_stretch_in_another_layout_far_into_a_file_is_read(first, second, write):
    text, rows = events((first, 6000), (second, 30), (first, 30))
    assert read(write(text)) == rows


def test_any_number_of_layouts_in_any_number_of_chunks(write, small_chunks):
    text, rows = events(*[(name, 300) for name in WRITERS if name != "rearranged"])
    assert [row[:2] for row in read(write(text))] == [row[:2] for row in rows]


@pytest.mark.parametrize(
    "quoted",
    [
        '{"order": 7, "created_date": "2026-03-14T09:00:00Z"}',
        "\n".join(f"{n} | ann | 2019-01-02 10:00:00 | paid" for n in range(30)),
        "java.lang.IllegalStateException: expired at 2026-03-14 09:00:00",
        "03/04/2019 10:00:00 could be either",
    ],
    ids=["payload", "table", "exception", "ambiguous date"],
)
def test_a_quoted_time_opens_no_event(quoted, write):
    text, rows = events(("log4j", 6000))
    logs = pm.read_logs(write(f"{text}{quoted}\n"))
    assert (len(logs), logs["detail"].iloc[-1]) == (len(rows), quoted)


@pytest.mark.parametrize("every", [1, 7])
@pytest.mark.parametrize("quiet", [0, 6000])
@pytest.mark.parametrize(("message", "days"), [("Hook said:", 0), ("Hook said", -30)])
def test_a_quoted_record_is_detail(message, days, quiet, every, write, small_chunks):
    lines, details = [], []
    for n in range(quiet + 700):
        at = START + timedelta(seconds=n)
        lines.append(WRITERS["log4j"](at, "INFO", message))
        if n >= quiet and n % every == 0:
            details.append(WRITERS["json"](at + timedelta(days), "error", "Build broke"))
            lines.append(details[-1])
    logs = pm.read_logs(write("\n".join(lines) + "\n"))
    assert (len(logs), list(logs["detail"].dropna())) == (quiet + 700, details)


def test_quoted_records_are_told_from_events_of_the_same_shape(write):
    text, rows = events(*[("log4j", 5), ("json", 1)] * 9, ("log4j", 1))
    quoted = [WRITERS["json"](START + timedelta(days), "error", "Broke") for days in (-9, 9, 0)]
    for message, payload in zip(["Was", "Will be", "Is:"], quoted, strict=True):
        text += f"{WRITERS['log4j'](rows[-1][0], 'INFO', message)}\n{payload}\n"
    logs = pm.read_logs(write(text))
    assert (len(logs), list(logs["detail"].dropna())) == (len(rows) + 3, quoted)


def test_a_record_among_lines_with_no_year_is_an_event(write):
    text, rows = events(*[("klog", 5), ("json", 1)] * 9)
    assert len(read(write(text.replace("2026", "2019")))) == len(rows)


def test_the_lines_around_settle_an_ambiguous_date(write):
    text = "2026-03-04 09:00:00 INFO up\n04/03/2026 09:00:01 INFO still up\n"
    assert pm.read_logs(write(text))["time"].diff()[1] == pd.Timedelta("1s")


@pytest.mark.parametrize("name", ["log4j", "json", "level first"])
@pytest.mark.parametrize("banner", [3000, 12_000])
def test_a_log_is_found_below_a_long_banner(name, banner, write):
    text, rows = events((name, 9))
    with pytest.warns(pm.EvidenceWarning, match=f"{banner + 1:,} skipped"):
        path = write(
            "Built at 2025-01-20 10:00:00\n" + "loaded /opt/shop/lib/cart.jar\n" * banner + text
        )
        assert read(path) == rows


def test_a_stated_layout_is_found_below_a_long_banner(write):
    text, rows = events(("log4j", 9))
    assert read(write("loaded cart.jar\n" * 20_000 + text), layout="%d %p [%t] %c - %m%n") == rows


def test_labels_are_found_below_what_compose_built(write):
    text, rows = events(("json", 9))
    labelled = "".join(f"web-1  | {line}\n" for line in text.splitlines())
    assert read(write("#5 copying files\n" * 50 + labelled)) == rows


def test_each_of_hundreds_of_services_is_read(write):
    names = [f"{a}{b}" for a in "abcdefghijk" for b in "abcdefghijklmnopqrst"]
    text = "".join(f"{name}-1 | {record(START, msg='up')}\n" for name in names)
    assert len(pm.read_logs(write(text))) == len(names)


DIFF = (
    "diff --git a/app.ini b/app.ini\n--- a/app.ini\n+++ b/app.ini\n@@ -1 +1 @@\n-size=9\n+size=1\n"
)


@pytest.mark.parametrize("above", [0, 1])
def test_a_log_that_quotes_a_diff_is_a_log(above, write):
    text = events(("log4j", above))[0] + DIFF + events(("log4j", 2))[0]
    assert len(pm.read_logs(write(text))) == above + 2


def test_a_diff_that_quotes_a_log_is_a_diff(write):
    line = events(("log4j", 1))[0]
    text = f"2026-03-14 09:00:00 Shrink it\n\n    {line}\n" + DIFF.replace("size=1\n", line)
    assert list(pm.read_changes(write(text))["path"]) == ["app.ini"]


def test_two_line_headers_that_come_late_keep_their_level(write):
    text = events(("log4j", 6000))[0] + "Mar 14, 2026 11:00:00 AM a.Cart pay\nSEVERE: No bank\n"
    assert read(write(text))[-1] == (START + timedelta(hours=2), "ERROR", "No bank")


def test_indented_json_is_read_in_chunks_too(write, small_chunks):
    text, rows = events(("json", 900))
    assert (
        read(write(json.dumps([json.loads(line) for line in text.splitlines()], indent=2))) == rows
    )


@pytest.mark.parametrize(
    "line",
    [
        "2026-03-14 11:00:00 [ERROR] No bank",
        '{"ts":1773486000000,"level":"error","msg":"No bank"}',
        "worker 7 | 14 Mar 2026 11:00:00 ERROR No bank",
    ],
)
def test_one_line_unlike_all_before_it_is_an_event(line, write):
    text = "2026-03-14 09:00:00 [main] Cart is empty\n" * 9000
    assert read(write(f"{text}{line}\n"))[-1] == (START + timedelta(hours=2), "ERROR", "No bank")


def test_a_log_without_levels_that_quotes_a_diff_is_a_log(write):
    line = "Mar 14 09:00:00 web deploy[7]: applied\n"
    assert len(pm.read_logs(write(line + DIFF * 3 + line))) == 2


UNTIMED = {
    "winston": lambda at, level, text: json.dumps({"level": level.lower(), "message": text}),
    ".NET's JSON": lambda at, level, text: json.dumps({"LogLevel": level.title(), "Message": text}),
    ".NET": lambda at, level, text: (
        f"{'fail' if level == 'ERROR' else 'info'}: A.B[0]\n      {text}"
    ),
    "indented": lambda at, level, text: json.dumps(
        json.loads(WRITERS["json"](at, level, text)), indent=2
    ),
}


@pytest.mark.parametrize("first", ["log4j", "json"])
@pytest.mark.parametrize("second", UNTIMED)
@pytest.mark.parametrize("end", ["\n", "  \n"])
def test_records_with_no_time_or_over_many_lines_are_events_too(first, second, end, write):
    text, rows = events((first, 700))
    more = [
        (START + timedelta(seconds=699), level, f"Now {level}") for level in ["INFO", "ERROR"] * 3
    ]
    text += "".join(f"{UNTIMED[second](*row)}\n" for row in more).replace("\n", end)
    logs = pm.read_logs(write(text))
    found = zip(logs["time"].dt.tz_localize(None), logs["level"], logs["message"], strict=True)
    assert list(found) == rows + more


@pytest.mark.parametrize(
    ("message", "payload"),
    [("Hook said", '{"level": "error", "message": "No"}'), ("Got", '{\n  "level": "error"\n}')],
)
def test_a_payload_with_no_time_is_detail(message, payload, write):
    text, _ = events(("log4j", 9))
    logs = pm.read_logs(write(f"{text}{WRITERS['log4j'](START, 'INFO', message)}\n{payload}\n"))
    assert (len(logs), logs["detail"].iloc[-1]) == (10, payload)
