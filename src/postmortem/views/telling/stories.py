"""A diagnosis sorted for telling: each cause with the findings that belong to it."""

from collections.abc import Iterable
from typing import NamedTuple

from postmortem.diagnosis.engine.kinds import KINDS, Stage
from postmortem.diagnosis.model import Diagnosis, Finding, Link

_CHANGES = {name for name, kind in KINDS.items() if kind.stage is Stage.CHANGE}


class Story(NamedTuple):
    cause: Finding
    members: list[Finding]  # the cause among them

    @property
    def symptoms(self) -> list[Finding]:
        return weightiest_first(each for each in self.members if each.role == "symptom")

    @property
    def triggers(self) -> list[Finding]:
        """The changes that are tied to the cause."""
        told = (self.cause.id, *self.cause.explains)
        return [each for each in self.members if is_change(each) and each.id not in told]

    @property
    def mechanism(self) -> list[Finding]:
        """What else is tied to the cause, the earliest stage first."""
        return [e for e in self.members if e.role == "context" and e not in self.triggers]

    @property
    def links(self) -> list[Link]:
        ids = {each.id for each in self.members}
        return [link for each in self.members for link in each.links if link.to in ids]


def stories(diagnosis: Diagnosis) -> list[Story]:
    return [Story(cause, _members(cause, diagnosis)) for cause in diagnosis.with_role("cause")]


def _members(cause: Finding, diagnosis: Diagnosis) -> list[Finding]:
    """What it explains, and what leads to either. Two causes may share a symptom, and no more."""
    claimed = {name for each in diagnosis.with_role("cause") for name in (each.id, *each.explains)}
    earlier = [each for each in diagnosis.findings if each.id not in claimed]
    ids = {cause.id, *cause.explains}
    for _ in earlier:
        ids |= {each.id for each in earlier if any(link.to in ids for link in each.links)}
    return [each for each in diagnosis.findings if each.id in ids]


def untold(diagnosis: Diagnosis) -> list[Finding]:
    """The findings that are neither in a story nor a lead."""
    told = {each.id for story in stories(diagnosis) for each in story.members}
    return [each for each in diagnosis.findings if each.id not in {*told, *diagnosis.leads}]


def unexplained(diagnosis: Diagnosis) -> list[Finding]:
    return weightiest_first(each for each in untold(diagnosis) if each.role == "symptom")


def untied_changes(diagnosis: Diagnosis) -> list[Finding]:
    return list(filter(is_change, untold(diagnosis)))


def is_change(finding: Finding) -> bool:
    return finding.kind in _CHANGES


def is_of_requests(finding: Finding) -> bool:
    return finding.rows is not None and finding.rows.table == "traffic"


def weightiest_first(findings: Iterable[Finding]) -> list[Finding]:
    """By the table of kinds: the most exact mechanism, or the harm that users felt most."""
    return sorted(
        findings, key=lambda each: -KINDS[each.kind].priority if each.kind in KINDS else 0
    )


def one_of_each(findings: Iterable[Finding]) -> list[Finding]:
    """The first of each kind in each service, since a failing service repeats itself."""
    firsts: dict[tuple[str, str], Finding] = {}
    for each in findings:
        firsts.setdefault((each.kind, each.service), each)
    return list(firsts.values())
