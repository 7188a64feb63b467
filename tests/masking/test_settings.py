"""Secrets in settings and status tables, which a line by itself does not give away."""

import pytest

import postmortem as pm

RANDOM = "t7Gh2KxW9pQ4r5Lm"
STATEMENT = """\
 pid | usename | state  |          query
-----+---------+--------+--------------------------
 398 | shop    | active | ALTER ROLE shop PASSWORD+
     |         |        |   'marzipan7'
(1 row)
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("env", f"HOME=/srv\nLICENSE={RANDOM}\n"),
        ("env", f"HOME=/srv\nHOOK=https://example.com/in/{RANDOM}\n"),
        ("env", "HOME=/srv\nHTTP_PROXY=shop:marzipan@proxy:3128\n"),
        ("env", "HOME=/srv\nHASH_SALT=marzipan\n"),
        ("env", "HOME=/srv\nAPI_TOKEN_2=marzipan7\n"),
        ("haproxy.cfg", "global\n  maxconn 9\nbackend cache\n  tcp-check send AUTH\\ marzipan\n"),
        ("activity", STATEMENT),
        ("settings", f"name,setting\nshop.hook,https://example.com/in/{RANDOM}\n"),
        ("status", "Variable_name\tValue\nUptime\t9\nreport_password\tmarzipan\n"),
    ],
)
def test_no_row_or_quote_holds_it(name, text, write):
    evidence = pm.load(write(text, name))
    tables = (evidence.config, evidence.sessions, evidence.metrics)
    shown = "".join(t.to_csv() for t in tables) + evidence.quote(name, 1, text.count("\n"))
    assert any(map(len, tables)) and "marzipan" not in shown and RANDOM not in shown


@pytest.mark.parametrize(
    "value",
    [
        "shop:1.9@sha256:4c01db0b339c67b2525d8ad1",
        "4c01db0b339c67b2525d8ad1d7886598dbe2b95a",
        "PBKDF2WithHmacSHA256",
        "org.example.Log4j2Slf4j2LoggerFactory",
    ],
)
def test_a_name_or_a_digest_stays(value, write):
    assert list(pm.read_config(write(f"HOME=/srv\nBUILT={value}\n", "env"))["value"])[1] == value
