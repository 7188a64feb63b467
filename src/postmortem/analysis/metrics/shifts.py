"""Which departures of one series are news: not chance, not a daily cycle, not the baseline's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from postmortem.analysis.metrics import meanings, unsteady
from postmortem.analysis.metrics.departures import Departure, Sought, departures, differs
from postmortem.analysis.metrics.meanings import Measure
from postmortem.analysis.metrics.series import Series
from postmortem.analysis.series import Values
from postmortem.readers.metrics import units

SHIFT_RATIO, STARK_RATIO = 3, 10
FEWEST_SAMPLES = 3  # in a shift, unless fewer span `LONG_S`
FEWEST_EVENTS = 5
FELT_DELAY_S = 1
FELT_STALL = 0.25  # seconds, or as a share of the time
BRIEF_S, WARM_UP_S, LONG_S, ABRUPT_S, HOUR_S, DAY_S = 60, 120, 600, 900, 3600, 86_400

RISES = (Measure.ERRORS, Measure.LATENCY, Measure.BACKLOG, Measure.STALLS)
FALLS = {  # and by what ratio
    Measure.SUCCESS: 1.2,
    Measure.HITS: 1.2,
    Measure.HEALTH: 1.3,
    Measure.THROUGHPUT: 1.8,
    Measure.HEADROOM: SHIFT_RATIO,
}
# For a share, a smaller loss is enough if it triples what the share lacks.
_LEAST_LOSS = {Measure.SUCCESS: 0.005, Measure.HITS: 0.1}
_NEVER_CYCLIC = (Measure.HEADROOM, Measure.SUCCESS)
_IDLE, _SOME_LEFT = "it may have been idle before", "some is left"


@dataclass(frozen=True)
class Shift:
    series: Series
    change: str  # rose, fell, filled, stopped, recovered (from its first sample) or stayed
    at: int  # the sample that shows it
    level: float
    before: float
    onset_s: float = math.nan
    end_s: float = math.nan
    doubt: str = ""  # why it may be no harm


def of_level(series: Series, usual: Series | None, samples: int, count: int) -> Iterator[Shift]:
    """`usual` is the series in the baseline. It is one of `count`, which have so many `samples`."""
    measure = series.measure
    is_tally = measure is Measure.ERRORS and series.form == "rate"  # one step may hold thousands
    fewest = 1 if is_tally else min(math.ceil(LONG_S / series.step_s), FEWEST_SAMPLES)
    for sign in (1,) if measure in RISES else (-1,) if measure in FALLS else (1, -1):
        sought = Sought(sign, _ratio(measure, usual or series), fewest, samples)
        for shifts in (
            _within(series, sought),
            _against(series, usual, sought._replace(trials=count)),
            _recovered(series, usual, sought),
            _climbed(series, sought),
        ):
            yield from (each for each in shifts if not _is_as_before(each, usual, sought))


def _ratio(measure: Measure, series: Series) -> float:
    if measure not in _LEAST_LOSS:
        return FALLS.get(measure, SHIFT_RATIO)
    good = np.quantile(series.sizes, 0.75)
    lacking = 1 - good / (1 if good <= 1 else 100)
    loss = float(np.clip((SHIFT_RATIO - 1) * lacking, _LEAST_LOSS[measure], 0.5))
    return min(FALLS[measure], 1 / (1 - loss))


def _departures(series: Series, values: Values, sought: Sought) -> Iterator[Departure]:
    found = departures(values, sought, reach=int(HOUR_S / series.step_s))
    if series.measure in RISES:
        found = chain(found, unsteady.flapping(values, sought._replace(ratio=STARK_RATIO)))
    return (each for each in found if not _is_chance(series, values, each, sought))


def _is_chance(series: Series, values: Values, found: Departure, sought: Sought) -> bool:
    """However rare an event is, a few come together, and a rate's window draws each one out."""
    rest = np.delete(values, slice(found.onset, found.stop))
    if series.measure is Measure.SUCCESS and found.level > 0.98 * found.usual:
        return bool(found.usual - found.level < 4 * (found.usual - np.quantile(rest, 0.05)))
    is_whole = not series.form and np.array_equal(values, values.round())
    is_counted = series.form == "rate" or is_whole or not values.all()
    if not is_counted or series.measure not in (Measure.ERRORS, Measure.THROUGHPUT):
        return False
    each, length = 1 if is_whole else series.step_s, len(values) - len(rest)
    seen = each * values[found.onset : found.stop].sum()
    usual = max(found.usual, np.median(rest)) if sought.sign > 0 else found.usual
    if sought.sign > 0 and not rest.all():
        usual = max(usual, min(rest.mean(), found.level / STARK_RATIO))
    expected = length * (each * usual + 1 / len(rest))
    surprise = seen * math.log(max(seen, 1e-9) / expected) - seen + expected  # Poisson's
    return bool(max(seen, expected) < FEWEST_EVENTS or surprise < math.log(sought.trials) + 3)


