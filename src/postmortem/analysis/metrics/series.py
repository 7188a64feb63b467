"""A table of samples as series of levels: counters become rates."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from postmortem.analysis.metrics import meanings
from postmortem.analysis.metrics.meanings import UNTOLD, Measure
from postmortem.analysis.series import Values
from postmortem.readers.metrics.names import topic
from postmortem.readers.selectors import Labels

SUFFIX = re.compile(r"[_.](total|count|sum|bucket)(?=$|[{ ])")
_ALREADY_A_RATE = re.compile(r"\b(?:i?rate|increase|i?delta)\(")
_SAY_WHOSE = ("instance", "job")
_KEY = ("run", "source", "metric", "file")
_OWN = (*_KEY, "name", "labels", "service", "instance")


@dataclass(frozen=True, eq=False)
class Series:
    metric: str
    place: tuple[str, str]  # the run and the source
    file: str
    rows: Values  # positions in the table
    seconds: Values  # since the epoch
    values: Values
    form: str = ""  # a counter's "rate", or a histogram's "mean" or "p95", unless as exported
    infinite: "Series | None" = None  # the samples that are not among its `values`
    name: str = ""
    labels: Labels = ()
    service: str = ""
    instance: str = ""

    @cached_property
    def description(self) -> str:
        """Its name, after its file's where only that says what it measures."""
        own, title = meanings.by_name(self._without_owner(self.metric)), topic(self.file)
        is_told = own in UNTOLD and meanings.by_name(title) not in UNTOLD
        return f"{title} {self.metric}" if is_told else self.metric

    @property
    def brief(self) -> str:
        """`latency (GET, /pay)`: its name, and the labels that do not say whose it is."""
        own = (self.service, self.instance)
        said = [text for key, text in self.labels if text not in own and key not in _SAY_WHOSE]
        return f"{self.stem} ({', '.join(said)})" if said else self.stem

    @property
    def states_its_service(self) -> bool:
        return self.service in dict(self.labels).values()

    @property
    def whose(self) -> str:
        """Its instance, which may be a bare address."""
        is_plain = self.service in self.instance
        return self.instance if is_plain else f"{self.service} ({self.instance})"

    @property
    def is_of_a_histogram(self) -> bool:
        return self.form not in ("", "rate")

    @property
    def stem(self) -> str:
        return SUFFIX.sub("", self.name) if self.is_of_a_histogram else self.name

    def _without_owner(self, name: str) -> str:
        """A CSV's labels are among the words of its names, and a service may be called anything."""
        for _, text in self.labels:
            if text in (self.service, self.instance):
                name = f" {name} ".replace(f" {text} ", " ", 1).strip()
        return name

    @cached_property
    def measure(self) -> Measure:
        told = self._without_owner(self.description)
        named, suffix = meanings.by_name(told), suffix_of(self.metric)
        if meanings.may_be_a_setting(told) and self._is_set(named):
            return Measure.FACT
        if named is Measure.STALLS:
            is_summed = not self.form and re.search("(?i)total", meanings.bare(self.metric))
            return Measure.USAGE if suffix in ("count", "bucket") or is_summed else named
        if self.is_of_a_histogram:
            is_time = named is not Measure.USAGE and re.search("seconds|_ms", self.metric)
            return Measure.LATENCY if is_time or named is Measure.LATENCY else Measure.USAGE
        if suffix == "bucket" or (self.form and suffix == "sum" and named is not Measure.ERRORS):
            return Measure.USAGE
        if named is Measure.LATENCY and (self.form or suffix == "count"):
            named = Measure.THROUGHPUT if suffix == "count" else Measure.USAGE
        if named in (Measure.THROUGHPUT, *UNTOLD) and meanings.counts_failures(self.metric):
            return Measure.ERRORS
        if named in (Measure.SUCCESS, Measure.HITS) and (self.form or not self._is_a_share()):
            return Measure.THROUGHPUT
        is_a_level = named in (Measure.BACKLOG, Measure.HEALTH, Measure.HEADROOM)
        return Measure.USAGE if self.form and is_a_level else named

    def _is_set(self, named: Measure) -> bool:
        """A setting holds each of its few values. Errors hold one too while there are none."""
        if self.form or (named is Measure.ERRORS and not self.values.all()):
            return False
        changes = np.flatnonzero(np.diff(self.values))
        return len(changes) <= max(len(self.values) / 20, 1) and bool((np.diff(changes) > 1).all())

    def _is_a_share(self) -> bool:
        """A count of successes moves with the traffic, and a share sits under its ceiling."""
        top = self.values.max(initial=0)
        return bool(top <= 1 or (top <= 100 and (top >= 95 or meanings.is_share(self.metric))))

    @cached_property
    def family(self) -> tuple[str, ...]:
        is_own = self.description == self.metric
        return *self.place, meanings.family(self.metric) if is_own else topic(self.file)

    @cached_property
    def step_s(self) -> float:
        steps = np.diff(np.unique(self.seconds))
        return float(np.median(steps)) if len(steps) else 1.0

    @cached_property
    def sizes(self) -> Values:
        return np.asarray(np.abs(self.values))

    @cached_property
    def median(self) -> float:
        return float(np.median(self.sizes))

    @property
    def first_s(self) -> float:
        """When it was first sampled, which for a counter is a step before its first rate."""
        return float(self.seconds[0] - bool(self.form) * self.step_s)

    def title(self, name: str) -> str:
        return f"the {self.form} of {name}" if self.form else name

    def only(self, kept: Values) -> "Series":
        return replace(
            self, rows=self.rows[kept], seconds=self.seconds[kept], values=self.values[kept]
        )


