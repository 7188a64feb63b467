"""Whether the fix worked: by the result, the harm, the cause and the measures of the fixed run."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from postmortem import wording
from postmortem.diagnosis import diagnose, harm_in
from postmortem.diagnosis.model import Diagnosis
from postmortem.diagnosis.recovery import results
from postmortem.diagnosis.recovery.measuring import (
    FAILURE_RATE,
    OF_REQUESTS,
    SPELL,
    harm_of,
    measures,
    spread,
)
from postmortem.evidence.model import Evidence

__all__ = [
    "BETTER",
    "FAILURE_RATE",
    "OF_REQUESTS",
    "SPELL",
    "Verdict",
    "measures",
    "spread",
    "verdict",
]

BETTER = 1.2  # a smaller ratio between two runs is within their usual spread


class Verdict(NamedTuple):
    answer: str  # one short sentence
    detail: str


class _Change(NamedTuple):
    measure: str
    before: pd.Series
    after: pd.Series

    @property
    def is_better(self) -> bool:
        is_apart = self.before.min() > self.after.max()
        return bool(is_apart and self.before.mean() > BETTER * self.after.mean())

    def briefly(self) -> str:
        was, became = (SPELL[self.measure](e.mean()) for e in (self.before, self.after))
        mean = " on average" if max(len(self.before), len(self.after)) > 1 else ""
        return f"{self.measure[0].lower()}{self.measure[1:]} went from {was} to {became}{mean}"

    def fully(self) -> str:
        was, became = (spread(each, SPELL[self.measure]) for each in (self.before, self.after))
        return f"{self.measure} went from {was} to {became}."


def final_runs(evidence: Evidence) -> list[str]:
    """`fixed` and `fixed-2` repeat one fix; `fixed-1-paged` is a step towards one."""
    runs = evidence.fixed.runs
    return runs if all(re.fullmatch(r"(?i)fixed[-_ .]?\d*", run) for run in runs) else runs[-1:]


def verdict(evidence: Evidence, diagnosis: Diagnosis, table: pd.DataFrame) -> Verdict:
    """Of the final runs, given their `measures`. A run that changes the result is no fix."""
    final, changed = final_runs(evidence), results.changed(evidence)
    if not (wrong := next((run for run in final if run in changed), None)):
        return _judged(evidence, diagnosis, table, final)
    reports = f"{wrong} reports {changed[wrong]}"
    if not (sound := [run for run in evidence.fixed.runs if run not in {*changed, *final}]):
        return Verdict(f"No: {reports}.", "")
    best = _best(table, sound)
    answer = f"Not as it stands: {reports}, and {best} is the best that keeps the result."
    return Verdict(answer, " ".join(_judged(evidence, diagnosis, table, [best])).strip())


def _best(table: pd.DataFrame, runs: Sequence[str]) -> str:
    """By the first measure on which they differ, or else the latest."""
    means = table[table["run"].isin(runs)].groupby(["measure", "run"], sort=False)["value"].mean()
    by_run = (each.droplevel("measure") for _, each in means.groupby("measure", sort=False))
    return next((str(each.idxmin()) for each in by_run if each.nunique() > 1), runs[-1])


def _judged(
    evidence: Evidence, diagnosis: Diagnosis, table: pd.DataFrame, runs: Sequence[str]
) -> Verdict:
    changes, where = list(_changes(table, runs)), wording.listing(runs, 3)
    gain = next((each for each in changes if each.is_better), None)
    figures = changes[0].fully() if changes else ""
    if diagnosis.verdict in ("healthy", "unknown") and not diagnosis.analyst.dismissed:
        return Verdict(f"The incident shows no harm, so {where} has none to mend.", figures)
    if remains := next(filter(None, (_remains(evidence, diagnosis, run) for run in runs)), None):
        still, title = remains
        said = f"In part: {gain.briefly()}, but {still}." if gain else f"No: {still}."
        return Verdict(said, f"{title}.")
    if blind := [run for run in runs if not _could_show_harm(evidence, diagnosis, run)]:
        said = f"It is not shown: nothing in {wording.listing(blind, 3)} could show the harm."
        return Verdict(said, gain.fully() if gain else figures)
    checked = _what_was_checked(evidence, diagnosis, runs)
    if gain:
        return Verdict(f"It works: {gain.briefly()} in {where}.", checked)
    if diagnosis.with_role("symptom"):
        return Verdict(f"It works: the harm is gone from {where}.", checked)
    return Verdict(f"It is not shown: no measure is better in {where}.", f"{figures} {checked}")


def _changes(table: pd.DataFrame, runs: Sequence[str]) -> Iterator[_Change]:
    for name, rows in table.groupby("measure", sort=False):
        before = rows.loc[rows["phase"] == "incident", "value"]
        after = rows.loc[rows["run"].isin(runs), "value"]
        if len(before) and len(after):
            yield _Change(str(name), before, after)


def _remains(evidence: Evidence, diagnosis: Diagnosis, run: str) -> tuple[str, str] | None:
    """What is still wrong in a run, in a clause and in a title."""
    again, subjects = diagnose(evidence.as_incident(run)), _subjects(diagnosis)
    for each in again.with_role("cause"):
        if each.subject in subjects:
            return f"{each.subject} is still a cause in {run}", each.title
    if again.cause:
        is_ours = diagnosis.cause and diagnosis.cause.analyst in ("", "confirmed")
        return f"{run} {'has another' if is_ours else 'still has a'} fault", again.cause.title
    if again.verdict == "open":
        return f"{run} still shows harm", (again.with_role("symptom") or again.findings)[0].title
    if harm_of(evidence, run).felt:
        return f"{run} still shows harm", "Its requests fare worse than those before the incident"
    return None


def _subjects(diagnosis: Diagnosis) -> set[str]:
    return {each.subject for each in diagnosis.with_role("cause")}


def _could_show_harm(evidence: Evidence, diagnosis: Diagnosis, run: str) -> bool:
    """It has the kind of evidence in which the gravest harm was seen, from the same service."""
    fixed = evidence.as_incident(run)
    if diagnose(fixed).verdict == "unknown":
        return False
    if harm_in(evidence).felt:
        return bool(harm_of(evidence, run).entry)
    harm = next(iter(diagnosis.with_role("symptom")), None)
    if not harm or not harm.rows:
        return True
    is_renamed = set(fixed.incident.services.index).isdisjoint(evidence.incident.services.index)
    return fixed.incident.only(service=None if is_renamed else harm.service).has(harm.rows.table)


def _what_was_checked(evidence: Evidence, diagnosis: Diagnosis, runs: Sequence[str]) -> str:
    cause, where = diagnosis.cause, wording.listing(runs, 3)
    unchecked = {e.check for run in runs for e in diagnose(evidence.as_incident(run)).not_checked}
    if cause and cause.check and cause.check not in unchecked:
        return f"The rules find neither harm nor a cause in {where}."
    if cause:
        return f"The rules find no harm in {where}, but cannot look there for the cause itself."
    return f"The rules find no harm in {where}. No cause was named, so it may come back."
