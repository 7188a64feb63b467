"""Operations whose stated durations rose, from a log summary."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from postmortem.analysis.logs.failures import FEWEST_FAILURES, counterpart, is_past_warm_up
from postmortem.analysis.series import Grid, Values, highest_stretch

OPERATION_KEYS = ["service", "log", "pattern", "route"]
FEWEST_TIMED = 15
SLOWDOWN_RATIO = 2.5  # more traffic alone can double a mean on a small machine
SLOWDOWN_S = 0.005  # less than this is lost in a log's rounding
SLOWDOWN_SCORE = 6  # a t statistic, set high because every stretch of the log is tried
_ROUNDING_S = 0.001
_FIGURES = ["source", "pattern", "time", "timed", "total_s", "slowest_s"]
_WHEN = ["count", "onset", "end", "step_s", "before"]

Row = dict[str, Any]


def matching(table: pd.DataFrame, key: Any, columns: list[str]) -> pd.DataFrame:
    """The rows that have `key`'s value in each column, a missing value included."""
    same = np.ones(len(table), bool)
    for column in columns:
        value = key[column]
        same &= (table[column].isna() if pd.isna(value) else table[column] == value).to_numpy(bool)
    return table[same]


def _series(rows: pd.DataFrame, keys: list[str]) -> Iterator[tuple[Row, pd.DataFrame]]:
    if rows.empty:
        return
    is_common = rows.groupby(keys, dropna=False)["timed"].transform("sum") >= FEWEST_TIMED
    needed = rows[list(dict.fromkeys([*keys, *_FIGURES]))]
    for key, group in needed[is_common].groupby(keys, dropna=False):
        yield dict(zip(keys, key, strict=True)), group


def slowdowns(incident: pd.DataFrame, baseline: pd.DataFrame | None = None) -> pd.DataFrame:
    """Operations whose stated durations rose, against the `baseline` or the rest of the log.

    `incident` and the baseline are log summaries. The one that lost the most time comes first.

    >>> analysis.slowdowns(case.incident.activity, case.baseline.activity)
    """
    grids = {name: Grid.over(rows, 60) for name, rows in incident.groupby("service")}
    timed = incident[incident["timed"] > 0]
    found = list(_slower(timed, OPERATION_KEYS, grids, baseline))
    # A route's slow requests may be logged in other words than its quick ones.
    routes = timed[timed["route"].notna() & ~timed["route"].isin(row["route"] for row in found)]
    found += _slower(routes, ["service", "log", "route"], grids, baseline)
    table = pd.DataFrame(
        found, columns=["source", *OPERATION_KEYS, *_WHEN, "mean_s", "mean_before_s"]
    )
    lost_s = (table["mean_s"] - table["mean_before_s"]) * table["count"]
    return table.loc[lost_s.sort_values(ascending=False, kind="stable").index]


def _slower(
    activity: pd.DataFrame, keys: list[str], grids: dict[str, Grid], baseline: pd.DataFrame | None
) -> Iterator[Row]:
    services = activity["service"].unique() if baseline is not None and len(baseline) else ()
    earlier = {service: counterpart(baseline, activity, service) for service in services}
    for key, rows in _series(activity, keys):
        grid = grids[key["service"]]
        timed, seconds = grid.total(rows, "timed"), grid.total(rows, "total_s")
        means = np.where(timed > 0, seconds / np.maximum(timed, 1), np.nan)
        row = key | {"onset": pd.NaT, "end": rows["time"].max(), "step_s": grid.step_s}
        row |= {"count": int(timed.sum()), "mean_s": _mean_s(rows)}
        row |= {"source": rows["source"].iloc[0]}
        row |= (slow := _slow_stretch(means, timed, grid.total(rows, "slowest_s"), grid))
        if (usual := _usual_s(earlier.get(key["service"]), key, keys[2:])) is not None:
            is_slower = _is_slower(max(np.nanmedian(means), slow.get("mean_s", 0)), usual)
            row |= {"before": "baseline" if is_slower else None, "mean_before_s": usual}
        if row.get("before"):
            yield row | {"pattern": rows.groupby("pattern")["total_s"].sum().idxmax()}


def _mean_s(rows: pd.DataFrame) -> float:
    return float(rows["total_s"].sum() / rows["timed"].sum())


def _usual_s(baseline: pd.DataFrame | None, key: Row, columns: list[str]) -> float | None:
    if baseline is None:
        return None
    same = matching(baseline, key, columns)
    return _mean_s(same) if same["timed"].sum() >= FEWEST_TIMED else None


def _slow_stretch(means: Values, timed: Values, slowest: Values, grid: Grid) -> Row:
    rise = highest_stretch(np.log(means + _ROUNDING_S))
    if not rise or rise.score < SLOWDOWN_SCORE or not is_past_warm_up(rise.start, grid):
        return {}
    slow = np.s_[rise.start : rise.stop]
    mean_s = np.nansum(means[slow] * timed[slow]) / timed[slow].sum()
    usual_s = np.nanmedian(np.delete(means, slow))
    # One step of a long log is long enough, unless a few outliers are all that raised its mean.
    rest_s = mean_s - slowest[slow].sum() / timed[slow].sum()
    is_long = rise.stop - rise.start >= 3 or (grid.step_s >= 60 and _is_slower(rest_s, usual_s))
    lasts = timed[slow].sum() >= FEWEST_FAILURES and (is_long or mean_s > 1)
    if lasts and timed[: rise.start].any() and _is_slower(np.nanmedian(means[slow]), usual_s):
        during = {"onset": grid.time(rise.start), "end": grid.time(rise.stop), "before": "earlier"}
        return during | {"mean_s": mean_s, "mean_before_s": usual_s}
    return {}


def _is_slower(now: float, before: float) -> bool:
    return bool(now >= SLOWDOWN_RATIO * before and now - before >= SLOWDOWN_S)


def operation_changes(incident: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """For operations timed in both, the ratios of mean `duration` and of `traffic_share`."""

    def figures(activity: pd.DataFrame) -> pd.DataFrame:
        totals = activity.groupby(["pattern", activity["route"].fillna("")])[
            ["total_s", "timed"]
        ].sum()
        totals = totals[totals["timed"] >= FEWEST_TIMED / 3]
        mean_s, share = totals["total_s"] / totals["timed"], totals["timed"] / totals["timed"].sum()
        return pd.DataFrame({"duration": mean_s + _ROUNDING_S, "traffic_share": share})

    return (figures(incident) / figures(baseline)).dropna()
