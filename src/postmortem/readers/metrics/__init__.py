"""Metrics as Grafana and spreadsheets export them: CSV, wide or long."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import polars as pl

from postmortem import masking, wording
from postmortem.errors import InputError
from postmortem.readers import selectors
from postmortem.readers.files import File
from postmortem.readers.metrics import columns, names, rows, sheets, values
from postmortem.readers.metrics.columns import Roles
from postmortem.readers.metrics.sheets import Sheet
from postmortem.readers.quantities import decimal
from postmortem.readers.tables import Tables
from postmortem.readers.times import zones
from postmortem.readers.times.clocks import TIME, read_times

_DAY_FIRST = "dd/MM/yyyy"
_FOOTER_ROWS = 5
_LONG_ROWS = 50_000
_APART = "\x1f"
_NO_KEY = re.compile(r'[=,{}"]')
# A `token` may also be ETH, and a `secret` a name.
_LIKE_A_KEY = re.compile(r"\S{16}|(?=\S{8}).*\d")
_ROUNDED_TIME = r"^\d[.,]\d{1,5}E\+\d+$"


def recognises(file: File) -> bool:
    if not (first := sheets.opening(file)):
        return False
    sheet = sheets.side_by_side(first)[0]
    try:
        grid = _grid(sheet, File(file.path, file.name, file.options))  # a copy keeps the notes out
    except InputError:  # that the order of its dates is unsettled is for `parse` to say
        grid = _grid(sheet, File(file.path, file.name, replace(file.options, layout=_DAY_FIRST)))
    ragged = (sheet.rows["cells"].list.len() != len(sheet.names)).sum()
    if grid.is_empty() or ragged > max(2 * len(grid), _FOOTER_ROWS):
        return False
    return columns.is_time_series(sheet, grid, columns.roles(sheet, grid, _cells(sheet, grid)))


def parse(file: File) -> Tables:
    first = sheets.opening(file)
    assert first, "only a recognised file is parsed"
    parts = (part for sheet in sheets.whole(file, first) for part in sheets.side_by_side(sheet))
    samples = pl.concat(_samples(part, file) for part in parts)
    series = samples.select("metric", "selector").unique(maintain_order=True)
    numbers = values.looked_up(samples, series.with_row_index("series"), *series.columns)
    return {"series": series.cast(pl.String), "metrics": samples.with_columns(numbers)}


def _samples(sheet: Sheet, file: File) -> pl.DataFrame:
    grid = _grid(sheet, file)
    stamps = grid[str(sheet.time_columns[0])]
    if len(stamps) > 1 and stamps.str.contains(_ROUNDED_TIME).all():
        raise file.error(f"a spreadsheet rounded its times to {stamps[0]}; use the original export")
    file.cover(grid["time"])
    wordy = _wordy(sheet, grid)
    cells = _cells(sheet, grid, wordy)
    roles = columns.roles(sheet, grid, cells, wordy)
    if file.options.mask:
        texts = (*roles.labels, *roles.remarks)
        grid = grid.with_columns(_masked(grid[str(at)], sheet.names[at], file) for at in texts)
    if roles.remarks:
        unread = wording.listing(sheet.names[at] for at in roles.remarks)
        file.note(f"not read, as it is text that names no series: {unread}")
    cells = cells.filter(pl.col("column").is_in(roles.measures))
    cells = values.numbers(cells, "," if sheet.is_declared else sheet.delimiter, file)
    cells = values.sound(_named(cells, sheet, grid, roles, file), file)
    cells = values.in_one_unit(cells, sheet.units, file)
    return cells.select("time", "metric", "selector", "value", "line")


def _masked(column: pl.Series, heading: str, file: File) -> pl.Series:
    """A column such as `api_key` holds secrets. They are numbered, so that series stay apart."""
    cells = column.unique(maintain_order=True).to_list()
    for cell, shown in zip(cells, masking.mask_values([heading] * len(cells), cells), strict=True):
        if shown == masking.MASK and _LIKE_A_KEY.match(cell):
            file.secrets.setdefault(cell, f"{masking.MASK}~{len(file.secrets) + 1}")
    return column.replace(file.secrets)


def _grid(sheet: Sheet, file: File) -> pl.DataFrame:
    """The rows that have a time: `line`, `time`, and each column's text under its number."""
    width = len(sheet.names)
    grid = rows.columns(sheet.rows, width)
    stamps = grid.select(pl.concat_str(map(str, sheet.time_columns), separator=" ")).to_series()
    grid = grid.with_columns(line=sheet.rows["line"], time=_times_once(stamps, file))
    is_wider = sheet.rows.select(rows.is_filled(width)).to_series()
    misfits = is_wider | grid["time"].is_null()
    file.skip(grid["line"].filter(misfits).to_list(), "no time, or too many cells")
    return grid.filter(~misfits)


