"""The lines of the timeline: what the rules found, what was recorded, and what people entered."""

from collections.abc import Iterator

import pandas as pd

from postmortem import wording
from postmortem.diagnosis.model import Diagnosis, Finding
from postmortem.evidence.model import Evidence
from postmortem.views.blocks import Said
from postmortem.views.narrative.impact import was_under_way
from postmortem.views.narrative.timeline.notices import notice_moments
from postmortem.views.narrative.timeline.panels import FEW_EVENTS
from postmortem.views.telling.stories import (
    is_of_requests,
    one_of_each,
    stories,
    untied_changes,
    untold,
    weightiest_first,
)

CHANGES = _CHANGE, _TRIGGER = "Change", "Trigger"
WIDEST = 160  # characters of a symptom, which the proof has in full

Moment = tuple[object, str, str]  # when, its part in the story, and what happened


def moments_of(incident: Evidence, diagnosis: Diagnosis) -> pd.DataFrame:
    """`time`, `part` and `what`. A cause that states no time comes last."""
    entered = [
        (each.time, each.marks.capitalize() or "Note", Said(each.what))
        for each in diagnosis.analyst.timeline
    ]
    rows = [*_found(diagnosis), *_recorded(incident), *notice_moments(incident, diagnosis)]
    moments = pd.DataFrame([*rows, *entered], columns=["time", "part", "what"], dtype=object)
    seconds = pd.to_datetime(moments["time"], utc=True, format="ISO8601").dt.floor("s")
    return moments.assign(time=seconds).sort_values("time", kind="stable")


def _found(diagnosis: Diagnosis) -> Iterator[Moment]:
    for part, findings in _parts(diagnosis).items():
        for each in findings:
            if each.onset or (each.role == "cause" and each.evidence):
                is_theirs = each.analyst == "chosen"
                yield (
                    each.onset,
                    Said(part) if is_theirs else part,
                    wording.clip(each.title, WIDEST) if each.role == "symptom" else each.title,
                )
    if diagnosis.impact and diagnosis.impact.start and was_under_way(diagnosis):
        yield diagnosis.impact.start, "First seen", "The first sign of harm, which was under way"
    if diagnosis.impact and diagnosis.impact.end:
        yield diagnosis.impact.end, "Last seen", "The last sign of harm"


def _parts(diagnosis: Diagnosis) -> dict[str, list[Finding]]:
    """In the order in which they are told within one second."""
    return {
        _CHANGE: untied_changes(diagnosis),
        _TRIGGER: [each for story in stories(diagnosis) for each in story.triggers],
        "Cause": diagnosis.with_role("cause"),
        "Lead": diagnosis.with_ids(diagnosis.leads),
        "Symptom": one_of_each(weightiest_first(diagnosis.with_role("symptom"))),
        "Restart": [each for each in untold(diagnosis) if each.kind == "restart"],
        "Other outage": [e for e in untold(diagnosis) if e.kind == "note" and is_of_requests(e)],
    }


def _recorded(incident: Evidence) -> Iterator[Moment]:
    if incident.activity["count"].sum() < FEW_EVENTS:
        for event in incident.exemplars.itertuples():
            yield event.time, "Logged", f"{event.file}: {wording.clip(event.message)}"
    for table, what in ((incident.threads, "thread dump"), (incident.heap_classes, "heap dump")):
        taken = table.dropna(subset="time").drop_duplicates(["source", "snapshot"])
        if len(taken):
            files = wording.listing(taken.sort_values("time")["file"].unique(), 2)
            yield taken["time"].min(), "Captured", f"{wording.count(len(taken), what)}: {files}"
