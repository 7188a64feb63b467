"""Which requests failed or were slow, and when there were more of them than usual."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from postmortem.analysis.series import Grid, Stretch, Values, busiest_stretch, runs

FEWEST = 5  # harmed requests; fewer cannot be told from bad luck
RATIO = 3  # times their usual share
SCORE = 8  # a log-likelihood ratio, set high because every stretch of the log is tried
SCORE_IF_NEW = 6.5  # where there is no such request outside the stretch
FAILING_SHARE = 0.1  # of requests: failing, even with nothing to compare with
SLOW_RATIO, SLOW_S = 2.5, 0.005  # more traffic alone can double a duration; less is rounding
WARM_UP_SHARE, WARM_UP_S = 0.25, 300  # trouble that opens a log and ends this soon is start-up
LASTING_SHARE, LASTING_S = 0.12, 60  # of the log, or this long; anything shorter is a blip
WAVE_SHARE = 0.05  # of the harmed requests; an earlier wave of fewer is a blip of its own
MISSING_SHARE = 0.15  # of the usual requests still come
GAVE_UP = 499  # nginx's status for a client that left
_SLICES = 20


class Episode(NamedTuple):
    """A period in which some kind of request was commoner than usual."""

    start: pd.Timestamp
    end: pd.Timestamp
    harmed: int
    total: int  # requests of every kind meanwhile
    usual_share: float  # NaN with nothing to compare with
    has_onset: bool  # it began within the log
    lasts: bool


def is_failed(requests: pd.DataFrame) -> pd.Series:
    """Answered 5xx, or never answered."""
    status = requests["status"].astype(float)
    return (status >= GAVE_UP) | (status == 0)


def usual_durations(requests: pd.DataFrame, baseline: pd.DataFrame) -> pd.Series:
    """For each request, its route's median in the baseline, or else in the calm part of the log."""
    medians = _medians_by_slice(requests)
    calm = np.minimum(
        medians.groupby("route").quantile(0.2),
        medians.groupby("route").head(3).groupby("route").median(),
    )
    usual = _medians_by_slice(baseline).groupby("route").median().combine_first(calm)
    return requests["route"].fillna("").map(usual).astype(float)


def _medians_by_slice(requests: pd.DataFrame) -> pd.Series:
    """By time and not by request, so that a flood of slow ones does not become the usual."""
    timed = requests[~is_failed(requests) & ~(requests["status"] >= 400).fillna(False)]
    timed = timed.dropna(subset="duration_s").sort_values("duration_s")
    part = (
        pd.cut(timed["time"].astype("int64"), _SLICES, labels=False)
        if len(timed)
        else timed["count"]
    )
    keys = [timed["route"].fillna(""), part.rename("slice")]
    weights = timed["count"].groupby(keys)
    return (
        timed["duration_s"]
        .where(2 * weights.cumsum() >= weights.transform("sum"))
        .groupby(keys)
        .first()
    )


def is_slow(requests: pd.DataFrame, usual_s: pd.Series) -> pd.Series:
    return requests["duration_s"] >= np.maximum(SLOW_RATIO * usual_s, usual_s + SLOW_S)


def grid_over(requests: pd.DataFrame) -> Grid:
    whole_seconds = not requests["time"].dt.microsecond.any()
    return Grid.over(requests.assign(bucket_s=1 if whole_seconds else 0.1), 300)


def episode(requests: pd.DataFrame, marked: pd.Series, usual: tuple[int, int]) -> Episode | None:
    """When the `marked` requests were unusually common. `usual` is the baseline's, of its total."""
    if requests["count"][marked].sum() < FEWEST:
        return None
    grid = grid_over(requests)
    hits, totals = grid.total(requests[marked]), grid.total(requests)
    rise = _rise(hits, totals)
    if rise and _is_warm_up(rise, grid):
        hits[: rise.stop] = totals[: rise.stop] = 0
        rise = _rise(hits, totals)
    if rise and _exceeds(rise.inside, usual):
        start, stop = _widened(rise, hits, totals)
        calm = np.s_[:start] if totals[:start].sum() >= 4 * FEWEST else np.s_[stop:]
        share = hits[calm].sum() / totals[calm].sum() if totals[calm].any() else math.nan
    elif _is_raised_throughout(hits.sum(), totals.sum(), usual):
        start, stop, share = 0, grid.size, usual[0] / usual[1]
    else:
        return None
    return _episode(requests, marked, grid, (start, stop), share)


