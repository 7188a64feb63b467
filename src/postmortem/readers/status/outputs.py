"""A text as the outputs of the commands that were saved in it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from postmortem.knowledge.status import Output, Status
from postmortem.readers.files import Line
from postmortem.readers.status.fields import fits, heads
from postmortem.readers.status.grids import Grid, Record, grids_and_rest
from postmortem.readers.status.grids.model import DATE, interrupts
from postmortem.readers.status.grids.ruled import is_rule
from postmortem.readers.status.pairs import pairs

_REMARK = re.compile(r"\s*(?:#|END$|Time: [\d.,]+ ms|(?:Expanded display|Timing) is o)")

_Found = tuple[Grid, Status | None, Output | None]


@dataclass(frozen=True)
class Printed:
    grid: Grid
    status: Status | None = None
    output: Output | None = None
    date: str | None = None  # the last line above it that holds only a time

    @property
    def name(self) -> str:
        return self.output.name if self.output else ""

    @property
    def size(self) -> int:
        return sum(len(set(row.lines)) or 1 for row in self.grid.rows)


def outputs(lines: Sequence[Line], known: Sequence[Status]) -> tuple[list[Printed], list[Line]]:
    """Its grids in order, each with what it is known as, and the other lines that say something."""
    entries = [(status, output) for status in known for output in status.outputs]
    found: list[_Found] = []
    for status, output in entries:
        if output.pattern and (matched := _matched(output, lines)):
            found.append((matched[0], status, output))
            lines = [line for line in lines if line[0] not in matched[1]]
    parts = list(grids_and_rest(lines))
    found += [_known(part, entries) for part in parts if isinstance(part, Grid)]
    noises = {output.noise for _, _, output in found if output and output.noise}
    loose = (part for part in parts if not isinstance(part, Grid))
    rest = list(pairs(line for line in loose if not any(fits(n, line[1].strip()) for n in noises)))
    found += [_known(part, entries) for part in rest if isinstance(part, Grid)]
    others = [part for part in rest if not isinstance(part, Grid)]
    dates = {number: date[1] for number, text in others if (date := DATE.match(text))}
    dated = list(dates)
    printed = [
        Printed(part, status, output, date)
        for grid, status, output in found
        for part, date in _by_date(grid, dated, dates)
    ]
    printed.sort(key=lambda each: each.grid.line)
    return printed, [line for line in others if not says_nothing(line[1])]


def _known(grid: Grid, entries: Sequence[tuple[Status, Output]]) -> _Found:
    for status, output in entries:
        if output.telling and fits(output.shape, grid.shape) and _is(output, grid):
            return grid, status, output
    return grid, None, None


def _is(output: Output, grid: Grid) -> bool:
    telling = [{name for name in grid.names if heads(column, name)} for column in output.telling]
    has_columns = all(telling) and len(set().union(*telling)) >= min(len(telling), 2)
    return has_columns and all(
        any(
            fits(cell, row.cells[at])
            for at, name in enumerate(grid.names)
            if heads(column, name)
            for row in grid.rows
        )
        for column, cell in output.holds.items()
    )


def _matched(output: Output, lines: Sequence[Line]) -> tuple[Grid, set[int]] | None:
    """A row for each match of the pattern, and the lines that those take up."""
    texts = [text.strip() for _, text in lines]
    starts = [0, *accumulate(len(text) + 1 for text in texts)]
    pattern = re.compile(output.pattern, re.MULTILINE)
    rows, taken = [], set[int]()
    for match in pattern.finditer("\n".join(texts)):
        first, last = (bisect_right(starts, at) - 1 for at in match.span())
        spanned = [number for number, _ in lines[first : last + 1]]
        cells = match.groupdict("")
        where = (bisect_right(starts, max(match.start(name), match.start())) - 1 for name in cells)
        rows.append(Record(spanned[0], tuple(cells.values()), tuple(lines[at][0] for at in where)))
        taken.update(spanned)
    if not rows:
        return None
    grid = Grid("matched", rows[0].line, tuple(cells), rows)
    return (grid, taken) if _is(output, grid) else None


def _by_date(
    grid: Grid, dated: Sequence[int], dates: dict[int, str]
) -> Iterator[tuple[Grid, str | None]]:
    """The matches of a pattern are one grid, though they may be of several snapshots."""
    parts: dict[int, list[Record]] = {} if grid.rows else {bisect_left(dated, grid.line): []}
    for row in grid.rows:
        parts.setdefault(bisect_left(dated, row.line), []).append(row)
    for at, rows in parts.items():
        part = grid if len(parts) == 1 else Grid(grid.shape, rows[0].line, grid.names, rows)
        yield part, dates[dated[at - 1]] if at else None


def says_nothing(text: str) -> bool:
    return interrupts(text) or is_rule(text) or bool(_REMARK.match(text))
