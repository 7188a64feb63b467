"""What a rule is given and what it may answer. Adding a rule is one decorated function."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import Any

import pandas as pd

from postmortem.analysis import onsets
from postmortem.diagnosis.model import Citation
from postmortem.evidence.model import Evidence
from postmortem.symbols import Codebase, short


class Standing(Enum):
    FAULT = auto()  # wrong in any system, so a cause on its own
    SUSPECT = auto()  # healthy systems do it too, so a cause only if harm was done
    HARM = auto()  # what users felt
    CONTEXT = auto()


class Stage(IntEnum):
    """Where an observation sits in a chain. Each stage can bring about the later ones."""

    CHANGE = 0
    STATE = 1
    WORK = 2
    BLOCKING = 3
    BACKLOG = 4
    IMPACT = 5


class Rank(IntEnum):
    """Which explanation wins. The more exactly one names a mechanism, the higher it stands."""

    NONE = 0
    FIRST_FAILURE = 1  # something failed first; why is not known
    TIME_ORDER = 2  # a rare event came just before
    PRESSURE = 3  # a resource is short, or some code is hot
    SATURATION = 4  # workers are all held in one place
    ORIGIN = 5  # one service failed before the others, or a fatal error names a resource
    ANNOUNCED = 6  # a change came just before, and names what then failed
    RECURRENCE = 7
    REGRESSION = 8
    GROWTH = 9
    CONTENTION = 10
    DEADLOCK = 11


@dataclass(frozen=True, eq=False)
class Observation:
    kind: str
    standing: Standing
    stage: Stage
    subject: str
    title: str
    evidence: Sequence[Citation]
    next_step: str = ""
    rank: Rank = Rank.NONE
    strength: float = 0.0  # orders observations of one rank, and is usually a share
    symbols: frozenset[str] = frozenset()  # our functions, fields and classes, by short name
    threads: frozenset[str] = frozenset()  # thread families
    words: frozenset[str] = frozenset()  # the telling words of a log line
    onset: pd.Timestamp | None = None
    end: pd.Timestamp | None = None
    aside: str = ""  # a sentence for the leading cause's title, if this joins its chain
    joins_by_time: bool = False  # it belongs in the chain even if it shares no name with it
    last_resort: bool = False  # it restates a symptom, and is shown only for want of better
    check: str = ""
    witness: str = ""  # the kind of evidence; one recording in two formats is one kind


@dataclass(frozen=True)
class Cleared:
    because: str


@dataclass(frozen=True)
class Unchecked:
    capture: str


Outcome = Sequence[Observation] | Cleared | Unchecked


@dataclass(frozen=True)
class Case:
    """The evidence as rules see it, with the analyses that several of them share."""

    incident: Evidence
    baseline: Evidence
    code: Codebase

    @cached_property
    def surges(self) -> pd.DataFrame:
        return onsets.surges(self.incident.activity, self.baseline.activity)

    @cached_property
    def slowdowns(self) -> pd.DataFrame:
        return onsets.slowdowns(self.incident.activity, self.baseline.activity)

    def names(self, frames: Iterable[str]) -> frozenset[str]:
        return frozenset(short(frame) for frame in frames if self.code.owns(frame))

    def cite(self, row: Any, note: str, quote: str = "", lines: int = 1) -> Citation:
        """Point at a table's row, quoting the file there unless a `quote` stands in for it."""
        line = None if pd.isna(row.line) else int(row.line)
        if line and not quote:
            quote = self.incident.quote(row.file, line, lines)
        return Citation(
            row.file, line, note, "\n".join(text[:400] for text in quote.split("\n")[:40])
        )


@dataclass(frozen=True)
class Rule:
    check: str
    needs: str  # the table of the incident without which it cannot run
    run: Callable[[Case], Outcome] = field(repr=False)


RULES: list[Rule] = []


def rule(
    check: str, needs: str
) -> Callable[[Callable[[Case], Outcome]], Callable[[Case], Outcome]]:
    def register(function: Callable[[Case], Outcome]) -> Callable[[Case], Outcome]:
        RULES.append(Rule(check, needs, function))
        return function

    return register


def in_source(source: str) -> str:
    return f" in {source}" if source else ""
