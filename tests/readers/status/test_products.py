"""What the columns of each product's status mean."""

import pandas as pd
import pytest

import postmortem as pm

ACTIVITY = """\
pid,usename,state,wait_event_type,wait_event,xact_start,state_change,held_up_by,query,backend_type
20,,,Activity,WalWriterMain,,,{},,walwriter
21,,active,IO,DataFileRead,2026-03-04 09:00:00+00,,{},autovacuum: VACUUM orders,autovacuum worker
30,batch,idle in transaction (aborted),Client,ClientRead,2026-03-04 09:10:00+00,\
2026-03-04 09:11:00+00,{},"UPDATE a, b",client backend
31,shop,active,Lock,tuple,2026-03-04 09:14:00+00,2026-03-04 09:14:30+00,"{30,32}",U,client backend
32,shop,active,LWLock,LockManager,2026-03-04 09:15:00+00,2026-03-04 09:15:00+00,{},S,client backend
33,shop,,,,,,{},<insufficient privilege>,
"""
PROCESSLIST = """\
Id\tUser\tCommand\tTime\tState\tInfo
5\tevent_scheduler\tDaemon\t900\tWaiting on empty queue\tNULL
12\tbatch\tSleep\t300\t\tNULL
14\tshop\tQuery\t40\tupdating\tUPDATE orders SET n = 1
"""
LOCK_WAITS = """\
waiting_pid\twaiting_query\tblocking_pid\tblocking_query\tblocking_trx_age
14\tUPDATE orders SET n = 1\t12\tNULL\t00:05:10
14\tUPDATE orders SET n = 1\t13\tSELECT 1\t00:00:02
"""


def test_states_and_waits_are_told_in_words_common_to_all_products(read):
    assert read(ACTIVITY).rows("sessions", "session", "state", "wait", "waiting_for") == [
        ("20", "internal", None, None),
        ("21", "internal", "IO: DataFileRead", None),
        ("30", "idle in transaction", None, None),
        ("31", "active", "lock: tuple", "30,32"),
        ("32", "active", "LWLock: LockManager", None),
        ("33", None, None, None),
    ]


def test_ages_count_from_the_latest_time_in_the_snapshot(read):
    rows = read(ACTIVITY).rows("sessions", "time", "age_s", "transaction_s")
    assert rows[2] == (pd.Timestamp("2026-03-04 09:15Z"), 240, 300)


def test_ages_count_from_the_servers_own_time_where_it_is_stated(read):
    text = "now,pid,state,xact_start\n2026-03-04 10:20:00+01,7,active,2026-03-04 09:15:00+00\n"
    assert read(text).rows("sessions", "transaction_s") == [(300,)]


@pytest.mark.parametrize(
    ("column", "cell", "age"),
    [
        ("duration", "1 day 00:00:01.5", 86401.5),
        ("runtime", "-00:00:00.002", 0),
        ("query_age_ms", "1500", 1.5),
        ("age", "150000", None),
    ],
)
def test_an_age_under_an_alias(column, cell, age, read):
    text = f"pid,state,{column},query\n7,active,{cell},SELECT 1\n"
    assert read(text).rows("sessions", "age_s") == [(age,)]


def test_each_run_of_a_command_is_a_snapshot_at_the_date_above_it(read):
    text = "".join(f"Wed Mar  4 09:1{n}:00 UTC 2026\n{PROCESSLIST}" for n in (5, 6))
    assert sorted(set(read(text).rows("sessions", "snapshot", "time"))) == [
        (1, pd.Timestamp("2026-03-04 09:15Z")),
        (2, pd.Timestamp("2026-03-04 09:16Z")),
    ]


def test_what_two_commands_say_of_a_session_is_one_row(read):
    found = read(PROCESSLIST + LOCK_WAITS)
    assert found.rows("sessions", "session", "state", "wait", "waiting_for", "transaction_s") == [
        ("5", "internal", None, None, None),
        ("12", "idle in transaction", None, None, 310),
        ("14", "active", "lock", "12,13", None),
        ("13", "active", None, None, 2),
    ]


