"""A close look at the failures of a long log, whose grid is too coarse for a short incident."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from postmortem.analysis.series import Grid, Stretch, Values, busiest_stretch

WIDTHS = (6, 24, 120)  # steps that a burst is sought in
FEWEST, TOWERS = 20, 3  # events, and times as many as in the log's other busy moments
SHORTEST_S = 10  # chronic errors bunch up for less, when a pause ends
WARM_UP_S = 60
_STEP_S, _MOST_STEPS = 5, 200_000
_OTHER_INCIDENTS = 4  # peaks that are passed over; a job that recurs makes more


class Burst(NamedTuple):
    onset: pd.Timestamp
    end: pd.Timestamp
    step_s: float
    rate: float
    rate_before: float


def burst(rows: pd.DataFrame, coarse: Grid) -> Burst | None:
    """The few minutes in which one failure towers over the rest of its log, if there are any."""
    seconds = coarse.size * coarse.step_s
    step_s = max(_STEP_S, math.ceil(seconds / _MOST_STEPS))
    if coarse.step_s <= step_s or rows["count"].sum() < FEWEST:
        return None
    grid = Grid(coarse.start, step_s, math.ceil(seconds / step_s))
    counts = grid.total(rows)
    for width in WIDTHS:
        sums = _moving_sums(counts, width)
        peak = int(sums.argmax())
        near = np.s_[max(peak - 2 * width, 0) : peak + 2 * width]
        others = np.delete(sums, near)
        if len(others) < len(sums) / 2:
            break
        if sums[peak] < max(FEWEST, TOWERS * _usual_peak(others, 4 * width)):
            continue
        if rise := busiest_stretch(counts[near]):
            start, stop = near.start + rise.start, near.start + rise.stop
            if (stop - start) * step_s > SHORTEST_S and stop * step_s > WARM_UP_S:
                before = counts[:start].sum() / max(start * step_s, 1)
                return Burst(
                    grid.time(start), grid.time(stop), step_s, rise.inside / step_s, before
                )
    return None


def _moving_sums(counts: Values, width: int) -> Values:
    """Centred on each step."""
    running = np.pad(counts, (width // 2 + 1, (width - 1) // 2)).cumsum()
    return np.asarray(running[width:] - running[:-width])


def _usual_peak(sums: Values, apart: int) -> float:
    peaks = np.sort(np.maximum.reduceat(sums, np.arange(0, len(sums), apart)))[::-1]
    return float(peaks[min(_OTHER_INCIDENTS, len(peaks) // 10)])


def first_of(rise: Stretch, rows: pd.DataFrame, grid: Grid) -> pd.Timestamp:
    """The event with which a rise most likely began, among the chronic ones around its start."""
    near = rows[rows["time"].between(grid.time(rise.start - 1), grid.time(rise.start + 1))]
    counts = near.groupby("time")["count"].sum()
    steps = (counts.index - grid.start).total_seconds() / grid.step_s
    # The log-likelihood that the higher rate already held before each event.
    gain = (counts.cumsum() - counts) * math.log(rise.inside / rise.outside)
    return (gain - (rise.inside - rise.outside) * steps).idxmin()
