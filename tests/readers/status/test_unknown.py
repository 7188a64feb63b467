"""Software that no entry knows is still read, and what only looks like it is left alone."""

import pytest

from tests import writing

POOLS = """\
Pool Name        Active   Pending   Completed
ReadStage            32      4100      912000
MutationStage         0         0       18000
"""
COUNTERS = "current-jobs: 5120\nworkers: 0\ntotal-jobs: 90000\nuptime: 400\ntimeouts: 12\n"


def test_a_table_gives_its_numbers_labelled_by_its_text(read):
    assert read(POOLS).metrics['Pending{Pool Name="ReadStage"}'] == 4100


def test_an_id_is_a_label_and_no_measure(read):
    assert read(" worker_id | jobs\n-----------+------\n         7 |   40\n").metrics == {
        'jobs{worker_id="7"}': 40
    }


def test_a_list_gives_its_numbers(read):
    assert read(f"name: jobs\n{COUNTERS}").metrics["current-jobs"] == 5120


def test_sessions_are_known_by_the_usual_names_of_their_columns(read):
    text = "spid,status,blocked,open_tran,elapsed,sql\n51,sleeping,0,1,9,U\n57,running,51,1,9,U\n"
    assert read(text).rows("sessions", "session", "state", "waiting_for", "age_s") == [
        ("51", "idle in transaction", None, None),
        ("57", "active", "51", None),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("settings.yaml", COUNTERS),
        ("nested", "server:\n" + "".join(f"  {line}\n" for line in COUNTERS.splitlines())),
        ("environment", COUNTERS.replace(": ", "=")),
        ("customers", "name,orders,spent\nshop,4,10\nbar,5,12\n"),
        ("series", "time\tin\tout\n2026-03-04 09:15:07\t1\t2\n2026-03-04 09:15:08\t2\t3\n"),
        ("events", "at        what   took\n09:15:07  start     1\n09:15:08  stop      2\n"),
        ("stacks", "main 3\nparse 5\nrender 1\nescape 9\nflush 2\n"),
        ("notes", "We looked at the pools.\nThey were full.\nThen we restarted it.\n" + POOLS),
        ("profile", writing.PRINTED_PROFILE),
        ("top", writing.TOP),
        ("sockets", writing.SS),
    ],
)
def test_what_is_something_else_is_left_alone(name, text, read):
    assert read(text, name).kind != "other status"


def test_sessions_need_no_statement_where_their_blockers_are_named(read):
    text = """\
SQL> select sid, status, blocking_session, seconds_in_wait from v$session;

       SID STATUS   BLOCKING_SESSION SECONDS_IN_WAIT
---------- -------- ---------------- ---------------
        51 INACTIVE                              310
        57 ACTIVE                 51              42

2 rows selected.
"""
    assert read(text).rows("sessions", "session", "waiting_for", "age_s") == [
        ("51", None, 310),
        ("57", "51", 42),
    ]


def test_a_size_in_small_letters_is_a_measure(read):
    text = "index    docs  size\norders   1200   2kb\ncarts       5   1mb\n"
    assert read(text).metrics['size{index="orders"}'] == 2048


@pytest.mark.parametrize(
    ("table", "after"),
    [
        (POOLS + "Stage                 0         0           1\n" * 300, "ValueError: no stage\n"),
        (
            POOLS + "Stage                 0         0           1\n" * 300,
            writing.log([(0, "INFO", "up")]),
        ),
        (
            "used_memory:9\n",
            'Traceback (most recent call last):\n  File "a.py", line 1\nOSError: no\n',
        ),
    ],
    ids=["an error", "a log", "a crash"],
)
def test_a_program_that_prints_a_table_and_goes_on_is_no_status(table, after, read):
    assert read(table).kind and not read(table + after).kind


def test_a_last_value_that_may_be_cut_is_noted(read):
    text = "used_memory:9\nmaxmemory_policy:noev"
    assert read(text).file.notes and not read(f"{text}iction\n").file.notes
