"""What each column of a table is for, and whether the table is a time series at all."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from postmortem.readers.metrics import cells, sheets, values
from postmortem.readers.metrics.sheets import Sheet


def _names(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?:.*[\W_])?(?:{'|'.join(words.split())})")


_VALUE = re.compile(r"(?i)_?value(?: #\w+)?|metric[_ ]value")
_SERIES = _names("metric(?:.?name)? series field measurement")
_LABEL = _names("status code port pid id partition shard le quantile instance host node ip table")
_HOST = _names("(?:host|instance|node|pod|container|service)(?:.?name)?")
_REMARK = _names("notes? comments? remarks? annotations?")
_OF_A_LOG = _names("message msg raw log line content body")
_LEVEL = _names("level severity")
_OF_A_RECORD = _names(
    "query statement description summary title text reason (?:request|trace|span).?id user.?agent"
)
_ROUTE, _STATUS = _names("path url uri method request"), _names("status (?:status|response)?code")
_IS_TELLING = ~pl.col("cell").str.contains(cells.SPREADSHEET_ERROR)
_IS_NUMBER = values.is_number() | pl.col("cell").str.contains(cells.INFINITE)
_REGULAR_SHARE = 0.5  # of the rows follow the last of their series by its usual step
_STEADY_SHARE = 0.8  # of the rounds of samples, where the names are those of a log


class Roles(NamedTuple):
    measures: list[int]
    labels: list[int]  # they tell series apart
    remarks: list[int]  # text beside a series, such as a note or a state
    is_long: bool  # one column holds every value


def is_value(name: str) -> bool:
    return bool(_VALUE.fullmatch(name))


def names_series(heading: str) -> bool:
    return bool(_SERIES.fullmatch(heading))


def are_words(quantities: pl.DataFrame) -> bool:
    return set(quantities.filter(_IS_TELLING).select(_IS_NUMBER).to_series()) == {False}


def roles(
    sheet: Sheet, grid: pl.DataFrame, quantities: pl.DataFrame, wordy: Sequence[int] = ()
) -> Roles:
    """`grid` has a column of text for each of the sheet's, by its number, and `time`.

    `quantities` are the cells of all its columns but the `wordy` ones.
    """
    counted = quantities.lazy().filter(_IS_TELLING).group_by("column").agg(_IS_NUMBER.mean())
    shares = dict(counted.collect().rows()) | dict.fromkeys(wordy, 0)
    present = sorted([*quantities["column"].unique(), *wordy])
    filled = [at for at in present if not _is_index(sheet, grid, at)]
    numeric = [at for at in filled if shares.get(at, 1) >= 0.5]
    named = [at for at, name in enumerate(sheet.names) if is_value(name)]
    text = [at for at in filled if shares.get(at, 1) < 0.5 and at not in named]
    text = [at for at in text if not _restates_time(grid, at)]
    remarks = [at for at in text if _is_remark(sheet.names[at], grid, at)]
    labels = [at for at in text if at not in remarks]
    numeric = sorted({*numeric, *named})
    labels += _numbered_labels(sheet, grid, [at for at in numeric if at not in named], labels)
    measures = sorted({*numeric} - {*labels})
    labels.sort(key=lambda at: (not _SERIES.fullmatch(sheet.names[at]), sheet.names[at].lower()))
    return Roles(measures, labels, remarks, is_long=len(named) == 1)


def _is_index(sheet: Sheet, grid: pl.DataFrame, at: int) -> bool:
    """pandas numbers its rows in a first column with no name."""
    return at == 0 and not sheet.names[0] and bool(grid["0"].str.contains(r"^\d+$").all())


def _is_dated(column: pl.Series) -> bool:
    return sheets.is_date(column.filter(column != "")[0])


def _restates_time(grid: pl.DataFrame, at: int) -> bool:
    """The same time in another zone, or the ends of its window."""
    return _is_dated(grid[str(at)]) and grid.n_unique(["time", str(at)]) == grid["time"].n_unique()


def _is_remark(name: str, grid: pl.DataFrame, at: int) -> bool:
    """Series take turns. What changes only now and then, with one row a time, is their state."""
    if _REMARK.fullmatch(name):
        return True
    if _SERIES.fullmatch(name) or grid["time"].is_duplicated().any():
        return False
    column = grid.select("time", str(at)).sort("time")[str(at)]
    changes = (column != column.shift()).sum()
    return 0 < changes <= len(column) / (2 if _OF_A_RECORD.fullmatch(name) else 4)


def _numbered_labels(
    sheet: Sheet, grid: pl.DataFrame, numeric: Sequence[int], labels: Sequence[int]
) -> list[int]:
    """Columns such as a status or a partition, without which rows share their time and name."""
    has_value = any(map(is_value, sheet.names))
    repeats = grid["time"].is_duplicated().any()
    found = [at for at in numeric if (has_value or repeats) and _LABEL.fullmatch(sheet.names[at])]
    fixed = (at for at in numeric if labels and len(numeric) > 1 and grid[str(at)].n_unique() == 1)
    found = sorted({*found, *(at for at in fixed if _STATUS.fullmatch(sheet.names[at]))})
    key = ["time", *map(str, [*labels, *found])]
    alike = grid.group_by(key).len()["len"].sort()[-1] if len(grid) else 1
    if alike > 1 and has_value:
        return list(numeric)
    if alike > 1 and len(numeric) > 1:
        few = (at for at in numeric if grid[str(at)].n_unique() <= min(alike, len(grid) / 2))
        found += [at for at in few if grid.n_unique([*key, str(at)]) == len(grid)][:1]
    return sorted({*found})


def is_time_series(sheet: Sheet, grid: pl.DataFrame, roles: Roles) -> bool:
    """A log or a listing has times and numbers too, but no series that is sampled again."""
    text = [sheet.names[at] for at in (*roles.labels, *roles.remarks)]
    if not roles.measures:
        return not text and len(sheet.names) > len(sheet.time_columns)
    if roles.is_long and not any(map(_OF_A_LOG.fullmatch, text)):
        return True
    if any(_is_dated(grid[str(at)]) for at in roles.labels):
        return False
    varying = [at for at in roles.labels if grid[str(at)].n_unique() > 1]
    rows, shares_times = grid.select("time", *map(str, varying)), grid["time"].is_duplicated().any()
    outcomes = _outcomes(sheet, text)
    has_messages = any(map(_OF_A_LOG.fullmatch, text))
    # A log may be written like clockwork too, so with one row a time the names decide.
    if not shares_times and (has_messages or any(grid[at].n_unique() > 1 for at in outcomes)):
        return False
    if has_messages or any(map(_OF_A_RECORD.fullmatch, text)) or (outcomes and not shares_times):
        return _is_in_rounds(rows)
    if all(_SERIES.fullmatch(name := sheet.names[at]) or _HOST.fullmatch(name) for at in varying):
        return True
    return _is_regular(rows)


def _outcomes(sheet: Sheet, text: Sequence[str]) -> list[str]:
    """The grid's columns that would say how an event went: its level, or a request's status."""
    has_route = any(map(_ROUTE.fullmatch, text))
    return [
        str(at)
        for at, name in enumerate(sheet.names)
        if (name in text and _LEVEL.fullmatch(name)) or (has_route and _STATUS.fullmatch(name))
    ]


def _is_in_rounds(rows: pl.DataFrame) -> bool:
    """A few series are all sampled at about one time, again and again at one step."""
    since = pl.col("time").diff().dt.total_milliseconds()
    rows, labels = rows.sort("time"), rows.columns[1:]
    steps = rows.select(since.over(labels) if labels else since)["time"].drop_nulls()
    if len(steps) < len(rows) / 2 or not (step := steps.quantile(0.25)) or (steps == 0).any():
        return False
    gaps = rows.select(since)["time"]
    if step <= 1000 and (gaps > 0).all():
        return False  # any busy log has a line at each tick of its clock
    pauses = gaps.filter(gaps > step / 4)
    return bool(((pauses - step).abs() <= step / 4).sum() >= max(_STEADY_SHARE * len(pauses), 2))


def _is_regular(rows: pl.DataFrame) -> bool:
    time, labels = pl.col("time"), rows.columns[1:]
    if rows["time"].n_unique() <= len(rows) / 2 and not rows.is_duplicated().any():
        return True  # the series were sampled together
    if (rows["time"].dt.second() == 0).all():
        rows = rows.unique()  # a spreadsheet drops the seconds
    step = time.diff().dt.total_microseconds()
    is_usual = (step > 0) & ((step - step.median()).abs() <= step.median() / 4)
    series = rows.sort("time").group_by(labels).agg(steps=is_usual.sum())
    usual = series["steps"].sum()
    return bool(usual >= _REGULAR_SHARE * max(len(rows) - len(series), len(series) / 2))
