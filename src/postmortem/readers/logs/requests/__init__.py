"""The requests that a service answered, from the events of its log.

`statements` cuts lines into named values, `columns` gives the names their meaning, and `answers`
keeps one row for each request. What they know of products is in `knowledge/access_logs.toml`.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from postmortem import masking
from postmortem.errors import InputError
from postmortem.readers.files import File, Options
from postmortem.readers.logs.events import parse as parse_events
from postmortem.readers.logs.layout import Layout
from postmortem.readers.logs.requests import (
    answers,
    columns,
    durations,
    routes,
    sampling,
    statements,
)
from postmortem.readers.logs.requests.columns import COLUMNS
from postmortem.readers.logs.requests.fields import Note

__all__ = ["COLUMNS", "Note", "Units", "infer", "parse"]


@dataclass(frozen=True)
class Units:
    """The unit of each key whose numbers state none, decided once for a whole file."""

    by_key: tuple[tuple[str, str], ...] = ()


def _ignore(_: str) -> None:
    pass


def infer(file: File, layout: Layout) -> Units:
    """Decide from lines all over the file, and note each unit that had to be inferred."""
    units: dict[str, str] = {}
    with suppress(InputError):  # a damaged file is reported when it is read in full
        sample = parse_events(sampling.spread(replace(file, notes=[])), layout).events
        units = _guessed(statements.read(sample, Options(mask=False), _ignore), {}, file.note)
    return Units(tuple(units.items()))


def _guessed(tables: list[pl.DataFrame], known: dict[str, str], note: Note) -> dict[str, str]:
    """`known`, and a unit for each other key that needs one."""
    units: dict[str, str] = {}
    for values in sorted(tables, key=len):  # the most wins
        guessed = durations.guess_units(values.drop(known, strict=False))
        if guessed and len(answers.among(columns.of(values, guessed))):
            units |= guessed
    for key, unit in units.items():
        what = "the number after each request" if key == durations.UNNAMED else f"`{key}`"
        note(f"no unit for {what}: {durations.NAMES[unit]} inferred from the values")
    return units | known


def parse(
    events: pl.DataFrame, units: Units, options: Options, note: Note = _ignore
) -> pl.DataFrame:
    """A row for each answered request: `COLUMNS`, then the other fields of its line as text.

    A key too rare for `infer` to have met has its unit inferred from these events alone.
    """
    stated = statements.read(events, options, note)
    by_key = _guessed(stated, dict(units.by_key), note)
    tables = [columns.of(values, by_key) for values in stated]
    if not tables:
        return pl.DataFrame(schema=COLUMNS)
    table = answers.among(pl.concat(tables, how="diagonal").sort("line"))
    table = table.select(*COLUMNS, *_fullest(table.drop(*COLUMNS)))
    table = _masked(table, options) if options.mask else table
    return table.with_columns(pl.col("route").fill_null(routes.of(table["path"])))


def _fullest(extras: pl.DataFrame) -> list[str]:
    filled = sorted((column for column in extras if column.count()), key=pl.Series.null_count)
    return [column.name for column in filled]


def _masked(table: pl.DataFrame, options: Options) -> pl.DataFrame:
    """The lines were masked whole, but some secrets show only once unescaped or cut out."""
    table = table.drop(name for name in table.drop(*COLUMNS).columns if _is_secret(name))
    texts = table.select(pl.col(pl.String))
    return table.with_columns(masking.mask(column, options.mask_patterns) for column in texts)


def _is_secret(name: str) -> bool:
    return any(map(masking.names_a_secret, {name, *name.split(".")}))
