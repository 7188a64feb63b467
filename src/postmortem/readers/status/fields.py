"""A grid's cells under the names that its meaning gives them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from postmortem.knowledge.status import Meaning
from postmortem.readers.quantities import SECONDS
from postmortem.readers.status.grids import Grid, Record

_NULLS = frozenset(("NULL", r"\N", "[NULL]", "(null)", "¤", "∅"))
_NAMED_UNIT = re.compile(r"(?i)[_ (](?:(ms|us|ns)|s|secs?|seconds)\)?$")


@dataclass(frozen=True)
class Fields:
    """One row. A field whose cell is empty or NULL has the text ""."""

    line: int
    texts: Mapping[str, str]
    lines: Mapping[str, int]  # of the fields that have a line of their own


@dataclass
class Picked:
    rows: list[Fields] = field(default_factory=list)
    units: dict[str, float] = field(default_factory=dict)  # of each field's bare numbers
    unsound: list[int] = field(default_factory=list)


def fits(pattern: str, text: str) -> re.Match[str] | None:
    return _compiled(pattern).fullmatch(text)


def heads(pattern: str, name: str) -> bool:
    """A spreadsheet or a graphical client may spell `wait_event` as two words."""
    return bool(fits(pattern, name) or fits(pattern, name.replace(" ", "_")))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL)


def pick(grid: Grid, meaning: Meaning) -> Picked:
    """Nothing, if the grid has no column for a field that is needed."""
    places = _places(grid, meaning)
    if not meaning.needs.keys() <= places.keys():
        return Picked()
    picked = Picked(units={n: _unit(n, grid.names[at], meaning) for n, at in places.items()})
    for record in grid.rows:
        texts = {name: _text(record, at) for name, at in places.items()}
        if all(fits(shape, texts[name]) for name, shape in meaning.needs.items()):
            texts |= {name: _by_case(name, cases, texts) for name, cases in meaning.cases.items()}
            lines = {name: record.lines[at] for name, at in places.items()} if record.lines else {}
            picked.rows.append(Fields(record.line, texts, lines))
        else:
            picked.unsound.append(record.line)
    return picked


def _text(record: Record, at: int) -> str:
    return "" if record.cells[at] in _NULLS else record.cells[at]


def _places(grid: Grid, meaning: Meaning) -> dict[str, int]:
    if not meaning.columns:
        return {name: at for at, name in enumerate(grid.names) if name}
    places = {}
    for name, shape in meaning.shaped.items():
        for at in range(len(grid.names)):
            cells = [cell for row in grid.rows if (cell := _text(row, at))]
            if cells and all(fits(shape, cell) for cell in cells):
                places[name] = at
    for name, columns in meaning.columns.items():
        choices = [columns] if isinstance(columns, str) else columns
        found = (at for each in choices for at, head in enumerate(grid.names) if heads(each, head))
        if (place := next(found, None)) is not None:
            places[name] = place
    return places


def _unit(name: str, column: str, meaning: Meaning) -> float:
    if name.endswith("_s") and (stated := _NAMED_UNIT.search(column)):
        return SECONDS[(stated[1] or "s").lower()]
    return next((unit for columns, unit in meaning.units.items() if heads(columns, column)), 1)


def _by_case(name: str, cases: Sequence[Mapping[str, str]], texts: Mapping[str, str]) -> str:
    for case in cases:
        known = defaultdict(str, texts)
        for tested in case.keys() - {"is"}:
            if not (match := fits(case[tested], texts.get(tested, ""))):
                break
            known |= match.groupdict("")
        else:
            return case["is"].format_map(known).strip()
    return texts.get(name, "")
