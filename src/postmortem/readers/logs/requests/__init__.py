"""The requests that a service answered, from the events of its log."""

from dataclasses import dataclass

import polars as pl

from postmortem import masking
from postmortem.readers.files import File, Options
from postmortem.readers.logs import events as log_events
from postmortem.readers.logs.layout import Layout
from postmortem.readers.logs.requests import columns, durations, statements
from postmortem.readers.logs.requests.catalogue import expand
from postmortem.readers.logs.requests.columns import COLUMNS, PAIRING
from postmortem.readers.logs.requests.statements import KNOWN

__all__ = ["COLUMNS", "Units", "infer", "parse"]

_MOST_EXTRAS = 20


@dataclass(frozen=True)
class Units:
    """The unit of each key whose numbers state none, decided once for a whole file."""

    by_key: tuple[tuple[str, str], ...] = ()


def infer(file: File, layout: Layout) -> Units:
    """Decide from the file's head, and note each unit that had to be inferred."""
    head = log_events.parse(file.head_text.encode(), layout).events
    units: dict[str, str] = {}
    for values in sorted(statements.read(head, Options(mask=False)), key=len):
        units |= durations.guess_units(values)
    for key, unit in units.items():
        what = "the number that ends each request" if key == durations.UNNAMED else f"`{key}`"
        file.note(f"no unit for {what}: {durations.NAMES[unit]} inferred from the values")
    return Units(tuple(units.items()))


def parse(events: pl.DataFrame, units: Units, options: Options) -> pl.DataFrame:
    """A row for each answered request: `COLUMNS`, then the other fields of its line as text."""
    tables = [
        columns.of(values, {**durations.guess_units(values), **dict(units.by_key)})
        for values in statements.read(events, options)
        if len(values)
    ]
    if not tables:
        return pl.DataFrame(schema=COLUMNS)
    table = _paired(pl.concat(tables, how="diagonal").sort("line")).filter(_is_answer())
    table = table.with_columns(pl.col("route").fill_null(columns.routes(table["path"])))
    table = table.select(*COLUMNS, *_fullest_extras(table.drop(*COLUMNS, KNOWN, PAIRING)))
    return _masked(table, options) if options.mask else table


def _has_ended() -> pl.Expr:
    return pl.col("status").is_not_null() | pl.col("duration_s").is_not_null()


def _paired(table: pl.DataFrame) -> pl.DataFrame:
    """Rails and Fastify name a request on one line, and say how it ended on another."""
    if table.select(_has_ended().all() | pl.col("path").is_not_null().all()).item():
        return table
    ends = pl.col("path").is_null() & _has_ended()
    return table.with_columns(
        pl.when(ends & ~_has_ended().shift().over(PAIRING, "trace_id"))
        .then(pl.col(name).shift().over(PAIRING, "trace_id"))
        .otherwise(name)
        for name in ("method", "path", "client")
    )


def _is_answer() -> pl.Expr:
    """Keys such as `path` and `status` have other uses, so loose fields must agree."""
    in_full = pl.col("status").is_not_null() & pl.col("duration_s").is_not_null()
    is_http = pl.col("method").str.contains(expand("^$METHOD$")).fill_null(in_full)
    return _has_ended() & (
        pl.col(KNOWN) | is_http & pl.coalesce("route", "path").str.starts_with("/")
    )


def _fullest_extras(extras: pl.DataFrame) -> list[str]:
    filled = [column for column in extras if column.null_count() < len(column)]
    return [column.name for column in sorted(filled, key=pl.Series.null_count)[:_MOST_EXTRAS]]


def _masked(table: pl.DataFrame, options: Options) -> pl.DataFrame:
    """The lines were masked whole. This is for what shows only once they are taken apart."""
    table = table.drop(name for name in table.columns if masking.names_a_secret(name))
    if not options.mask_patterns:
        return table
    texts = table.select(pl.col(pl.String))
    return table.with_columns(masking.mask(column, options.mask_patterns) for column in texts)
