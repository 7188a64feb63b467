import json

import pandas as pd
import pytest

import postmortem as pm
from postmortem.readers.files import HEAD_BYTES
from postmortem.readers.logs.structured.roles import KNOWN

TIME = "2026-03-04T09:15:07Z"
TRACE = "shop.NoStock: gone\n\tat shop.Cart.add(Cart.java:7)"


def as_json(fields):
    return json.dumps({"time": TIME} | fields)


def as_logfmt(fields):
    return " ".join(
        f"{key}={json.dumps(value)}" for key, value in ({"time": TIME} | fields).items()
    )


@pytest.fixture
def read(write):
    def read(*lines):
        table = pm.read_logs(write("".join(f"{line}\n" for line in lines))).astype(object)
        return table.where(table.notna(), None)

    return read


def quiet_start(as_line=as_json):
    return [as_line({"note": "idle " * 200})] * (HEAD_BYTES // 1000)


@pytest.mark.parametrize(
    ("fields", "level"),
    [
        pytest.param(fields, level, id=scale["name"])
        for scale in KNOWN["scale"]
        for level, fields in scale["examples"].items()
    ],
)
def test_each_scales_examples_give_their_levels(read, fields, level):
    assert read(f'{{"time":"{TIME}",{fields}}}')["level"][0] == level


@pytest.mark.parametrize("number", [0, 3, 8, 17, 30, 47, 400])
def test_a_number_on_no_known_scale_is_no_level_and_is_noted(read, number):
    with pytest.warns(pm.EvidenceWarning, match="which scale"):
        assert read(as_json({"level": number, "message": "m"}))["level"][0] is None


@pytest.mark.parametrize(
    ("key", "usual", "level"), [("msg", 30, "WARN"), ("message", 20, "ERROR"), ("msg", 20, "WARN")]
)
def test_where_keys_say_little_the_usual_number_shows_the_scale(read, key, usual, level):
    start = [as_json({"level": usual, key: "idle " * 200})] * (HEAD_BYTES // 1000)
    storm = [as_json({"level": 40, key: "m"})] * 2 * len(start)
    assert read(*start, *storm)["level"].iloc[-1] == level


@pytest.mark.parametrize("as_line", [as_json, as_logfmt])
def test_a_number_that_is_a_complaint_on_either_scale_is_one(read, as_line):
    with pytest.warns(pm.EvidenceWarning, match="which scale"):
        table = read(*(as_line({"level": n, "msg": "m"}) for n in (20, 20, 30, 40, 50, 60)))
    assert list(table["level"]) == [None, None, None, "WARN", "ERROR", "FATAL"]


@pytest.mark.parametrize("as_line", [as_json, as_logfmt])
def test_a_priority_that_can_only_be_a_level_is_one(read, as_line):
    words = {"INFO": "INFO", "err": "ERROR", "Fatal": "FATAL", "high": None, "CRITICAL": None}
    table = read(*(as_line({"priority": word, "msg": "m"}) for word in words))
    assert list(table["level"]) == list(words.values())


def test_json_as_lax_loggers_write_it_is_read_beside_a_torn_line(read):
    lax = [as_json({"msg": "a\ud83d"}), as_json({"msg": "b", "loss": [float("nan")] * 2})]
    table = read(*lax, as_json({"msg": "c d"}).replace("c d", "c\td"), lax[0][:-9])
    assert list(table["message"]) == ["a", "b", "c d"]


def test_each_line_is_read_on_its_own_scale(read):
    marks = [{"pid": 1, "hostname": "a"}, {"funcName": "pay"}]
    table = read(*(as_json({"level": 40} | each) for each in marks))
    assert list(table["level"]) == ["WARN", "ERROR"]


@pytest.mark.parametrize("as_line", [as_json, as_logfmt])
@pytest.mark.parametrize(
    "fields", [{"priority": 2}, {"priority": "critical"}, {"s": "e"}, {"v": 1}]
)
def test_a_key_with_another_use_is_no_level(read, as_line, fields):
    assert read(as_line(fields | {"msg": "queued"}))["level"][0] is None


def test_a_level_may_be_a_name_with_a_step(read):
    names = {"ERROR+2": "ERROR", "ERROR+4": "ERROR", "INFO+2": "INFO", "DEBUG-4": "TRACE"}
    names |= {"WARN-1": "INFO", "DEBUG3": "DEBUG", "Level(-2)": "DEBUG", "\x1b[33mwarn": "WARN"}
    table = read(*(as_json({"level": name, "msg": "m"}) for name in names))
    assert list(table["level"]) == list(names.values())


def test_a_word_wins_over_a_number_and_an_unknown_level_is_not_taken_for_information(read):
    table = read(
        as_json({"level": 40, "levelname": "ERROR", "msg": "m"}),
        as_json({"@t": TIME, "@l": "Dire"}),
    )
    assert list(table["level"]) == ["ERROR", None]


@pytest.mark.parametrize("as_line", [as_json, as_logfmt])
def test_keys_that_come_after_a_quiet_start_are_read(read, as_line):
    late = {"Severity": "error", "msg": "no", "logger_name": "a", "thread": "b", "stack": TRACE}
    last = read(*quiet_start(as_line), as_line(late | {"service.name": "cart"})).iloc[-1]
    assert list(last[["level", "message", "logger", "thread", "detail", "service"]]) == [
        *("ERROR", "no", "a", "b", TRACE, "cart")
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"err": {"message": "gone", "stack": TRACE}},
        {"error": {"stack_trace": TRACE}},
        {"attributes": {"exception.stacktrace": TRACE}},
        {"stacktrace": TRACE.split("\n")},
        {"error": None, "exc_info": False, "Exception": TRACE},
    ],
)
def test_a_late_trace_is_found_however_it_is_nested(read, fields):
    assert read(*quiet_start(), as_json(fields))["detail"].iloc[-1] == TRACE


@pytest.mark.parametrize("torn", [[], ['{"time": "20']])
def test_a_key_may_be_text_a_list_or_an_object_from_line_to_line(read, torn):
    errors = ["refused", {"message": "reset"}, [], {"code": 7}]
    table = read(*(as_json({"error": each, "event": each}) for each in errors), *torn)
    assert list(table["detail"][:3]) == ["refused", "reset", None]
    assert json.loads(table["detail"][3]) == {"code": 7}
    assert list(table["message"][:2]) == ["refused", table["fields"][1]]


@pytest.mark.parametrize(("level", "service"), [("info", "cart"), ("error", None)])
def test_a_late_service_key_names_the_writer_unless_only_errors_have_it(read, level, service):
    late = as_json({"level": level, "service": "cart"})
    assert read(*quiet_start(), *[late] * 5)["service"].iloc[-1] == service


def test_a_service_on_some_lines_is_what_they_are_about(read):
    table = read(*quiet_start(), *[as_json({"service": "bank"}), as_json({})] * 5)
    assert table["service"].isna().all()


def test_a_logfmt_word_with_no_value_hides_no_later_key(read):
    row = read(f"ts={TIME} msg=paid retried level=warn").iloc[0]
    assert (row["time"], row["level"]) == (pd.Timestamp(TIME), "WARN")


@pytest.mark.parametrize("word", ["Error.", "\uff25\uff32\uff32\uff2f\uff32"])
def test_a_level_may_end_in_a_period_or_be_in_wide_letters(word, write):
    line = json.dumps({"time": "2026-03-04T09:15:07Z", "level": word, "msg": "No"})
    assert pm.read_logs(write(f"{line}\n"))["level"].tolist() == ["ERROR"]
