"""The rule on what most of a database's working sessions wait for, other than a lock."""

import re
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis.state import sessions
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine.kinds import KINDS
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.knowledge import Signature

FEWEST, LASTING_S = 3, 1


@rule("Sessions that wait for one thing", needs="sessions")
def shared_wait(case: Case) -> Outcome:
    usual = _shared(case.baseline.sessions)
    found = [
        _waiting(case, rows)
        for key, rows in _shared(case.incident.sessions).items()
        if key not in usual
    ]
    return found or Cleared("locks aside, no one wait holds most of the sessions at work")


def _shared(table: pd.DataFrame) -> dict[tuple[str, str], pd.DataFrame]:
    """By server and wait."""
    found = {}
    for rows in sessions.snapshots(table):
        active = rows[(rows["state"] == sessions.ACTIVE) & ~sessions.is_waiting(rows)]
        for key, own in active[active["age_s"] >= LASTING_S].groupby(["service", "wait"]):
            if len(own) >= max(FEWEST, len(active) / 2):
                found[key] = own
    return found


def meaning_of(case: Case, wait: Any) -> Signature | None:
    telling = (s for s in case.incident.plugin.signatures if KINDS[s.kind].names_a_mechanism)
    return next((s for s in telling if pd.notna(wait) and re.search(s.match, wait)), None)


def _waiting(case: Case, rows: pd.DataFrame) -> Observation:
    """A signature may know what the wait means. Otherwise it is a lead."""
    oldest = next(rows.sort_values("age_s", ascending=False).itertuples())
    known = meaning_of(case, oldest.wait)
    title = f"{len(rows)} sessions of {oldest.service} are in “{oldest.wait}”"
    title += f", for up to {wording.duration(oldest.age_s)}"
    subject, meaning = known.spell(oldest.wait, oldest.service) if known else (oldest.wait, "")
    return Observation(
        kind=known.kind if known else "shared-wait",
        subject=subject,
        title=f"{meaning}: {title}" if known else title,
        evidence=[case.cite(oldest, "has waited longest")],
        next_step=known.next_step if known else "Look this wait up in the server's manual.",
        service=oldest.service,
        strength=len(rows),
        where={"wait": oldest.wait},
    )
