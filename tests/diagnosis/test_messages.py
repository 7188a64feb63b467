"""Known failures are matched on every event, and an unknown one is quoted."""

import pytest

from tests.diagnosis import cases
from tests.writing import chatter, log, traffic

CHECK = "Known failures, such as a limit reached"
CHRONIC = [(at, "ERROR", f"No picture for item {at}") for at in range(1, 60, 3)]


@pytest.mark.parametrize("level", ["ERROR", "WARN"])
def test_one_line_that_the_baseline_lacks_is_named(level, diagnose):
    new = (41, level, "Snapshot 7 has an unexpected epoch")
    cause = diagnose({"baseline/zk.log": chatter(*CHRONIC), "zk.log": chatter(*CHRONIC, new)}).cause
    assert "unexpected epoch" in cause.title and cause.confidence == "low"


def test_errors_that_the_baseline_has_too_are_not(diagnose):
    files = {"baseline/zk.log": chatter(*CHRONIC[::2]), "zk.log": chatter(*CHRONIC[1::2])}
    assert diagnose(files).verdict == "healthy"


def test_a_signature_is_found_on_the_300th_line_of_its_pattern(diagnose):
    reasons = dict.fromkeys(range(1, 600), "Stream closed") | {300: "No space left on device"}
    events = [
        (n / 10, "ERROR", f"Export {n} failed\njava.io.IOException: {why}")
        for n, why in reasons.items()
    ]
    (found,) = diagnose({"a.log": log(events)}).from_check(CHECK)
    assert (found.role, found.kind, found.evidence[0].line) == ("cause", "exhausted", 2 * 300 - 1)


def test_a_signature_is_found_in_the_trace_after_an_info_line(diagnose):
    event = (50, "INFO", "Heartbeat 50 sent\njava.lang.OutOfMemoryError: Java heap space")
    assert diagnose({"a.log": chatter(event)}).cause.kind == "out-of-memory"


def test_a_signature_is_found_in_output_that_states_no_time(judge):
    stderr = (
        "Picked up options\n"
        'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space\n'
        "\tat shop.Csv.add(Csv.java:9)\n"
    )
    evidence, diagnosis = judge({"api/api.log": chatter(), "api/stderr.txt": stderr})
    cause = diagnosis.cause
    assert (cause.kind, cause.service) == ("out-of-memory", "api") and len(cause.rows.of(evidence))
    assert (cause.evidence[0].file, cause.evidence[0].line) == ("api/stderr.txt", 2)


def test_a_table_of_counters_describes_failures_that_never_happened(diagnose):
    counters = (
        "MAIN.sess_conn           812        13.53 Sessions accepted\n"
        "MAIN.sess_fail_emfile      0         0.00 Session accept failures: too many open files\n"
    )
    assert diagnose(cases.UNEXPLAINED | {"api/counters.txt": counters}).verdict == "open"


def test_a_worker_that_keeps_dying_on_stderr_is_harm_though_no_request_failed(diagnose):
    dying = (
        "Waiting for messages\nTraceback (most recent call last):\n"
        '  File "/srv/worker.py", line 18, in book\n    day = parse(day)\nValueError: no such day'
    )
    files = {
        "baseline/worker/worker.log": chatter(),
        "worker/worker.log": chatter(*((at, "INFO", dying) for at in range(30, 60))),
    }
    cause = diagnose(cases.HEALTHY | files).cause
    assert cause.service == "worker" and "no such day" in cause.title


def test_a_full_queue_is_no_cause_where_its_workers_are_killed_for_being_stuck(diagnose):
    full = cases.errors('uWSGI listen queue of socket ":8000" (fd: 3) full !!! (101/100)')
    killed = cases.errors("HARAKIRI ON WORKER 1 (pid: 100, try: 1)")
    assert diagnose(cases.shop(cases.TIMED_OUT, *full)).cause.kind == "limit-reached"
    assert diagnose(cases.shop(cases.TIMED_OUT, *full, *killed)).verdict == "open"


def test_one_line_of_an_outright_fault_is_a_cause_though_no_request_failed(diagnose):
    killed = (50, "ERROR", "Out of memory: Killed process 12 (java)")
    assert diagnose({"a.log": log([*traffic(), killed])}).cause.kind == "out-of-memory"


def test_what_a_client_asks_for_is_no_statement_of_the_services(diagnose):
    asked = (50, "INFO", "GET /search?q=java.lang.OutOfMemoryError 200 5ms")
    assert diagnose({"a.log": log([*traffic(), asked])}).verdict == "healthy"
