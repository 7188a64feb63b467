"""Each fault beside the healthy case that looks most like it."""

import json
from pathlib import Path

import pytest

import postmortem as pm
from postmortem.diagnosis.rules import RULES
from tests import writing
from tests.writing import dump, failures, folded, histogram, log, thread, traffic

WORK = {"shop.Web.handle;shop.Rank.score": 700, "shop.Web.handle;shop.Page.draw": 280}
POOL = "java.util.concurrent.ThreadPoolExecutor.runWorker"
IDLE = ["jdk.internal.misc.Unsafe.park", "java.util.concurrent.ThreadPoolExecutor.getTask", POOL]
OWNER = thread(
    "timer", "RUNNABLE", "sun.nio.ch.Net.poll", "shop.Rates.reload", "- locked <0x1> (a shop.Rates)"
)
WAITER = ["shop.Rates.get", "- waiting to lock <0x1> (a shop.Rates)", POOL]
PARKED = [
    "jdk.internal.misc.Unsafe.park",
    "- parking to wait for <0x1> (a java.util.concurrent.locks.ReentrantLock$FairSync)",
    "shop.Index.find",
]
BORROWER = [
    "jdk.internal.misc.Unsafe.park",
    "java.util.concurrent.Semaphore.acquire",
    "shop.Pool.borrow",
    "shop.Orders.list",
    POOL,
]


def workers(count, state, frames, name="web"):
    return [thread(f"{name}-{number}", state, *frames) for number in range(count)]


def dumps(*each):
    return {
        f"jstack-{n}": dump(*threads, at=f"2026-03-04 09:15:{10 * n:02}")
        for n, threads in enumerate(each, 1)
    }


def heaps(*counts):
    return {
        f"histo-{n}": histogram(
            {
                "[B": (90_000 + count, 9_000_000 + 90 * count),
                "shop.Catalogue": (80_000, 5_000_000),
                "shop.Receipt": (count, 32 * count),
            }
        )
        for n, count in enumerate(counts, 1)
    }


def stalling(at):
    return 900 if at % 10 > 9 else 5


def loop(calls):
    main, one, execute = (
        ("job.py", "main"),
        ("job.py", "one"),
        ("~", "<method 'execute' of 'sqlite3.Cursor' objects>"),
    )
    return writing.pstats(
        {main: (1, {}), one: (0.1, {main: (calls, 3.1)}), execute: (3, {one: (calls, 3)})}
    )


def stage(*tasks, **settings):
    return writing.spark_log([("join at Job.java:3", list(tasks))], settings)


