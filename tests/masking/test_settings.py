"""Secrets in settings and status tables, which a line by itself does not give away."""

import pytest

import postmortem as pm
from tests import writing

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
        ("env", "HOME=/srv\nHTTP_PROXY=shop:a@marzipan@proxy:3128\n"),
        ("env", "HOME=/srv\nHTTP_PROXY=bob@example.com:marzipan@proxy:3128\n"),
        ("env", "HOME=/srv\nLICENSE=t7Gh2KxW9p+marzipan3Fk2Lq9Zx/7Hn3Bv5Cx1Mw=\n"),
        ("env", "HOME=/srv\nHASH_SALT=marzipan\n"),
        ("env", "HOME=/srv\nAPI_TOKEN_2=marzipan7\n"),
        ("haproxy.cfg", "global\n  maxconn 9\nbackend cache\n  tcp-check send AUTH\\ marzipan\n"),
        ("activity", STATEMENT),
        ("settings", f"name,setting\nshop.hook,https://example.com/in/{RANDOM}\n"),
        ("app.yml", "x-shared: &word marzipan\ndb:\n  host: db\n  password: *word\n"),
        ("app.yml", "db:\n  host: db\n  password: &word marzipan\n  again: *word\n"),
        ("postgresql.conf", "work_mem = 4MB\nssl_passphrase_command = 'echo marzipan'\n"),
        ("settings", "name,setting\nwork_mem,4\nssl_passphrase_command,echo marzipan\n"),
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
        "1@kafka-1:9093,2@kafka-2:9094",
        "PBKDF2WithHmacSHA256",
        "org.example.Log4j2Slf4j2LoggerFactory",
    ],
)
def test_a_name_or_a_digest_stays(value, write):
    assert list(pm.read_config(write(f"HOME=/srv\nBUILT={value}\n", "env"))["value"])[1] == value


def test_a_short_secret_is_hidden_in_a_quote_and_what_looks_like_it_stays(write):
    evidence = pm.load(write("name,setting\nshop.password,on1\nshop.mode,on1\n", "settings"))
    assert evidence.quote("settings", 2, 2) == "shop.password,***\nshop.mode,on1"


def test_a_slow_command_that_stores_a_secret_loses_it(write):
    entry = "14\n1772615700\n15000\nSETEX\ntoken:42\n3600\nmarzipan\n127.0.0.1:58217\n\n"
    evidence = pm.load(write(entry, "slowlog"))
    assert evidence.queries["query"].item() == "SETEX token:42 3600 ***"
    assert "marzipan" not in evidence.quote("slowlog", 1, 9)


SECRET_OBJECT = """\
apiVersion: v1
kind: Secret
metadata:
  name: db
data:
  password: bWFyemlwYW43
"""


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("shop/env", "HOME=/srv\nDB_PASSWORD=marzipan7\n"),
        ("shop/env", "HOME=/srv\nDATABASE_URL=postgres://shop:marzipan7@db/shop\n"),
        ("shop/env", "HOME=/srv\nDATABASE_URL=postgres://shop:m%61rzipan7@db/shop\n"),
        ("db/settings", "name,setting\nwork_mem,4\nshop.password,marzipan7\n"),
        ("secret.yaml", SECRET_OBJECT),
    ],
)
def test_a_secret_of_the_settings_is_hidden_where_it_is_printed_bare(name, settings, folder):
    others = {
        "shop/shop.log": writing.log(writing.failures(30, 60, "Login with marzipan7 failed")),
        "shop/stderr.txt": "Starting\nValueError: marzipan7\n",
        "shop/threads.txt": writing.dump(writing.thread("as marzipan7", "RUNNABLE", "a.B.c")),
    }
    evidence = pm.load(folder({name: settings, **others}))
    tables = (evidence.logs, evidence.exemplars, evidence.untimed, evidence.threads)
    shown = [*(table.to_csv() for table in tables), *(evidence.quote(n, 1, 9) for n in others)]
    assert all("***" in text and "marzipan7" not in text for text in shown)


@pytest.mark.parametrize(
    "setting",
    [
        "DB_PASSWORD=postgres",
        "DB_SECRET=orders-db-2",
        "DB_PASSWORD=orders-db-2",
        "DB_PASSWORD=[FILTERED]",
        "DB_PASSWORD=not set",
        "UWSGI_PASS=shop-api:3031",
        "DATABASE_URL=postgres://inventory-service:inventory-service@db/shop",
    ],
)
def test_a_word_or_a_name_that_a_setting_hides_stays_in_logs(setting, folder):
    said = "postgres has no orders-db-2: [FILTERED] is not set on inventory-service, shop-api:3031"
    log = writing.log(writing.failures(30, 60, said))
    evidence = pm.load(folder({"env": f"HOME=/srv\n{setting}\n", "shop.log": log}))
    assert set(evidence.logs["message"]) == {said}


@pytest.mark.parametrize("secret", ["Winter_24", "{k8Zq!x2Lm}", "Xk9fQ2:4471", "$ummer2026!x"])
def test_a_password_that_only_resembles_a_name_or_a_placeholder_is_hidden(secret, folder):
    log = writing.log(writing.failures(30, 60, f"Login with {secret} failed"))
    evidence = pm.load(folder({"env": f"HOME=/srv\nDB_PASSWORD={secret}\n", "shop.log": log}))
    assert set(evidence.logs["message"]) == {"Login with *** failed"}