def test_a_count_of_sessions_is_no_list_of_them(read):
    found = read("usename,state,count\nshop,idle,41\n")
    assert found.metrics == {'count{state="idle",usename="shop"}': 41}
    assert found.tables["sessions"].empty


def test_a_row_that_is_cut_is_left_out_with_a_note(read):
    found = read(ACTIVITY[: ACTIVITY.index("Lock,tuple")])
    assert len(found.tables["sessions"]) == 3
    assert found.file.notes[-1] == (
        "1 skipped as rows that are cut or do not fit their table, the first at line 5"
    )


@pytest.mark.parametrize(
    "text",
    [
        "query,calls,total_time\nSELECT 1,4,2000\n",
        "query,calls,mean_exec_time\nSELECT 1,4,500\n",
        "query,calls,total_exec_time_s\nSELECT 1,4,2\n",
        "DIGEST_TEXT,COUNT_STAR,SUM_TIMER_WAIT\nSELECT 1,4,2000000000000\n",
        "query,exec_count,total_latency\nSELECT 1,4,2.00 s\n",
        "cmdstat_keys:calls=4,usec=2000000\n",
    ],
)
def test_statements_are_timed_in_seconds(text, read):
    assert read(text).rows("queries", "calls", "total_s", "time") == [(4, pytest.approx(2), None)]


def test_redis_info_is_numbers_settings_and_commands(read):
    found = read(
        "# Memory\nused_memory:900\nused_memory_human:900B\nmaxmemory_policy:noeviction\n\n"
        "# Replication\nslave0:ip=10.0.0.7,port=6379,state=online,offset=5,lag=1\nrole:master\n\n"
        "# Keyspace\ndb0:keys=306,expires=2\n"
    )
    assert {"used_memory": 900, 'keys{db="db0"}': 306}.items() <= found.metrics.items()
    assert found.config == {"maxmemory_policy": "noeviction", "role": "master"}
    assert not found.file.notes


def test_a_password_among_settings_is_hidden_in_quotes_too(folder):
    evidence = pm.load(folder({"config.txt": "maxmemory\n0\nrequirepass\nhunter22\nsave\n\n"}))
    assert list(evidence.config["value"]) == ["0", "***", ""]
    assert evidence.quote("config.txt", 4) == "***"


def test_a_log_that_quotes_a_table_stays_a_log(read):
    events = "".join(f"2026-03-04 09:15:0{n} INFO checking the database\n" for n in range(4))
    assert read(events + PROCESSLIST + events).kind is None


def test_a_line_of_stars_parts_a_pool_from_its_workers(read):
    pool = "pool: www\nstart since: 400\nlisten queue: 38\nidle processes: 0\n"
    worker = "pid: 311\nstart since: 90\nrequest duration: 912\nrequest URI: /pay\n"
    found = read(f"{pool}\n{'*' * 24}\n{worker}")
    assert found.metrics['request duration{pid="311",request URI="/pay"}'] == 912
    assert not found.file.notes


@pytest.mark.parametrize("names", ["cl_waiting,sv_active", "used_memory,keyspace_hits"])
def test_a_series_with_a_products_columns_stays_an_export(names, read):
    rows = "".join(f"2026-03-04 09:15:0{n},{n},20\n" for n in range(5))
    assert read(f"time,{names}\n{rows}").kind == "metrics CSV"


def test_a_log_of_pairs_with_a_products_keys_stays_a_log(read):
    assert read("ts=2026-03-04T09:15:07Z pid=7 state=active query=shoes\n" * 3).kind is None


def test_numbers_take_their_time_from_a_column_that_states_it(read):
    text = " now                    | numbackends\n------------------------+------------\n"
    found = read(text + " 2026-03-04 09:15:00+00 |          41\n")
    assert found.rows("metrics", "time", "value") == [(pd.Timestamp("2026-03-04 09:15Z"), 41)]


def test_a_spreadsheets_headings_and_blank_rows_change_nothing(read):
    found = read("Pid, State, Query\n,,\n7, active, SELECT 1\n").rows(
        "sessions", "session", "state"
    )
    assert found == read("Pid,State,Xact Start\n7,active,\n").rows("sessions", "session", "state")
    assert found == [("7", "active")]