def _within(series: Series, sought: Sought) -> Iterator[Shift]:
    seconds = series.seconds
    for found in _departures(series, series.sizes, sought):
        if _is_a_return(series, found, sought) or (doubt := _doubt(series, found, sought)) is None:
            continue
        end_s = seconds[found.stop] if found.stop < len(seconds) else math.nan
        change, at = "rose" if sought.sign > 0 else "fell", found.onset
        yield Shift(series, change, at, found.level, found.usual, seconds[at], end_s, doubt)


def _climbed(series: Series, sought: Sought) -> Iterator[Shift]:
    for found in unsteady.climb(series.sizes, sought):
        if (doubt := _doubt(series, found, sought)) is not None:
            change = "rose" if sought.sign > 0 else "fell"
            yield Shift(series, change, found.start, found.level, found.usual, doubt=doubt)


def _is_a_return(series: Series, found: Departure, sought: Sought) -> bool:
    """The end of a lull is no rise, and the end of a rush no fall."""
    earlier = series.sizes[: found.onset][-max(int(HOUR_S / series.step_s), 10) :]
    opening = earlier[: max(len(earlier) // 3, FEWEST_SAMPLES)]
    return not sought.is_met(found.level, np.median(opening), 0.5)


def _is_abrupt(values: Values, step_s: float, found: Departure, sought: Sought) -> bool:
    """Most of the way was gone within `ABRUPT_S`, which no daily swell does."""
    span = math.ceil(ABRUPT_S / step_s)
    last = max(found.start - span + 1, min(found.start, FEWEST_SAMPLES))
    before = values[max(last - max(2 * span, FEWEST_SAMPLES), 0) : last].mean()
    after = values[found.start : found.stop][: max(2 * span, FEWEST_SAMPLES)].mean()
    return bool(sought.is_met(after, before, 0.9))


def _doubt(series: Series, found: Departure, sought: Sought) -> str | None:
    """Why a departure may be no harm. None where it is the day's ordinary swell."""
    measure, stark = series.measure, sought._replace(ratio=STARK_RATIO)
    if measure in _NEVER_CYCLIC or _is_abrupt(series.sizes, series.step_s, found, sought):
        if _is_daily(series, found, sought, ABRUPT_S):
            return None if measure is Measure.THROUGHPUT else "it does so daily"
    elif _is_a_swell(series, found, sought):
        return None
    elif measure is Measure.THROUGHPUT:
        return "it did so gradually, as demand does"
    if measure is Measure.HEADROOM:
        least = series.sizes[found.start : found.stop].min()
        return "" if stark.is_met(least, found.usual) else _SOME_LEFT
    if measure is Measure.STALLS:
        return _doubt_of_stalls(series, found.level)
    return _doubt_of_latency(series, found) if measure is Measure.LATENCY else ""


def _doubt_of_stalls(series: Series, level: float) -> str:
    """Every process is held up a little."""
    whole = meanings.whole(series.description, series.sizes.max())
    if not (scale := 1 / whole if whole else meanings.seconds_in(series.description)):
        return "it has no unit to say how much time was lost"
    return "" if level * scale >= FELT_STALL else "little time was lost"


def _doubt_of_latency(series: Series, found: Departure) -> str:
    """One slow call holds a percentile up for as long as the query's window."""
    if not series.sizes[: found.onset][-FEWEST_SAMPLES:].any():
        return _IDLE
    unit, seconds = units.in_name(series.metric), series.seconds
    is_brief = found.stop < len(seconds) and seconds[found.stop] - seconds[found.onset] < BRIEF_S
    is_slight = found.level * (unit.scale if unit else 1) < FELT_DELAY_S
    return "it was brief" if is_brief and is_slight else ""


def _is_a_swell(series: Series, found: Departure, sought: Sought) -> bool:
    """Whether the time of day accounts for a gradual departure."""
    seconds, values = series.seconds, series.sizes
    has_a_day = seconds[-1] - seconds[0] >= 0.8 * DAY_S
    if found.stop >= len(values) - FEWEST_SAMPLES:
        if not has_a_day:
            return False
        yesterday = values[seconds.searchsorted(seconds[-1] - DAY_S) :]
        now, then = (
            each[: max(int(HOUR_S / series.step_s), 1)] for each in (values[::-1], yesterday)
        )
        return not sought.is_met(now.mean(), then.mean())
    if _is_daily(series, found, sought, 2 * HOUR_S):
        return True
    is_long = seconds[found.stop - 1] - seconds[found.onset] > 4 * HOUR_S
    is_ordinary = is_long or series.measure is Measure.THROUGHPUT
    needed = sought._replace(ratio=STARK_RATIO) if is_ordinary else sought
    return (has_a_day or is_ordinary) and not needed.is_met(
        found.level, series.median or values.mean()
    )


def _is_daily(series: Series, found: Departure, sought: Sought, slack_s: float) -> bool:
    """On the day before, or after if there is none, it went as far at that time."""
    seconds = series.seconds
    start, stop = seconds[[found.start, found.stop - 1]]
    for day in (-DAY_S, DAY_S):
        is_then = (seconds >= start + day - slack_s) & (seconds <= stop + day + slack_s)
        is_then[found.onset : found.stop] = False
        if len(then := np.sort(sought.sign * series.sizes[is_then])) >= sought.fewest:
            furthest = then[-max(sought.fewest, min(len(then), found.stop - found.start) // 4)]
            return not sought.is_met(found.level, abs(furthest), 0.6)
    return False


def _recovered(series: Series, usual: Series | None, sought: Sought) -> Iterator[Shift]:
    """An export may begin in the middle of the incident. A warm-up is brief, and a day slow."""
    values, seconds = series.sizes[::-1], series.seconds[::-1]
    is_felt = series.measure in (Measure.ERRORS, Measure.LATENCY, Measure.SUCCESS, Measure.HEALTH)
    if not is_felt or not sought.is_met(np.median(values[-5:]), np.median(values[:5]), 0.5):
        return
    for found in _departures(series, values, sought):
        lasted_s = seconds[found.start] - seconds[-1]
        is_idle = series.measure is Measure.LATENCY and not found.usual
        is_opening = found.stop == len(values) and lasted_s >= WARM_UP_S and not is_idle
        if is_opening and _is_abrupt(values, series.step_s, found, sought):
            end_s = seconds[found.onset - 1]
            doubt = "it may have been made faster" * (
                series.measure is Measure.LATENCY and not usual
            )
            yield Shift(series, "recovered", 0, found.level, found.usual, math.nan, end_s, doubt)


def _against(series: Series, usual: Series | None, sought: Sought) -> Iterator[Shift]:
    if not usual or not differs(series.sizes, usual.sizes, sought):
        return
    is_few = series.form and series.sizes.sum() * series.step_s < FEWEST_EVENTS
    if series.measure is Measure.ERRORS and is_few:
        return
    is_stark = sought._replace(ratio=STARK_RATIO).is_met(series.median, usual.median)
    doubts = {
        Measure.THROUGHPUT: "" if is_stark else "demand may have been lower",
        Measure.HEADROOM: "" if is_stark else _SOME_LEFT,
        Measure.LATENCY: "" if usual.median else _IDLE,
        Measure.STALLS: _doubt_of_stalls(series, series.median),
    }
    change, doubt = "rose" if sought.sign > 0 else "fell", doubts.get(series.measure, "")
    yield Shift(series, change, 0, series.median, usual.median, doubt=doubt)


def _is_as_before(shift: Shift, usual: Series | None, sought: Sought) -> bool:
    """The baseline often went about as far."""
    if not usual:
        return False
    return not sought.is_met(shift.level, np.quantile(usual.sizes, 0.5 + 0.4 * sought.sign), 0.4)
