"""Who was harmed?"""

import pandas as pd
import pytest

import postmortem as pm
from tests import writing
from tests.diagnosis import cases
from tests.diagnosis.cases import CALM, FAILING, SLOW
from tests.writing import START, access, failures, harmed, log, shop, traffic, under


def seconds(time):
    return (pd.Timestamp(time) - pd.Timestamp(START, tz="UTC")).total_seconds()


def test_impact_is_measured_once_where_users_enter(diagnose):
    impact = diagnose(cases.UNEXPLAINED).impact
    failed = sum(each.status == 500 for each in FAILING)
    assert (impact.service, impact.failed, impact.slow) == ("nginx", failed, 0)
    assert impact == diagnose({"nginx/access.log": access(FAILING)}).impact
    assert impact.requests == pytest.approx(sum(each.at >= 30 for each in FAILING), rel=0.1)


def test_harm_that_passed_has_a_start_and_an_end(diagnose):
    impact = diagnose(shop(harmed(CALM, since=20, until=40, status=500))).impact
    assert [seconds(impact.start), seconds(impact.end)] == pytest.approx([20, 40], abs=1)


def test_slow_requests_are_counted_apart_from_failed_ones(diagnose):
    impact = diagnose(shop(SLOW) | cases.payments(SLOW)).impact
    assert (impact.failed, impact.slow) == (0, sum(each.took_s == 3 for each in SLOW))


def test_the_symptom_says_what_sets_the_harmed_requests_apart(diagnose):
    assert "all of them with route /pay/*" in diagnose(cases.UNEXPLAINED).findings[0].title


def test_a_gap_in_the_requests_is_harm(diagnose):
    diagnosis = diagnose({"nginx/access.log": access(e for e in CALM if not 25 <= e.at < 45)})
    assert [each.kind for each in diagnosis.with_role("symptom")] == ["missing-requests"]


@pytest.mark.parametrize(("route", "verdict"), [("/pay/1", "open"), ("/wp-admin", "healthy")])
def test_a_404_is_harm_only_for_what_was_served_before(route, verdict, diagnose):
    files = {"nginx/access.log": access(harmed(CALM, "/pay", status=404, route=route))}
    assert diagnose(files).verdict == verdict


def test_failures_that_the_baseline_has_too_are_no_harm(diagnose):
    always = {"nginx/access.log": access(harmed(CALM, "/pay", since=0, status=500))}
    assert diagnose(always | under("baseline", always)).verdict == "healthy"
    assert diagnose(always | {"baseline/nginx/access.log": access(CALM)}).verdict == "open"


def test_slow_requests_are_found_though_they_are_logged_in_other_words(diagnose):
    quick = [event for event in traffic() if event[0] < 40]
    slow = failures(40, 60, "Over budget: GET /cart took 2000 ms")
    assert diagnose({"a.log": log(quick + slow)}).impact.slow == len(slow)


def test_a_log_from_the_middle_of_an_outage_is_not_cleared(diagnose):
    diagnosis = diagnose({"a.log": log(failures(0, 60, "Refused"))})
    assert diagnosis.verdict in ("open", "explained")
    assert [each.subject for each in diagnosis.with_role("symptom")] == ["Refused"]


def test_an_access_log_that_stops_clears_nothing_after_its_end(diagnose):
    warnings = {
        "web/app.log": log(failures(30, 60, "Unable to start worker")).replace("ERROR", "WARN")
    }
    stopped = {"web/access.log": access(each for each in CALM if each.at < 30)}
    assert "Unable to start worker" in diagnose(stopped | warnings).cause.title
    assert diagnose({"web/access.log": access(CALM)} | warnings).verdict == "healthy"


def test_a_baseline_with_no_logs_does_not_clear_a_service_that_fails_from_the_start(diagnose):
    files = {"pay/a.log": log(failures(0, 60, "Write failed")), "baseline/cpu": "a.B.c 900\n"}
    assert diagnose(files).cause.service == "pay"


