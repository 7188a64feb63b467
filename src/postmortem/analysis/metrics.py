"""Metrics: counters as rates, and levels that shift."""

import re

import numpy as np
import pandas as pd

from postmortem.analysis.series import highest_stretch

SHIFT_RATIO = 3
SHIFT_SCORE = 8  # a t statistic; samples close in time are not independent, so it is set high
_MOST_POINTS = 200
_MOST_METRICS = 300
_COUNTER = re.compile(r"(?:_total|_count|_sum)(?:\{|$)")


def as_rates(metrics: pd.DataFrame) -> pd.DataFrame:
    """Counters, which Prometheus names `_total`, become rates a second. A reset gives no rate."""
    metrics = metrics.sort_values("time", kind="stable")
    groups = metrics.groupby([name for name in ("run", "source", "metric") if name in metrics])
    steps, seconds = groups["value"].diff(), groups["time"].diff().dt.total_seconds()
    rising = (steps >= 0).groupby(metrics["metric"]).transform("mean") > 0.8
    counter = rising & metrics["metric"].map(lambda name: bool(_COUNTER.search(name))).astype(bool)
    value = metrics["value"].where(~counter, steps.where((steps >= 0) & (seconds > 0)) / seconds)
    return metrics.assign(value=value).dropna(subset="value")


def thinned(series: pd.DataFrame, most: int = _MOST_POINTS) -> pd.DataFrame:
    """At most `most` points, each the mean of its neighbours."""
    groups = series.groupby(np.arange(len(series)) * most // max(len(series), most))
    return groups.first().assign(value=groups["value"].mean())


def level_shifts(incident: pd.DataFrame, baseline: pd.DataFrame | None = None) -> pd.DataFrame:
    """Metrics that rose well above their earlier level, or above the baseline's."""
    usual = (
        as_rates(baseline).groupby("metric")["value"].mean()
        if baseline is not None and len(baseline)
        else {}
    )
    rows = []
    groups = as_rates(incident).groupby(
        ["source", "metric"] if "source" in incident else ["metric"]
    )
    for _, series in list(groups)[:_MOST_METRICS]:
        points = thinned(series)
        rise = highest_stretch(points["value"].to_numpy())
        if rise and rise.score >= SHIFT_SCORE and rise.start >= 2 and rise.stop - rise.start >= 3:
            first, level, before = (
                points.iloc[rise.start],
                rise.inside,
                points["value"].iloc[: rise.start].median(),
            )
            # A ramp begins where it leaves the earlier level, not where it is half done.
            calm = np.flatnonzero(
                points["value"].iloc[: rise.start] <= before + 0.05 * (level - before)
            )
            first = points.iloc[calm[-1] + 1 if len(calm) else rise.start]
            onset = first["time"]
        else:
            first, level, onset = points.iloc[0], points["value"].median(), pd.NaT
            before = usual.get(first["metric"], np.nan)
        if (
            level > 0
            and level >= SHIFT_RATIO * abs(before)
            and not level < 1.5 * usual.get(first["metric"], 0)
        ):
            rows.append(first.to_dict() | {"onset": onset, "level": level, "level_before": before})
    return pd.DataFrame(rows, columns=[*incident.columns, "onset", "level", "level_before"])