FAULTS = {
    "Sku.parse": {
        "baseline/cpu": folded(WORK | {"shop.Sku.parse": 20}),
        "cpu": folded(WORK | {"shop.Sku.parse;java.util.regex.Pattern.compile": 500}),
    },
    "Tags.merge": {
        "cpu": folded(WORK | {"shop.Tags.merge;java.util.ArrayList.contains;shop.Tag.equals": 3000})
    },
    "Csv.add": {
        "baseline/alloc": folded({"shop.Page.draw;int[]": 9e8}),
        "alloc": folded({"shop.Page.draw;int[]": 9e8, "shop.Csv.add;byte[]": 4e9}),
    },
    "job.main": {"run.prof": loop(5000)},
    "Receipt": heaps(10_000, 20_000, 30_000),
    "System.gc()": {"gc": writing.gc_log([(n, 150) for n in range(1, 20)], "System.gc()", "Full")},
    "Rates.reload": dumps(*[[OWNER, *workers(8, "BLOCKED", WAITER)]] * 2),
    "Index.rebuild": dumps(
        *[[thread("timer", "RUNNABLE", "shop.Index.rebuild"), *workers(8, "WAITING", PARKED)]] * 2
    ),
    "Left.move": dumps(
        [
            thread(
                "a",
                "BLOCKED",
                "shop.Right.take",
                "- waiting to lock <0x2> (a shop.Right)",
                "shop.Left.move",
                "- locked <0x1> (a shop.Left)",
            ),
            thread(
                "b",
                "BLOCKED",
                "shop.Left.take",
                "- waiting to lock <0x1> (a shop.Left)",
                "shop.Right.move",
                "- locked <0x2> (a shop.Right)",
            ),
        ]
    ),
    "Pool.borrow": dumps(*[workers(8, "WAITING", BORROWER)] * 2),
    "mailer-N": dumps(*(workers(count, "WAITING", IDLE, "mailer") for count in (10, 40, 70))),
    "Flag fast_path set to on": {
        "a.log": log(
            [
                *traffic(),
                (12, "INFO", "Flag banner set to on"),
                (39.9, "INFO", "Flag fast_path set to on"),
                *failures(40, 60, "Bad path"),
            ]
        )
    },
    "Compacting": {
        "a.log": log(
            [
                *traffic(took=stalling),
                *((at + 8.3, "INFO", "Compacting") for at in range(0, 60, 10)),
                *((at, "INFO", "Lease renewed") for at in range(1, 60, 7)),
            ]
        )
    },
    "stock: Disk is read-only": {
        "web/a.log": log([*traffic(), *failures(31, 60, "Call to stock failed", 20)]).replace(
            " 09:", " 08:"
        ),
        "stock/a.log": log([*traffic(seed=2), *failures(30, 60, "Disk is read-only")])
        .replace(" INFO", "Z INFO")
        .replace(" ERROR", "Z ERROR"),
    },
    "Out of memory: Killed process …": {
        "a.log": log([*traffic(), (50, "ERROR", "Out of memory: Killed process 12")])
    },
    "join at Job.java:3": {"events": stage(*[(100, 1000)] * 9, (9000, 90_000))},
    "spark.executor.cores": {
        "baseline/events": stage((100, 2000), **{"spark.executor.cores": "8"}),
        "events": stage((100, 16_000), **{"spark.executor.cores": "1"}),
    },
}

HEALTHY = {
    "hot code with no baseline": {"cpu": folded(WORK), "a.log": log(traffic())},
    "thrice the traffic": {
        "baseline/cpu": folded(WORK),
        "baseline/a.log": log(traffic()),
        "cpu": folded({s: 3 * w for s, w in WORK.items()}),
        "a.log": log(traffic(rate=60, seed=2)),
    },
    "a change within sampling error": {
        "baseline/cpu": folded({"shop.A.f": 38, "shop.B.g": 2}),
        "cpu": folded({"shop.A.f": 30, "shop.B.g": 10}),
    },
    "more sleep": {
        "baseline/cpu": folded(WORK),
        "cpu": folded(WORK | {"shop.Poll.run;java.lang.Thread.sleep": 5000}),
    },
    "a renamed function": {
        "baseline/cpu": folded(WORK),
        "cpu": folded({s.replace("score", "rate"): w for s, w in WORK.items()}),
    },
    "a few large calls": {"run.prof": loop(20)},
    "a large stable cache": heaps(30_000, 30_010, 30_020),
    "a cache warming up": heaps(10_000, 28_000, 30_000, 30_100),
    "collections that jmap asked for": {
        "gc": writing.gc_log(
            [(n, 900) for n in range(1, 9)], "Heap Inspection Initiated GC", "Full"
        )
    },
    "an idle pool": dumps(*[workers(50, "WAITING", IDLE)] * 3),
    "long polls": dumps(
        *[workers(9, "RUNNABLE", ["sun.nio.ch.Net.poll", "shop.Feed.next", POOL])] * 3
    ),
    "a passing pile-up": dumps(
        [OWNER, *workers(4, "BLOCKED", WAITER)],
        workers(4, "WAITING", IDLE),
        workers(4, "WAITING", IDLE),
    ),
    "a harmless change": {"a.log": log([*traffic(), (30, "INFO", "Configuration reloaded")])},
    "a harmless job": {
        "a.log": log([*traffic(), *((at, "INFO", "Compacting") for at in range(5, 60, 10))])
    },
    "errors while warming up": {"a.log": log([*traffic(), *failures(0, 5, "Cache not ready")])},
}


@pytest.mark.parametrize("subject", FAULTS)
def test_the_cause_comes_first_with_the_lines_behind_it(subject, folder):
    path = folder(FAULTS[subject])
    first = pm.diagnose(pm.load(path)).findings[0]
    assert (first.role, first.subject) == ("cause", subject)
    assert first.evidence and first.next_step
    assert all((path / each.file).exists() and each.quote for each in first.evidence)


