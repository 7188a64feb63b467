"""Which requests failed or were slow, and when there were more of them than usual."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from postmortem.analysis.series import Grid, Stretch, Values, busiest_stretch, runs

FEWEST = 5  # harmed requests; fewer cannot be told from bad luck
RATIO = 3  # times their usual share
SCORE = 8  # a log-likelihood ratio, set high because every stretch of the log is tried
SCORE_IF_NEW = 6.5  # where there is no such request outside the stretch
CALM_REQUESTS = 20  # must come first, for trouble to have begun within the log
SLOW_RATIO, SLOW_S = 2.5, 0.005  # more traffic alone can double a duration; less is rounding
WARM_UP_SHARE = 0.25  # of the log, at most, is start-up
LASTING_SHARE, LASTING_S = 0.12, 60  # of the log, or this long; anything shorter is a blip
WAVE_SHARE = 0.05  # of the harmed requests; an earlier wave of fewer is a blip of its own
MISSING_SHARE = 0.15  # of the usual requests still come
GAVE_UP = 499  # nginx's status for a client that left
_SLICES = 20

Key = Callable[[pd.DataFrame], pd.Series]  # what makes requests alike


class Share(NamedTuple):
    marked: float
    total: float

    @classmethod
    def of(cls, requests: pd.DataFrame, marked: pd.Series) -> "Share":
        return cls(requests["count"][marked].sum(), requests["count"].sum())


class Episode(NamedTuple):
    """A period in which some kind of request was commoner than usual."""

    start: pd.Timestamp
    end: pd.Timestamp
    harmed: int
    total: int  # requests of every kind meanwhile
    has_onset: bool  # it began within the log
    lasts: bool


def is_failed(requests: pd.DataFrame) -> pd.Series:
    """Answered 5xx, or never answered."""
    status = requests["status"].astype(float)
    return (status >= GAVE_UP) | (status == 0)


def usual_durations(requests: pd.DataFrame, baseline: pd.DataFrame) -> pd.Series:
    """For each request, the median of its like in the baseline, or else in the calm of the log."""
    usual = pd.Series(math.nan, requests.index)
    if baseline["duration_s"].count():
        key = operations if baseline["method"].count() and requests["method"].count() else routes
        medians = _medians_by_slice(baseline, key)
        usual = key(requests).map(medians.groupby("key").median()).astype(float)
    if requests["duration_s"].count() and usual.hasnans:
        slices = _medians_by_slice(requests, operations).groupby("key")
        calm = np.minimum(slices.quantile(0.2), slices.head(3).groupby("key").median())
        usual = usual.fillna(operations(requests).map(calm).astype(float))
    return usual


def routes(requests: pd.DataFrame) -> pd.Series:
    return requests["route"].fillna("").astype("str")


def operations(requests: pd.DataFrame) -> pd.Series:
    """Reading a route and writing to it take different times."""
    return requests["method"].fillna("").astype("str") + " " + routes(requests)


def _medians_by_slice(requests: pd.DataFrame, key: Key) -> pd.Series:
    """By time and not by request, so that a flood of slow ones does not become the usual."""
    is_served = ~is_failed(requests) & ~(requests["status"] >= 400).fillna(False)
    timed = requests[["time", "method", "route", "duration_s", "count"]]
    timed = timed[is_served & timed["duration_s"].notna()].sort_values("duration_s")
    part = (
        pd.cut(timed["time"].astype("int64"), _SLICES, labels=False)
        if len(timed)
        else timed["count"]
    )
    keys = [key(timed).rename("key"), part.rename("slice")]
    weights = timed["count"].groupby(keys)
    return (
        timed["duration_s"]
        .where(2 * weights.cumsum() >= weights.transform("sum"))
        .groupby(keys)
        .first()
    )


def is_slow(requests: pd.DataFrame) -> pd.Series:
    usual_s = requests["usual_s"]
    return requests["duration_s"] >= np.maximum(SLOW_RATIO * usual_s, usual_s + SLOW_S)


def grid_over(requests: pd.DataFrame, most: int = 300) -> Grid:
    """No finer than the log's clock, or than the buckets that its requests were counted in."""
    tick_s = 0.1 if requests["time"].dt.microsecond.any() else 1
    return Grid.over(requests.assign(bucket_s=requests["bucket_s"].clip(lower=tick_s)), most)


def episode(
    requests: pd.DataFrame, marked: pd.Series, usual: Share, warm_up_s: float
) -> Episode | None:
    """When the `marked` requests were commoner than in the rest of the log, or than `usual`."""
    if requests["count"][marked].sum() < FEWEST:
        return None
    grid = grid_over(requests)
    hits, totals = grid.total(requests[marked]), grid.total(requests)
    rise = _rise(hits, totals)
    warm = min(WARM_UP_SHARE * grid.size, warm_up_s / grid.step_s)
    if rise and rise.stop <= warm and not totals[: rise.start].sum() >= CALM_REQUESTS:
        hits, totals = (np.where(np.arange(grid.size) < rise.stop, 0, n) for n in (hits, totals))
        rise = _rise(hits, totals)
    if rise and rise.inside * usual.total >= RATIO * usual.marked:
        return _episode(requests, marked, grid, _widened(rise, hits, totals))
    if _exceeds(Share(hits.sum(), totals.sum()), usual):
        return _episode(requests, marked, grid, (0, grid.size))
    return None


def throughout(requests: pd.DataFrame, marked: pd.Series) -> Episode | None:
    """The whole log, if the `marked` requests are at least half as common at both of its ends."""
    whole, fifth = Share.of(requests, marked), len(requests) // 5 + 1
    ends = (Share.of(requests[part], marked[part]) for part in (np.s_[:fifth], np.s_[-fifth:]))
    if whole.marked < FEWEST or any(
        2 * e.marked / e.total < whole.marked / whole.total for e in ends
    ):
        return None
    grid = grid_over(requests)
    return _episode(requests, marked, grid, (0, grid.size))


