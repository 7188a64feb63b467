"""Where a series leaves its level by more than its own noise would take it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from postmortem.analysis.series import Values

FEWEST_BEFORE = 3
_MARGIN = 2.0  # standard errors, beyond the largest that so many trials give by chance
_RECENT = (10, 30)  # samples, that the shortest stretch is set against
_SHORT = 12  # samples, which one spike could carry and which are no slow climb
_QUIETEST = 0.0005  # the noise of a series that never moves, as a share of its level
_UNKNOWN_NOISE = 0.2  # and of one that has too few samples to show any


class Departure(NamedTuple):
    onset: int  # where it leaves the usual level
    start: int  # and where it has gone far enough to count
    stop: int
    level: float
    usual: float


class Sought(NamedTuple):
    sign: int  # 1 for a rise, and -1 for a fall
    ratio: float
    fewest: int  # samples
    trials: int  # in all the series, each a chance of a false alarm

    def is_met(self, level: Values | float, usual: Values | float, power: float = 1) -> Values:
        """With a `power` of 0.5, whether it went halfway."""
        high, low = (level, usual) if self.sign > 0 else (usual, level)
        return np.asarray((high >= self.ratio**power * low * (1 - 1e-9)) & (high > low))

    @property
    def score(self) -> float:
        return float(np.sqrt(2 * np.log(self.trials + 1))) + _MARGIN


def _offset(values: Values) -> float:
    """Noise grows with the level, so it is even in logarithms; near zero, only with an offset."""
    return 0.0 if values.min() > 0 else max(np.median(values) / 2, values[values > 0].min())


def _deviation(values: Values) -> float:
    """By the median, so that an incident does not count as noise."""
    return float(1.4826 * np.median(np.abs(values - np.median(values))))


def _jitter(values: Values) -> float:
    """The noise from one sample to the next. The largest steps are cut, as they may be real."""
    steps = np.sort(np.diff(values) ** 2)
    typical = np.minimum(steps, steps[int(0.9 * len(steps)) - 1]).mean()
    return max(float(np.sqrt(0.6 * typical)), _QUIETEST)


def _drift(values: Values, lag: int) -> float:
    """The noise over `lag` samples, apart from a trend and from a fault that comes and goes."""
    steps = values[lag:] - values[:-lag]
    return float(min(np.quantile(np.abs(steps), 0.25) / 0.45, _deviation(steps) / 2**0.5))


def _despiked(values: Values) -> Values:
    """The median of each sample and its neighbours."""
    left, right = np.append(values[1], values[:-1]), np.append(values[1:], values[-2])
    return np.asarray(np.clip(values, np.minimum(left, right), np.maximum(left, right)))


def _memory(variance: Values | float, jitter: float) -> Values:
    """How many samples make an independent one: the smoother a series, the more."""
    return np.asarray(np.maximum(2 * variance / jitter**2 - 1, 1))


def _error(variance: Values | float, jitter: float, *sizes: Values | int) -> Values:
    """Of a difference of means."""
    shares = (np.minimum(_memory(variance, jitter) / size, 1) for size in sizes)
    return np.asarray(np.sqrt(variance * sum(shares)))


def departures(values: Values, sought: Sought, reach: int) -> Iterator[Departure]:
    """The clearest first. Each is set against the samples before it, so that a cycle hides none.

    `values` are not negative, and noise is what they wander by within `reach` samples.
    """
    if len(values) < FEWEST_BEFORE + sought.fewest:
        return
    lasting = _despiked(values) if sought.fewest > 1 else values
    if not sought.is_met(lasting, lasting.min() if sought.sign > 0 else lasting.max()).any():
        return
    logs = sought.sign * np.log(values + _offset(values))
    windows = _unusual(values, logs, sought, reach)
    while windows.size:
        first, last, start, stop = windows[:, 0]
        found = _traced(values, logs, sought, slice(first, last), slice(start, stop))
        if found and not _is_a_run_of_spikes(values, found, sought):
            yield found
        begins, ends = (found.onset, found.stop) if found else (start, stop)
        _, lasts, starts, stops = windows = windows[:, 1:]
        widths = stops - starts
        is_within = (stops > begins) & (starts < ends) & (widths <= 2 * (ends - begins))
        # A step within a long swell may be an incident of its own.
        is_step = (lasts == starts) & (starts > begins + widths) & (8 * widths < ends - begins)
        windows = windows[:, ~is_within | is_step]


@lru_cache(maxsize=4)
def _windows(size: int, fewest: int, recent: int) -> Values:
    """Windows of every width, and for each three references: just before it, and for a slow climb
    further back and at the start. The rows are the ends of the reference and of the window.
    """
    found, width = [], fewest
    while width <= size - FEWEST_BEFORE:
        starts = np.arange(size - width, FEWEST_BEFORE - 1, -max(width // 6, 1))[::-1]
        opening = np.minimum(starts, max(size // 8, FEWEST_BEFORE))
        further = [np.maximum(starts - 2 * width, opening), opening]
        for last in [starts, *(further if width >= min(_SHORT, size / 20) else [])]:
            first = np.maximum(last - max(4 * width, recent), 0)
            found.append([first, last, starts, starts + width])
        width *= 2
    return np.concatenate(found, axis=1)


def _means(values: Values, starts: Values, stops: Values) -> Values:
    sums = np.append(0, values.cumsum())
    return np.asarray((sums.take(stops) - sums.take(starts)) / (stops - starts))


def _unusual(values: Values, logs: Values, sought: Sought, reach: int) -> Values:
    """The windows that are far from their reference and beyond chance, the clearest first."""
    recent = min(max(reach, _RECENT[0]), _RECENT[1])
    first, last, start, stop = windows = _windows(len(logs), sought.fewest, recent)
    is_far = sought.is_met(_means(values, start, stop), _means(values, first, last), 0.7)
    if not is_far.any():
        return windows[:, :0]
    first, last, start, stop = windows = windows[:, is_far]
    logs, width = logs - logs[0], stop - start
    is_short = (width > 1) & (width < _SHORT)
    level = np.where(is_short, _means(_despiked(logs), start, stop), _means(logs, start, stop))
    usual, jitter = _means(logs, first, last), _jitter(logs)
    overall = max(_drift(logs, lag=max(min(len(logs) // 8, reach), 1)), jitter) ** 2
    # A short reference may be calm by chance, so the noise of the whole series has a say.
    own, say = _means(logs**2, first, last) - usual**2, 8 * _memory(overall, jitter)
    pooled = ((last - first) * own + say * overall) / (last - first + say)
    variance = np.maximum(np.maximum(own, pooled), jitter**2)
    scores = (level - usual) / _error(variance, jitter, width, last - first)
    kept = np.flatnonzero(scores >= sought.score)
    return windows[:, kept[np.argsort(-scores[kept], kind="stable")]]


def _traced(
    values: Values, logs: Values, sought: Sought, before: slice, window: slice
) -> Departure | None:
    """Grow a window to the whole stretch, and follow that back to where it left the usual level."""
    usual, floor = float(np.median(values[before])), np.median(logs[before])
    if usual == 0:
        usual = float(values[before].mean())
    is_far = sought.is_met(values, usual)
    beyond = window.start + np.flatnonzero(is_far[window])
    if 4 * len(beyond) < window.stop - window.start:
        return None
    height, inside = np.median(logs[beyond]) - floor, int(beyond[len(beyond) // 2])
    votes = np.where(logs >= floor + height / 2, 2, -1)
    patience = max(window.stop - window.start, _RECENT[0])
    start = inside + 1 - _extent(votes[inside::-1], patience)
    stop = inside + _extent(votes[inside:], patience)
    far = start + np.flatnonzero(is_far[start:stop])
    calm = np.flatnonzero(logs[:start] <= floor + min(height, 2 * np.log(sought.ratio)) / 5)
    if len(far) < sought.fewest or not len(calm):
        return None
    return Departure(int(calm[-1]) + 1, int(far[0]), stop, float(np.median(values[far])), usual)


def _extent(votes: Values, patience: int) -> int:
    """How many votes give the best sum, before it has dropped by `patience`."""
    sums = votes.cumsum()
    is_hopeless = np.maximum.accumulate(sums) - sums > patience
    return int(sums[: is_hopeless.argmax() or None].argmax()) + 1


def _is_a_run_of_spikes(values: Values, found: Departure, sought: Sought) -> bool:
    """Where lone spikes are common, a few will come in a row."""
    inside = sought.sign * values[found.start : found.stop]
    bar = max(np.quantile(inside, 0.25, method="lower"), sought.sign * found.usual)
    is_high = sought.sign * values >= bar
    is_lone = is_high & (sought.sign * _despiked(values) < bar)
    is_lone[found.start : found.stop] = False
    in_a_row = int((inside >= bar).sum())
    return sought.fewest > 1 and bool(sought.trials * is_lone.mean() ** in_a_row > 0.002)


def differs(values: Values, baseline: Values, sought: Sought) -> bool:
    """Whether a whole series is beyond another, for the noise of the two."""
    if not sought.is_met(np.median(values), np.median(baseline)):
        return False
    offset = _offset(np.append(baseline, values))
    before, after = (sought.sign * np.log(each + offset) for each in (baseline, values))
    shown = before if len(before) >= FEWEST_BEFORE else after
    if len(shown) >= FEWEST_BEFORE:
        jitter = _jitter(shown)
        deviation = max(_deviation(shown), jitter)
    else:
        deviation = jitter = _QUIETEST if offset else min(_UNKNOWN_NOISE, np.log(sought.ratio) / 5)
    error = _error(deviation**2, jitter, len(before), len(after))
    return bool(np.median(after) - np.median(before) >= sought.score * error)
