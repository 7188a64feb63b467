"""A diagnosis, and the JSON that it is stored as."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

from postmortem.errors import InputError

VERSION = 1

Role = Literal["cause", "symptom", "context"]
Shared = Literal["symbol", "thread", "wording", "time"]  # the firmest first
Confidence = Literal["high", "medium", "low"]


@dataclass(frozen=True)
class Citation:
    file: str
    line: int | None
    note: str
    quote: str = ""


@dataclass(frozen=True)
class Link:
    """One step of a causal chain, from the finding that has it to the finding `to`."""

    to: str
    by: Shared
    because: str


@dataclass(frozen=True)
class Finding:
    id: str
    role: Role
    confidence: Confidence
    subject: str
    title: str
    evidence: tuple[Citation, ...]
    explains: tuple[str, ...]
    next_step: str
    check: str = ""
    basis: str = ""  # why it has this confidence
    onset: str | None = None  # ISO 8601, in UTC
    end: str | None = None
    links: tuple[Link, ...] = ()


@dataclass(frozen=True)
class RuledOut:
    check: str
    because: str


@dataclass(frozen=True)
class NotChecked:
    check: str
    capture: str


@dataclass(frozen=True)
class Unread:
    file: str
    because: str


@dataclass(frozen=True)
class Diagnosis:
    findings: tuple[Finding, ...]
    ruled_out: tuple[RuledOut, ...]
    not_checked: tuple[NotChecked, ...]
    unread: tuple[Unread, ...]
    version: int = VERSION

    @property
    def cause(self) -> Finding | None:
        """The leading cause, if the evidence shows one."""
        return next(iter(self.with_role("cause")), None)

    def with_role(self, role: Role) -> list[Finding]:
        return [finding for finding in self.findings if finding.role == role]

    def to_json(self) -> str:
        return json.dumps({"version": self.version} | asdict(self), indent=2)

    @classmethod
    def from_json(cls, text: str) -> "Diagnosis":
        stored = json.loads(text)
        if stored.get("version") != VERSION:
            raise InputError(
                f"findings of version {stored.get('version')} are newer than this release"
            )
        return cls(
            tuple(map(_finding, stored["findings"])),
            tuple(RuledOut(**each) for each in stored["ruled_out"]),
            tuple(NotChecked(**each) for each in stored["not_checked"]),
            tuple(Unread(**each) for each in stored["unread"]),
        )


def _finding(stored: dict[str, Any]) -> Finding:
    nested: dict[str, Any] = {
        "evidence": tuple(Citation(**each) for each in stored["evidence"]),
        "links": tuple(Link(**each) for each in stored.get("links", ())),
        "explains": tuple(stored["explains"]),
    }
    return Finding(**(stored | nested))