def failing_throughout(requests: pd.DataFrame, marked: pd.Series) -> Episode | None:
    """Too many to be chronic, as in a log that was saved in the middle of an outage."""
    if requests["count"][marked].sum() < max(FEWEST, FAILING_SHARE * requests["count"].sum()):
        return None
    grid = grid_over(requests)
    return _episode(requests, marked, grid, (0, grid.size), math.nan)


def _rise(hits: Values, totals: Values) -> Stretch | None:
    rise = busiest_stretch(hits, totals)
    if not rise or rise.inside < RATIO * rise.outside:
        return None
    return rise if rise.score >= (SCORE if rise.outside else SCORE_IF_NEW) else None


def _is_warm_up(rise: Stretch, grid: Grid) -> bool:
    is_early = rise.stop <= min(WARM_UP_SHARE * grid.size, WARM_UP_S / grid.step_s)
    return is_early and rise.start <= 0.05 * grid.size


def _exceeds(share: float, usual: tuple[int, int]) -> bool:
    return bool(share * usual[1] >= RATIO * usual[0])


def _is_raised_throughout(hits: float, total: float, usual: tuple[int, int]) -> bool:
    expected = (usual[0] + 1) * total / max(usual[1], 1)
    is_more = usual[1] and hits >= RATIO * expected
    return bool(is_more and hits * math.log(hits / expected) - hits + expected >= SCORE)


def _widened(rise: Stretch, hits: Values, totals: Values) -> tuple[int, int]:
    """The likeliest stretch is the worst of it, and trouble may come in waves."""
    start, stop = rise.start, rise.stop
    while (earlier := _rise(hits[:start], totals[:start])) and earlier.start > 0.05 * len(hits):
        wave = hits[earlier.start : earlier.stop].sum()
        if RATIO * earlier.inside < rise.inside or wave < WAVE_SHARE * hits.sum():
            break
        start = earlier.start
    before = (hits[:start].sum() + 0.5) / (totals[:start].sum() + 1)
    if start and hits[stop:].sum() >= max(3, RATIO * before * totals[stop:].sum()):
        stop = int(np.flatnonzero(hits)[-1]) + 1
    return start, stop


def _episode(
    requests: pd.DataFrame, marked: pd.Series, grid: Grid, places: tuple[int, int], share: float
) -> Episode:
    start, end = _edges(requests[marked], grid, places)
    during, seconds = requests["time"].between(start, end), grid.size * grid.step_s
    lasted_s = (end - start).total_seconds()
    return Episode(
        start,
        end,
        int(requests["count"][during & marked].sum()),
        int(requests["count"][during].sum()),
        share,
        has_onset=bool(
            requests["count"][requests["time"] < start].sum() >= 4 * FEWEST and places[0]
        ),
        lasts=lasted_s >= min(LASTING_SHARE * seconds, LASTING_S) or places[1] >= grid.size - 1,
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
    grid = grid_over(requests)
    counts = grid.total(requests)
    usual = np.quantile(counts, 0.6)
    is_quiet = np.convolve(counts, np.ones(3) / 3, "same") <= MISSING_SHARE * usual
    start, stop = max(runs(is_quiet), key=lambda run: run[1] - run[0], default=(0, 0))
    due = round(usual * (stop - start))
    is_long = stop - start >= LASTING_SHARE * grid.size and due >= 10 * FEWEST
    # Traffic that ebbs for the night does so slowly.
    if not (is_long and start and stop < grid.size and 2 * counts[:start][-6:].mean() >= usual):
        return None
    came = int(counts[start:stop].sum())
    return Episode(grid.time(start), grid.time(stop), due, came, 0, has_onset=True, lasts=True)


def over_time(requests: pd.DataFrame, most: int = 90) -> pd.DataFrame:
    """A row a period: requests and failures a second, and the percentiles of their durations."""
    rows = requests if "count" in requests else requests.assign(count=1)
    grid = Grid.over(rows.assign(bucket_s=1), most)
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
