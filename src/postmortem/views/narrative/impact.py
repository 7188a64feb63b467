"""Who was harmed, how much and when, in a few words."""

import math
from collections.abc import Iterator
from datetime import datetime

from postmortem.diagnosis import harm_in, recovery
from postmortem.diagnosis.model import Diagnosis, Finding
from postmortem.evidence.model import Evidence
from postmortem.views.telling import phrases
from postmortem.views.telling.stories import is_of_requests, weightiest_first

TO_THE_END = 0.95  # of the evidence's span


def telling_symptom(evidence: Evidence, diagnosis: Diagnosis) -> Finding | None:
    """The one that is all of the impact, if one is. It adds how the requests failed."""
    symptoms, harm = diagnosis.with_role("symptom"), diagnosis.impact
    felt = list(filter(is_of_requests, symptoms))
    is_unfelt = harm_in(evidence).entry and not harm_in(evidence).felt
    if felt or is_unfelt or (harm and phrases.impact(harm)):
        return felt[0] if len(felt) == 1 and harm and felt[0].service == harm.service else None
    return next(iter(weightiest_first(symptoms)), None)


def measured(evidence: Evidence, diagnosis: Diagnosis) -> str:
    """By requests; or else by the gravest symptom; or else by how long the work took."""
    if diagnosis.verdict in ("healthy", "unknown"):
        return ""
    if symptom := telling_symptom(evidence, diagnosis):
        return f"{symptom.title}."
    if counted := diagnosis.impact and phrases.impact(diagnosis.impact):
        return counted
    if (harm := harm_in(evidence)).entry:
        return "" if harm.felt else f"The requests that {harm.entry} logged show no harm."
    return next(_against_the_baseline(evidence), "")


def _against_the_baseline(evidence: Evidence) -> Iterator[str]:
    """The measures that got worse, or with no baseline the first. Log lines harm nobody."""
    table = recovery.measures(evidence)
    measures = table[table["measure"] != recovery.FAILURE_RATE].groupby("measure", sort=False)
    for place, (name, rows) in enumerate(measures):
        phases, spell = dict(list(rows.groupby("phase")["value"])), recovery.SPELL[name]
        if "incident" not in phases:
            continue
        now, usual = phases["incident"], phases.get("baseline")
        if now.mean() > recovery.BETTER * (math.inf if usual is None else usual.mean()):
            before = recovery.spread(usual, spell)
            yield f"{name}: {recovery.spread(now, spell)}, against {before} in the baseline."
        elif usual is None and not place:
            yield f"{name}: {recovery.spread(now, spell)}."


def was_under_way(diagnosis: Diagnosis) -> bool:
    return not any(each.onset for each in diagnosis.with_role("symptom"))


def had_not_stopped(evidence: Evidence, diagnosis: Diagnosis) -> bool:
    if not (diagnosis.impact and diagnosis.impact.end and (span := evidence.incident.period)):
        return False
    first, last = span
    return datetime.fromisoformat(diagnosis.impact.end) - first >= TO_THE_END * (last - first)


def when(evidence: Evidence, diagnosis: Diagnosis) -> str:
    if not (harm := diagnosis.impact) or not harm.start:
        return ""
    sentences = [phrases.when(harm)]
    if was_under_way(diagnosis):
        sentences.append("It was under way when the evidence begins.")
    if had_not_stopped(evidence, diagnosis):
        sentences.append("It had not stopped when the evidence ends.")
    return " ".join(sentences)
