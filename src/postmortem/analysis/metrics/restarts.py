"""When a process began anew, by its start time or its uptime, and how its memory fared."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from postmortem.analysis.metrics.meanings import Measure
from postmortem.analysis.metrics.series import Series
from postmortem.analysis.series import Values

GROWTH = 1.5  # times what it used as it started
FEWEST_SAMPLES = 3  # of one life, to show that it grew throughout
LOOP_S = 600  # between restarts; Kubernetes backs off for half as long at most
NEAR_STEPS = 3

_MOST_COMPARED = 100
_START_TIME = re.compile(r"(?i)(?:process|container|pod|jvm).start.?time")
_UPTIME = re.compile(r"(?i)uptime.(?:seconds|ms|milli)|process.uptime")
_MEMORY = re.compile(r"(?i)resident|rss|working.?set|memory.us(?:age|ed)")


def restarts(series: Series) -> Values:
    """The positions of the first samples after each. Most series tell of none."""
    values = series.values
    if _UPTIME.search(series.name) and not series.form:
        is_new = np.diff(values) < 0
        # Workers behind one port answer in turn, so a fall counts only to less than a step.
        return np.flatnonzero(is_new & (values[1:] <= 2 * np.diff(series.seconds))) + 1
    if _START_TIME.search(series.name) and (np.diff(values) >= -1).all():
        return np.flatnonzero(np.diff(values) > 1) + 1
    return np.empty(0, int)


def are_close(series: Series, at: Values) -> bool:
    return bool(np.median(np.diff(series.seconds[at])) <= LOOP_S)


def are_felt(series: Series, at: Values, among: Sequence[Series]) -> bool:
    """They follow each other closely, or most of some series' failures come with them."""

    def near(seconds: Values) -> Values:
        apart = np.abs(seconds[:, None] - series.seconds[at][:_MOST_COMPARED])
        return np.asarray(apart.min(axis=1) <= NEAR_STEPS * series.step_s)

    failures = (each for each in among if each.measure is Measure.ERRORS and each.sizes.any())
    shares = (each.sizes[near(each.seconds)].sum() / each.sizes.sum() for each in failures)
    return are_close(series, at) or any(share > 1 / 2 for share in shares)


def memory_of(series: Series, among: Sequence[Series]) -> Series | None:
    own = (e for e in among if (e.service, e.instance) == (series.service, series.instance))
    return next((each for each in own if _MEMORY.search(each.name) and not each.form), None)


def outgrown(memory: Series, restarted_s: Values) -> Iterator[Series]:
    """The lives between restarts through which it grew, and grew much."""
    for start, stop in pairwise([-np.inf, *restarted_s]):
        life = memory.only((memory.seconds >= start) & (memory.seconds < stop))
        if len(used := life.values) >= FEWEST_SAMPLES:
            middle = used[len(used) // 2]
            if used[-1] >= max(GROWTH * used[0], middle + (middle - used[0]) / 4):
                yield life
