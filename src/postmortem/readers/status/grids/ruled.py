"""Tables with a rule below their header: psql's at any border, and the boxes of mysql."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple
from unicodedata import east_asian_width

from postmortem.readers.status.grids.model import (
    FOOTER,
    Found,
    Grid,
    Lines,
    Record,
    interrupts,
    text_at,
)

BARS = "|│║"
GOES_ON = {"+": "\n", "↵": "\n", "…": ""}  # psql's marks at the edge of a cell, and what they mean

_RULE = re.compile(r"\s*[+|┌-╬]?[-─═]{2}[-+|─-╬ ]*")
_DASHES = re.compile(r"[-─═]+")
_BAR = re.compile(f"[{BARS}]")
_PADDED_BAR = re.compile(f"(?<= )[{BARS}](?= |$)")
_LINES_IN_A_ROW = 500


class _Ruling(NamedTuple):
    spans: list[tuple[int, int]]
    is_boxed: bool
    has_bars: bool


def is_rule(text: str) -> bool:
    return bool(_RULE.fullmatch(text))


def read(lines: Lines, at: int) -> Found:
    at += is_rule(lines[at][1]) and text_at(lines, at + 1).lstrip().startswith(tuple(BARS))
    if not is_rule(rule := text_at(lines, at + 1)) or is_rule(lines[at][1]):
        return None
    spans = [dashes.span() for dashes in _DASHES.finditer(rule)]
    is_boxed = not _DASHES.match(rule.lstrip())
    ruling = _Ruling(spans, is_boxed, is_boxed or " " not in rule.strip())
    is_underlined_title = len(spans) == 1 and not is_boxed
    if is_underlined_title and not FOOTER.match(text_at(lines, at + 3)):
        return None
    if not (names := _cells(lines[at][1], ruling)) or interrupts(lines[at][1]):
        return None
    grid = Grid("ruled", lines[at][0], _bare(names))
    return grid, _add_rows(grid, lines, at + 2, ruling)


def _add_rows(grid: Grid, lines: Lines, at: int, ruling: _Ruling) -> int:
    while at < len(lines):
        number, text = lines[at]
        if FOOTER.match(text) or (ruling.is_boxed and is_rule(text)):
            return at + 1
        is_header = not ruling.is_boxed and is_rule(text_at(lines, at + 1))
        is_barred = ruling.has_bars and _BAR.search(text)
        if is_header or is_rule(text) or (not is_barred and interrupts(text)):
            break
        cells, after = _row(lines, at, ruling)
        if cells and not (after == len(lines) and _is_cut(text, cells[-1], ruling)):
            grid.rows.append(Record(number, _bare(cells)))
        else:
            grid.unread.append(number)
        at = after
    return at


def _is_cut(text: str, last: str, ruling: _Ruling) -> bool:
    """A number is flush with the right of its column, so one that stops short has lost digits."""
    start, stop = ruling.spans[-1]
    if not ruling.has_bars:
        return len(text) < start
    return last.startswith("  ") and last.strip().isdecimal() and len(text) < stop - 1


def _row(lines: Lines, at: int, ruling: _Ruling) -> tuple[list[str], int]:
    text, at = lines[at][1], at + 1
    if ruling.is_boxed and text.lstrip().startswith("|"):
        text, at = _closed(text, lines, at)
    parts = [_cells(text, ruling)]
    while any(_marks(parts[-1], ruling)) and (more := _cells(text_at(lines, at), ruling)):
        parts.append(more)
        at += 1
    if len(parts) == 1:
        return parts[0], at
    return [*map("".join, zip(*(_unmarked(part, ruling) for part in parts), strict=True))], at


def _closed(text: str, lines: Lines, at: int) -> tuple[str, int]:
    """mysql prints a cell's line breaks as they are, so its row runs on to the closing bar."""
    parts = [text]
    while not parts[-1].endswith(" |") and len(parts) < _LINES_IN_A_ROW and at < len(lines):
        if lines[at][1].lstrip().startswith(("| ", "+--")):
            break
        parts.append(lines[at][1])
        at += 1
    return "\n".join(parts), at


def _marks(cells: Sequence[str], ruling: _Ruling) -> list[str]:
    """A mark lies in the cell's right margin, where no value reaches."""
    return [
        cell[-1] if len(cell) >= stop - start and cell[-1] in GOES_ON else ""
        for cell, (start, stop) in zip(cells, ruling.spans, strict=False)
    ]


def _unmarked(cells: Sequence[str], ruling: _Ruling) -> list[str]:
    return [
        cell.removesuffix(mark).strip(" …") + GOES_ON.get(mark, "")
        for cell, mark in zip(cells, _marks(cells, ruling), strict=True)
    ]


def _cells(text: str, ruling: _Ruling) -> list[str]:
    """With their margins. By position where the bars are in place, as a value may hold one."""
    spans, wide = ruling.spans, _by_width(text)
    starts = [start for start, _ in spans]
    if not ruling.has_bars:
        cells = [wide[a:b] for a, b in pairwise([*starts, None])]
    elif all(_BAR.match(wide, start - 1) for start in starts[1:]) and (
        not ruling.is_boxed or (len(wide) == spans[-1][1] + 1 and wide[-1] in BARS)
    ):
        last = wide[starts[-1] : -1 if ruling.is_boxed else None]
        cells = [*(wide[start:stop] for start, stop in spans[:-1]), last]
    else:
        cells = _between_bars(text, ruling)
    return cells if text else []


def _by_width(text: str) -> str:
    """Padded so that an index is a column of the terminal."""
    if text.isascii():
        return text
    return "".join(each + "\0" * (east_asian_width(each) in "WF") for each in text)


def _bare(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(cell.replace("\0", "").strip() for cell in cells)


def _between_bars(text: str, ruling: _Ruling) -> list[str]:
    """Bars beyond the number of columns are taken to be part of the widest one."""
    cells = _PADDED_BAR.split(f" {text}")
    if ruling.is_boxed:
        cells = cells[1:-1] if not cells[-1] else []
    if (extra := len(cells) - len(ruling.spans)) < 0:
        return []
    widths = [stop - start for start, stop in ruling.spans]
    at = widths.index(max(widths))
    return [*cells[:at], "|".join(cells[at : at + extra + 1]), *cells[at + extra + 1 :]]
