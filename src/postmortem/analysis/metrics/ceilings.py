"""Series that go as far as they can, which no ratio to their earlier level would show."""

import math
from collections.abc import Iterator

import numpy as np

from postmortem.analysis.metrics import meanings
from postmortem.analysis.metrics.meanings import Measure
from postmortem.analysis.metrics.series import Series
from postmortem.analysis.metrics.shifts import FEWEST_SAMPLES, RISES, Shift
from postmortem.analysis.series import Values

FULL, ROOMY = 0.99, 0.97  # of the whole
_OVERFULL = 1.02  # a percentage of one core has no ceiling


def _first_run(is_in: Values) -> tuple[int, int] | None:
    """Where the first stretch that lasts starts and stops."""
    starts, stops = np.flatnonzero(np.diff(is_in, prepend=False, append=False)).reshape(-1, 2).T
    lasting = np.flatnonzero(stops - starts >= FEWEST_SAMPLES)
    return (int(starts[lasting[0]]), int(stops[lasting[0]])) if len(lasting) else None


def _times(seconds: Values, start: int, stop: int) -> tuple[float, float]:
    return seconds[start] if start else math.nan, seconds[stop] if stop < len(seconds) else math.nan


def filled(series: Series, usual: Series | None) -> Iterator[Shift]:
    """The share of a resource that is in use reaches all of it."""
    if series.measure is not Measure.USAGE or series.form:
        return
    name, values, top = series.description, series.values, series.values.max()
    whole = meanings.whole(name, top)
    if not whole or top > _OVERFULL * whole or not (run := _first_run(values >= FULL * whole)):
        return
    start, stop = run
    level = float(np.median(values[start:stop]))
    before = usual.median if usual else float(np.median(values[: start or 1][:10]))
    if before < ROOMY * whole:
        doubt = "" if meanings.runs_out(name) else "to be fully used need not be harm"
        onset_s, end_s = _times(series.seconds, start, stop)
        yield Shift(series, "filled", start, level, before, onset_s, end_s, doubt)
    elif not usual and meanings.runs_out(name):
        yield Shift(series, "filled", start, level, before, doubt="it was about as full all along")


def unbounded(series: Series, usual: Series | None) -> Iterator[Shift]:
    """It is infinite for a while, as a percentile is beyond the last bucket."""
    if not (infinite := series.infinite):
        return
    seconds = np.union1d(series.seconds, infinite.seconds)
    if not (run := _first_run(np.isin(seconds, infinite.seconds))):
        return
    at = int(infinite.seconds.searchsorted(seconds[run[0]]))
    level, earlier = infinite.values[at], series.values[series.seconds < seconds[run[0]]]
    is_worse = level > 0 and series.measure in (*RISES, Measure.UNNAMED)
    doubt = "" if is_worse else "a division by zero gives that"
    doubt = "it did so in the baseline too" if usual and usual.infinite else doubt
    before = (
        float(np.median(known)) if len(known := earlier if run[0] else series.values) else level
    )
    change = (
        ("rose" if level > 0 else "fell") if run[0] else "recovered" if len(known) else "stayed"
    )
    yield Shift(infinite, change, at, level, before, *_times(seconds, *run), doubt)
