"""Did the fix work? Only if the fixed run could show the harm, does not, and keeps the result."""

import re
from dataclasses import replace

import pytest

from postmortem.diagnosis import recovery
from tests.diagnosis import cases
from tests.diagnosis.cases import BUG, CALM, FAILING, SLOW
from tests.writing import chatter, harmed, log, pstats, shop, under


@pytest.fixture
def verdict(judge):
    def verdict(incident, **runs):
        files = under("incident", incident)
        for name, run in runs.items():
            files |= under(name.replace("_", "-"), run)
        evidence, diagnosis = judge(files)
        return recovery.verdict(evidence, diagnosis, recovery.measures(evidence))

    return verdict


def share_during_the_harm(requests, is_harmed):
    """To the second, as the access log has it."""
    times = [int(each.at) for each in requests if is_harmed(each)]
    during = [each for each in requests if min(times) <= int(each.at) <= max(times)]
    return f"{len(times) / len(during):.0%}"


def test_failed_requests_are_the_headline(verdict):
    share = share_during_the_harm(FAILING, lambda each: each.status == 500)
    said = verdict(BUG, fixed=shop(CALM))
    assert said.answer == f"It works: failed requests went from {share} to none in fixed."


def test_slow_requests_are_the_headline_where_none_failed(verdict):
    said = verdict(shop(SLOW), fixed=shop(CALM))
    assert said.answer.startswith("It works: slow requests went from")
    assert "No cause was named" in said.detail


def test_log_noise_is_a_measure_only_where_no_requests_are_counted(judge):
    quiet = {"job.log": chatter(*cases.errors("No answer"))}
    assert recovery.FAILURE_RATE in set(recovery.measures(judge(quiet).evidence)["measure"])
    assert recovery.FAILURE_RATE not in set(recovery.measures(judge(BUG).evidence)["measure"])


@pytest.mark.parametrize(
    ("incident", "fixed", "answer"),
    [
        (BUG, BUG, "No: .* is still a cause in fixed"),
        (BUG, shop(FAILING), "No: fixed still shows harm"),
        (BUG, shop(SLOW), "In part: failed requests .* to none, but fixed still shows harm"),
        (shop(SLOW), shop(harmed(CALM, "/pay", since=0, took_s=3)), ".*fixed still shows harm"),
        (BUG, cases.IDLE_POOL, "It is not shown: nothing in fixed could show the harm"),
        (BUG, {"api/api.log": chatter()}, "It is not shown: nothing in fixed could show the harm"),
        (BUG, shop(CALM[:5]), "It is not shown: nothing in fixed could show the harm"),
        (shop(CALM), shop(CALM), "The incident shows no harm"),
    ],
    ids=["same", "open", "slow", "slow throughout", "dumps", "no requests", "few", "no incident"],
)
def test_it_is_not_said_to_work(incident, fixed, answer, verdict):
    assert re.match(answer, verdict(incident, fixed=fixed).answer)


def test_every_repeat_of_the_fix_must_be_well(verdict):
    assert "still a cause in fixed." in verdict(BUG, fixed=BUG, fixed_2=shop(CALM)).answer


def test_a_persons_own_cause_is_judged_by_the_harm(judge):
    evidence, diagnosis = judge(under("incident", BUG) | under("fixed", shop(CALM)))
    own = replace(diagnosis.cause, subject="A bad deploy", check="")
    diagnosis = replace(diagnosis, findings=(own, *diagnosis.findings[1:]))
    said = recovery.verdict(evidence, diagnosis, recovery.measures(evidence))
    assert said.answer.startswith("It works") and "cannot look there for the cause" in said.detail


def job(calls, closing):
    main, one = ("job.py", "main"), ("job.py", "one")
    execute, seconds = ("~", "<method 'execute' of 'sqlite3.Cursor' objects>"), calls / 1000
    costs = {one: (0.001, {main: (calls, seconds)}), execute: (seconds, {one: (calls, seconds)})}
    return {
        "run.prof": pstats({main: (0.1, {}), **costs}),
        "job.log": log([(0, "INFO", "started"), (9, "INFO", f"done {closing}")]),
    }


def test_a_variant_that_changes_the_result_gives_way_to_the_best_that_keeps_it(verdict):
    said = verdict(
        job(5000, "found=70"),
        fixed_1_paged=job(20, "found=70"),
        fixed_2_cached=job(90, "found=70"),
        fixed_3_skipping=job(5, "found=61"),
    )
    assert said.answer == (
        "Not as it stands: fixed-3-skipping reports found=61 in place of 70,"
        " and fixed-1-paged is the best that keeps the result."
    )
    assert said.detail.startswith("It works: run time")


def test_the_only_fix_is_none_if_it_changes_the_result(verdict):
    said = verdict(job(5000, "found=70"), fixed=job(5, "found=61"))
    assert said.answer == "No: fixed reports found=61 in place of 70."


def test_what_a_run_cost_is_no_part_of_its_result(verdict):
    slow, quick = "found=70 queries=5000 elapsed_s=9.1", "found=70 queries=5 elapsed_s=0.2"
    assert verdict(job(5000, slow), fixed=job(5, quick)).answer.startswith("It works")
