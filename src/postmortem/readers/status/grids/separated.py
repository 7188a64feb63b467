"""Tables whose cells are parted by one character: CSV, TSV and psql's unaligned output."""

import csv
from contextlib import suppress

from postmortem.readers.status.grids.model import (
    FOOTER,
    Found,
    Grid,
    Lines,
    Record,
    are_names,
    has_number,
    interrupts,
    text_at,
)

_SEPARATORS = "\t,|;"
_STATEMENTS = ("query", "info")  # the columns that may hold a separator with no quotes around it
_LINES_IN_A_ROW = 200


def read(lines: Lines, at: int) -> Found:
    number, text = lines[at]
    separator, names = _header(text)
    if not names:
        return None
    grid, at = Grid("tabbed" if separator == "\t" else "separated", number, names), at + 1
    indent = text[: len(text) - len(text.lstrip())]
    while at < len(lines) and not _ends(grid, lines, at, separator):
        cells, after = _row(grid, lines, at, separator, indent)
        if cells:
            grid.rows += [Record(lines[at][0], cells)] if any(cells) else []
        elif not grid.rows:
            return None
        elif separator in lines[at][1] or at + 1 == len(lines):
            grid.unread.append(lines[at][0])
        else:
            break
        at = after
    return (grid, at + bool(FOOTER.match(text_at(lines, at)))) if grid.rows else None


def _header(text: str) -> tuple[str, tuple[str, ...]]:
    """HAProxy starts its header as a comment, and ends every line with a comma."""
    text = text.strip().removeprefix("# ")
    separator = max(_SEPARATORS, key=text.count)
    names = _split(text, separator)
    if separator != "\t" and f"{separator} " in text and any(" " in name for name in names):
        return separator, ()  # a sentence
    if names[0].endswith(":"):
        return separator, ()  # a key and its value
    return separator, names if are_names([name for name in names if name not in ("", "-")]) else ()


def _ends(grid: Grid, lines: Lines, at: int, separator: str) -> bool:
    text = lines[at][1]
    if separator not in text and interrupts(text):
        return True
    names = _header(text)[1]
    follows_numbers = bool(grid.rows) and has_number(grid.rows[-1].cells)
    is_other = len(names) != len(grid.names) or (len(names) > 2 and all(names) and follows_numbers)
    return bool(names) and (names == grid.names or is_other)


def _row(
    grid: Grid, lines: Lines, at: int, separator: str, indent: str
) -> tuple[tuple[str, ...], int]:
    names = [name.lower() for name in grid.names]
    statement = next((n for n, name in enumerate(names) if name in _STATEMENTS), None)
    if separator == "|" and statement is not None:
        return _unquoted(lines, at, statement, len(names))
    text, after = lines[at][1].removeprefix(indent), at + 1
    if separator in ",;" and text.count('"') % 2:
        further = range(after, min(at + _LINES_IN_A_ROW, len(lines)))
        if (closing := next((n for n in further if lines[n][1].count('"') % 2), None)) is None:
            return (), after
        text, after = "\n".join([text, *(t for _, t in lines[after : closing + 1])]), closing + 1
    cells = _split(text, separator)
    is_whole = len(cells) >= len(names) and not any(cells[len(names) :])
    return cells[: len(names)] if is_whole else (), after


def _unquoted(lines: Lines, at: int, statement: int, count: int) -> tuple[tuple[str, ...], int]:
    """A line with too few bars to reach the statement's column goes on from the one above."""
    after, last = at + 1, min(at + _LINES_IN_A_ROW, len(lines))
    while after < last and lines[after][1].count("|") < statement:
        if interrupts(lines[after][1]):
            break
        after += 1
    cells = "\n".join(text for _, text in lines[at:after]).split("|")
    if (extra := len(cells) - count) < 0:
        return (), at + 1
    cells[statement : statement + extra + 1] = ["|".join(cells[statement : statement + extra + 1])]
    return tuple(cell.strip() for cell in cells), after


def _split(text: str, separator: str) -> tuple[str, ...]:
    cells = text.split(separator)
    if '"' in text:
        with suppress(csv.Error):
            cells = next(csv.reader([text], delimiter=separator, strict=True))
    return tuple(cell.strip() for cell in cells)
