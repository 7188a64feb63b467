"""The requests that a service answered, from the events of its log.

`statements` cuts lines into named values, `columns` gives the names their meaning, and `answers`
keeps one row for each request. What they know of products is in `knowledge/access_logs.toml`.
"""

from dataclasses import dataclass

import polars as pl

from postmortem import masking
from postmortem.readers.files import File, Options
from postmortem.readers.logs.events import parse as parse_events
from postmortem.readers.logs.layout import Layout
from postmortem.readers.logs.requests import answers, columns, durations, routes, statements
from postmortem.readers.logs.requests.columns import COLUMNS

__all__ = ["COLUMNS", "Units", "infer", "parse"]

_MOST_EXTRAS = 20


@dataclass(frozen=True)
class Units:
    """The unit of each key whose numbers state none, decided once for a whole file."""

    by_key: tuple[tuple[str, str], ...] = ()


def infer(file: File, layout: Layout) -> Units:
    """Decide from the file's head, and note each unit that had to be inferred."""
    head = parse_events(file.head_text.encode(), layout).events
    units: dict[str, str] = {}
    for values in sorted(statements.read(head, Options(mask=False)), key=len):  # the most wins
        guessed = durations.guess_units(values)
        if guessed and len(answers.among(columns.of(values, guessed))):
            units |= guessed
    for key, unit in units.items():
        what = "the number after each request" if key == durations.UNNAMED else f"`{key}`"
        file.note(f"no unit for {what}: {durations.NAMES[unit]} inferred from the values")
    return Units(tuple(units.items()))


def parse(events: pl.DataFrame, units: Units, options: Options) -> pl.DataFrame:
    """A row for each answered request: `COLUMNS`, then the other fields of its line as text.

    A key that the file's head did not show has its unit inferred from these events alone.
    """
    tables = [
        columns.of(values, durations.guess_units(values) | dict(units.by_key))
        for values in statements.read(events, options)
    ]
    if not tables:
        return pl.DataFrame(schema=COLUMNS)
    table = answers.among(pl.concat(tables, how="diagonal").sort("line"))
    table = table.select(*COLUMNS, *_fullest(table.drop(*COLUMNS)))
    table = _masked(table, options) if options.mask else table
    return table.with_columns(pl.col("route").fill_null(routes.of(table["path"])))


def _fullest(extras: pl.DataFrame) -> list[str]:
    filled = sorted((column for column in extras if column.count()), key=pl.Series.null_count)
    return [column.name for column in filled[:_MOST_EXTRAS]]


def _masked(table: pl.DataFrame, options: Options) -> pl.DataFrame:
    """The lines were masked whole, but some secrets show only once unescaped or cut out."""
    table = table.drop(name for name in table.drop(*COLUMNS).columns if _is_secret(name))
    texts = table.select(pl.col(pl.String))
    return table.with_columns(masking.mask(column, options.mask_patterns) for column in texts)


def _is_secret(name: str) -> bool:
    return any(map(masking.names_a_secret, {name, *name.split(".")}))
