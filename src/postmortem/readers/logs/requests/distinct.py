"""The values of a log repeat, so dear work is done on the distinct ones alone."""

from collections.abc import Callable

import polars as pl


def split(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct values, and where among them each row's is."""
    distinct = texts.unique(maintain_order=True).drop_nulls()
    places = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    return distinct, texts.replace_strict(distinct, places, default=None, return_dtype=pl.UInt32)


def once_each(read: Callable[[pl.Series], pl.Series], texts: pl.Series) -> pl.Series:
    distinct, places = split(texts)
    return read(distinct).gather(places).alias(texts.name)
