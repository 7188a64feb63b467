"""When a signal was worse than usual, and by how much of its own noise.

One signal's rise fixes a spell of time. Others are then asked about that spell alone, against the
time around it, so that a level that merely differs from last month's explains nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from postmortem.analysis.metrics.shifts import BRIEF_S, FEWEST_EVENTS
from postmortem.analysis.metrics.signals import Sign, Signal
from postmortem.analysis.series import Values

LEAST_RATIO = 1.2
LEAST_SHARE = 0.005  # of the requests, for more failures to count
_FEWEST_CALM = 5  # samples, to show the noise
_FEWEST_ONGOING = 8  # samples, in a spell that is brief but had not ended
_CALM_SHARE = 0.15  # of an export: with less outside it, a spell is set against the baseline
_QUIETEST = 0.05


class Spell(NamedTuple):
    start_s: float  # infinite, where the export does not show it
    end_s: float

    @property
    def is_throughout(self) -> bool:
        return math.isinf(self.start_s) and math.isinf(self.end_s)

    def holds(self, seconds: Values) -> Values:
        return np.asarray((seconds >= self.start_s) & (seconds < self.end_s))


class Rise(NamedTuple):
    signal: Signal
    spell: Spell
    at: int  # the sample that shows it
    level: float
    before: float
    ratio: float
    score: float  # in standard deviations

    @property
    def extra(self) -> float:
        return self.level - self.before

    @property
    def cost(self) -> float:
        """More failures, or more time spent, a second."""
        return self.extra * self.signal.weight


def _floor(signal: Signal) -> float:
    """Noise is even in logarithms only above this: half a failure a sample, say."""
    if signal.is_share:
        return LEAST_SHARE
    if signal.sign in (Sign.FAILING, Sign.ASKED):
        return 0.5 / signal.series.step_s
    return 1e-3 * float(signal.values.max()) or 1


def _noise(logs: Values) -> float:
    """By the upper side, where latencies have their tail, and by ranks, to pass over outages."""
    ordered = np.sort(logs)
    middle, upper, high = (ordered[int(share * (len(logs) - 1))] for share in (0.5, 0.84, 0.95))
    return max(float(upper - middle), float(high - middle) / 1.64, _QUIETEST)


def during(signal: Signal, spell: Spell) -> Rise | None:
    """None if there is too little to compare."""
    inside = spell.holds(signal.series.seconds)
    values, calm, usual = signal.values[inside], signal.values[~inside], signal.usual
    known = usual if len(usual) >= max(len(calm), _FEWEST_CALM) else np.append(usual, calm)
    if not len(values) or len(known) < _FEWEST_CALM:
        return None
    floor, around = _floor(signal), calm if len(calm) else usual
    # A request that is slow or fails is rare among samples, and shows only in their mean.
    middle = np.mean if signal.sign is Sign.FAILING or len(values) < _FEWEST_CALM else np.median
    level, before = float(middle(values)), float(np.median(around))
    if signal.sign is Sign.FAILING and len(around) >= _FEWEST_CALM:
        before = float(np.minimum(around, np.quantile(around, 0.95)).mean())
    ratio = (level + floor) / (before + floor)
    error = _noise(np.log(known + floor)) / math.sqrt(min(len(values), 4) / 2)
    at = int(np.flatnonzero(inside)[np.argmax(values >= level)])
    rise = Rise(signal, spell, at, level, before, ratio, math.log(ratio) / error)
    return rise if _is_enough(rise, len(values)) else rise._replace(score=0)


def _is_enough(rise: Rise, samples: int) -> bool:
    signal = rise.signal
    if signal.sign is Sign.SLOW and not rise.before:  # it was idle
        return False
    if signal.sign is not Sign.FAILING:
        return rise.ratio >= LEAST_RATIO
    share = rise.extra if signal.is_share else rise.extra / (signal.rate or math.nan)
    failures = rise.cost * samples * signal.series.step_s
    # Either is unknown where nothing counts the requests.
    return rise.ratio >= 2 and not share < LEAST_SHARE and not failures < FEWEST_EVENTS


def worst(signal: Signal) -> Rise | None:
    """Its own worst spell, if that lasted. With no baseline, the export must open calmly."""
    values, seconds, floor = signal.values, signal.series.seconds, _floor(signal)
    has_baseline = len(signal.usual) >= _FEWEST_CALM
    if len(values) < (2 if has_baseline else _FEWEST_CALM + 2):
        return None
    opening = values[: max(len(values) // 4, _FEWEST_CALM)]
    usual = np.median(signal.usual if has_baseline else opening) + floor
    usual = min(usual, np.quantile(values, 0.25) + floor) if has_baseline else usual
    heights = np.log((values + floor) / usual)
    if (peak := np.minimum(heights[1:], heights[:-1]).max()) < math.log(LEAST_RATIO):
        return None
    start, stop = _best_run(np.where(heights >= peak / 2, 1, -1))
    is_ongoing = stop >= len(values) - 1 and stop - start >= _FEWEST_ONGOING
    lasted_s = (stop - start) * signal.series.step_s
    if stop - start < 2 or not (is_ongoing or lasted_s >= BRIEF_S):
        return None
    if has_baseline and stop - start > (1 - _CALM_SHARE) * len(values):
        return during(signal, Spell(-math.inf, math.inf))
    if not has_baseline and start < _FEWEST_CALM:
        return None
    end_s = seconds[stop] if stop < len(values) else math.inf
    return during(signal, Spell(seconds[start] if start else -math.inf, end_s))


def _best_run(votes: Values) -> tuple[int, int]:
    sums = np.append(0, votes.cumsum())
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    return int(sums[: stop + 1].argmin()), stop
