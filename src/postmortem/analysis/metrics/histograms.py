"""A histogram's sum and buckets grow with the traffic. Its mean and its percentiles do not."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from postmortem.analysis.metrics import meanings
from postmortem.analysis.metrics.series import SUFFIX, Series, suffix_of
from postmortem.analysis.series import Values

_BOUND = re.compile(r'(?<![\w])le="([-+.\de]+|\+?Inf)",? ?')
_FEWEST_BEYOND = 2  # observations above a percentile, for it to be more than the slowest one
_FEWEST_POINTS = 6

Buckets = list[tuple[float, Series]]  # by their bounds


def _bound(series: Series) -> float | None:
    found = series.form and suffix_of(series.metric) == "bucket" and _BOUND.search(series.metric)
    return float(found[1]) if found else None


def _histograms(series: Sequence[Series]) -> list[Buckets]:
    found = defaultdict(list)
    for each in series:
        if (bound := _bound(each)) is not None:
            found[each.place, _BOUND.sub("", each.metric)].append((bound, each))
    return [sorted(buckets, key=lambda each: each[0]) for buckets in found.values()]


def with_their_parts(names: Iterable[str]) -> list[str]:
    """A histogram's mean is known by the name of its sum, and needs its count too."""
    return [name.removesuffix("_sum") + part for name in names for part in ("", "_sum", "_count")]


def with_means(series: Sequence[Series]) -> list[Series]:
    """The series, with a mean in the place of each histogram's sum and buckets."""
    named = {(each.place, each.metric): each for each in series if each.form}
    found = []
    for each in series:
        count = named.get((each.place, SUFFIX.sub("_count", each.metric, 1)))
        if _bound(each) is None:
            is_sum = each.form and suffix_of(each.metric) == "sum"
            found.append(_mean(each, count) if is_sum and count else each)
    summed = {(each.place, meanings.bare(each.metric)) for each in found if each.form == "mean"}
    for buckets in _histograms(series):
        first = buckets[0][1]
        if len(buckets) == 1:
            found.append(first)
        elif (first.place, SUFFIX.sub("_sum", meanings.bare(first.metric), 1)) not in summed:
            found.append(_mean_of_buckets(buckets))
    return found


def _mean(total: Series, count: Series) -> Series:
    counted = count.only(count.values > 0)
    _, here, there = np.intersect1d(total.seconds, counted.seconds, return_indices=True)
    return replace(total.only(here), values=total.values[here] / counted.values[there], form="mean")


def _at(bucket: Series, seconds: Values) -> Values:
    return np.interp(seconds, bucket.seconds, bucket.values) if len(bucket.rows) else 0 * seconds


def _mean_of_buckets(buckets: Buckets) -> Series:
    """Each observation is taken to lie at its bucket's bound, and in the last at twice that."""
    (least, _), (_, count) = buckets[0], buckets[-1]
    total = count.values * least
    for (low, below), (high, _) in pairwise(buckets):
        beyond = (count.values - _at(below, count.seconds)).clip(0)
        total = total + beyond * (high - low if high < np.inf else low)
    return _mean(replace(count, values=total), count)


def percentiles_of(series: Sequence[Series], ranks: Sequence[int]) -> Iterator[Series]:
    """Where a step holds too few observations, several make a point."""
    for buckets in _histograms(series):
        top, count = buckets[-1]
        if len(buckets) < 2 or top < math.inf or not count.values.any():
            continue
        bounds = np.array([min(buckets[0][0], 0), *(bound for bound, _ in buckets[:-1])])
        rates = np.stack([_at(each, count.seconds) for _, each in buckets])
        labels = tuple(pair for pair in count.labels if pair[0] != "le")
        metric = _BOUND.sub("", count.metric).replace(",}", "}").removesuffix("{}")
        for rank in ranks:
            beyond = count.values.mean() * count.step_s * (1 - rank / 100)
            steps = math.ceil(_FEWEST_BEYOND / beyond)
            ends = np.arange(steps - 1, len(count.values), steps)
            if steps == 1 or len(ends) >= _FEWEST_POINTS:
                pooled = rates[:, : ends[-1] + 1].reshape(len(rates), -1, steps).sum(axis=2)
                is_used = pooled[-1] > 0
                values = _quantile(bounds, pooled[:, is_used], rank / 100)
                points = count.only(ends[is_used])
                yield replace(points, metric=metric, labels=labels, values=values, form=f"p{rank}")


def _quantile(bounds: Values, counts: Values, share: float) -> Values:
    """As Prometheus has it: evenly spread within a bucket, and never beyond the last bound."""
    below = np.pad(np.maximum.accumulate(counts), ((1, 0), (0, 0)))
    wanted, points = share * below[-1], np.arange(below.shape[1])
    at = (below >= wanted).argmax(axis=0)
    low, high = below[at - 1, points], below[at, points]
    widths = np.diff(bounds, append=bounds[-1])
    return np.asarray(bounds[at - 1] + widths[at - 1] * (wanted - low) / (high - low))
