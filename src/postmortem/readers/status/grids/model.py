"""A table as a tool printed it, and what all of its shapes have in common."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from postmortem.readers.files import Line

Lines = Sequence[Line]

FOOTER = re.compile(
    r"\s*(?:\(\d+ [^\W\d]+(?: affected)?\)\s*$|\d+ rows? (?:in set|selected)|Empty set)"
)
PROMPT = re.compile(
    r"\s*(?:[$#%>❯]|\+(?= [a-z])|\[?[\w.-]+@[\w.-]+[: ][^$#]{0,80}[$#]|[\w-]+=[*!]?[#>]"
    r"|(?:mysql|SQL|MariaDB \[.{0,64}\]|[\w.-]+:\d+(?:\[\d+\])?)>|Every [\d.,]+s:)(?: |$)"
)
# What `date` prints, alone, as a title or in the header of a watch.
DATE = re.compile(
    r"(?:\s*Every [\d.,]+s: .{0,300}?\s|\W{0,20})"
    r"((?:\w{3},? )?(?:\w{3} +\d\d? |\d\d? \w{3} \d{4} |\d{4}-\d\d-\d\d[T ]|[\d/]{8,10} )"
    r"\d\d:\d\d:\d\d[\d.,]*(?: [AP]M)?(?: ?[A-Z]{1,5}| ?[+-][\d:]{2,5})?(?: \d{4})?)"
    r"(?: \(every [\d.]+s\))?\W{0,20}$"
)
WHEN = re.compile(r"(?i)now|@?time(?:stamp)?|ts|date(?:time)?")
_MOMENT = re.compile(r"\d\d?:\d\d:\d\d|\d{4}-\d\d-\d\d|^\d\d?[/.]\d\d?[/.]\d{4}|^1\d{9}(?:\d{3})?$")
_TITLE = re.compile(r"\s*(?:[-=*#]{3,}(?: |$)|==> |```)")
_NUMBER = re.compile(r"-?\d[\d.,]*")
_NAME = re.compile(r"(?:[^\W\d]|[%#?@]|\d+\w?-[^\W\d])[\w .%/()?*:#@+-]{0,62}")


class Record(NamedTuple):
    line: int
    cells: tuple[str, ...]
    lines: tuple[int, ...] = ()  # of each cell, where they are printed one below the other


@dataclass
class Grid:
    """Names are as printed. Every row has a stripped cell for each of them."""

    shape: str  # ruled, expanded, separated, tabbed or aligned
    line: int
    names: tuple[str, ...]
    rows: list[Record] = field(default_factory=list)
    unread: list[int] = field(default_factory=list)  # lines in it that are cut or do not fit

    @property
    def is_timed(self) -> bool:
        """Whether each row says when it is from, as those of a log or a series do."""
        columns = (at for at, name in enumerate(self.names) if not at or WHEN.fullmatch(name))
        return any(_MOMENT.search(row.cells[at]) for at in columns for row in self.rows[:1])

    def named(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line, and its cells by name."""
        return ((row.line, dict(zip(self.names, row.cells, strict=True))) for row in self.rows)


Found = tuple[Grid, int] | None  # with the index of the first line past it


def interrupts(text: str) -> bool:
    """Whether a line is what comes between two outputs, and so is part of neither."""
    return any(pattern.match(text) for pattern in (FOOTER, PROMPT, DATE, _TITLE))


def are_names(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and all(map(_NAME.fullmatch, cells))


def has_number(cells: Sequence[str]) -> bool:
    return any(map(_NUMBER.fullmatch, cells))


def text_at(lines: Lines, at: int) -> str:
    return lines[at][1] if at < len(lines) else ""
