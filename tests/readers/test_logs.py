import gzip
import json
import os
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import postmortem as pm
from tests import writing

MOMENT = pd.Timestamp("2026-03-04 09:15:07Z")
MESSAGES = [
    "Cart is empty",
    "Payment of 12 refused",
    "Could not reach the bank",
    "Retrying",
    "Gave up on it",
]


def values(column):
    return [None if pd.isna(value) else value for value in column]


@pytest.mark.parametrize(
    ("header", "level", "logger", "thread"),
    [
        (
            "2026-03-04 09:15:07,000 WARN [pool-1-thread-2] a.b.Cart - ",
            "WARN",
            "a.b.Cart",
            "pool-1-thread-2",
        ),
        (
            "2026-03-04 09:15:07.000  INFO 77 --- [   main] a.b.Cart     : ",
            "INFO",
            "a.b.Cart",
            "main",
        ),
        ("2026-03-04 09:15:07,000 - shop - CRITICAL - ", "FATAL", "shop", None),
        (
            "2026-03-04 09:15:07.000 | ERROR    | shop.cart:pay:12 - ",
            "ERROR",
            "shop.cart:pay:12",
            None,
        ),
        ("[2026-03-04T09:15:07,000][DEBUG][a.b.Cart   ] ", "DEBUG", "a.b.Cart", None),
        (
            "[2026-03-04 09:15:07,000: WARNING/Worker-1] shop.cart: ",
            "WARN",
            "shop.cart",
            "Worker-1",
        ),
        ("ERROR [main] 2026-03-04 09:15:07,000 Cart.java:93 - ", "ERROR", "Cart.java:93", "main"),
        ("2026-03-04 09:15:07,000 - util.py[DEBUG]: ", "DEBUG", "util.py", None),
        ("2026-03-04 09:15:07 INFO SendThread_1 - ", "INFO", None, "SendThread_1"),
        ("2026-03-04 09:15:07 INFO a.Cart \u2013 ", "INFO", "a.Cart", None),
        ("26/03/04 09:15:07 INFO a.Cart: ", "INFO", "a.Cart", None),
        ("04.03.2026 09:15:07 <W> ", "WARN", None, None),
        ("E0304 09:15:07.000000       1 cart.go:86] ", "ERROR", "cart.go:86", None),
        ("Mar  4 09:15:07 web-1 shop[12]: ", None, "shop", None),
        ("<11>Mar  4 09:15:07 web-1 shop[12]: ", "ERROR", "shop", None),
        ("<11>1 2026-03-04T09:15:07Z web-1 shop 12 - - ", "ERROR", "shop", "12"),
        ("[Wed Mar 04 09:15:07.000000 2026] [core:error] ", "ERROR", None, None),
        ("10.0.0.1 - - [04/Mar/2026:10:15:07 +0100] ", None, None, None),
        ("1772615707000 INFO ", "INFO", None, None),
        ("Mar 04, 2026 9:15:07 AM a.b.Cart pay\nSEVERE: ", "ERROR", "a.b.Cart", None),
    ],
)
def test_layout_is_inferred(header, level, logger, thread, write):
    table = pm.read_logs(write("".join(f"{header}{message}\n" for message in MESSAGES)), year=2026)
    assert list(table["message"]) == MESSAGES
    assert set(table["time"]) == {MOMENT}
    assert values(table.iloc[0][["level", "logger", "thread"]]) == [level, logger, thread]


@pytest.mark.parametrize(
    "layout",
    ["%p|%t|%d{dd-MM-yyyy HH:mm:ss}|%m%n", r"(?P<level>\w+)\|(?P<thread>\w+)\|(?P<time>[^|]+)\|"],
)
def test_a_stated_layout_wins(layout, write):
    row = pm.read_logs(write("WARN|main|14-03-2026 09:15:07|a|b\n"), layout=layout).iloc[0]
    assert list(row[["level", "thread", "message", "time"]]) == [
        "WARN",
        "main",
        "a|b",
        MOMENT + pd.Timedelta(days=10),
    ]


def test_three_spellings_of_one_second_stay_in_file_order(write):
    stamps = ["09:15:07Z", "12:15:07+03:00", "09:15:07Z"]
    table = pm.read_logs(
        write("".join(f"2026-03-04T{stamp} INFO line {n}\n" for n, stamp in enumerate(stamps)))
    )
    assert list(table["time"]) == [MOMENT] * 3
    assert list(table["message"]) == ["line 0", "line 1", "line 2"]


