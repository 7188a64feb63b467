"""More requests than the summary keeps whole."""

import math
import random

import pandas as pd
import pytest

import postmortem as pm
from postmortem.analysis.logs import summary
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
    """And with quiet nights, and a long tail of slow requests."""
    rng, week_s = random.Random(3), 7 * 86_400
    routes = [f"/{a}{b}" for a in "ghijkl" for b in "mnopqrst"]
    return [
        each._replace(
            route=rng.choice(routes),
            status=500 if rng.random() < 0.004 else 200,
            took_s=rng.lognormvariate(-3, 1),
        )
        for each in visits(stop=week_s, rate=50_000 / week_s)
        if rng.random() < 0.52 + 0.48 * math.sin(2 * math.pi * each.at / 86_400)
    ]


def test_a_long_logs_chronic_ills_are_no_harm_once_requests_are_grouped(folder, monkeypatch):
    monkeypatch.setattr(traffic, "MOST_ROWS", 8000)
    path = folder({"access.log": access(_a_week_with_chronic_errors())})
    assert pm.diagnose(pm.load(path)).verdict == "healthy"


def test_grouping_puts_no_request_where_none_like_it_came(folder, monkeypatch):
    monkeypatch.setattr(traffic, "MOST_ROWS", 2000)
    sent = harmed(_a_week_with_chronic_errors(), "api-1", since=280_000, until=285_000, status=502)
    rows = pm.load(folder({"access.log": access(sent)})).traffic
    down = rows.loc[rows["status"] == 502, "time"]
    meanwhile = rows[rows["time"].between(down.min(), down.max(), inclusive="neither")]
    assert set(meanwhile.loc[meanwhile["status"] == 200, "upstream"]) == {"api-2:8000"}


def test_the_messages_of_many_requests_are_counted_each_by_its_own_words(folder, monkeypatch):
    monkeypatch.setattr(summary, "_MANY_REQUESTS", 10)
    endings = ["upstream connect error" if n % 50 else "card declined" for n in range(480)]
    lines = access(harmed(visits(route="/pay"), status=500)).splitlines()
    text = "".join(f'{line} "{end}"\n' for line, end in zip(lines, endings, strict=True))
    failed = pm.load(folder({"access.log": text})).activity.query("status == '5xx'")
    assert failed.loc[failed["pattern"].str.contains("declined"), "count"].sum() == 5


def test_a_short_fault_in_a_long_log_keeps_its_times_and_its_share(folder, monkeypatch):
    sent = harmed(_a_week_with_chronic_errors(), "/g", since=445_000, until=457_000, status=500)
    path = folder({"access.log": access(sent)})
    expected = pm.diagnose(pm.load(path)).impact
    monkeypatch.setattr(traffic, "MOST_ROWS", 8000)
    found = pm.diagnose(pm.load(path)).impact
    assert (found.start, found.end, found.failed) == (expected.start, expected.end, expected.failed)
    assert found.requests == pytest.approx(expected.requests, rel=0.2)


@pytest.mark.parametrize("field", ["step", "group", "row", "grain"])
def test_a_field_of_any_name_outlasts_the_grouping_of_requests(field, folder, monkeypatch):
    monkeypatch.setattr(traffic, "MOST_ROWS", 100)
    rows = pm.load(
        folder({"access.log": access(visits()).replace("\n", f" {field}=blue\n")})
    ).traffic
    assert rows["count"].max() > 1 and (rows == "blue").any(axis="columns").all()
