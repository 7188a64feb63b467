"""Slow logs give a row a statement."""

import re

import pandas as pd
import pytest

import postmortem as pm
from tests.readers.examples.statements import MONGODB, MYSQL, MYSQL_BANNER, REDIS

AT = pd.Timestamp("2026-03-04T09:15:07Z")


def piped(*commands):
    entries = (
        [len(commands) - at, 1772615707, 12000, *words.split(), "10.0.0.7:41866", ""]
        for at, words in enumerate(commands)
    )
    return "".join(f"{value}\n" for entry in entries for value in entry)


def test_redis_reads_alike_numbered_piped_and_captured_twice(write):
    raw = re.sub(r'(?m)^ *(?:\d\) )+(?:\(integer\) )?|"', "", REDIS)
    for text in (REDIS, raw, f"10.0.0.1:6379> slowlog get\n{REDIS}" * 2):
        table = pm.read_queries(write(text))
        assert table[["query", "total_s", "client"]].values.tolist() == [
            ["KEYS cart:*", 0.25, "10.0.0.7:41866"],
            ["SMEMBERS tags", 0.012, "10.0.0.8:41870"],
        ]
        assert table["time"][1] == AT


def test_redis_arguments_that_look_like_an_entry_open_none(write):
    command = "RPUSH seen 40 1772615000 9 home"
    assert list(pm.read_queries(write(piped(command, "PING")))["query"]) == [command, "PING"]


@pytest.mark.parametrize(
    "command",
    [
        "AUTH hunter",
        "auth shop hunter",
        "HELLO 3 AUTH shop hunter",
        "CONFIG SET requirepass hunter",
        "ACL SETUSER shop on >hunter",
        "HSET user:7 password hunter",
    ],
)
def test_a_password_given_to_redis_is_in_no_row_or_quote(command, write):
    evidence = pm.load(write(piped(command), "slowlog.txt"))
    assert evidence.queries["query"][0].startswith(command.split()[0])
    quotes = [evidence.quote("slowlog.txt", line) for line in range(1, 10)]
    assert "hunter" not in evidence.queries.to_csv() + "".join(quotes)


def test_mysql_gives_each_statement_whole_with_its_figures(write):
    first, second = pm.read_queries(write(MYSQL + MYSQL_BANNER)).to_dict("records")
    assert first["query"] == "SELECT * FROM orders\nWHERE note LIKE '%late%'"
    assert (first["time"], first["total_s"], first["rows_examined"]) == (AT, 2.5, 90000)
    assert (first["session"], first["user"], first["client"]) == ("12", "shop", "10.0.0.7")
    assert (second["query"][-6:], second["lock_s"]) == ("id = 7", 0.9)


def test_a_slow_log_of_nothing_but_its_banner_is_no_failure(write):
    evidence = pm.load(write(MYSQL_BANNER * 2))
    assert evidence.queries.empty and list(evidence.files["kind"]) == ["MySQL slow log"]


def test_the_general_log_is_no_slow_log(write):
    lines = "".join(f"2026-03-04T09:15:0{n}.000000Z\t   12 Query\tSELECT {n}\n" for n in range(5))
    assert len(pm.read_logs(write(MYSQL_BANNER + lines))) == 5


def test_postgres_stays_a_log_and_its_statements_share_its_clock(write):
    log = (
        "2026-03-04 10:15:06.000 [38] LOG:  checkpoint starting: time\n"
        "2026-03-04 10:15:07.000 [71] shop@db LOG:  duration: 1500.000 ms  statement: SELECT 1\n"
        "\tFROM orders\n"
        "2026-03-04 10:15:08.000 [72] shop@db LOG:  duration: 20.0 ms  execute S_1: SELECT $1\n"
        "2026-03-04 10:15:08.000 [72] shop@db DETAIL:  parameters: $1 = '7'\n"
        "2026-03-04 10:15:09.000 [72] shop@db LOG:  duration: 0.4 ms\n"
    )
    evidence = pm.load(write(log), tz="Europe/Berlin")
    assert evidence.queries[["query", "total_s", "session", "user"]].values.tolist() == [
        ["SELECT 1\nFROM orders", 1.5, "71", "shop"],
        ["SELECT $1", 0.02, "72", "shop"],
    ]
    assert evidence.queries["time"][0] == evidence.logs["time"][1] == AT


def test_mongodb_stays_a_log_and_gives_its_slow_queries(write):
    timed = MONGODB.replace("{", '{"t":{"$date":"2026-03-04T10:15:07.000+01:00"},', 1)
    evidence = pm.load(write(timed * 2))
    assert evidence.logs[["level", "message"]].values.tolist() == [["INFO", "Slow query"]] * 2
    row = evidence.queries.iloc[0]
    assert row["query"] == 'shop.orders {"find": "orders", "filter": {"state": "new"}}'
    assert (row["time"], row["total_s"], row["rows_examined"]) == (AT, 1.25, 90000)
