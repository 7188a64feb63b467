"""What changed in a log summary, and when: failures that surge, and operations that slow."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from postmortem.analysis.messages import FAILURE
from postmortem.analysis.series import (
    Grid,
    Stretch,
    Values,
    busiest_stretch,
    covered_s,
    highest_stretch,
)

FAILURE_KEYS = ["source", "log", "pattern", "level", "status", "error"]
OPERATION_KEYS = ["source", "log", "pattern", "route"]

FEWEST_FAILURES = 8  # fewer cannot be told from bad luck
SURGE_RATIO = 3  # chronic errors vary by less than this between healthy periods
SURGE_SCORE = 12  # a log-likelihood ratio set high because every stretch of the log is tried
FAILING_SHARE = 0.1  # of requests answered 5xx: failing, even with nothing to compare with
FEWEST_TIMED = 15
SLOWDOWN_RATIO = 2.5  # more traffic alone can double a mean on a small machine
SLOWDOWN_S = 0.005  # less than this is lost in a log's rounding
SLOWDOWN_SCORE = 6  # a t statistic, set high for the same reason
CALM_SHARE = 0.05  # of the log must come before an onset, or it is the process warming up
_MOST_SERIES = 300
_ROUNDING_S = 0.001
_WHEN = ["count", "onset", "end", "step_s", "before"]

Row = dict[str, Any]


def is_failure(activity: pd.DataFrame) -> pd.Series:
    """Warnings and worse, 5xx answers, and lines without a level that speak of failing."""
    worded = [pattern for pattern in activity["pattern"].unique() if FAILURE.search(pattern)]
    unlevelled = (
        activity["level"].isna() & activity["status"].isna() & activity["pattern"].isin(worded)
    )
    return (
        activity["level"].isin(["WARN", "ERROR", "FATAL"])
        | (activity["status"] == "5xx")
        | unlevelled
    )


def failure_count(activity: pd.DataFrame) -> int:
    return int(activity.loc[is_failure(activity), "count"].sum())


def matching(table: pd.DataFrame, key: Any, columns: list[str]) -> pd.DataFrame:
    """The rows that have `key`'s value in each column, a missing value included."""
    same = np.ones(len(table), bool)
    for column in columns:
        value = key[column]
        same &= (table[column].isna() if pd.isna(value) else table[column] == value).to_numpy(bool)
    return table[same]


