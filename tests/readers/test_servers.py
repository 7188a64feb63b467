"""InnoDB's status, MongoDB's operations, and status pages in JSON."""

import json

import pandas as pd
import pytest

import postmortem as pm
from tests import state
from tests.readers.examples.servers import HELD, INNODB, OPERATIONS, SERVER_STATUS, WORKERS

AT = pd.Timestamp("2026-03-04T09:15:07Z")


def cells(table, columns):
    return table[columns.split()].astype(object).fillna("").values.tolist()


def by_metric(path):
    return dict(pm.read_metrics(path)[["metric", "value"]].values)


@pytest.mark.parametrize(
    "text",
    [
        INNODB,
        f"mysql> show engine innodb status\\G\n*** 1. row ***\n  Type: InnoDB\nStatus: \n{INNODB}",
        "Type\tName\tStatus\nInnoDB\t\t\\n" + INNODB.replace("\n", "\\n") + "\n",
    ],
    ids=["plain", "vertical", "batch"],
)
def test_innodb_gives_its_last_deadlock_and_then_its_transactions(text, write):
    evidence = pm.load(write(text))
    assert cells(evidence.sessions, "snapshot session user state waiting_for transaction_s") == [
        [1, "4", "shop", "deadlocked", "5", 1],
        [1, "5", "shop", "deadlocked", "4", 1],
        [2, "7", "shop", "active", "6", 4],
        [2, "6", "batch", "idle in transaction", "", 95],
    ]
    assert list(evidence.sessions["time"].unique()) == [pd.Timestamp("2026-03-01T02:00Z"), AT]
    assert evidence.sessions["query"][2] == "update stock\nset n = 8 where id = 3"
    assert cells(evidence.locks.tail(2), "session object granted") == [
        ["7", "stock", False],
        ["6", "stock", True],
    ]
    assert cells(evidence.metrics, "metric value")[0] == ["innodb_history_list_length", 310]


def test_a_lock_on_the_gap_before_a_row_blocks_no_update_of_it(write):
    text = INNODB.replace(f"27 lock_mode {HELD}", "27 lock_mode X locks gap before rec")
    assert cells(pm.read_sessions(write(text)), "wait waiting_for")[2] == ["lock", ""]


def test_a_deadlock_that_two_captures_show_happened_once(write):
    states = pm.read_sessions(write(INNODB + INNODB.replace("09:15:07", "09:15:17")))["state"]
    assert states.value_counts().to_dict() == dict.fromkeys(states, 2)


def test_an_error_log_that_holds_the_status_stays_a_log(write):
    notes = "".join(f"2026-03-04 09:15:0{n} 0 [Warning] Aborted connection {n}\n" for n in range(3))
    evidence = pm.load(write(notes + INNODB))
    assert len(evidence.logs) >= 3 and len(evidence.sessions) == 4


def test_mongodb_operations_as_its_shell_prints_them(write):
    table = pm.read_sessions(write(f"rs0 [direct: primary] test> db.currentOp()\n{OPERATIONS}"))
    assert cells(table, "session user state wait age_s transaction_s") == [
        ["901", "web", "active", "lock", 42, ""],
        ["14", "", "idle in transaction", "", "", 50],
        ["3", "", "idle", "", "", ""],
    ]
    assert table["query"][0] == 'shop.orders {find: orders, filter: {note: "it\'s late"}}'
    assert set(table["time"]) == {AT}


def test_mongodb_operations_in_extended_json_captured_twice(write):
    operation = {"opid": {"$numberInt": "9"}, "microsecs_running": {"$numberLong": "2000000"}}
    table = pm.read_sessions(write(f"{json.dumps({'inprog': [operation]})}\n" * 2))
    assert cells(table, "snapshot session age_s line") == [[1, "9", 2, 1], [2, "9", 2, 2]]


def test_mongodb_status_gives_its_numbers_at_its_own_time(write):
    table = pm.read_metrics(write(SERVER_STATUS))
    assert list(table["metric"]) == ["uptimeMillis", "connections.current", "connections.available"]
    assert set(table["time"]) == {AT}


def test_a_number_that_was_cut_is_left_out(write):
    assert "connections.current" not in by_metric(write(SERVER_STATUS.partition("2, ")[0]))


def test_the_members_of_a_list_are_told_apart_by_a_label(write):
    found = by_metric(write(WORKERS))
    assert found['worker_status.last_status.backlog{worker_status="0"}'] == 9 and len(found) == 7


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pool.json", '{"maxActive": 5, "maxIdle": 2, "minIdle": 1, "queueSize": 9}'),
        ("order.json", '{"total": 5, "items": 2, "tax": 1, "weight": 3}'),
        ("stats.json", '{"ts": 1772615707, "active": 1, "idle": 2, "waiting": 0}\n' * 2),
        ("event.json", '{"msg": "pool", "active": 1, "idle": 2, "waiting": 0}'),
    ],
)
def test_settings_records_and_logs_are_no_status_page(name, text, write):
    with pytest.raises(pm.InputError, match="not a metrics export"):
        pm.read_metrics(write(text, name))


@pytest.mark.parametrize("order", [1, -1])
def test_a_process_list_saved_with_innodbs_status_is_read_too(order, folder):
    listed = "Id\tUser\tCommand\tTime\tState\tInfo\n991\tshop\tSleep\t4\t\tNULL\n\n"
    sessions = pm.load(folder({"mysql.txt": "".join([listed, INNODB][::order])})).sessions
    assert "991" in set(sessions["session"]) and sessions["snapshot"].nunique() > 1


def test_a_kernels_last_lines_below_a_hosts_tables_are_searched(folder):
    kill = "[8574.388403] Out of memory: Killed process 79 (java) total-vm:24kB, anon-rss:5kB\n"
    text = state.disks(("/dev/sda", 40, "/")) + "\n" + kill
    assert pm.diagnose(pm.load(folder({"host.txt": text}))).cause.kind == "out-of-memory"
