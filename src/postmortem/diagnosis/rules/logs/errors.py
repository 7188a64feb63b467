"""The rule on warnings and errors that are new, or far commoner than before."""

from dataclasses import replace

import pandas as pd

from postmortem import wording
from postmortem.analysis.logs import failures
from postmortem.analysis.processes import threads
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine import gravity
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.diagnosis.rules.logs import describing
from postmortem.diagnosis.troubles import Trouble

_ERROR_WEIGHT = 1000  # lines of warning


@rule("New or surging errors", needs="exemplars")
def errors(case: Case) -> Outcome:
    shown = [t for t in case.troubles if pd.notna(t.figures.before) or gravity.is_harm(case, t)]
    shown += [t for t in case.troubles if t.is_new and case.has_only_churn]
    found = [_logged(case, trouble) for trouble in shown]
    if found:
        return found
    activity = case.incident.activity
    if not (chronic := failures.failure_count(activity)):
        return Cleared(f"no warning or error in {wording.count(activity['count'].sum(), 'event')}")
    count = wording.count(chronic, "warning or error", "warnings and errors")
    rate = wording.number(chronic / case.incident.covered_s)
    return Cleared(f"{count} ({rate} a second), none of them surging")


def _logged(case: Case, trouble: Trouble) -> Observation:
    times = "once" if trouble.count == 1 else f"{trouble.count:,} times"
    title = f"{trouble.service} logged “{trouble.words}” {times}{_against(trouble)}"
    kind = "overload-errors" if trouble.speaks_of_delay else "new-errors"
    return replace(
        describing.observe(case, trouble, describing.subject_of(trouble), title),
        kind=kind if gravity.is_harm(case, trouble) else "new-warnings",
        strength=trouble.count * (_ERROR_WEIGHT if trouble.is_error else 1),
        threads=_thread_families(case, trouble.event.text),
    )


def _against(trouble: Trouble) -> str:
    row = trouble.figures
    if trouble.is_new:
        return ", and never in the baseline"
    if not trouble.surged:
        return ", from the start of its log" if trouble.is_steady else ""
    if not row.rate_before:
        return ", and never before"
    before = "in the baseline" if row.before == "baseline" else "before"
    return (
        f": {wording.number(row.rate)} a second, against {wording.number(row.rate_before)} {before}"
    )


def _thread_families(case: Case, text: str) -> frozenset[str]:
    """The families of dumped threads that a line names."""
    dumped = case.incident.threads["thread"].unique()
    families = {threads.family(name) for name in dumped if len(name) > 5}
    return frozenset(family for family in families if family in threads.family(text[:200]))