@pytest.mark.parametrize("case", HEALTHY)
def test_a_healthy_system_raises_no_alarm(case, folder):
    assert pm.diagnose(pm.load(folder(HEALTHY[case]))).cause is None


def test_time_order_alone_is_reported_as_that(folder):
    events = [*traffic(), (39.9, "INFO", "Leader election finished"), *failures(40, 60, "Bad path")]
    cause = pm.diagnose(pm.load(folder({"a.log": log(events)}))).cause
    assert cause.confidence == "low" and "only the order in time" in cause.title


def test_a_second_kind_of_evidence_raises_confidence_and_a_second_format_does_not(folder):
    hot = {("shop.Rates.reload", "java.util.ArrayList.indexOf"): 900}
    profile = {
        "cpu.folded": folded({";".join(stack): weight for stack, weight in hot.items()}),
        "cpu.svg": writing.svg(hot),
    }
    assert pm.diagnose(pm.load(folder(profile))).cause.confidence == "medium"
    joined = pm.diagnose(pm.load(folder(FAULTS["Rates.reload"])))
    assert [(each.id, each.confidence) for each in joined.with_role("cause")] == [
        ("lock-convoy-1", "high")
    ]


def test_every_rule_has_an_outcome(folder):
    diagnosis = pm.diagnose(pm.load(folder(FAULTS["Receipt"])))
    outcomes = [
        each.check for each in (*diagnosis.findings, *diagnosis.ruled_out, *diagnosis.not_checked)
    ]
    assert sorted(outcomes) == sorted(rule.check for rule in RULES)


@pytest.mark.parametrize(
    ("case", "subject", "healthy"),
    [
        ("spark-regression", "Settlement.settle", ["baseline", "fixed"]),
        (
            "slow-script",
            "restore.check_each_document",
            ["fixed-3-in-query", "fixed-4-threads", "fixed-5-counts"],
        ),
        ("broker-timeouts", "ProducerRegistry.onClose", ["baseline", "fixed"]),
    ],
)
def test_the_case_studies(case, subject, healthy):
    evidence = pm.load(pm.sample(case))
    assert [each.subject for each in pm.diagnose(evidence).with_role("cause")] == [subject]
    for run in healthy:
        assert (
            pm.diagnose(evidence.only(run=run)).cause
            is pm.diagnose(evidence.as_incident(run)).cause
            is None
        )


def test_findings_and_settings_stored_by_version_1_open_whole(folder):
    stored = Path(__file__).parent / "stored"
    text = (stored / "findings-1.json").read_text("utf-8")
    assert json.loads(pm.Diagnosis.from_json(text).to_json()) == json.loads(text)
    settings = pm.load(
        folder({"a.log": log(traffic())}), config=stored / "incident-1.toml"
    ).settings
    assert (settings.year, settings.backends, settings.notes["owners"]) == (
        2026,
        {"Search": ("opensearchpy", "fetch_*")},
        ("Payments team",),
    )


def test_slow_requests_are_found_though_they_are_logged_in_other_words(folder):
    quick = [event for event in traffic() if event[0] < 40]
    slow = failures(40, 60, "Over budget: GET /cart took 2000 ms")
    diagnosis = pm.diagnose(pm.load(folder({"a.log": log(quick + slow)})))
    assert any(each.title.startswith("/cart takes 2 s") for each in diagnosis.findings)


def test_a_log_from_the_middle_of_an_outage_is_not_cleared(folder):
    diagnosis = pm.diagnose(pm.load(folder({"a.log": log(failures(0, 60, "Refused"))})))
    assert [each.subject for each in diagnosis.with_role("symptom")] == ["Refused"]


@pytest.mark.parametrize(("package", "is_reported"), [("shop", False), ("shpo", True)])
def test_a_package_that_matches_no_frame_is_reported(package, is_reported, folder):
    diagnosis = pm.diagnose(pm.load(folder({"cpu": folded(WORK)}), app_packages=[package]))
    assert any(package in each.capture for each in diagnosis.not_checked) == is_reported
