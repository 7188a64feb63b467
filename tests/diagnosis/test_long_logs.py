"""A day of logs hides no incident, however early or short."""

import random

import pandas as pd
import pytest

from tests.writing import START, failures, log

DAY_S = 86_400
REFUSED = "Connection to the ledger refused"


def day(*incident, chronic=0):
    dice = random.Random(1)
    saved = [(at, "INFO", f"Saved in {dice.randint(15, 40)} ms") for at in range(0, DAY_S, 5)]
    usual = [(dice.uniform(0, DAY_S), "ERROR", REFUSED) for _ in range(chronic)]
    return {"a.log": log(sorted([*saved, *usual, *incident]))}


@pytest.mark.parametrize("chronic", [0, 2000])
@pytest.mark.parametrize(("start", "stop"), [(30, 120), (40_007, 40_037), (50_400, 60_000)])
def test_errors_are_found_with_their_onset(start, stop, chronic, diagnose):
    impact = diagnose(day(*failures(start, stop, REFUSED, rate=2), chronic=chronic)).impact
    onset = pd.Timestamp(impact.start) - pd.Timestamp(START, tz="UTC")
    assert onset.total_seconds() == pytest.approx(start, abs=15)


def test_chronic_errors_and_those_of_an_hourly_job_are_no_incident(diagnose):
    hourly = [e for at in range(0, DAY_S, 3600) for e in failures(at, at + 30, REFUSED, rate=1)]
    assert diagnose(day(*hourly, chronic=2000)).verdict == "healthy"


@pytest.mark.parametrize(("count", "ms", "verdict"), [(120, 900, "open"), (1, 108_000, "healthy")])
def test_a_short_slowdown_is_found_and_one_outlier_is_not(count, ms, verdict, diagnose):
    slow = [(40_000 + n, "INFO", f"Saved in {ms} ms") for n in range(count)]
    assert diagnose(day(*slow)).verdict == verdict


def test_a_change_is_not_crowded_out_by_the_rare_lines_after_it(diagnose):
    words = [a + b + c for a in "bcdfghjklm" for b in "aeiou" for c in "bcdfghjklm"]
    rare = [(9000 + n, "INFO", f"{word} x{word}") for n, word in enumerate(words)]
    change = (1790, "INFO", "Setting ledger_port changed to 9")
    diagnosis = diagnose(
        day(change, *failures(1800, 2400, "No answer on ledger_port", rate=1), *rare)
    )
    assert "changed to 9" in diagnosis.cause.title


def test_every_restart_is_counted(diagnose):
    starts = [(40_000 + 30 * n, "INFO", "Listening on port 80") for n in range(21)]
    assert "started again 20 times" in diagnose(day(*starts)).findings[0].title