def test_a_stated_zone_wins_over_the_setting(write):
    path = write(
        "2026-03-04 09:15:07 UTC a\n2026-03-04 09:15:07.000 UTC b\n2026-03-04 18:15:07 c\n"
    )
    assert list(pm.read_logs(path, tz="Asia/Tokyo")["time"]) == [MOMENT] * 3


def test_the_hour_that_repeats_in_autumn_is_placed_by_file_order(write):
    path = write("2026-10-25 02:59:00 INFO a\n2026-10-25 02:01:00 INFO b\n")
    assert pm.read_logs(path, tz="Europe/Berlin")["time"].diff()[1] == pd.Timedelta(minutes=2)


@pytest.mark.parametrize("year", [None, 2025])
@pytest.mark.parametrize("rotated", [False, True])
def test_syslog_crosses_new_year(year, rotated, write):
    lines = ["Dec 31 23:59:58 web cron[1]: a\n", "Jan  1 00:00:02 web cron[1]: b\n"]
    paths = (
        [write(lines[0], "log.1"), write(lines[1], "log")] if rotated else [write("".join(lines))]
    )
    for path in paths:
        os.utime(path, (0, datetime(2026, 1, 2, tzinfo=UTC).timestamp()))
    assert list(pm.read_logs(paths, year=year)["time"]) == [
        pd.Timestamp("2025-12-31 23:59:58Z"),
        pd.Timestamp("2026-01-01 00:00:02Z"),
    ]


def test_an_ambiguous_date_is_settled_by_a_later_line_or_refused(write):
    ambiguous = "03/04/2026 09:15:07 INFO a line\n"
    with pytest.raises(pm.InputError, match="03/04/2026 could be day first or month first"):
        pm.read_logs(write(ambiguous))
    assert pm.read_logs(write(ambiguous), layout="MM/dd/yyyy")["time"][0] == MOMENT
    assert (
        pm.read_logs(write(ambiguous * 20_000 + "03/13/2026 09:15:07 INFO b\n"))["time"][0]
        == MOMENT
    )


def test_a_chained_traceback_is_one_event(write):
    trace = (
        'Traceback (most recent call last):\n  File "a.py", line 1, in f\nKeyError: 1\n\nDuring'
        " handling of the above exception, another exception occurred:\n\nTraceback (most recent"
        ' call last):\n  File "a.py", line 3, in f\nValueError: expired 2026-01-01 00:00:00'
    )
    table = pm.read_logs(
        write(writing.log([(0, "ERROR", f"failed\n{trace}"), (1, "INFO", "next")]))
    )
    assert values(table["detail"]) == [trace, None]
    assert list(table["line"]) == [1, 11]


def test_a_banner_is_reported_and_is_no_event(write):
    with pytest.warns(pm.EvidenceWarning, match="1 skipped .* line 1"):
        assert len(pm.read_logs(write("== shop ==\n" + writing.log([(0, "INFO", "up")])))) == 1


def test_rotations_are_read_oldest_first(write, tmp_path):
    write(writing.log([(2, "INFO", "new")]), "app.log")
    write(gzip.compress(writing.log([(1, "INFO", "old")]).encode()), "app.log.1.gz")
    assert list(pm.read_logs(f"{tmp_path}/app.log*")["message"]) == ["old", "new"]


def test_json_fields_stay_reachable_and_a_torn_line_is_reported(write):
    record = {
        "time": 1772615707000,
        "level": 50,
        "msg": "no",
        "err": {"stack": "at f"},
        "req": {"id": 7},
    }
    with pytest.warns(pm.EvidenceWarning, match="line 2"):
        table = pm.read_logs(
            write(f'{json.dumps(record)}\n{{"time": 17726\n{json.dumps(record)}\n')
        )
    assert list(table.iloc[1][["time", "level", "message", "detail"]]) == [
        MOMENT,
        "ERROR",
        "no",
        "at f",
    ]
    assert list(pm.log_fields(table)["req.id"]) == [7, 7]


RECORDS = [
    {"time": "2026-03-04T09:15:07Z", "msg": text, "all": [{"n": float("nan")}]} for text in "ab"
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(json.dumps(each, indent=2) for each in RECORDS),
        "[" + ",\n".join(map(json.dumps, RECORDS)) + "]",
    ],
    ids=["array", "indented array", "jq", "a record a line"],
)
def test_json_that_is_not_one_record_a_line(text, write):
    assert list(pm.read_logs(write(text))["message"]) == ["a", "b"]