def _rise(hits: Values, totals: Values) -> Stretch | None:
    rise = busiest_stretch(hits, totals)
    if not rise or rise.inside < RATIO * rise.outside:
        return None
    return rise if rise.score >= (SCORE if rise.outside else SCORE_IF_NEW) else None


def _exceeds(now: Share, usual: Share) -> bool:
    expected = (usual.marked + 1) * now.total / max(usual.total, 1)
    if not usual.total or now.marked < RATIO * expected:
        return False
    return now.marked * math.log(now.marked / expected) - now.marked + expected >= SCORE


def _widened(rise: Stretch, hits: Values, totals: Values) -> tuple[int, int]:
    """The likeliest stretch is the worst of it, and trouble may come in waves."""
    start, stop = rise.start, rise.stop
    while (earlier := _rise(hits[:start], totals[:start])) and totals[
        : earlier.start
    ].sum() >= CALM_REQUESTS:
        wave = hits[earlier.start : earlier.stop].sum()
        if RATIO * earlier.inside < rise.inside or wave < WAVE_SHARE * hits.sum():
            break
        start = earlier.start
    before = (hits[:start].sum() + 0.5) / (totals[:start].sum() + 1)
    if start and hits[stop:].sum() >= max(3, RATIO * before * totals[stop:].sum()):
        stop = int(np.flatnonzero(hits)[-1]) + 1
    return start, stop


def _episode(
    requests: pd.DataFrame, marked: pd.Series, grid: Grid, places: tuple[int, int]
) -> Episode:
    start, end = _edges(requests[marked], grid, places)
    during, count = requests["time"].between(start, end), requests["count"]
    long_s = min(LASTING_SHARE * grid.size * grid.step_s, LASTING_S)
    return Episode(
        start,
        end,
        harmed=int(count[during & marked].sum()),
        total=int(count[during].sum()),
        has_onset=bool(places[0] and count[requests["time"] < start].sum() >= CALM_REQUESTS),
        lasts=(end - start).total_seconds() >= long_s or places[1] >= grid.size - 1,
    )


def _edges(
    marked: pd.DataFrame, grid: Grid, places: tuple[int, int]
) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The first and last request of a stretch. A bucket may open with one of the chronic few."""
    counts = grid.total(marked)
    inside = counts[slice(*places)].mean()
    outside = max((counts.sum() - counts[slice(*places)].sum()) / grid.size, 1e-3 * inside)
    near = marked[marked["time"].between(grid.time(places[0] - 1), grid.time(places[1] + 1))]
    steps = ((near["time"] - grid.start).dt.total_seconds() / grid.step_s).to_numpy()
    # The log-likelihood that the higher rate holds from the start up to each request.
    gain = near["count"].cumsum().to_numpy() * math.log(max(inside / outside, RATIO))
    gain -= (inside - outside) * steps
    if places == (0, grid.size):
        return near["time"].iloc[0], near["time"].iloc[-1]
    is_first, is_last = steps < places[0] + 1, steps >= places[1] - 1
    first = int(np.where(is_first, gain, np.inf).argmin())
    last = int(np.where(is_last, gain, -np.inf).argmax()) if is_last.any() else -1
    return near["time"].iloc[first], near["time"].iloc[last]


def gap(requests: pd.DataFrame) -> Episode | None:
    """Requests that stop abruptly and come back. A log that ends may just have been copied."""
    # Each row has a real time, whatever its bucket, but may take many requests there with it.
    grid = grid_over(requests.assign(bucket_s=0), int(np.clip(len(requests) / 10, 20, 3000)))
    counts = grid.total(requests)
    usual = np.quantile(counts, 0.6)
    start, stop = max(runs(counts <= MISSING_SHARE * usual), key=np.ptp, default=(0, 0))
    due, long_s = (
        round(usual * (stop - start)),
        min(LASTING_SHARE * grid.size * grid.step_s, LASTING_S),
    )
    is_long = (stop - start) * grid.step_s >= long_s and due >= 10 * FEWEST * requests[
        "count"
    ].mean()
    if not (is_long and start and stop < grid.size):
        return None
    # Traffic that ebbs for the night does so slowly.
    if 2 * min(counts[:start][-6:].mean(), counts[stop:][:6].mean()) < usual:
        return None
    came = int(counts[start:stop].sum())
    return Episode(grid.time(start), grid.time(stop), due, came, has_onset=True, lasts=True)


def over_time(requests: pd.DataFrame, most: int = 90) -> pd.DataFrame:
    """A row a period of `requests`: their `rate`, the `failed` a second, and their percentiles.

    `most` bounds the number of periods.

    >>> analysis.over_time(case.incident.requests)[["time", "rate", "failed", "p95_s"]]
    """
    rows = requests if "count" in requests else requests.assign(count=1)
    grid = Grid.over(rows.assign(bucket_s=np.maximum(rows.get("bucket_s", 0), 1)), most)
    table = pd.DataFrame(
        {
            "time": [grid.time(place + 0.5) for place in range(grid.size)],
            "rate": grid.total(rows) / grid.step_s,
            "failed": grid.total(rows[is_failed(rows)]) / grid.step_s,
        }
    )
    timed = rows.dropna(subset="duration_s").sort_values("duration_s")
    places = grid.places(timed["time"])
    weights = timed["count"].groupby(places)
    rank = weights.cumsum() / weights.transform("sum")
    for percentile in (50, 95, 99):
        table[f"p{percentile}_s"] = (
            timed["duration_s"].where(rank >= percentile / 100).groupby(places).first()
        )
    return table
