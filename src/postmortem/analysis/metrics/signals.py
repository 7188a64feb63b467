"""A service's series as signals that all rise when things get worse."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeVar

import numpy as np

from postmortem.analysis.metrics import meanings
from postmortem.analysis.metrics.meanings import Measure
from postmortem.analysis.metrics.series import Series
from postmortem.analysis.metrics.survey import Survey
from postmortem.analysis.series import Values
from postmortem.readers.metrics import owners

_OF_REQUESTS = re.compile(r"(?i)req|rps|qps|calls|responses|handled|invocations|http|rpc|latency")
_NO_DIMENSION = re.compile(r"(?i)stat(?:istic)?|quantile|le|.*(?:status|code).*|outcome|exception")
_A_TAIL = re.compile(r"(?i)(?<![a-z])(?:p\d\d|max|median|quantile|percentile)")
_A_MEAN = re.compile(r"(?i)(?<![a-z])(?:avg|average|mean)(?![a-z])")
_CPU_OR_MEMORY = re.compile(r"(?i)cpu|mem(?!ber)|heap|rss")
_FOLLOWS_LATENCY = re.compile(r"(?i)in.?flight|progress|active")
_MISS = re.compile(r"(?i)(?<![a-z])miss(?:es)?(?![a-z])")
_HIT = re.compile(r"(?i)(?<![a-z])hits?(?![a-z])")

Key = TypeVar("Key")


class Sign(StrEnum):
    SLOW = "latency"
    FAILING = "errors"
    DOWN = "health"
    MISSING = "misses"
    LOADED = "usage"
    ASKED = "requests"


@dataclass(frozen=True, eq=False)
class Signal:
    series: Series
    sign: Sign
    values: Values  # seconds, a share, failures a second, or whatever is used
    usual: Values  # the same in the baseline, if there is one
    service: str  # that it is about
    caller: str = ""  # that measured it, if it is a client's
    rate: float = math.nan  # the requests a second that it speaks for
    is_share: bool = False

    @property
    def weight(self) -> float:
        """What turns its values into failures, or time spent, a second. A percentile has none."""
        if self.sign is Sign.FAILING:
            return self.rate if self.is_share else 1
        text = f"{self.series.form} {self.series.description}"
        return self.rate if _A_MEAN.search(text) and not _A_TAIL.search(text) else math.nan


def per_second(series: Series) -> Values:
    """Whole numbers are counts by sample, and anything else is a rate already."""
    is_count = not series.form and np.array_equal(series.values, series.values.round())
    return series.values / series.step_s if is_count else series.values


def counts_requests(series: Series) -> bool:
    is_a_count = series.measure is Measure.THROUGHPUT or (
        series.measure is Measure.ERRORS and meanings.by_name(series.name) is not Measure.ERRORS
    )
    return is_a_count and bool(_OF_REQUESTS.search(series.name))


def _scope(series: Series) -> Hashable:
    return series.service, *(each for each in series.labels if not _NO_DIMENSION.fullmatch(each[0]))


def rates(series: Sequence[Series], key: Callable[[Series], Key]) -> dict[Key, float]:
    """Requests a second. Where several metrics count them, the one that counts the most."""
    totals = defaultdict[Key, defaultdict[Hashable, float]](lambda: defaultdict(float))
    for each in series:
        if len(each.values) and counts_requests(each):
            totals[key(each)][each.name, each.file] += float(per_second(each).mean())
    return {name: max(by_metric.values()) for name, by_metric in totals.items()}


def of(survey: Survey, locate: Callable[[str], str]) -> list[Signal]:
    """`locate` gives the service that a label names, or nothing."""
    asked, found = rates(survey.series, _scope), []
    for series in (each for each in survey.series if len(each.values)):
        if reading := _reading(series):
            sign, read, is_share = reading
            whole, usual = survey.from_zero(series), survey.usual(series)
            before = read(usual) if usual else np.empty(0)
            rate = asked.get(_scope(series), math.nan)
            signal = Signal(whole, sign, read(whole), before, series.service, "", rate, is_share)
            callee = locate(owners.callee(series.name, series.labels))
            if callee not in ("", series.service):
                signal = replace(signal, service=callee, caller=series.service)
            found.append(signal)
    return [*found, *_missed(survey)]


def _reading(series: Series) -> tuple[Sign, Callable[[Series], Values], bool] | None:
    """What it is a sign of, how its values are read, and whether they then are shares."""
    name, measure = series.description, series.measure
    if measure is Measure.LATENCY:
        unit = meanings.seconds_in(series.name) or 1
        return Sign.SLOW, lambda each: each.sizes * unit, False
    if measure is Measure.ERRORS:
        if whole := not series.form and meanings.whole(name, series.sizes.max()):
            return Sign.FAILING, lambda each: each.sizes / whole, True
        return Sign.FAILING, lambda each: np.abs(per_second(each)), False
    if measure in (Measure.SUCCESS, Measure.HITS):
        top = 100 if series.sizes.max() > 1 else 1
        sign = Sign.FAILING if measure is Measure.SUCCESS else Sign.MISSING
        return sign, lambda each: 1 - each.sizes / max(top, each.sizes.max()), True
    if measure is Measure.HEALTH and series.sizes.max() <= 1:
        return Sign.DOWN, lambda each: 1 - each.sizes.clip(0, 1), True
    if counts_requests(series):
        return Sign.ASKED, lambda each: np.abs(per_second(each)), False
    is_used = measure is Measure.USAGE and _CPU_OR_MEMORY.search(meanings.bare(name))
    is_queued = measure in (Measure.BACKLOG, Measure.STALLS)
    if is_used or (is_queued and not _FOLLOWS_LATENCY.search(series.name)):
        return Sign.LOADED, lambda each: each.sizes, False
    return None


def _missed(survey: Survey) -> Iterator[Signal]:
    """The share of a cache's lookups that miss, from a series of misses and one of hits."""
    hits = {
        (each.place, _HIT.sub("", each.metric)): each
        for each in survey.series
        if "hit" in each.metric.lower() and _HIT.search(each.metric) and len(each.values)
    }
    for misses in survey.series if hits else ():
        twin = hits.get((misses.place, _MISS.sub("", misses.metric)))
        if twin and len((shares := _share(misses, twin)).values):
            before, hits_before = survey.usual(misses), survey.usual(twin)
            usual = _share(before, hits_before).values if before and hits_before else np.empty(0)
            rate = float(per_second(misses).mean() + per_second(twin).mean())
            yield Signal(shares, Sign.MISSING, shares.values, usual, misses.service, "", rate, True)


def _share(part: Series, rest: Series) -> Series:
    whole = part.sizes + np.interp(part.seconds, rest.seconds, rest.sizes)
    used = part.only(whole > 0)
    return replace(used, values=used.sizes / whole[whole > 0])
