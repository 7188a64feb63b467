"""A rise in a service's metrics, in words and as an observation."""

import math
from collections.abc import Callable

import pandas as pd

from postmortem import wording
from postmortem.analysis.metrics import meanings
from postmortem.analysis.metrics.rises import Rise
from postmortem.analysis.metrics.signals import Sign
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Observation
from postmortem.diagnosis.rules.metrics.shifts import LONGEST_NAME

_SHARES = {Sign.DOWN: "the share of the time down", Sign.MISSING: "the share that misses"}


def change(rise: Rise) -> str:
    """`the p95 of latency_seconds (/pay) rose from 20 ms to 1.2 s`."""
    signal, series = rise.signal, rise.signal.series
    spell: Callable[[float], str] = wording.percent if signal.is_share else wording.number
    if signal.sign is Sign.SLOW and meanings.seconds_in(series.name):
        spell = wording.duration
    name = wording.clip(series.brief, 90)
    if signal.sign in _SHARES:
        what = f"{_SHARES[signal.sign]} by {name}"
    elif signal.sign is not Sign.FAILING:
        what = series.title(name)
    else:
        what = f"{'the share that fails' if signal.is_share else 'failures a second'} by {name}"
    witness = f", as {signal.caller} measured it," if signal.caller else ""
    return f"{what}{witness} rose from {spell(rise.before)} to {spell(rise.level)}"


def observation(case: Case, kind: str, rise: Rise, title: str) -> Observation:
    series = rise.signal.series
    onset, end = (
        pd.Timestamp(round(each * 1e6), unit="us", tz="UTC") if math.isfinite(each) else None
        for each in rise.spell
    )
    row = case.incident.metrics.iloc[series.rows[rise.at]]
    return Observation(
        kind=kind,
        subject=wording.clip(series.metric, LONGEST_NAME),
        title=title,
        evidence=[case.cite(row, "where it shifts")],
        service=rise.signal.service,
        onset=onset,
        end=end,
        figures={"level": rise.level, "level_before": rise.before},
        # A percentile is of all the buckets, and a client's series is among its caller's rows.
        where={"metric": row.metric, "service": series.service},
    )
