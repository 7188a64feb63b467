"""Evidence to ranked findings."""

from dataclasses import replace
from importlib import import_module

from postmortem.diagnosis import ranking
from postmortem.diagnosis.model import Diagnosis, NotChecked, RuledOut, Unread
from postmortem.diagnosis.rules import RULES, Case, Cleared, Observation, Unchecked
from postmortem.evidence.captures import CAPTURES
from postmortem.evidence.model import Evidence

# Importing a family registers its rules. Reports list the checks in this order.
_FAMILIES = """symptoms crashes triggers services recurrence cpu calls locks pools workers memory
    collector spark host"""
for _family in _FAMILIES.split():
    import_module(f"{__name__}.{_family}")


def _unmatched_packages(case: Case) -> list[NotChecked]:
    """A mistyped package would quietly take the team's own frames out of every finding."""
    if not case.code.packages:
        return []
    tables = (case.incident.threads, case.incident.stacks)
    frames = {frame for table in tables for stack in table["stack"] for frame in stack}
    if not frames or any(map(case.code.owns, frames)):
        return []
    names = ", ".join(case.code.packages)
    return [NotChecked("Your own code", f"no frame is in {names}: correct app_packages")]


def diagnose(evidence: Evidence) -> Diagnosis:
    """Run every rule on the incident, against the baseline if there is one.

    Evidence narrowed to `.baseline` or `.fixed` is judged as if its last run were the incident.
    """
    judged = evidence.judged
    case = Case(judged.incident, judged.baseline, evidence.code)
    observations: list[Observation] = []
    ruled_out, not_checked = [], []
    for rule in RULES:
        outcome = (
            rule.run(case)
            if case.incident.has(rule.needs)
            else Unchecked(CAPTURES[rule.needs].command)
        )
        if isinstance(outcome, Cleared):
            ruled_out.append(RuledOut(rule.check, outcome.because))
        elif isinstance(outcome, Unchecked):
            not_checked.append(NotChecked(rule.check, outcome.capture))
        else:
            observations += [
                replace(each, check=rule.check, witness=rule.needs) for each in outcome
            ]
    not_checked += _unmatched_packages(case)
    unread = [
        Unread(reading.file.name, reading.problem)
        for reading in evidence.readings
        if reading.problem
    ]
    return Diagnosis(
        ranking.findings(observations), tuple(ruled_out), tuple(not_checked), tuple(unread)
    )
