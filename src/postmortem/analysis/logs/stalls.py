"""Stalls that recur, and the event that recurs with them."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from postmortem.analysis.logs.latency import OPERATION_KEYS
from postmortem.analysis.logs.summary import OTHER_VALUES
from postmortem.analysis.series import Grid, runs

STALL_RATIO = 8  # times an operation's usual duration
SHORTEST_STALL_S = 0.12  # a busy machine delays any request by less, now and then
LEAST_OF_A_STEP = 0.01  # nothing shows that shorter delays came at the same moment
FEWEST_STALLS = 3
STEADY_EVENTS = 40  # an operation needs this many to have a usual duration
SILENT_EVENTS = 20  # a silence counts once this many events should have come
LONGEST_SILENCE_S = 1800  # a longer one that recurs is a schedule, such as the night
_SLACK_S = 0.05
_SEVERAL = 1.5  # the delays of a stall add up to this many times its longest


class Coincidence(NamedTuple):
    stalls_met: int
    chance: float  # of meeting that many stalls by accident
    offset_s: float  # from a stall's start to the event, on average


def stalls(activity: pd.DataFrame) -> pd.DataFrame:
    """Periods in which requests were held up, or in which a steady log fell silent."""
    grid = Grid.over(activity, 720)
    held, delayed, longest, lost = np.zeros(grid.size, bool), *np.zeros((3, grid.size))
    # Routes that are counted together have no usual duration.
    slow = _held_up(activity[(activity["timed"] > 0) & (activity["route"] != OTHER_VALUES)])
    slow = slow[slow["slowest_s"] >= LEAST_OF_A_STEP * grid.step_s]
    for place, seconds, count, lost_s in zip(
        grid.places(slow["time"]), slow["slowest_s"], slow["timed"], slow["lost_s"], strict=True
    ):
        if 0 <= place < grid.size:
            first = max(place - int(seconds / grid.step_s), 0)
            held[first : place + 1] = True
            delayed[place] += count
            lost[place] += lost_s
            longest[first] = max(longest[first], seconds)
    counts = grid.total(activity)
    for start, stop in runs(counts == 0):
        missing, silent_s = (stop - start) * np.median(counts), (stop - start) * grid.step_s
        if missing >= SILENT_EVENTS and silent_s <= LONGEST_SILENCE_S:
            held[start:stop], delayed[start], lost[start] = True, missing, math.inf
            longest[start] = max(longest[start], silent_s)
    # One slow request is that request's own affair; a stall holds up several.
    periods = [
        (a, b, longest[a:b].max())
        for a, b in runs(held)
        if a > 0 and delayed[a:b].sum() >= 3 and lost[a:b].sum() >= _SEVERAL * longest[a:b].max()
    ]
    rows = [
        (grid.time(a - min(seconds / grid.step_s, 1)), grid.time(b), seconds)
        for a, b, seconds in periods
    ]
    return pd.DataFrame(rows, columns=["start", "end", "seconds"])


def _held_up(timed: pd.DataFrame) -> pd.DataFrame:
    """The buckets in which an operation took far longer than it usually does."""
    operation = timed.groupby(OPERATION_KEYS, dropna=False).ngroup()
    mean_s = timed["total_s"] / timed["timed"]
    usual_s = mean_s.groupby(operation).transform("quantile", 0.3)
    is_steady = timed["timed"].groupby(operation).transform("sum") >= STEADY_EVENTS
    # Among thousands of requests, one is always slow, and leaves their mean as it was.
    is_felt = mean_s >= 2 * usual_s
    is_long = timed["slowest_s"] >= np.maximum(STALL_RATIO * usual_s, SHORTEST_STALL_S)
    lost_s = timed["total_s"] - usual_s * timed["timed"]
    return timed.assign(lost_s=lost_s)[is_steady & is_felt & is_long]


def coincidence(
    periods: pd.DataFrame, times: pd.Series, precision_s: float, covered_s: float
) -> Coincidence:
    """How far the events at `times`, each up to `precision_s` later, keep step with the stalls."""
    origin = periods["start"].min()
    starts, ends, events = (
        np.asarray((t - origin).dt.total_seconds())
        for t in (periods["start"], periods["end"], times)
    )
    starts, ends = starts - precision_s - _SLACK_S, ends + _SLACK_S
    near = (events >= starts[:, None]) & (events <= ends[:, None])
    met, total = int(near.any(axis=1).sum()), len(periods)
    if not met:
        return Coincidence(0, 1.0, 0.0)
    # At most: the ways to pair that many events with stalls, times the chance of one such pairing.
    pairings = math.log(math.comb(total, met) * math.perm(len(events), min(met, len(events))))
    chance = math.exp(min(pairings + met * math.log(np.mean(ends - starts) / covered_s), 0))
    return Coincidence(met, chance, float((events - starts[:, None])[near].mean()))