def suffix_of(name: str) -> str:
    found = SUFFIX.search(meanings.bare(name))
    return found[1] if found else ""


def with_rates(metrics: pd.DataFrame) -> list[Series]:
    exported = list(map(_finite, _exported(metrics)))
    names = {each.metric for each in exported}
    return [_rate(each) if _is_counter(each, names) else each for each in exported]


def _exported(metrics: pd.DataFrame) -> Iterator[Series]:
    """Files that follow one another continue a series. Those that overlap each have their own."""
    seconds = metrics["time"].dt.as_unit("us").to_numpy("int64", na_value=0) / 1e6
    values = metrics["value"].to_numpy(float)
    is_sound = ~np.isnan(values) & metrics["time"].notna().to_numpy()
    groups = _rows_by(metrics[[name for name in _KEY if name in metrics]])
    firsts = metrics.iloc[[rows[0] for rows in groups]].reindex(columns=_OWN, fill_value="")
    pieces = defaultdict(list)
    for rows, (run, source, metric, file, *own) in zip(groups, firsts.values, strict=True):
        if len(rows := rows[is_sound[rows]]):
            rows = rows[np.argsort(seconds[rows], kind="stable")]
            samples = rows, seconds[rows], values[rows]
            each = Series(metric, (run, source), file, *samples, "", None, *own)
            pieces[each.place, each.description].append(each)
    for parts in pieces.values():
        parts.sort(key=lambda each: each.seconds[0])
        if len(parts) == 1 or any(map(_overlap, parts, parts[1:])):
            yield from parts
        else:
            rows = np.concatenate([each.rows for each in parts])
            yield replace(parts[0], rows=rows, seconds=seconds[rows], values=values[rows])


def _rows_by(key: pd.DataFrame) -> list[Values]:
    """Each group's positions. A series' rows mostly lie together, so only runs are compared."""
    if key.empty:
        return []
    changes = (key[name].array[1:] != key[name].array[:-1] for name in key)
    starts = np.flatnonzero(np.append(True, reduce(np.logical_or, changes)))
    runs = key.iloc[starts].groupby(list(key), sort=False, dropna=False).ngroup().to_numpy()
    groups = np.repeat(runs, np.diff(starts, append=len(key)))
    return np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])


def _finite(series: Series) -> Series:
    if (is_finite := np.isfinite(series.values)).all():
        return series
    return replace(series.only(is_finite), infinite=series.only(~is_finite))


def _overlap(first: Series, second: Series) -> bool:
    """Two exports of one series agree where they meet."""
    if first.seconds[-1] < second.seconds[0]:
        return False
    _, here, there = np.intersect1d(first.seconds, second.seconds, return_indices=True)
    return not len(here) or not np.array_equal(first.values[here], second.values[there])


def _is_counter(series: Series, names: set[str]) -> bool:
    """It is named as one, and only falls to start again. Many a gauge is named `_count` too."""
    suffix = suffix_of(series.metric)
    if _ALREADY_A_RATE.search(series.metric):
        return False
    if not suffix:
        return _is_a_running_total(series)
    values = series.values[np.unique(series.seconds, return_index=True)[1]]
    steps = np.diff(values)
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    resets = ((steps < 0) & (values[1:] <= values[:-1] / 2)).sum()
    if falls > max(len(steps) / 5, 1) or falls - resets > rises / 20:
        return False
    twin = SUFFIX.sub("_sum" if suffix == "count" else "_count", series.metric, 1)
    if suffix in ("total", "bucket") or twin in names:
        return True
    is_a_level = meanings.by_name(series.metric) in (Measure.BACKLOG, Measure.HEALTH)
    return not is_a_level and bool(rises >= max(5 * falls, min(len(steps), 5), 1))


def _is_a_running_total(series: Series) -> bool:
    """Errors that only ever add up, from so high a start that their level would hide a burst."""
    values, steps = series.values, np.diff(series.values)
    if (steps > 0).sum() < 3 or (steps < 0).any() or values[-1] >= 3 * values[0]:
        return False
    is_count = np.array_equal(values, values.round()) and not meanings.is_share(series.metric)
    return is_count and series.measure is Measure.ERRORS


def _rate(counter: Series) -> Series:
    """A reset gives no rate."""
    once = counter.only(np.unique(counter.seconds, return_index=True)[1])
    rates = np.diff(once.values, prepend=np.inf) / np.diff(once.seconds, prepend=0)
    return replace(once, values=rates, form="rate").only(rates >= 0)