def test_a_logfmt_key_inside_a_quoted_value_is_not_a_field(write):
    row = pm.read_logs(
        write('time="2026-03-04T17:15:07+08:00" msg="set level=debug \\"now\\"" level=warning\n')
    ).iloc[0]
    assert list(row[["time", "level", "message"]]) == [MOMENT, "WARN", 'set level=debug "now"']


@pytest.mark.parametrize("runtime", ["docker", "cri"])
def test_container_wrapping_is_taken_off_and_split_lines_joined(runtime, write):
    pieces = [
        "2026-03-04 17:15:07 ERROR a.Cart - half ",
        "and half\n",
        "\tat a.Cart.pay(Cart.java:1)\n",
        "2026-03-04 17:15:07 INFO a.Cart - next\n",
    ]
    wrap = {
        "docker": lambda text: json.dumps(
            {"log": text, "stream": "stdout", "time": "2026-03-04T09:15:07Z"}
        ),
        "cri": lambda text: (
            f"2026-03-04T09:15:07Z stdout {'F' if text[-1] == chr(10) else 'P'}"
            f" {text.rstrip(chr(10))}"
        ),
    }[runtime]
    table = pm.read_logs(write("".join(f"{wrap(piece)}\n" for piece in pieces)))
    assert list(table["message"]) == ["half and half", "next"]
    assert list(table.iloc[0][["time", "level", "detail"]]) == [
        MOMENT,
        "ERROR",
        "\tat a.Cart.pay(Cart.java:1)",
    ]


CHINESE = writing.log([(n, "WARN", f"连接数据库超时，正在进行第{n}次重试") for n in range(30)])


@pytest.mark.parametrize(
    "saved",
    [
        CHINESE.encode("gbk"),
        CHINESE.encode("utf-16-le"),
        CHINESE.replace(" ", "\u00a0").encode(),
        CHINESE.replace("WARN", "\x1b[33mWARN\x1b[0m").encode(),
        b"\0" * 1_000_001 + CHINESE.encode(),
        CHINESE.encode() + b"2026-03-04 09:1",
        b"\xff\xfd\n" + CHINESE.encode(),
    ],
    ids=["GBK", "UTF-16", "pasted", "colour", "NULs", "half-written", "invalid bytes"],
)
def test_a_log_from_a_failing_machine_reads_like_the_clean_one(saved, write):
    columns = ["time", "level", "logger", "thread", "message", "detail"]
    pd.testing.assert_frame_equal(
        pm.read_logs(write(saved, "saved"))[columns], pm.read_logs(write(CHINESE))[columns]
    )


def test_utf8_that_first_appears_late_is_still_utf8(write):
    assert (
        pm.read_logs(write(writing.log(writing.traffic(300)) + CHINESE))["message"]
        .iloc[-1]
        .startswith("连接")
    )


def test_an_event_that_spans_two_chunks_is_read_once_and_whole(write, request):
    path = write(
        writing.log(
            [(n, "ERROR", f"failure {n}" + "\n\tat a.B.c(B.java:1)" * (n % 40)) for n in range(900)]
        )
    )
    whole = pm.read_logs(path)
    request.getfixturevalue("small_chunks")
    pd.testing.assert_frame_equal(pm.read_logs(path), whole)
    assert len(whole) == 900


words = st.text("abcxyzé中", min_size=1, max_size=8)


@given(
    st.lists(
        st.tuples(
            st.integers(0, 10**7),
            st.sampled_from(["INFO", "WARN"]),
            st.lists(words, min_size=1).map(" ".join),
        ),
        min_size=1,
    )
)
def test_what_is_written_is_read(write, written):
    written.sort(key=lambda event: event[0])
    records = [
        {"ts": 1772615700 + at, "level": level, "msg": message} for at, level, message in written
    ]
    for text in (writing.log(written), "\n".join(map(json.dumps, records))):
        table = pm.read_logs(write(text), encoding="utf-8")
        seconds = (table["time"] - pd.Timestamp(writing.START, tz="UTC")).dt.total_seconds()
        assert list(zip(seconds, table["level"], table["message"], strict=True)) == written


