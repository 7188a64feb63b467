"""The rules on threads, in runtimes that name neither their threads nor a lock's owner."""

import json

import pytest

from tests import writing
from tests.diagnosis.cases import TIMED_OUT, errors
from tests.readers.examples import threads as examples

SERVE = ["net/http.HandlerFunc.ServeHTTP:2109", "net/http.(*conn).serve:1991"]
READ = ["internal/poll.runtime_pollWait:305", "net.(*conn).Read:183"]
BORROW = ["database/sql.(*DB).conn:1337", "main.(*Shop).list:20", *SERVE]
MAIN = ("sleep", ["time.Sleep:195", "main.main:9"])


def go(*goroutines):
    """From (status, frames innermost first), a frame being `function:line[:arguments]`."""

    def lines(frame):
        function, line, *arguments = frame.split(":")
        return f"{function}({''.join(arguments)})\n\t/srv/x.go:{line} +0x1c\n"

    return "".join(
        f"goroutine {number} [{status}]:\n{''.join(map(lines, frames))}\n"
        for number, (status, frames) in enumerate([MAIN, *goroutines], 1)
    )


def locking(address, *frames, status="semacquire"):
    return status, [f"sync.(*Mutex).lockSlow:171:{address}", *frames, *SERVE]


def reading(*frames):
    return "semacquire", ["sync.(*RWMutex).RLock:71", *frames, *SERVE]


def python(*stacks, process=41, name="ThreadPoolExecutor-0_{}"):
    return f"Process {process}: python3 -m shop\n\n" + "".join(
        f'Thread {process + n} (idle): "{name.format(n)}"\n' + "".join(f"    {f}\n" for f in stack)
        for n, stack in enumerate(stacks)
    )


QUEUE = [locking("0xa0", "main.(*Cache).Get:10")] * 8
WRITER = ("semacquire", ["sync.(*RWMutex).Lock:152", "main.(*Limits).Refresh:42"])
READERS = [reading("main.(*Shop).account:75")] * 8
AGAIN = reading("main.(*Limits).Daily:36", "main.(*Shop).account:80")


def test_a_reader_that_comes_again_behind_a_writer_is_a_deadlock(diagnose):
    (cause,) = diagnose({"g.txt": go(*READERS, AGAIN, WRITER)}).with_role("cause")
    assert cause.id == "deadlock:app:Shop.account"
    assert "again in Limits.Daily, behind the writer in Limits.Refresh" in cause.title


def test_it_is_no_deadlock_while_a_writer_is_at_work_on_the_inner_lock(causes):
    at_work = ("IO wait", [*READ, "main.(*Limits).Load:50"])
    assert "deadlock" not in str(causes({"g.txt": go(*READERS, AGAIN, WRITER, at_work)}))


def test_locks_taken_in_opposite_orders_are_a_deadlock(causes):
    first = [locking("0xa0", "main.debit:10"), locking("0xb0", "main.credit:20")] * 4
    second = [locking("0xb0", "main.debit:12"), locking("0xa0", "main.credit:22")]
    assert causes({"g.txt": go(*first, *second)}) == ["deadlock:app:main.debit"]


def test_a_holder_is_named_with_what_it_does(diagnose):
    holder = ("IO wait", [*READ, "main.download:60", "main.(*Cache).Reload:30"])
    (cause,) = diagnose({"g.txt": go(*QUEUE, holder)}).with_role("cause")
    assert cause.id == "lock-convoy:app:Cache.Reload"
    assert cause.title.endswith("waits on the network in main.download")


def test_a_lock_that_nobody_holds_was_never_released(causes):
    assert causes({"g.txt": go(*QUEUE)}) == ["lock-convoy:app:Cache.Get"]


@pytest.mark.parametrize(
    "other",
    [
        ("runnable", ["main.(*Cache).Get:12", *SERVE]),
        locking("0xa0", "main.(*Cache).Get:10", status="runnable"),
        ("IO wait", [*READ, "main.export:60"]),
        ("IO wait, 3 minutes", [*READ, "main.(*Cache).Reload:30"]),
    ],
    ids=["holder at work", "changing hands", "holder may be elsewhere", "holder's peer hangs"],
)
def test_a_queue_at_a_lock_is_not_always_its_fault(other, causes):
    assert not causes({"g.txt": go(*QUEUE, other)})


def test_a_leaked_pool_is_not_blamed_on_an_idle_main(causes):
    assert causes({"g.txt": go(*[("select", BORROW)] * 8)}) == ["pool-leak:app:Shop.list"]


def test_a_pool_whose_connections_are_in_use_has_not_leaked(causes):
    using = ("IO wait", [*READ, "database/sql.withLock:3439", *BORROW[1:]])
    assert not causes({"g.txt": go(*[("select", BORROW)] * 8, using, using)})


def test_a_request_that_borrows_twice_starves_the_pool(diagnose):
    again = ("select", [BORROW[0], "main.(*Shop).total:40", "main.(*Shop).list:24", *SERVE])
    (cause,) = diagnose({"g.txt": go(*[("select", BORROW)] * 8, again)}).with_role("cause")
    assert "Shop.list appears to hold one item" in cause.title