@pytest.mark.parametrize(
    ("error", "verdict"), [("No space left on device", "explained"), ("No avatar", "healthy")]
)
def test_only_an_outright_fault_counts_in_a_worker_that_always_errs(error, verdict, diagnose):
    worker = {"mailer/mailer.log": log((at, "ERROR", f"Job {at}: {error}") for at in range(60))}
    assert diagnose(cases.HEALTHY | worker).verdict == verdict


@pytest.mark.parametrize(("second_from", "is_alone"), [(0, True), (61, False)])
def test_an_instance_fails_alone_only_while_another_runs(second_from, is_alone, diagnose):
    def lines(start, level, words):
        return [(start + at, level, f"{words} {at}") for at in range(60)]

    full = lines(second_from, "ERROR", "No space left on device for order")[30:]
    files = {
        "web-09.log": log(lines(0, "INFO", "Took order")),
        "web-10.log": log([*lines(second_from, "INFO", "Kept order"), *full]),
    }
    assert ("alone" in diagnose(files).cause.title) == is_alone


def test_another_services_baseline_does_not_clear_one_that_fails_from_the_start(diagnose):
    quiet = {"web/a.log": log([(at, "INFO", "Saved") for at in range(60)])}
    files = quiet | under("baseline", quiet) | {"pay/a.log": log(failures(0, 60, "Write failed"))}
    assert diagnose(files).cause.service == "pay"


@pytest.mark.parametrize(
    ("level", "messages", "is_harm"),
    [
        ("ERROR", ["No cart", "No price", "No stock", "No tax", "No coupon"], True),
        ("WARN", ["Payment write failed"], True),
        ("", ["sync ended: 49 succeeded, 0 failed"], False),
        ("", ["payment write failed"], True),
        ("WARN", ["Slow client"], False),
    ],
)
def test_a_log_that_is_half_failures_from_its_start_is_harm(level, messages, is_harm, diagnose):
    failing = [(at, level, messages[at % len(messages)]) for at in range(100)]
    served = [(at + 0.5, level and "INFO", "Took an order") for at in range(100)]
    assert (diagnose({"a.log": log([*failing, *served])}).verdict != "healthy") == is_harm


@pytest.mark.parametrize(
    ("fails", "verdict"), [(range(200, 300), "explained"), (range(0, 300, 9), "healthy")]
)
def test_jobs_that_begin_to_fail_are_harm_though_they_are_logged_as_routine(
    fails, verdict, diagnose
):
    jobs = [
        (at, "INFO", f"Job {at} ended, status={'failed' if at in fails else 'done'}")
        for at in range(300)
    ]
    assert diagnose({"worker.log": log(jobs)}).verdict == verdict


def test_one_job_that_is_logged_as_failed_is_no_harm_though_the_baseline_has_none(diagnose):
    jobs = [(at, "INFO", f"Job {at} ended, status=done") for at in range(60)]
    once = log([*jobs, (30, "INFO", "Job 61 ended, status=failed")])
    assert diagnose({"a.log": once, "baseline/a.log": log(jobs)}).verdict == "healthy"


@pytest.mark.parametrize(
    "line",
    [
        '{"level":"error","message":"No bank"}',
        'level=error msg="No bank"',
        "fail: A.B[0]\n  No bank",
    ],
)
def test_errors_in_a_log_that_states_no_times_are_harm(line, diagnose):
    quiet = {"web.log": log([(at, "INFO", "Saved") for at in range(60)])}
    diagnosis = diagnose(quiet | {"pay.log": f"{line}\n" * 40})
    assert diagnosis.cause.service == "pay"
    assert "No bank" in diagnosis.cause.evidence[0].quote


def test_a_level_in_a_file_of_settings_is_no_error(diagnose):
    assert diagnose(cases.HEALTHY | {"shop.json": '{"logLevel": "error"}\n'}).verdict == "healthy"


