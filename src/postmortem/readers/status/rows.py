"""The rows that a file's outputs give to the evidence's tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from postmortem.knowledge.status import Meaning
from postmortem.readers.files import File
from postmortem.readers.quantities import number, seconds
from postmortem.readers.status import secrets, sessions
from postmortem.readers.status.fields import Fields, Picked, pick
from postmortem.readers.status.outputs import Printed
from postmortem.readers.status.samples import samples, stamps
from postmortem.readers.tables import Row
from postmortem.readers.times.clocks import read_times
from postmortem.tables import TABLES


def tables(printed: Sequence[Printed], file: File) -> dict[str, list[Row]]:
    picks = [
        (each, snapshot, meaning, pick(each.grid, meaning))
        for snapshot, each in _numbered(printed)
        for meaning in (each.output.rows if each.output else ())
    ]
    stated = (text for *_, meaning, picked in picks for text in _stamps(picked, meaning))
    times = times_of([*(each.date for each in printed), *stated], file)
    found: dict[str, list[Row]] = defaultdict(list)
    for each, snapshot, meaning, picked in picks:
        # Statements' figures are totals since a reset, and so belong to no one time.
        time = None if meaning.table == "queries" else times.get(each.date or "")
        for table, row in _rows(picked, meaning, {"snapshot": snapshot, "time": time}, times):
            found[table].append(row)
    unfit = {line for each in printed for line in each.grid.unread}
    unfit.update(line for *_, picked in picks for line in picked.unsound)
    file.skip(sorted(unfit), "rows that are cut or do not fit their table")
    found["sessions"] = sessions.merged(found["sessions"])
    if file.options.mask:
        file.secrets |= secrets.among([each.grid for each in printed], found, file)
    return found


def times_of(texts: Iterable[str | None], file: File) -> dict[str, datetime]:
    distinct = [text for text in dict.fromkeys(texts) if text]
    times = read_times(distinct, file).to_list() if distinct else []
    return {text: time for text, time in zip(distinct, times, strict=True) if time}


def _stamps(picked: Picked, meaning: Meaning) -> Iterable[str | None]:
    if meaning.table == "sessions":
        return (row.texts.get(name) for row in picked.rows for name in sessions.TIMES)
    return (text for row in picked.rows for text in stamps(row))


def _numbered(printed: Iterable[Printed]) -> Iterator[tuple[int, Printed]]:
    """A command that is run again starts the next snapshot."""
    snapshot, seen = 1, set[tuple[str, ...]]()
    for each in printed:
        if each.grid.names in seen:
            snapshot, seen = snapshot + 1, set()
        seen.add(each.grid.names)
        yield snapshot, each


def _rows(
    picked: Picked, meaning: Meaning, shared: Row, times: Mapping[str, datetime]
) -> Iterable[tuple[str, Row]]:
    if meaning.table == "metrics":
        return ((table, shared | row) for table, row in samples(picked, meaning, times))
    schema = TABLES[meaning.table].schema
    rows = [shared | _typed(fields, schema, picked.units) for fields in picked.rows]
    if meaning.table == "sessions":
        rows = list(sessions.timed(rows, picked.rows, times))
    return ((meaning.table, row) for row in rows)


def _typed(fields: Fields, schema: Mapping[str, str], units: Mapping[str, float]) -> Row:
    values = {
        name: _value(name, text, schema[name], units.get(name, 1))
        for name, text in fields.texts.items()
        if name in schema
    }
    if "total_s" in schema and values.get("total_s") is None and values.get("calls"):
        mean = seconds(fields.texts.get("mean_s", ""), units.get("mean_s", 1))
        values["total_s"] = mean and mean * values["calls"]
    return values | {"line": fields.line}


def _value(name: str, text: str, kind: str, unit: float) -> Any:
    if kind == "text":
        return text if text or name == "value" else None
    if kind.startswith("int"):
        return int(text) if text.isdecimal() else None
    return seconds(text, unit) if name.endswith("_s") else number(text, unit)