@pytest.mark.parametrize(
    ("status", "frames", "count"),
    [
        ("chan send, 9 minutes", ["main.search.func1:70"], 1),
        ("select, 9 minutes", ["main.subscriber:70"], 0),
        ("IO wait, 9 minutes", [*READ, SERVE[1]], 0),
    ],
    ids=["forgotten", "subscribers", "idle connections"],
)
def test_a_throng_of_goroutines_is_a_leak_only_if_forgotten(status, frames, count, causes):
    files = {"baseline/g.txt": go(), "incident/g.txt": go(*[(status, frames)] * 120)}
    assert causes(files) == ["thread-growth:app:main.search.func1"][:count]


def test_goroutines_that_follow_connections_do_not_count_as_growth(causes):
    idle = ("IO wait", [*READ, "net/http.(*connReader).backgroundRead:678"])
    assert not causes({f"g-{n}.txt": go(*[idle] * 20 * n) for n in (1, 2, 3)})


WORKER = "_worker (concurrent/futures/thread.py:83)"
UNSEEN = [["pay (shop.py:5)", WORKER]] * 7
BEYOND = ["render (shop.py:30)", "pay (shop.py:6)", WORKER]


def test_a_python_lock_is_inferred_when_one_thread_stays_beyond_it(causes):
    assert causes({"d.txt": python(BEYOND, *UNSEEN) * 2}) == ["lock-convoy:app:shop.pay"]
    assert not causes({"d.txt": python(BEYOND, *UNSEEN) + python(*UNSEEN, BEYOND)})


def test_no_lock_is_ruled_out_by_a_dump_that_cannot_show_one(diagnose):
    unchecked = diagnose({"d.txt": python(*UNSEEN)}).not_checked
    assert any(each.check == "Deadlock" and "--native" in each.capture for each in unchecked)


def test_forked_workers_in_a_file_each_are_one_pool_without_their_master(diagnose):
    arbiter = "run (gunicorn/arbiter.py:273)"
    busy = [
        "encode (json/encoder.py:9)",
        "export (shop.py:8)",
        "handle (gunicorn/workers/sync.py:1)",
    ]
    stacks = [["sleep (gunicorn/arbiter.py:360)"], busy, busy, busy]
    files = {
        f"web/spy-{pid}.txt": python([*stack, arbiter], process=pid, name="MainThread")
        for pid, stack in enumerate(stacks, 40)
    }
    (finding,) = diagnose(
        {name: text.replace("idle", "active") for name, text in files.items()}
    ).findings
    assert finding.role == "context"
    assert finding.title.startswith(
        "The worker processes in web are all busy; 3 are in shop.export"
    )


@pytest.mark.parametrize(
    ("text", "subject", "words"),
    [
        (examples.HS_ERR, "Images.scale", "“SIGSEGV” in scale (libthumb.so)"),
        (examples.FAULTHANDLER, "shop.thumbnail", "Segmentation fault"),
        (json.dumps(examples.NODE_REPORT), "cart.Cart.pay", "TypeError"),
        ("panic: no rate\n\n" + go().replace("sleep", "running"), "main.main", "panic: no rate"),
    ],
    ids=["jvm", "python", "node", "go"],
)
def test_a_crash_is_named_by_its_signal_and_our_frame(text, subject, words, diagnose):
    (cause,) = diagnose({"crash.txt": text}).with_role("cause")
    assert cause.id == f"crash:app:{subject}" and words in cause.title


def test_a_crash_in_a_log_takes_its_time_from_the_line_above(diagnose):
    text = writing.log([(0, "INFO", "up"), (60, "INFO", "scaling")]) + examples.FAULTHANDLER
    (cause,) = diagnose({"shop.log": text}).with_role("cause")
    assert cause.subject == "shop.thumbnail" and ":16:" in cause.onset


def test_of_two_that_may_hold_a_long_queue_up_it_is_not_the_passing_request(causes):
    passing = ("IO wait", [*READ, "main.(*Cache).Fill:70", *SERVE])
    holder = ("IO wait", [*READ, "main.download:60", "main.(*Cache).Reload:30"])
    assert causes({"g.txt": go(*QUEUE * 2, passing, holder)}) == ["lock-convoy:app:Cache.Reload"]


def test_a_thread_that_runs_at_one_line_in_every_dump_may_spin(diagnose):
    dump = python(["matches (shop.py:36)", "search (shop.py:41)"]).replace("idle", "active+gil")
    found = diagnose({"spy-1.txt": dump, "spy-2.txt": dump})
    (spinning,) = found.from_check("One thread using a whole core")
    assert "runs and is in shop.matches in all 2 dumps" in spinning.title and not found.cause


def test_workers_that_wait_for_an_http_server_do_not_wait_for_a_database(diagnose):
    asking = ["readinto (socket.py:706)", "begin (http/client.py:323)", "tax (shop.py:26)", WORKER]
    files = writing.shop(TIMED_OUT) | {
        "api/threads.txt": python(*[asking] * 8),
        "postgres/postgresql.log": writing.chatter(*errors("canceling statement")),
    }
    assert diagnose(files).cause.subject == "shop.tax"