CONTAINER_OUTPUT = [
    "2026-03-04 09:15:07,000 ERROR [main] a.b.Cart - Could not pay",
    "java.io.IOException: no bank",
    "\tat a.b.Cart.pay(Cart.java:3)",
    "2026-03-04 09:15:07,000 INFO [main] a.b.Cart - Retrying",
]


@pytest.mark.parametrize(
    "prefix",
    [
        "web-1  | ",
        "[pod/web-5d9/app] ",
        "2026-03-04T09:15:07.000000000Z ",
        "[pod/web-5d9/app] 2026-03-04T10:15:07.000000000+01:00 ",
    ],
)
@pytest.mark.parametrize(
    "lines", [CONTAINER_OUTPUT, ['{"ts": "2026-03-04T09:15:07Z", "level": "warn", "msg": "Slow"}']]
)
def test_a_collectors_prefix_changes_only_whose_an_event_is(prefix, lines, write):
    bare, prefixed = (
        pm.read_logs(write("".join(f"{before}{line}\n" for line in lines)))
        for before in ("", prefix)
    )
    whose = ["context", "service", "instance"]
    pd.testing.assert_frame_equal(prefixed.drop(columns=whose), bare.drop(columns=whose))


def test_interleaved_containers_keep_their_own_layouts_and_traces(write):
    cache = "cache-1 | 1:M 04 Mar 2026 09:15:07.000 * Saved\n"
    table = pm.read_logs(write("".join(f"web-1   | {line}\n{cache}" for line in CONTAINER_OUTPUT)))
    web = table[table["context"] == "web-1"]
    assert len(table) == 6 and set(table["time"]) == {MOMENT}
    assert values(web["detail"]) == ["\n".join(CONTAINER_OUTPUT[1:3]), None]


def test_a_container_that_comes_late_in_the_file_is_read(write):
    early = f"web-1 | {CONTAINER_OUTPUT[3]}\n" * 6000
    table = pm.read_logs(write(early + 'db-1  | {"ts": "2026-03-04T09:15:07Z", "msg": "Full"}\n'))
    assert table["message"].iloc[-1] == "Full"


def test_an_undated_event_takes_the_time_of_the_one_before(write):
    table = pm.read_logs(write(f"{CONTAINER_OUTPUT[3]}\nERROR:    Worker died\n" * 3))
    assert list(table["level"]) == ["INFO", "ERROR"] * 3 and set(table["time"]) == {MOMENT}


@pytest.mark.parametrize(
    "event",
    [
        "2026-03-04 09:15:07 fail: Shop.Orders[0]\n      Could not pay",
        "E, [2026-03-04T09:15:07.000000 #12] ERROR -- : Could not pay",
    ],
)
def test_the_consoles_of_dotnet_and_ruby(event, write):
    first = pm.read_logs(write(f"{event}\n")).iloc[0]
    assert (first["time"], first["level"], first["message"]) == (MOMENT, "ERROR", "Could not pay")


def test_a_line_without_the_usual_tag_keeps_its_first_word(write):
    lines = ["eth0: link up"] * 20 + ["Out of memory"]
    table = pm.read_logs(write("".join(f"[Wed Mar  4 09:15:07 2026] {line}\n" for line in lines)))
    assert list(table["message"][-2:]) == ["link up", "Out of memory"]


def test_seconds_and_nanoseconds_in_hexadecimal(write):
    line = f"{int(MOMENT.timestamp()):x}.{250_000_000:08x} 0xffff95307020 slapd starting\n"
    assert pm.read_logs(write(line))["time"].tolist() == [MOMENT + pd.Timedelta("250ms")]


@pytest.mark.parametrize("session", ["", "ann@shop ", "user=ann,db=shop,app=my app "])
def test_postgres_levels_among_statements_and_behind_any_prefix(session, write):
    head = "2026-03-04 09:15:07.000 UTC [71] "
    failure = ["ERROR:  no such row", "DETAIL:  id 4", "HINT:  look again", "STATEMENT:  select 1"]
    lines = ["LOG:  ready"] * 5000 + [session + line for line in failure]
    for part in (lines, lines[-5:], lines[-4:] * 9):
        table = pm.read_logs(write("".join(f"{head}{line}\n" for line in part))).tail(1)
        assert values(table["level"]) == ["ERROR"]
        assert list(table["message"]) == ["no such row"]
        assert list(table["detail"]) == ["\n".join(failure[1:])]
        assert set(values(table["context"])) == {session.strip() or None}


