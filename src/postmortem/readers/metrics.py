"""Metrics as Grafana and spreadsheets export them: CSV, wide or long."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from postmortem.readers.files import File
from postmortem.readers.quantities import decimal
from postmortem.readers.tables import Tables
from postmortem.readers.times.clocks import read_times
from postmortem.readers.times.stamps import COARSE_STAMPS, STAMPS

_VALUE = re.compile(
    r"(?P<sign>[-+−]?)(?P<digits>\d[\d.,'\u00a0\u202f ]*(?<! )|[.,]\d+)(?P<exponent>[eE][-+]?\d+)?"
    r"\s*(?P<unit>[%a-zA-Zµ/]{0,8})"
)
_ABSENT = {"", "no data", *"- nan null none undefined n/a na #n/a inf +inf".split()}
# Grafana's formatted export changes unit from row to row.
_SCALES = {
    "ns": 1e-9, "µs": 1e-6, "us": 1e-6, "ms": 1e-3, "min": 60, "mins": 60, "hour": 3600,
    "hours": 3600, "K": 1e3, "k": 1e3, "Mil": 1e6, "M": 1e6, "Bil": 1e9, "kB": 1e3, "KB": 1e3,
    "MB": 1e6, "GB": 1e9, "TB": 1e12, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40,
}  # fmt: skip
_SERIAL_DATE = re.compile(r"[345]\d{4}(?:[.,]\d+)?")
_LOG_COLUMNS = {"message", "msg", "level", "content", "log"}


class _Shape(NamedTuple):
    delimiter: str
    header_line: int
    names: list[str]
    time_columns: list[int]


def recognises(file: File) -> bool:
    return _shape(file) is not None


def _shape(file: File) -> _Shape | None:
    lines = [line[:20_000] for line in file.head_text.split("\n", 30)[:30]]
    shapes = (_shape_with(delimiter, lines) for delimiter in "\t;|,")
    return next(filter(None, shapes), None)


def _shape_with(delimiter: str, lines: Sequence[str]) -> _Shape | None:
    """The header is above the first row that holds a time and a number, and names the time."""
    header: tuple[int, list[str]] | None = None
    for number, cells in _rows(lines, delimiter):
        names = header[1] if header else []
        times = [
            index
            for index, cell in enumerate(cells[: max(len(names), 1)])
            if _is_time(cell, names[index:])
        ]
        if not times:
            is_units = header and len(cells) == len(names) and "" in cells and "" not in names
            header = header if is_units or len(cells) < 2 else (number, cells)
            continue
        split_date = len(times) > 1 and ":" not in cells[times[0]] and ":" in cells[times[1]]
        values = [cell for index, cell in enumerate(cells) if index not in times[: 1 + split_date]]
        numeric = any(_VALUE.fullmatch(cell) or cell.lower() in _ABSENT for cell in values)
        is_log = _LOG_COLUMNS & {name.lower() for name in names}
        if not header or not numeric or is_log:
            return None
        return _Shape(delimiter, header[0], names, times[: 1 + split_date])
    return None


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    # A quote that never closes is an error; the caller counts the lines that are lost.
    with suppress(csv.Error):
        for cells in reader:
            if any(stripped := list(map(str.strip, cells))):
                yield reader.line_num, stripped


def _is_time(cell: str, names: Sequence[str]) -> bool:
    is_serial = bool(
        names and re.search("(?i)time|date", names[0]) and _SERIAL_DATE.fullmatch(cell)
    )
    return is_serial or any(stamp.finder.fullmatch(cell) for stamp in STAMPS + COARSE_STAMPS)


def _spelled(time: str) -> str:
    """A spreadsheet may save a date as its days since the end of 1899."""
    if not _SERIAL_DATE.fullmatch(time):
        return time
    return str(datetime(1899, 12, 30) + timedelta(seconds=round(decimal(time) * 86_400)))


def _dated_rows(file: File, shape: _Shape) -> list[tuple[int, list[str], datetime]]:
    width, lines = len(shape.names), [line for _, line in file.lines()]
    body = [(n, row) for n, row in _rows(lines, shape.delimiter) if n > shape.header_line]
    lost = [n + 1 for n in range(body[-1][0], len(lines)) if lines[n].strip(f" {shape.delimiter}")]
    file.skip(lost, "inside an unclosed quote")
    body = [(number, row + [""] * (width - len(row))) for number, row in body]
    spelled = (_spelled(" ".join(row[i] for i in shape.time_columns)) for _, row in body)
    dated, misfits = [], []
    for (number, row), time in zip(body, read_times(spelled, file), strict=True):
        if time is None or any(row[width:]):
            misfits.append(number)
        else:
            dated.append((number, row, time))
    file.skip(misfits, "no time, or too many cells")
    return dated


def parse(file: File) -> Tables:
    shape = _shape(file)
    assert shape, "only a recognised file is parsed"
    dated = _dated_rows(file, shape)
    others = [index for index in range(len(shape.names)) if index not in shape.time_columns]
    numeric = [index for index in others if _is_numeric([row[index] for _, row, _ in dated])]
    if named_value := [index for index in numeric if shape.names[index].lower() == "value"]:
        numeric = named_value  # in the long form, a label may be a number too
    labels = [index for index in others if index not in numeric]
    mark = _decimal_mark([row[i] for _, row, _ in dated for i in numeric], shape.delimiter, file)

    samples, unreadable = [], []
    for number, row, time in dated:
        for index in numeric:
            name = [row[label] for label in labels if row[label]]
            name += [] if name and named_value else [shape.names[index]]
            if (value := _value(row[index], mark, shape.names[index])) is not None:
                samples.append(
                    {"time": time, "metric": " ".join(name), "value": value, "line": number}
                )
            elif row[index].lower() not in _ABSENT:
                unreadable.append(number)
    file.skip(unreadable, "not a number")
    return {"metrics": samples}


def _is_numeric(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in _ABSENT]
    return 2 * sum(bool(_VALUE.fullmatch(cell)) for cell in present) >= len(present)


def _decimal_mark(cells: Sequence[str], delimiter: str, file: File) -> str:
    """`1,234` is settled by the file's other numbers, or by a comma being its delimiter."""
    unsettled = None
    for cell in cells:
        digits = value["digits"] if (value := _VALUE.fullmatch(cell)) else ""
        if marks := re.findall("[.,]", digits):
            if len(marks) > 1 and len(set(marks)) == 1:
                return "," if marks[0] == "." else "."
            if not re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
                return str(marks[-1])
            unsettled = unsettled or (cell if marks[0] == "," else None)
    if unsettled and delimiter != ",":
        raise file.error(
            f"the comma in {unsettled} could group thousands or mark decimals; export plain numbers"
        )
    return "."


def _value(cell: str, mark: str, column: str) -> float | None:
    if not (parts := _VALUE.fullmatch(cell)):
        return None
    digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(mark, ".")
    if digits.count(".") > 1:
        return None
    sign = -1 if parts["sign"] in ("-", "−") else 1
    has_unit = parts["unit"] in _SCALES or parts["unit"] == "s"
    named_unit = re.split(r"[^\w]|_", column.rstrip(")]"))[-1] if has_unit else ""
    scale = _SCALES.get(parts["unit"], 1) / _SCALES.get(named_unit, 1)
    return sign * float(digits + (parts["exponent"] or "")) * scale