def _series(
    rows: pd.DataFrame, keys: list[str], column: str, fewest: int
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    groups = [
        (key, group)
        for key, group in rows.groupby(keys, dropna=False)
        if group[column].sum() >= fewest
    ]
    for key, group in sorted(groups, key=lambda item: -item[1][column].sum())[:_MOST_SERIES]:
        yield dict(zip(keys, key, strict=True)), group


def _counterpart(baseline: pd.DataFrame, key: dict[str, Any]) -> pd.DataFrame:
    """The baseline's same source if it has one; hosts and files are often named anew."""
    same = baseline[baseline["source"] == key["source"]]
    return same if len(same) else baseline


def surges(incident: pd.DataFrame, baseline: pd.DataFrame | None = None) -> pd.DataFrame:
    """Failures that are new or far commoner than before, both by the second and by the request.

    `before` says what they are compared with: the baseline, or the rest of the same log.
    `onset` is missing where they were under way when the log begins.
    """
    sources = {name: _Logs(rows) for name, rows in incident.groupby("source")}
    found = []
    for key, rows in _series(
        incident[is_failure(incident)], FAILURE_KEYS, "count", FEWEST_FAILURES
    ):
        logs, count = sources[key["source"]], int(rows["count"].sum())
        row = _whole_period(key, rows, logs.grid) | {"count": count, "rate": count / logs.seconds}
        row |= _within_the_log(rows, logs)
        if baseline is not None and len(baseline):
            row |= _against_baseline(key, count, logs, _Logs(_counterpart(baseline, key)))
        if "before" not in row and _is_failing(key, count, logs):
            row["before"] = "nothing"
        found += [row] if row.get("before") else []
    table = pd.DataFrame(found, columns=[*FAILURE_KEYS, *_WHEN, "rate", "rate_before"])
    return table.sort_values("count", ascending=False, kind="stable")


class _Logs:
    """One source's summary, and its ordinary traffic: the lines that are not failures."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows, self.traffic = rows, rows[~is_failure(rows)]
        self.grid, self.seconds = Grid.over(rows), covered_s(rows)

    def answers(self, log: str) -> int:
        return int(
            self.rows.loc[self.rows["status"].notna() & (self.rows["log"] == log), "count"].sum()
        )


def _is_failing(key: Row, count: int, logs: _Logs) -> bool:
    """Too common to be chronic, as in a log that was saved in the middle of an outage."""
    if key["status"] == "5xx":
        return count >= FAILING_SHARE * logs.answers(key["log"])
    return key["level"] in ("ERROR", "FATAL") and 2 * count >= logs.rows["count"].sum()


def _whole_period(key: Row, rows: pd.DataFrame, grid: Grid) -> Row:
    return key | {"onset": pd.NaT, "end": rows["time"].max(), "step_s": grid.step_s}


def _during(stretch: Stretch, grid: Grid) -> Row:
    return {"onset": grid.time(stretch.start), "end": grid.time(stretch.stop), "before": "earlier"}


def _within_the_log(rows: pd.DataFrame, logs: _Logs) -> Row:
    grid = logs.grid
    counts = grid.total(rows)
    rise = busiest_stretch(counts)
    if not rise or rise.score < SURGE_SCORE or rise.inside < SURGE_RATIO * rise.outside:
        return {}
    if _is_a_moment(rise, counts) or _follows_traffic(rise, grid.total(logs.traffic)):
        return {}
    rise = rise._replace(start=_first_trickle(rise, counts))
    rates = {"rate": rise.inside / grid.step_s, "rate_before": rise.outside / grid.step_s}
    return _during(rise, grid) | rates if rise.start >= CALM_SHARE * grid.size else {}


def _is_a_moment(rise: Stretch, counts: Values) -> bool:
    """A chronic error bunches up when a pause ends and the waiting requests all run."""
    earlier, during = counts[: rise.start].sum(), counts[rise.start : rise.stop].sum()
    return bool(
        earlier > 2 and rise.stop - rise.start < CALM_SHARE * len(counts) and during < 5 * earlier
    )


def _follows_traffic(rise: Stretch, traffic: Values) -> bool:
    during = np.s_[rise.start : rise.stop]
    inside, outside = traffic[during].mean(), np.delete(traffic, during).mean()
    return bool(inside > outside and rise.inside * outside < SURGE_RATIO * rise.outside * inside)


def _first_trickle(rise: Stretch, counts: Values) -> int:
    """A ramp starts with its first few events, if nothing at all came for long before them."""
    first = int(np.flatnonzero(counts)[0])
    is_ramp = counts[: rise.start].sum() <= 0.1 * counts.sum() and first > 2 * (rise.start - first)
    return min(first, rise.start) if is_ramp else rise.start


def _against_baseline(key: Row, count: int, logs: _Logs, baseline: _Logs) -> Row:
    seen = matching(baseline.rows, key, FAILURE_KEYS[2:])["count"].sum()
    by_time = logs.seconds / baseline.seconds
    by_traffic = logs.traffic["count"].sum() / max(baseline.traffic["count"].sum(), 1)
    expected = (seen + 1) * np.clip(by_traffic, by_time, 10 * by_time)
    score = count * np.log(count / expected) - count + expected
    if count >= SURGE_RATIO * expected and score >= SURGE_SCORE / 2:
        return {"before": "baseline", "rate_before": seen / baseline.seconds}
    return {"before": None} if seen and count < 1.5 * expected else {}  # its bursts are usual


def slowdowns(incident: pd.DataFrame, baseline: pd.DataFrame | None = None) -> pd.DataFrame:
    """Operations whose stated durations rose, against the baseline or the rest of the log."""
    grids = {name: Grid.over(rows, 60) for name, rows in incident.groupby("source")}
    timed = incident[incident["timed"] > 0]
    found = list(_slower(timed, OPERATION_KEYS, grids, baseline))
    # A route's slow requests may be logged in other words than its quick ones.
    routes = timed[timed["route"].notna() & ~timed["route"].isin(row["route"] for row in found)]
    found += _slower(routes, ["source", "log", "route"], grids, baseline)
    table = pd.DataFrame(found, columns=[*OPERATION_KEYS, *_WHEN, "mean_s", "mean_before_s"])
    lost_s = (table["mean_s"] - table["mean_before_s"]) * table["count"]
    return table.loc[lost_s.sort_values(ascending=False, kind="stable").index]


def _slower(
    activity: pd.DataFrame, keys: list[str], grids: dict[str, Grid], baseline: pd.DataFrame | None
) -> Iterator[Row]:
    for key, rows in _series(activity, keys, "timed", FEWEST_TIMED):
        grid = grids[key["source"]]
        timed, seconds = grid.total(rows, "timed"), grid.total(rows, "total_s")
        means = np.where(timed > 0, seconds / np.maximum(timed, 1), np.nan)
        row = _whole_period(key, rows, grid) | {"count": int(timed.sum()), "mean_s": _mean_s(rows)}
        row |= (slow := _slow_stretch(means, timed, grid))
        if baseline is not None and (usual := _usual_s(baseline, key, keys[2:])) is not None:
            is_slower = _is_slower(max(np.nanmedian(means), slow.get("mean_s", 0)), usual)
            row |= {"before": "baseline" if is_slower else None, "mean_before_s": usual}
        if row.get("before"):
            yield row | {"pattern": rows.groupby("pattern")["total_s"].sum().idxmax()}


def _mean_s(rows: pd.DataFrame) -> float:
    return float(rows["total_s"].sum() / rows["timed"].sum())


def _usual_s(baseline: pd.DataFrame, key: Row, columns: list[str]) -> float | None:
    same = matching(_counterpart(baseline, key), key, columns)
    return _mean_s(same) if same["timed"].sum() >= FEWEST_TIMED else None


def _slow_stretch(means: Values, timed: Values, grid: Grid) -> Row:
    rise = highest_stretch(np.log(means + _ROUNDING_S))
    if not rise or rise.score < SLOWDOWN_SCORE or rise.start < CALM_SHARE * grid.size:
        return {}
    slow = np.s_[rise.start : rise.stop]
    mean_s = np.nansum(means[slow] * timed[slow]) / timed[slow].sum()
    usual_s = np.nanmedian(np.delete(means, slow))
    lasts = timed[slow].sum() >= FEWEST_FAILURES and (rise.stop - rise.start >= 3 or mean_s > 1)
    if lasts and timed[: rise.start].any() and _is_slower(np.nanmedian(means[slow]), usual_s):
        return _during(rise, grid) | {"mean_s": mean_s, "mean_before_s": usual_s}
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
