"""More requests than the summary keeps whole."""

import random

import pandas as pd
import pytest

import postmortem as pm
from postmortem.analysis.requests import traffic
from postmortem.evidence.logs import summarising
from tests.writing import access, harmed, visits


def test_past_its_bound_the_request_summary_keeps_exact_counts_and_the_cause(folder, monkeypatch):
    flood = visits(30, 60, rate=40, seed=2, client="192.0.2.77")
    sent = harmed(harmed(visits(rate=20) + flood, since=31, took_s=2), "/pay", since=31, status=503)
    path = folder({"nginx/access.log": access(sent)})
    whole = pm.load(path)
    monkeypatch.setattr(traffic, "MOST_ROWS", 1000)
    monkeypatch.setattr(summarising, "PART_BYTES", 150_001)
    bounded = pm.load(path)
    assert len(bounded.traffic) < 0.7 * len(whole.traffic) and len(whole.traffic) == len(sent)
    keys = ["route", "status", "upstream"]
    pd.testing.assert_series_equal(
        *(e.traffic.groupby(keys)["count"].sum() for e in (bounded, whole))
    )
    found, expected = pm.diagnose(bounded), pm.diagnose(whole)
    assert found.cause.id == expected.cause.id == "one-client:nginx:192.0.2.77"
    assert found.impact == expected.impact


def _a_week_with_chronic_errors():
    rng, week_s = random.Random(3), 7 * 86_400
    routes = [f"/{a}{b}" for a in "ghijkl" for b in "mnopqrst"]
    return [
        each._replace(route=rng.choice(routes), status=500 if rng.random() < 0.004 else 200)
        for each in visits(stop=week_s, rate=30_000 / week_s)
    ]


def test_chronic_errors_in_a_long_log_are_no_harm_once_requests_are_grouped(folder, monkeypatch):
    monkeypatch.setattr(traffic, "MOST_ROWS", 1000)
    path = folder({"access.log": access(_a_week_with_chronic_errors())})
    assert pm.diagnose(pm.load(path)).verdict == "healthy"


def test_a_short_fault_in_a_long_log_keeps_its_times_and_its_share(folder, monkeypatch):
    sent = harmed(_a_week_with_chronic_errors(), "/g", since=500_000, until=512_000, status=500)
    path = folder({"access.log": access(sent)})
    expected = pm.diagnose(pm.load(path)).impact
    monkeypatch.setattr(traffic, "MOST_ROWS", 1000)
    bounded = pm.load(path)
    found, largest_group = pm.diagnose(bounded).impact, bounded.traffic["count"].max()
    assert (found.start, found.end, found.failed) == (expected.start, expected.end, expected.failed)
    assert abs(found.requests - expected.requests) <= largest_group < expected.requests / 3


@pytest.mark.parametrize("field", ["step", "group", "row", "grain"])
def test_a_field_of_any_name_outlasts_the_grouping_of_requests(field, folder, monkeypatch):
    monkeypatch.setattr(traffic, "MOST_ROWS", 100)
    rows = pm.load(
        folder({"access.log": access(visits()).replace("\n", f" {field}=blue\n")})
    ).traffic
    assert rows["count"].max() > 1 and (rows == "blue").any(axis="columns").all()
