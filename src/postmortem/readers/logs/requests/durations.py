"""Durations in seconds, whatever unit they were written in."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import polars as pl

from postmortem.readers.logs.requests.catalogue import DURATIONS, UNIT_BESIDE, plain
from postmortem.readers.logs.requests.statements import TIME

UNKNOWN = "?"
UNNAMED = "unnamed"
NAMES = {"ns": "nanoseconds", "us": "microseconds", "ms": "milliseconds", "s": "seconds"}

_SECONDS = {
    spelling: seconds
    for seconds, spellings in {
        1e-9: "ns nanos nanoseconds",
        1e-6: "us µs μs usec micros microseconds",
        1e-3: "ms msec msecs millis millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "m",
        3600.0: "h",
    }.items()
    for spelling in spellings.split()
}
_ENDINGS = {gap + unit: unit for gap in ("", "in") for unit in _SECONDS if unit not in ("m", "h")}
_PART = r"-?[0-9]+(?:\.[0-9]+)?(?: ?[a-zµμ]+)?"

_FEWEST_MICROSECONDS = 100  # next to no request is answered sooner
_FEWEST_NANOSECONDS = 20_000
_FEWEST_LATE_LINES = 3


class Duration(NamedTuple):
    key: str
    column: str
    unit: str  # of a bare number: empty if that is no duration, and `UNKNOWN` if nothing says


def among(keys: Iterable[str]) -> Iterator[Duration]:
    """The keys that hold a duration, in order of preference."""
    spelt = {plain(key): key for key in keys}
    usual = next((unit for key, unit in UNIT_BESIDE.items() if key in spelt), UNKNOWN)
    for column, stems in DURATIONS.items():
        for stem, implied in stems.items():
            for ending, unit in [*_ENDINGS.items(), ("", usual if implied == UNKNOWN else implied)]:
                if stem + ending in spelt:
                    yield Duration(spelt[stem + ending], column, unit)


def seconds(texts: pl.Series, unit: str) -> pl.Series:
    """Parts are added up: Go's `1m2s`, or nginx's time for each try. A negative one is none."""
    numbers = texts.cast(pl.Float64, strict=False)
    found = numbers * _SECONDS.get(unit, math.nan)
    if numbers.null_count() > texts.null_count():
        spelt = texts.filter(numbers.is_null()).drop_nulls().unique()
        totals = _sum_of_parts(spelt, unit)
        found = found.fill_null(texts.replace_strict(spelt, totals, default=None))
    return found.set(~(found.is_finite() & (found >= 0)).fill_null(False), None).round(9)


def _sum_of_parts(texts: pl.Series, unit: str) -> pl.Series:
    number = pl.element().str.extract("^[-0-9.]+", 0).cast(pl.Float64)
    stated = pl.element().str.extract("[a-zµμ]+", 0).fill_null(unit)
    part = number * stated.replace_strict(_SECONDS, default=math.nan, return_dtype=pl.Float64)
    parts = texts.str.extract_all(_PART).list.eval(part)
    is_duration = texts.str.contains(rf"^(?:{_PART}|[-, :])+$") & (parts.list.min() >= 0)
    return parts.list.sum().set(~is_duration.fill_null(False), None)


def guess_units(values: pl.DataFrame) -> Mapping[str, str]:
    """The likeliest unit for each key whose numbers have none."""
    units = {}
    for key, _, unit in among(values.columns):
        if unit == UNKNOWN:
            number = pl.col(key).cast(pl.Float64, strict=False)
            bare = values.select(time=TIME, text=key, number=number).filter(pl.col("number") >= 0)
            if len(bare):
                units[key] = _by_disorder(bare) or _by_size(bare, key)
    return units


def _by_disorder(bare: pl.DataFrame) -> str | None:
    """A line stamped at its request's start and written at its end is late by its duration."""
    late_s = (pl.col("time").cum_max() - pl.col("time")).dt.total_seconds()
    scales = bare.select(scale=(late_s / pl.col("number")).filter(late_s >= 2))["scale"]
    for unit in NAMES:
        fitting = scales.is_between(_SECONDS[unit] / 3, _SECONDS[unit] * 3).sum()
        if fitting >= max(_FEWEST_LATE_LINES, len(scales) / 2):
            return unit
    return None


def _by_size(bare: pl.DataFrame, key: str) -> str:
    """By the quickest requests, since an incident changes those least."""
    quick = bare["number"].quantile(0.05) or 0
    if bare["text"].str.contains(r"\.[0-9]*[1-9]").any():
        is_fine = bare["text"].str.contains(r"\.[0-9]{3}").any()
        return "s" if is_fine and quick < 1 else "ms"
    if key != UNNAMED:  # under a key, a whole number is by habit milliseconds, or Go's own unit
        return "ns" if quick >= _FEWEST_NANOSECONDS else "ms"
    if quick >= _FEWEST_MICROSECONDS:
        return "us"
    return "s" if bare["number"].quantile(0.9) == 0 else "ms"