def _times_once(stamps: pl.Series, file: File) -> pl.Series:
    """A long table has each for every series. Only in summer time's last hour does order count."""
    if file.options.tz and zones.is_region(file.options.tz):
        return _times(stamps, file)
    distinct = stamps.unique(maintain_order=True)
    return stamps.replace_strict(distinct, _times(distinct, file), return_dtype=TIME).cast(TIME)


def _times(stamps: pl.Series, file: File) -> pl.Series:
    """An edited file mixes spellings, so those that the commonest misses are read in their turn."""
    spelled = pl.Series(map(_spelled, stamps), dtype=pl.String)
    times, missed = read_times(spelled, file), len(stamps)
    while 0 < times.null_count() < missed:
        missed, rest = times.null_count(), times.is_null() & spelled.str.contains(r"\d{4}")
        with suppress(InputError):
            times = times.fill_null(read_times(spelled.set(~rest, None), file))
    return times


def _spelled(time: str) -> str:
    """A spreadsheet may save a date as its days since the end of 1899."""
    if not sheets.SERIAL_DATE.fullmatch(time):
        return time
    return str(datetime(1899, 12, 30) + timedelta(seconds=round(decimal(time) * 86_400)))


def _wordy(sheet: Sheet, grid: pl.DataFrame) -> list[int]:
    """In a long table, the columns with no number at all. They are most of its cells."""

    def is_wordy(at: int) -> bool:
        if at in sheet.time_columns or columns.is_value(sheet.names[at]):
            return False
        return columns.are_words(values.quantities(grid[str(at)].unique().to_frame("cell")))

    return list(filter(is_wordy, range(len(sheet.names)))) if len(grid) > _LONG_ROWS else []


def _cells(sheet: Sheet, grid: pl.DataFrame, passed_over: Collection[int] = ()) -> pl.DataFrame:
    """A row a cell, a column after another, so that a series' rows lie together."""
    others = [at for at in range(len(sheet.names)) if at not in (*sheet.time_columns, *passed_over)]
    cells = pl.concat([pl.Series(dtype=pl.String), *grid.select(map(str, others))]).rechunk()
    place = pl.int_range(len(cells), dtype=pl.UInt32, eager=True)
    row, column = place % len(grid), pl.Series(others, dtype=pl.UInt32)[place // len(grid)]
    return values.quantities(
        grid["line", "time"][row].with_columns(row=row, column=column, cell=cells)
    )


def _named(
    cells: pl.DataFrame, sheet: Sheet, grid: pl.DataFrame, roles: Roles, file: File
) -> pl.DataFrame:
    """Add `metric`: the row's labels, and the column's name unless that is just `value`.

    `selector` says the same, with each label under its column's name.
    """
    texts = [pl.col(str(at)).str.normalize("NFC") for at in roles.labels] or [pl.lit("")]
    joined = grid.with_columns(label=pl.concat_str(texts, separator=_APART))["label"]
    cells = cells.with_columns(label=joined.cast(pl.Categorical).gather(cells["row"]))

    def spellings(label: str, at: int) -> tuple[str, str]:
        texts = zip(roles.labels, label.split(_APART), strict=False)
        stated = [(sheet.names[column], text) for column, text in texts if text]
        heading = sheet.names[at] or f"column {at + 1}"
        heading = "" if stated and roles.is_long and columns.is_value(heading) else heading
        metric = " ".join([*(text for _, text in stated), heading]).strip()
        levels = [(title, row[at]) for title, row in sheet.levels.items()]
        selector = _selector("" if levels else heading, [*stated, *levels])
        return names.titled(metric, file.name), names.titled(selector, file.name)

    series = cells.select("label", "column").unique(maintain_order=True)
    schema = {"metric": pl.String, "selector": pl.String}
    spelt = pl.DataFrame([spellings(*each) for each in series.rows()], schema, orient="row")
    metric = spelt["metric"]
    for one, other in names.lookalikes(metric)[:1]:
        file.note(f"names such as {one!r} and {other!r} are read as different series")
    named = series.hstack(spelt.cast(pl.Categorical))
    return cells.with_columns(values.looked_up(cells, named, *series.columns))


def _selector(heading: str, stated: Sequence[tuple[str, str]]) -> str:
    """The name is in a column such as `metric`, or else the heading. Either may hold labels."""
    if not stated:
        return heading
    named = [text for key, text in stated if columns.names_series(key)]
    labels = {_NO_KEY.sub("_", key) or "label": text for key, text in stated if text not in named}
    name, own = selectors.parts(" ".join([*named, heading]).strip())
    return selectors.spelt(name, labels | dict(own))
