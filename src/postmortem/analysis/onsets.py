"""What changed in a log summary, and when: failures that surge, and operations that slow."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from postmortem.analysis.messages import FAILURE
from postmortem.analysis.series import Grid, busiest_stretch, covered_s, highest_stretch

FAILURE_KEYS = ["source", "log", "pattern", "level", "status", "error"]
OPERATION_KEYS = ["source", "log", "pattern", "route"]

FEWEST_FAILURES = 8  # fewer cannot be told from bad luck
SURGE_RATIO = 3  # chronic errors vary by less than this between healthy periods
SURGE_SCORE = 12  # a log-likelihood ratio that steady noise reaches about once in 1,000 logs
FAILING_SHARE = 0.1  # of requests answered 5xx: failing, even with nothing to compare with
FEWEST_TIMED = 15
SLOWDOWN_RATIO = 2.5  # more traffic alone can double a mean on a small machine
SLOWDOWN_S = 0.005  # less than this is lost in a log's rounding
SLOWDOWN_SCORE = 6
CALM_SHARE = 0.05  # of the log must come before an onset, or it is the process warming up
_MOST_SERIES = 300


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
    found = []
    failing = is_failure(incident)
    sources = {name: (rows, Grid.over(rows)) for name, rows in incident.groupby("source")}
    for key, rows in _series(incident[failing], FAILURE_KEYS, "count", FEWEST_FAILURES):
        source, grid = sources[key["source"]]
        traffic = source[~failing[source.index]]
        counts, total = grid.total(rows), int(rows["count"].sum())
        rise = _rise(counts, grid.total(traffic))
        row = key | {
            "count": total,
            "onset": pd.NaT,
            "end": rows["time"].max(),
            "step_s": grid.step_s,
        }
        if rise:
            row |= {
                "onset": grid.time(rise.start),
                "end": grid.time(rise.stop),
                "before": "earlier",
            }
            row |= {"rate": rise.inside / grid.step_s, "rate_before": rise.outside / grid.step_s}
        if baseline is not None and len(baseline):
            reference = _counterpart(baseline, key)
            seen = matching(reference, key, FAILURE_KEYS[2:])["count"].sum()
            by_time = covered_s(source) / covered_s(reference)
            by_traffic = traffic["count"].sum() / max(
                reference.loc[~is_failure(reference), "count"].sum(), 1
            )
            expected = (seen + 1) * max(by_time, min(by_traffic, 10 * by_time))
            if (
                total >= SURGE_RATIO * expected
                and total * np.log(total / expected) - total + expected >= SURGE_SCORE / 2
            ):
                row = {"rate": total / covered_s(source)} | row
                row |= {"before": "baseline", "rate_before": seen / covered_s(reference)}
            elif total < 1.5 * expected and seen:
                continue  # bursts that the baseline has as well
        answered = source.loc[
            source["status"].notna() & (source["log"] == key["log"]), "count"
        ].sum()
        if "before" not in row and key["status"] == "5xx" and total >= FAILING_SHARE * answered:
            row |= {"before": "nothing", "rate": total / covered_s(source), "rate_before": np.nan}
        if "before" in row:
            found.append(row)
    columns = [*FAILURE_KEYS, "count", "onset", "end", "step_s", "before", "rate", "rate_before"]
    return pd.DataFrame(found, columns=columns).sort_values("count", ascending=False, kind="stable")


def _rise(counts: Any, traffic: Any) -> Any:
    rise = busiest_stretch(counts)
    if not rise or rise.score < SURGE_SCORE or rise.inside < SURGE_RATIO * rise.outside:
        return None
    before = counts[: rise.start]
    if (
        before.sum() > 2
        and rise.stop - rise.start < CALM_SHARE * len(counts)
        and rise.inside * (rise.stop - rise.start) < 5 * before.sum()
    ):
        return None  # a chronic error, bunched up for a moment
    if not before.any() or before.sum() > 0.1 * counts.sum():
        start = rise.start
    else:  # a ramp: its first trickle belongs to it, if nothing at all came for long before
        first = int(np.flatnonzero(before)[0])
        start = first if first > 2 * (rise.start - first) else rise.start
    inside = traffic[rise.start : rise.stop].mean()
    outside = np.delete(traffic, np.s_[rise.start : rise.stop]).mean()
    follows_traffic = (
        inside > outside and rise.inside * outside < SURGE_RATIO * rise.outside * inside
    )
    if follows_traffic or start < CALM_SHARE * len(counts) or not outside + rise.outside + inside:
        return None
    return rise._replace(start=start)


def slowdowns(incident: pd.DataFrame, baseline: pd.DataFrame | None = None) -> pd.DataFrame:
    """Operations whose stated durations rose, against the baseline or the rest of the log."""
    found = []
    grids = {name: Grid.over(rows, 60) for name, rows in incident.groupby("source")}
    for key, rows in _series(
        incident[incident["timed"] > 0], OPERATION_KEYS, "timed", FEWEST_TIMED
    ):
        grid = grids[key["source"]]
        timed, seconds = grid.total(rows, "timed"), grid.total(rows, "total_s")
        means = np.where(timed > 0, seconds / np.maximum(timed, 1), np.nan)
        row = key | {
            "count": int(timed.sum()),
            "onset": pd.NaT,
            "end": rows["time"].max(),
            "step_s": grid.step_s,
        }
        rise = highest_stretch(np.log(means + 0.001))
        if (
            rise
            and rise.score >= SLOWDOWN_SCORE
            and rise.start >= CALM_SHARE * grid.size
            and timed[: rise.start].any()
        ):
            slow = np.s_[rise.start : rise.stop]
            during, usual = (
                seconds[slow].sum() / timed[slow].sum(),
                np.nanmedian(np.delete(means, slow)),
            )
            lasting = timed[slow].sum() >= FEWEST_FAILURES and (
                rise.stop - rise.start >= 3 or during > 1
            )
            if lasting and _is_slower(np.nanmedian(means[slow]), usual):
                row |= {
                    "onset": grid.time(rise.start),
                    "end": grid.time(rise.stop),
                    "before": "earlier",
                }
                row |= {"mean_s": during, "mean_before_s": usual}
        if baseline is not None and len(baseline):
            same = matching(_counterpart(baseline, key), key, OPERATION_KEYS[2:])
            if same["timed"].sum() >= FEWEST_TIMED:
                usual = same["total_s"].sum() / same["timed"].sum()
                if _is_slower(np.nanmedian(means), usual) or _is_slower(
                    row.get("mean_s", 0), usual
                ):
                    row = (
                        {"mean_s": seconds.sum() / timed.sum()}
                        | row
                        | {"before": "baseline", "mean_before_s": usual}
                    )
                else:
                    continue
        if "before" in row:
            found.append(row)
    columns = [
        *OPERATION_KEYS,
        "count",
        "onset",
        "end",
        "step_s",
        "before",
        "mean_s",
        "mean_before_s",
    ]
    table = pd.DataFrame(found, columns=columns)
    lost = (table["mean_s"] - table["mean_before_s"]) * table["count"]
    return table.loc[lost.sort_values(ascending=False, kind="stable").index]


def _is_slower(now: float, before: float) -> bool:
    return bool(now >= SLOWDOWN_RATIO * before and now - before >= SLOWDOWN_S)


def operation_changes(incident: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """For operations timed in both, the ratios of mean `duration` and of `traffic_share`."""
    now, before = (
        activity.groupby(["pattern", activity["route"].fillna("")])[["total_s", "timed"]].sum()
        for activity in (incident, baseline)
    )
    both = now.join(before.add_suffix("_before"), how="inner").query(
        f"timed >= {FEWEST_TIMED} and timed_before >= 5"
    )
    rounding_s = 0.0005
    return pd.DataFrame(
        {
            "duration": (both["total_s"] / both["timed"] + rounding_s)
            / (both["total_s_before"] / both["timed_before"] + rounding_s),
            "traffic_share": both["timed"]
            / both["timed"].sum()
            / (both["timed_before"] / both["timed_before"].sum()),
        }
    )
