"""How long it took to detect, to mitigate and to resolve."""

from datetime import datetime

import pandas as pd

from postmortem import wording
from postmortem.diagnosis.model import Diagnosis
from postmortem.evidence.model import Evidence
from postmortem.views.blocks import Fact
from postmortem.views.narrative.impact import was_under_way
from postmortem.views.narrative.timeline.notices import notices_near
from postmortem.views.telling import phrases

_HEADINGS = {
    "detected": "Time to detect",
    "mitigated": "Time to mitigate",
    "resolved": "Time to resolve",
}
_ALWAYS = ("detected", "mitigated")  # their lack is worth a reader's notice


def marked(diagnosis: Diagnosis) -> dict[str, datetime]:
    """When it first was detected, and so on. It is over when it was last said to be."""
    entries = sorted((datetime.fromisoformat(e.time), e.marks) for e in diagnosis.analyst.timeline)
    last = {mark: time for time, mark in entries if mark}
    first = {mark: time for time, mark in reversed(entries) if mark in ("started", "detected")}
    return last | first


def response_times(incident: Evidence, diagnosis: Diagnosis) -> list[Fact]:
    """Each counted from the start that a person entered, or else from the first sign of harm."""
    marks, harm = marked(diagnosis), diagnosis.impact
    seen = datetime.fromisoformat(harm.start) if harm and harm.start else None
    if not (start := marks.get("started", seen)):
        return []
    is_exact = "started" in marks or not was_under_way(diagnosis)
    ends = {mark: (time, "the analyst's entry") for mark, time in marks.items()}
    ends = _first_alarm(incident, diagnosis, start) | ends
    return [
        (heading, _took(start, *ends[mark], is_exact) if mark in ends else "Not recorded.")
        for mark, heading in _HEADINGS.items()
        if mark in ends or mark in _ALWAYS
    ]


def _first_alarm(
    incident: Evidence, diagnosis: Diagnosis, start: datetime
) -> dict[str, tuple[datetime, str]]:
    """One that went off earlier may be about anything."""
    rows = notices_near(incident, diagnosis)
    alarms = rows[(rows["kind"] != "chat") & ~rows["text"].str.startswith("Resolved")]
    alarms = alarms[alarms["time"] >= pd.Timestamp(start).floor("s")]
    if alarms.empty:
        return {}
    return {"detected": (alarms["time"].iloc[0], f"the first {alarms['kind'].iloc[0]}")}


def _took(start: datetime, end: datetime, what: str, is_exact: bool) -> str:
    seconds = phrases.seconds_between(start, end)
    spell = wording.clock if start.date() == end.date() else wording.moment
    at = f"{what} at {spell(end)}"
    if seconds < 0:
        return f"Not known: {at} is before the start, at {spell(start)}."
    span = f"from {spell(start)} to {at}"
    return f"{'' if is_exact else 'At least '}{wording.duration(seconds)}, {span}."