@pytest.mark.parametrize(
    ("usual", "news", "verdict"),
    [
        ("Connection to peer lost", ["Write gave Broken pipe"], "healthy"),
        ("Clock is adrift", ["Write gave Broken pipe"], "explained"),
        ("Connection to peer lost", ["Write gave Broken pipe", "Ledger is unsound"], "explained"),
    ],
)
def test_a_broken_connection_is_no_news_where_they_always_break(usual, news, verdict, diagnose):
    run = [(at, "INFO", "Synced") if at % 5 else (at, "WARN", usual) for at in range(60)]
    now = log([*run, *((31, "WARN", each) for each in news)])
    diagnosis = diagnose({"node.log": now, "baseline/node.log": log(run)})
    assert diagnosis.verdict == verdict
    assert any("Broken pipe" in each.title for each in diagnosis.findings)


def test_constant_jitter_does_not_hide_delays_of_seconds(diagnose):
    requests = [
        each._replace(took_s=0.08) if number % 4 == 0 else each
        for number, each in enumerate(writing.visits(rate=16))
    ]
    slow = [
        each._replace(took_s=2) if each.at > 30 and number % 12 == 1 else each
        for number, each in enumerate(requests)
    ]
    assert diagnose(writing.shop(requests)).verdict == "healthy"
    assert diagnose(writing.shop(slow)).impact.slow >= 15


def _two_outages(first, second, since=340, until=400):
    calm = writing.visits(stop=400, rate=3)
    sent = harmed(calm, since=60, until=180, status=first)
    timeouts = failures(60, 180, "Timed out waiting for stock")
    sent = harmed(sent, since=since, until=until, status=second)
    return shop(sent, *timeouts, *failures(since, until, "No space left on device"))


def test_an_outage_that_had_ended_is_not_put_down_to_the_next_ones_cause(diagnose, judge):
    diagnosis = diagnose(_two_outages(504, 500))
    assert seconds(diagnosis.impact.start) == pytest.approx(340, abs=1)
    assert diagnosis.cause.kind == "exhausted"
    assert not [each for each in diagnosis.with_role("symptom") if "Timed out" in each.title]
    (other,) = (each for each in diagnosis.findings if each.title.startswith("An earlier outage"))
    assert other.figures["harmed"] == 360 and "--until" in other.title
    assert "Other outage" in str(pm.views.timeline(*judge(_two_outages(504, 500))).html())


def test_of_two_outages_that_are_over_the_larger_is_the_incident(diagnose):
    diagnosis = diagnose(_two_outages(504, 500, since=280, until=310))
    assert seconds(diagnosis.impact.end) == pytest.approx(180, abs=1)
    assert "No space" not in str([each.title for each in diagnosis.with_role("cause")])
    assert [each for each in diagnosis.findings if each.title.startswith("A later outage")]


@pytest.mark.parametrize("statuses", [(500, 500), (500, 502), (504, 503)])
def test_a_fault_that_comes_back_or_ends_in_a_restart_is_one_incident(statuses, diagnose):
    impact = diagnose(_two_outages(*statuses)).impact
    assert [seconds(impact.start), seconds(impact.end)] == pytest.approx([60, 400], abs=1)


def test_a_quiet_routes_outage_is_not_lost_among_chronic_failures(diagnose):
    busy = writing.visits(rate=40)
    busy = [each._replace(status=500) if n % 30 == 0 else each for n, each in enumerate(busy)]
    quiet = writing.visits(rate=1, seed=2, route="/refund")
    assert diagnose({"access.log": access(busy + quiet)}).verdict == "healthy"
    found = diagnose({"access.log": access(busy + harmed(quiet, status=500))})
    assert found.impact.failed == 30 and "/refund" in found.with_role("symptom")[0].title


def test_a_service_that_rests_at_night_does_not_stall(diagnose):
    working = (at for at in range(0, 8 * 86_400, 120) if at % 86_400 < 16 * 3600)
    events = [(at, "INFO", "Invoice sent") for at in working]
    assert diagnose({"a.log": log(events)}).verdict == "healthy"
