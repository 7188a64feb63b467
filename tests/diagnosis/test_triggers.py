"""What set it off? A change that something besides time ties to the fault, or demand."""

import pytest

from tests.diagnosis import cases
from tests.diagnosis.cases import BY_RULE, CALM, FAILING, TRACE, errors
from tests.writing import access, answered, harmed, log, shop, visits


def test_a_change_that_names_what_fails_is_the_cause_and_a_later_one_is_not(diagnose):
    changes = [(12, "INFO", "Flag fast_path set to on"), (29.5, "INFO", "Flag banner set to on")]
    cause = diagnose(shop(FAILING, *changes, *errors("No handler for fast_path"))).cause
    assert (cause.subject, cause.confidence) == ("Flag fast_path set to on", "medium")
    assert "it names fast_path" in cause.basis


def test_a_change_is_tied_by_the_words_that_it_shares_with_the_fault(diagnose):
    change = (29, "INFO", "Deployed the new coupon rounding")
    cause = diagnose(shop(FAILING, change, *errors("Rounding a coupon gave a negative sum"))).cause
    assert cause.kind == "change" and "both mention “coupon”" in cause.basis


@pytest.mark.parametrize(("changed", "kind"), [("api-2", "change"), ("api-1", "own-words")])
def test_a_change_is_tied_by_being_on_the_only_instance_that_fails(changed, kind, diagnose):
    requests = harmed(CALM, "api-2", status=500)
    events = {
        name: answered(r for r in requests if name in r.upstream) for name in ("api-1", "api-2")
    }
    events["api-2"] += errors(TRACE)
    events[changed].append((29, "INFO", "Deployed release 2.4"))
    files = {f"{name}/api.log": log(own) for name, own in events.items()}
    assert diagnose(files | {"nginx/access.log": access(requests)}).cause.kind == kind


def test_a_change_that_merely_came_first_is_a_line_on_the_timeline(diagnose):
    diagnosis = diagnose(shop(FAILING, (29.9, "INFO", "Deployed release 2.4")))
    assert diagnosis.verdict == "open"
    assert [each.role for each in diagnosis.findings if each.kind == "change"] == ["context"]


def test_a_change_after_the_fault_is_not_its_cause(diagnose):
    files = shop(
        FAILING, (45, "INFO", "Flag fast_path set to on"), *errors("No handler for fast_path")
    )
    assert diagnose(files).cause.kind == "own-words"


def test_a_tied_change_sets_a_mechanism_off_and_does_not_replace_it(diagnose):
    change = (20, "INFO", "Applied migration: rename sale_price")
    diagnosis = diagnose(shop(FAILING, change, *errors('column "sale_price" does not exist')))
    (trigger,) = (each for each in diagnosis.findings if each.kind == "change")
    assert diagnosis.cause.kind == "schema-mismatch"
    assert [(e.to, e.because) for e in trigger.links] == [
        (diagnosis.cause.id, "it names sale_price")
    ]


@pytest.mark.parametrize(
    ("check", "figures"),
    [
        ("More traffic", {"rate_before": 8, "rate": 32}),
        ("One client's demand", {"rate_before": 0, "rate": 24, "share": 0.75}),
        ("Retries", {"amplification": 4, "repeated_share": 0.75}),
        ("Work delivered again and again", {"deliveries": 5}),
    ],
)
def test_demand_is_measured(check, figures, diagnose):
    assert diagnose(BY_RULE[check].fault).cause.figures == pytest.approx(figures, rel=0.12)


def test_traffic_that_rose_after_the_harm_began_did_not_set_it_off(diagnose):
    requests = harmed(CALM + visits(45, 60, rate=24, seed=2), since=20, took_s=2)
    assert diagnose({"nginx/access.log": access(requests)}).verdict == "open"


def test_more_calls_that_repeat_nothing_are_a_lead_and_no_retry_storm(diagnose):
    more = visits(30, 60, rate=12, seed=3)
    more = [each._replace(route=f"/pay/{number}") for number, each in enumerate(more, 10_000)]
    diagnosis = diagnose(shop(cases.SLOW) | cases.payments(CALM + more))
    assert diagnosis.verdict == "open" and "more-calls:api:calls-to-payments" in diagnosis.leads
