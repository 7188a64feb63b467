"""The record of a capture, in JSON lines: `capture` writes it as it goes, and `load` reads it.

The first line is a `Heading`. Each of the others is a `Clock` or an `Entry`.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar, get_type_hints

VERSION = 1
STEM, SUFFIX = "manifest", "jsonl"
OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\{"postmortem_capture": ')
_LONGEST_S = 2e9  # by which a clock that was never set can be wrong


@dataclass(frozen=True, kw_only=True)
class Heading:
    postmortem_capture: int = VERSION
    phase: str
    target: str
    started: str  # and so the end of the window
    window_s: float

    def is_like(self, other: "Heading") -> bool:
        return (self.phase, self.target) == (other.phase, other.target)


@dataclass(frozen=True)
class Clock:
    """The target's."""

    zone: str  # as it calls it
    utc_offset: str  # such as +0900
    ahead_s: float | None = None  # of the machine that captured; a script has none to compare with
    within_s: float | None = None  # how well that could be measured


@dataclass(frozen=True)
class Entry:
    """A command or a request."""

    file: str  # from the manifest's folder; what would have been written, if it has no bytes
    command: str
    started: str
    seconds: float
    status: int | None  # the exit status, or HTTP's; None if it never ended or never began
    bytes: int = 0
    on_target: bool = False  # so its times are by the target's clock
    problem: str = ""  # why it is missing or incomplete
    remedy: str = ""
    modified: int | None = None  # when a copied log was last written, in the target's Unix time


Line = TypeVar("Line", Heading, Clock, Entry)


def unmended(entries: Sequence[Entry]) -> list[Entry]:
    """Those with a problem, unless they took nothing and their command has since succeeded."""
    in_order = sorted(entries, key=lambda each: each.started)
    succeeded = {each.command: each.started for each in in_order if not each.problem}
    failed = (each for each in entries if each.problem)
    return [
        each for each in failed if each.bytes or succeeded.get(each.command, "") <= each.started
    ]


def to_line(record: Heading | Clock | Entry) -> str:
    return f"{json.dumps(asdict(record))}\n"


def from_line(kind: type[Line], stated: dict[str, Any]) -> Line:
    """Raises TypeError or ValueError for a value that is missing, or makes no sense."""
    known = {name: allowed for name, allowed in get_type_hints(kind).items() if name in stated}
    for name, allowed in known.items():
        value = stated[name]
        is_a_number = isinstance(value, int | float)
        if is_a_number and not abs(value) < (_LONGEST_S if name.endswith("_s") else 2**63):
            raise ValueError(f"{name} is out of range")
        if not isinstance(value, allowed) and not (is_a_number and isinstance(0.0, allowed)):
            raise TypeError(f"{name} is {value!r}")
    return kind(**{name: stated[name] for name in known})
