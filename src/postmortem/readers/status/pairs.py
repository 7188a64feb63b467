"""Lines that name their own values, as grids whose columns are those names."""

import re
from collections.abc import Iterable, Iterator

from postmortem.readers.files import Line
from postmortem.readers.status.grids import Grid, Record
from postmortem.readers.status.grids.model import interrupts

_KEY = r"[^\W\d][\w .()/|%-]{0,79}"
_LISTS = {
    "STAT": re.compile(r"STAT (\S+) (.*)"),
    "key: value": re.compile(rf"({_KEY}):(?!//)(.*)"),
    "key=value": re.compile(rf"({_KEY})=(.*)"),
    "key value": re.compile(r"([^\W\d][\w.-]{0,79})\s+(-?\d[\d.]*)"),
}
_SPACED = re.compile(r"(?:[\w.-]+=\S*+ ++){3,}+[\w.-]+=\S*")
_NESTED = re.compile(r"([^\s:]+):((?:[\w.]+=[^,]*+,?)++)")
_SECTION = re.compile(r"# \w+")


def pairs(lines: Iterable[Line]) -> Iterator[Grid | Line]:
    """The grids, and the lines that are in none.

    A list of `key: value`, `key=value` or `STAT key value` is a grid of one row, and a key that
    comes again starts the next. Lines of `a=1 b=2 c=3 d=4`, or `key:a=1,b=2`, are a row each.
    """
    listed: dict[str, Line] = {}
    shape, table, seen = "", None, set[str]()
    for number, line in lines:
        text = line.strip()
        if cells := _row(text):
            # With no header between two lists, a row that comes again starts the next.
            first = next(iter(cells.values()))
            if table and (table.names != tuple(cells) or first in seen):
                yield table
                table, seen = None, set()
            seen.add(first)
            table = table or Grid("rows of pairs", number, tuple(cells))
            table.rows.append(Record(number, tuple(cells.values())))
            continue
        if table and interrupts(text):
            yield table
            table, seen = None, set()
        kind, key, value = _pair(text)
        is_between = interrupts(text) and not _SECTION.fullmatch(text)
        if listed and (is_between or (kind and (kind != shape or key in listed))):
            yield _as_grid(shape, listed)
            listed = {}
        if kind:
            shape, listed[key] = kind, (number, value)
        else:
            yield number, line
    yield from filter(None, (table, _as_grid(shape, listed) if listed else None))


def _row(text: str) -> dict[str, str]:
    if _SPACED.fullmatch(text):
        return dict(pair.split("=", 1) for pair in text.split())
    if nested := _NESTED.fullmatch(text):
        return {"key": nested[1]} | dict(
            pair.split("=", 1) for pair in nested[2].split(",") if pair
        )
    return {}


def _pair(text: str) -> tuple[str, str, str]:
    for kind, pattern in _LISTS.items():
        if (pair := pattern.fullmatch(text)) and not interrupts(text):
            return kind, pair[1].strip(), pair[2].strip()
    return "", "", ""


def _as_grid(shape: str, listed: dict[str, Line]) -> Grid:
    lines, cells = zip(*listed.values(), strict=True)
    return Grid(shape, lines[0], tuple(listed), [Record(lines[0], cells, lines)])