def test_a_few_levels_of_a_programs_own_do_not_hide_the_usual_ones(write):
    lines = ["INFO: up", "AUDIT: seen", "ERROR: down"] * 4
    table = pm.read_logs(write("".join(f"2026-03-04 09:15:07 [7] {line}\n" for line in lines)))
    assert values(table["level"]) == ["INFO", None, "ERROR"] * 4


def test_rfc_5424_with_structured_data_and_dashes(write):
    data = r'[a@1 path="x\]y \"z\""][b@1]'
    table = pm.read_logs(
        write(
            "<10>1 - - pump - - - Dry\n"
            f"<12>1 2026-03-04T09:15:07Z web shop 7 M1 {data} [cart] Slow\n"
            "<14>1 2026-03-04T09:15:07Z web shop - - [beat@1]\n"
        )
    )
    assert list(table["message"]) == ["Dry", "[cart] Slow", "[beat@1]"]
    assert values(table["thread"]) == [None, "7", None]
    assert table["context"][1] == f"web {data}" and set(table["time"]) == {MOMENT}


def cri(*rows):
    return "".join(f"2026-03-04T09:15:{at:02}Z {stream} F {text}\n" for at, stream, text in rows)


def test_a_trace_stays_in_its_stream_across_chunks(write, small_chunks):
    error, *trace, info = CONTAINER_OUTPUT
    rows = [row for line in (error, *trace) for row in ((7, "stderr", line), (7, "stdout", info))]
    table = pm.read_logs(write(cri(*rows * 200)))
    assert values(table["detail"]) == ["\n".join(trace), None, None, None] * 200


def test_output_that_reaches_the_runtime_later_is_an_event_with_its_own_time(write):
    trace = ["panic: no map", "goroutine 1 [running]:", "main.pay(0x1)", "\t/cart.go:3"]
    rows = [(7, "stdout", CONTAINER_OUTPUT[3])] * 9 + [(40, "stdout", line) for line in trace]
    last = pm.read_logs(write(cri(*rows))).iloc[-1]
    assert (last["time"].second, last["message"], last["detail"]) == (
        40,
        trace[0],
        "\n".join(trace[1:]),
    )


def test_a_torn_line_of_dockers_is_counted(write):
    line = json.dumps({"log": "up\n", "stream": "stdout", "time": "2026-03-04T09:15:07Z"})
    with pytest.warns(pm.EvidenceWarning, match="1 skipped .* line 3"):
        assert len(pm.read_logs(write(f"{line}\n{line}\n{line[:-4]}\n{line}\n"))) == 3


@pytest.mark.parametrize("label", ["", "web-1  | "])
def test_the_time_that_docker_repeats_inside_a_long_line_is_taken_out(label, write):
    time = "2026-03-04T09:15:07.000000000Z "
    message = "x" * 300 + time + "y" * 40_000
    pieces = [message[at : at + 2**14] for at in range(0, len(message), 2**14)]
    table = pm.read_logs(write(label + "".join(time + piece for piece in pieces) + "\n"))
    assert list(table["message"]) == [message]


def test_a_json_record_that_breaks_its_line_is_one_event(write):
    head = '{"timestamp": "2026-03-04T09:15:07,000Z", "level": "WARN", "message": "No shard"'
    text = f'{head}, \n"stacktrace": ["a.Gone: x",\n"at a.B.c(B.java:1)"] }}\n' * 2 + f"{head} }}\n"
    table = pm.read_logs(write(text))
    assert list(table["line"]) == [1, 4, 7] and set(table["time"]) == {MOMENT}
    assert "B.java:1" in table["detail"][0]


def test_fields_named_like_our_columns_can_be_joined(write):
    table = pm.read_logs(write('{"time": 1772615707, "level": "warn", "file": "a.go", "n": 1}\n'))
    row = table.join(pm.log_fields(table)).iloc[0]
    assert list(row[["level", "fields.level", "fields.file", "n"]]) == ["WARN", "warn", "a.go", 1]


def test_a_runtime_is_recognised_below_a_banner(write):
    table = pm.read_logs(write("== pod ==\n" * 30 + cri((7, "stdout", CONTAINER_OUTPUT[3]))))
    assert list(table["message"]) == ["Retrying"]
