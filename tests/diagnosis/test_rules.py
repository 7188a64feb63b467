"""Each rule on a fault, and on the healthy case that looks most like it."""

import re

import pytest

import postmortem as pm
from postmortem.diagnosis.rules import RULES
from tests.diagnosis import cases
from tests.diagnosis.cases import BY_RULE, IDLE, POOL, WORK, dumps, profiles, workers
from tests.diagnosis.citations import untruths
from tests.writing import folded, log, thread, traffic, under

each_rule = pytest.mark.parametrize("check", BY_RULE)

OTHER_FAULTS = {
    "wasteful-code:app:Tags.merge": {
        "cpu": folded(WORK | {"shop.Tags.merge;java.util.ArrayList.contains;shop.Tag.equals": 3000})
    },
    "lock-convoy:app:Index.rebuild": dumps(
        *[[thread("timer", "RUNNABLE", "shop.Index.rebuild"), *workers(8, "WAITING", cases.PARKED)]]
        * 2
    ),
}
OTHER_HEALTHY = {
    "hot code with no baseline": {"cpu": folded(WORK), "a.log": log(traffic(20))},
    "a change within sampling error": {
        "baseline/cpu": folded({"shop.A.f": 38, "shop.B.g": 2}),
        "cpu": folded({"shop.A.f": 30, "shop.B.g": 10}),
    },
    "more sleep": profiles("cpu", WORK, {"shop.Poll.run;java.lang.Thread.sleep": 5000}),
    "a renamed function": {
        "baseline/cpu": folded(WORK),
        "cpu": folded({s.replace("score", "rate"): w for s, w in WORK.items()}),
    },
    "a large stable cache": cases.heaps(30_000, 30_010, 30_020),
    "long polls": dumps(
        *[workers(9, "RUNNABLE", ["sun.nio.ch.Net.poll", "shop.Feed.next", POOL])] * 3
    ),
    "a passing pile-up": dumps(
        [cases.OWNER, *workers(4, "BLOCKED", cases.WAITER)], *[workers(4, "WAITING", IDLE)] * 2
    ),
    "thrice the traffic of the baseline": under("baseline", cases.shop(cases.CALM))
    | cases.shop(cases.visits(rate=24, seed=2)),
}


def test_no_rule_is_left_out():
    assert sorted(BY_RULE) == sorted(rule.check for rule in RULES)


@each_rule
def test_a_rule_finds_its_fault(check, diagnose):
    role, id_, fault, _ = BY_RULE[check]
    found = diagnose(fault).from_check(check)
    assert (role, id_) in [(each.role, each.id) for each in found]
    if role == "cause":
        assert diagnose(fault).with_role("cause") == [diagnose(fault).findings[0]]
        assert diagnose(fault).cause.next_step


@each_rule
def test_a_rule_clears_the_healthy_case_that_looks_most_like_its_fault(check, diagnose):
    diagnosis = diagnose(BY_RULE[check].healthy)
    assert diagnosis.cause is None and diagnosis.verdict in ("healthy", "unknown")
    assert check in [each.check for each in diagnosis.ruled_out]


@each_rule
def test_a_finding_quotes_the_evidence_and_points_at_its_rows(check, judge):
    evidence, diagnosis = judge(BY_RULE[check].fault)
    for finding in diagnosis.findings:
        assert finding.evidence, finding.id
        assert len(finding.rows.of(evidence)), finding.id
    assert untruths(evidence.path, diagnosis) == []


@each_rule
def test_a_title_is_one_sentence(check, diagnose):
    for finding in diagnose(BY_RULE[check].fault).findings:
        assert not re.search(r"[.!?](?: |$)|\n", re.sub("“.*?”", "", finding.title))


@each_rule
def test_findings_refer_only_to_each_other_and_survive_being_stored(check, diagnose):
    diagnosis = diagnose(BY_RULE[check].fault)
    ids = [each.id for each in diagnosis.findings]
    named = [to for e in diagnosis.findings for to in (*e.explains, *(link.to for link in e.links))]
    assert len(set(ids)) == len(ids) and {*named, *diagnosis.leads} <= set(ids)
    assert pm.Diagnosis.from_json(diagnosis.to_json()) == diagnosis


@pytest.mark.parametrize("id_", OTHER_FAULTS)
def test_another_form_of_a_fault_is_found_too(id_, causes):
    assert causes(OTHER_FAULTS[id_]) == [id_]


@pytest.mark.parametrize("name", OTHER_HEALTHY)
def test_a_healthy_system_raises_no_alarm(name, diagnose):
    assert diagnose(OTHER_HEALTHY[name]).verdict in ("healthy", "unknown")


def test_a_rule_has_one_outcome_and_none_if_it_does_not_apply_to_the_software(diagnose):
    diagnosis = diagnose(cases.LEAK)
    outcomes = [
        e.check for e in (*diagnosis.findings, *diagnosis.ruled_out, *diagnosis.not_checked)
    ]
    for_others = """spark_stages cprofile sessions queries statements counters containers
    cluster_events""".split()
    assert sorted(outcomes) == sorted(rule.check for rule in RULES if rule.needs not in for_others)


@pytest.mark.parametrize(("package", "is_reported"), [("shop", False), ("shpo", True)])
def test_a_package_that_matches_no_frame_is_reported(package, is_reported, folder):
    diagnosis = pm.diagnose(pm.load(folder({"cpu": folded(WORK)}), app_packages=[package]))
    assert any(package in each.capture for each in diagnosis.not_checked) == is_reported
