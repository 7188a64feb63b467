"""What the diagnosis made of a check. A view draws the evidence, and answers with this."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from markupsafe import Markup

from postmortem.bundled import Structure
from postmortem.diagnosis import diagnose
from postmortem.diagnosis.model import Diagnosis, Finding
from postmortem.evidence.model import Evidence
from postmortem.views.blocks import Facts, View, is_reporting
from postmortem.views.telling.following import following


class Check(StrEnum):
    """The checks that views show, as the rules name them."""

    ALLOCATION = "Allocation pressure"
    BLOCKED_SESSIONS = "Sessions blocked by a lock"
    CLUSTER_WARNINGS = "A cluster's warnings"
    COMMANDS = "A command that blocks, empties or alters"
    COMMIT = "A commit in the hot path"
    CONTAINERS = "A container that is not running"
    CPU = "CPU regression or hot path"
    DEADLOCK = "Deadlock"
    HOST = "Host CPU, disk or memory"
    LIMITS = "A resource at its limit"
    LOCK_CONTENTION = "Lock contention"
    LOCK_WAITS = "Time waiting for locks"
    METRICS = "Shifts in metrics"
    OPEN_TRANSACTIONS = "A client that leaks transactions"
    PEGGED_THREAD = "A pegged thread in top"
    SETTINGS = "Different settings"
    SMALL_CALLS = "Many small calls"
    SOCKETS = "Sockets"
    SPARK_SETTINGS = "Changed Spark settings"
    SPARK_SKEW = "Spark skew"
    SPARK_STAGES = "Slower Spark stages"
    SPARK_TROUBLE = "Spark spill, GC or failed tasks"
    STATEMENTS = "An expensive statement"


@dataclass
class Outcomes(Facts):
    clears: list[str]

    def structure(self) -> Structure:
        return super().structure() | {"clears": self.clears}

    def html(self) -> Markup:
        return (
            Markup('<div class="answer">{}</div>').format(super().html())
            if self.facts
            else Markup()
        )


def outcomes(evidence: Evidence, *checks: Check) -> View | None:
    def draw(diagnosis: Diagnosis) -> Outcomes:
        facts = [fact for check in checks for fact in _outcome(diagnosis, check)]
        return Outcomes(facts, [each.check for each in diagnosis.ruled_out if each.check in checks])

    diagnosis = diagnose(evidence)
    return following(diagnosis, draw) if draw(diagnosis).facts else None


def found_by(evidence: Evidence, check: Check) -> list[Finding]:
    return diagnose(evidence).from_check(check)


def _outcome(diagnosis: Diagnosis, check: Check) -> Iterator[tuple[str, str]]:
    for finding in diagnosis.from_check(check):
        if finding.role == "cause" and is_reporting():  # whose reader has read it twice by now
            yield "Cause", "This shows the cause that the summary names."
        else:
            yield "Cause" if finding.role == "cause" else "Found", f"{finding.title}."
    for cleared in diagnosis.ruled_out:
        if cleared.check == check:
            yield "Ruled out", f"{check}: {cleared.because}."
    for unchecked in diagnosis.not_checked:
        if unchecked.check == check and not is_reporting():
            yield "Not checked", f"{check}. To capture: {unchecked.capture}"
