"""Separated values as a table of the rows that hold anything: their first `line`, and `cells`."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import polars as pl

Row = tuple[int, list[str]]  # its first line, and its cells

_CELLS_AT_ONCE = 500_000
_CELLS = pl.col("cells").list


def each(lines: Iterable[str], delimiter: str, first: int = 1) -> Iterator[Row]:
    """Stops at a quote that never closes."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    number = first
    with suppress(csv.Error):
        for cells in reader:
            if any(stripped := list(map(str.strip, cells))):
                yield number, stripped
            number = reader.line_num + first


def table(rows: Iterable[Row]) -> pl.DataFrame:
    numbered = list(rows)
    widths = pl.Series([len(cells) for _, cells in numbered], dtype=pl.UInt32)
    lines = pl.Series([number for number, _ in numbered], dtype=pl.Int64)
    flat = pl.Series([*chain.from_iterable(cells for _, cells in numbered)], dtype=pl.String)
    cells = pl.DataFrame({"line": lines.repeat_by(widths).explode().drop_nulls(), "cells": flat})
    return cells.group_by("line", maintain_order=True).all()


def of(lines: pl.Series, delimiter: str, first: int) -> pl.DataFrame:
    """There may be millions, and where none has a quote, Polars can split them."""
    if not lines.str.contains('"', literal=True).any():
        split = lines.str.split(delimiter).list.eval(pl.element().str.strip_chars())
        rows = split.to_frame("cells").with_row_index("line", first).cast({"line": pl.Int64})
        return rows.filter(is_filled())
    quoted, size = each(lines, delimiter, first), _CELLS_AT_ONCE // (lines[0].count(delimiter) + 1)
    return pl.concat(map(table, iter(lambda: list(islice(quoted, size + 1)), [])))


def is_filled(start: int = 0) -> pl.Expr:
    """Whether any cell from that one on holds anything."""
    return _CELLS.slice(start).list.eval(pl.element() != "").list.any()


def columns(rows: pl.DataFrame, width: int) -> pl.DataFrame:
    """Each by its number, and empty where a row is too short."""
    cells = (_CELLS.get(at, null_on_oob=True).fill_null("").alias(str(at)) for at in range(width))
    return rows.select(cells)


def between(rows: pl.DataFrame, part: slice) -> pl.DataFrame:
    cut = _CELLS.slice(part.start, part.stop and part.stop - part.start)
    return rows.with_columns(cut).filter(is_filled())
