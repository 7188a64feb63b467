"""Trouble that a long GC log hides, and who has the items of an empty pool."""

from datetime import UTC, datetime, timedelta

import pytest

import postmortem as pm
from tests.diagnosis.cases import POOL, dumps, workers
from tests.writing import thread

CALM = [(20, "Young (Normal) (G1 Evacuation Pause) 200M->50M(512M) 8.0ms")] * 1500
THRASHING = [(1, "Full (G1 Compaction Pause) 511M->505M(512M) 800.0ms")] * 90
START = datetime(2026, 3, 4, tzinfo=UTC)


def gc_log(pauses, dated=True):
    """From (seconds since the pause before, text)."""
    lines, uptime = [], 0
    for number, (seconds, text) in enumerate(pauses):
        uptime += seconds
        date = f"[{(START + timedelta(seconds=uptime)).isoformat()}]" * dated
        lines.append(f"{date}[{uptime}.000s] GC({number}) Pause {text}\n")
    return "".join(lines)


def found(folder, files, role="cause"):
    diagnosis = pm.diagnose(pm.load(folder(files)))
    return [finding.id for finding in diagnosis.findings if finding.role == role]


@pytest.mark.parametrize(
    "text",
    [
        gc_log(THRASHING + CALM),
        gc_log(CALM + THRASHING + CALM),
        gc_log(CALM + THRASHING),
        gc_log(CALM + THRASHING, dated=False) + gc_log(CALM, dated=False),
    ],
    ids=["start", "middle", "end", "before a restart"],
)
def test_calm_hours_do_not_hide_thrashing(text, folder):
    (cause,) = found(folder, {"gc.log": text})
    assert cause.startswith("small-heap")


@pytest.mark.parametrize(
    "burst",
    [
        THRASHING[:5],
        [(40, "Full (G1 Compaction Pause) 400M->60M(512M) 30000.0ms")],
        [(1, "Full (Heap Inspection Initiated GC) 400M->60M(512M) 800.0ms")] * 90,
    ],
    ids=["brief", "one pause", "asked for"],
)
def test_a_passing_burst_of_pauses_is_no_cause(burst, folder):
    assert not found(folder, {"gc.log": gc_log(CALM + burst + CALM)})


def test_a_restart_does_not_hide_a_rising_floor(folder):
    rising = [(20, f"Young (Normal) 510M->{50 + n}M(512M) 8.0ms") for n in range(450)]
    text = gc_log(rising, dated=False) + gc_log(CALM, dated=False)
    assert found(folder, {"gc.log": text}, "context") == ["heap-floor:app:the-live-heap"]


@pytest.mark.parametrize(("cause", "count"), [("Allocation Stall", 1), ("Allocation Rate", 0)])
def test_zgc_stalls_threads_where_others_pause(cause, count, folder):
    line = "[{0}.0s] GC({0}) Minor Collection ({1}) 64M(100%)->20M(31%) 0.5s\n"
    text = "".join(line.format(n, cause) for n in range(30))
    assert len(found(folder, {"gc.log": text})) == count


def zgc_log(stalls_ms):
    """A cycle for each, which the allocation rate began."""
    return "".join(
        f"[{n}.0s] Allocation Stall (web (7)) {ms:.3f}ms\n" * bool(ms)
        + f"[{n}.5s] GC({n}) Minor Collection (Allocation Rate) 64M(100%)->20M(31%) 0.5s\n"
        for n, ms in enumerate(stalls_ms)
    )


@pytest.mark.parametrize(
    ("usual", "now", "count"),
    [
        ([0] * 30, [700] * 30, 1),
        ([0] * 30, [0.4] * 30, 0),
        ([700, *[0] * 19] * 50, [700] * 30, 1),
        ([700, 700, 0] * 10, [700, 700, 0] * 100, 0),
        ([700, *[0] * 29], [0] * 900 + [700] * 30, 1),
    ],
    ids=["new", "too brief to feel", "long baseline", "short baseline", "after calm hours"],
)
def test_stalls_count_whatever_began_the_cycle_and_by_their_share(usual, now, count, folder):
    files = {"baseline/gc.log": zgc_log(usual), "gc.log": zgc_log(now)}
    assert len(found(folder, files)) == count


BORROWER = [
    "jdk.internal.misc.Unsafe.park",
    "com.zaxxer.hikari.pool.HikariPool.getConnection",
    "shop.Store.list",
    "shop.Store.handle",
    POOL,
]
QUERY = ["sun.nio.ch.Net.poll", "org.postgresql.jdbc.PgStatement.execute", "shop.Export.all"]


def beside_waiters(*others):
    return dumps(*([*workers(8, "TIMED_WAITING", BORROWER), other] for other in others))


@pytest.mark.parametrize(
    "others",
    [
        [thread("main", "TIMED_WAITING", "java.lang.Thread.sleep", "shop.Store.main")] * 2,
        [thread("main", "RUNNABLE", "java.io.FileInputStream.read", "shop.Store.main")] * 2,
        [thread("stats", "TIMED_WAITING", "java.lang.Thread.sleep", "shop.Store.report")] * 2,
        [thread("web-9", "RUNNABLE", f"shop.Pages.{page}", POOL) for page in ("help", "logo")],
    ],
)
def test_a_bystander_is_not_taken_to_hold_what_leaked(others, folder):
    assert found(folder, beside_waiters(*others)) == ["pool-leak:app:Store.list"]


def test_a_thread_that_is_running_a_statement_holds_a_connection(folder):
    files = beside_waiters(*[thread("export", "RUNNABLE", *QUERY)] * 2)
    assert found(folder, files) == ["exhausted-pool:app:Export.all"]


def test_a_pool_that_cannot_connect_has_not_leaked(folder):
    opener = thread("adder", "RUNNABLE", "sun.nio.ch.Net.poll", "org.postgresql.Driver.connect")
    assert not found(folder, beside_waiters(opener, opener))
