"""Departures that hold no level: a climb from the first sample, and spikes that set in."""

from collections.abc import Iterator

import numpy as np

from postmortem.analysis.metrics.departures import FEWEST_BEFORE, Departure, Sought
from postmortem.analysis.series import Values, busiest_stretch

_STAGES = 12  # each worse than the last, which a series that wanders seldom is
_FEWEST_SPIKES, _SPIKY_SHARE = 8, 0.15  # of the samples, while they last
_MARGIN = 4  # of log-likelihood, beyond what so many trials give by chance


def climb(values: Values, sought: Sought) -> Iterator[Departure]:
    """It has no calm start to be set against, so its own trend would pass for noise."""
    if len(values) < _STAGES:
        return
    opening = float(np.median(values[:FEWEST_BEFORE]))
    level = float(np.median(values[-FEWEST_BEFORE:]))
    if not sought.is_met(level, opening):
        return
    stages = [np.median(stage) for stage in np.array_split(values, _STAGES)]
    if (sought.sign * np.diff(stages) > 0).all():
        start = max(int(sought.is_met(values, opening).argmax()), 1)
        yield Departure(1, start, len(values), level, opening)


def flapping(values: Values, sought: Sought) -> Iterator[Departure]:
    """Each spike alone would be passed over. That they begin, and then keep coming, is not."""
    usual = float(np.median(values))
    is_spike = sought.is_met(values, usual or 1)  # where there is usually none, one is no spike
    if is_spike.sum() < _FEWEST_SPIKES or not (run := busiest_stretch(is_spike.astype(float))):
        return
    spikes = run.start + np.flatnonzero(is_spike[run.start : run.stop])
    is_dense = len(spikes) >= _FEWEST_SPIKES and run.inside >= _SPIKY_SHARE
    if is_dense and spikes[0] >= FEWEST_BEFORE and run.score >= np.log(sought.trials) + _MARGIN:
        first, level = int(spikes[0]), float(np.median(values[spikes]))
        yield Departure(first, first, int(spikes[-1]) + 1, level, usual)
