"""Secrets that are spread over lines with a time each."""

import json

import pytest

import postmortem as pm
from postmortem.readers.files import File
from postmortem.readers.logs import layout

BODY = ["MC4CAQAwBQYDK2VwBCIEIMadeUp", "q" * 20 + "MadeUp9" + "Z" * 37, "MadeUp7=="]
KEY = ["-----BEGIN EC PRIVATE KEY-----", *BODY, "-----END EC PRIVATE KEY-----"]
TIME = "2026-03-04T09:15:07.123456789Z"
WRAPPERS = {
    "syslog": lambda text: f"Mar  4 09:15:07 web shop[7]: {text}",
    "JSON": lambda text: json.dumps({"time": TIME, "msg": text, "level": "error"}),
    "logfmt": lambda text: f'time={TIME} msg="{text}" level=error',
    "CRI": lambda text: f"{TIME} stderr F {text}",
    "Docker": lambda text: json.dumps({"log": f"{text}\n", "stream": "stderr", "time": TIME}),
}
every_wrapper = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


def all_shown(path, lines):
    evidence = pm.load(path)
    quotes = [evidence.quote(path.name, line) for line in range(1, lines + 1)]
    return "\n".join([evidence.logs.to_csv(), evidence.exemplars.to_csv(), *quotes])


@every_wrapper
@pytest.mark.parametrize("part", [KEY, KEY[:-1], KEY[2:]], ids=["whole", "no end", "no start"])
def test_a_key_is_hidden_and_the_events_among_its_lines_stay(wrap, part, write):
    texts = ["Starting", *part[:2], "Lookup gave UnknownHostException", *part[2:], "Stopping"]
    shown = all_shown(write("".join(f"{wrap(text)}\n" for text in texts), "a.log"), len(texts))
    assert "MadeUp" not in shown
    assert all(word in shown for word in ("Starting", "UnknownHostException", "Stopping"))


@every_wrapper
@pytest.mark.parametrize(
    "pair",
    [
        ["- name: SMTP_PASSWORD", "  value: madeup"],
        ["<name>ssl.key.password</name>", "<value>madeup</value>"],
        ["password:", "  madeup"],
        ["client_secret: >-", "  a madeup phrase"],
        ["token: |", "  madeup1", "  madeup2=="],
        ["api_keys:", "- madeup1", "- madeup2"],
    ],
)
def test_a_value_is_hidden_on_the_line_after_its_name(wrap, pair, write):
    texts = ["Starting", *pair, "- name: PORT", "  value: 8443"]
    shown = all_shown(write("".join(f"{wrap(text)}\n" for text in texts), "a.log"), len(texts))
    assert "madeup" not in shown and "8443" in shown


def test_a_key_is_hidden_in_output_with_no_times(write):
    text = "\n".join(["ValueError: bad key " + KEY[0], *(f"  {line}" for line in KEY[1:])])
    assert "MadeUp" not in pm.load(write(text)).untimed.to_csv()


def test_a_value_is_hidden_when_its_name_stands_where_the_logger_does(write):
    texts = [*["db: up", "web: is up"] * 9, "SMTP_PASSWORD: madeup", "token: expired"]
    table = pm.read_logs(write("".join(f"{TIME} INFO {text}\n" for text in texts)))
    assert list(table["message"][-2:]) == ["***", "expired"]


def test_the_trace_under_a_key_stays(write):
    trace = "\tat shop.Keys.load(Keys.java:7)"
    table = pm.read_logs(write("\n".join([f"{TIME} ERROR bad key {KEY[0]}", *KEY[1:], trace])))
    assert "MadeUp" not in table.to_csv() and trace in table["detail"][0]


@pytest.mark.parametrize("below", [["  madeup"], ["- madeup1", "- madeup2"]])
def test_a_long_log_is_not_cut_between_a_name_and_its_value(below, write):
    texts = ["api_keys:", *below, "Ready to serve"]
    path = write("".join(f"{TIME} INFO {text}\n" for text in texts))
    assert layout.infer(File(path, "a.log")).boundary(path.read_bytes()) == len(texts)


def test_a_reason_on_the_line_after_a_name_stays(write):
    texts = ["password:", "Refused by db-1", "token:", "java.io.EOFException", "No token:", "EIO"]
    table = pm.read_logs(write("".join(f"{TIME} INFO  {text}\n" for text in texts)))
    assert list(table["message"]) == texts
