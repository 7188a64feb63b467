"""The incident in time: each service on one UTC axis, and the moments that make the story."""

from functools import partial

import pandas as pd

from postmortem import wording
from postmortem.diagnosis.model import Diagnosis
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Column, Facts, Missing, Note, Part, Section, Table, View
from postmortem.views.narrative.timeline.moments import CHANGES, moments_of
from postmortem.views.narrative.timeline.panels import panels_of
from postmortem.views.narrative.timeline.response import response_times
from postmortem.views.telling.following import following

_NO_TIMES = Missing("evidence that states times", "logs or metrics")


def timeline(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """What machines and people did, in order, with the time to detect and to mitigate.

    >>> views.timeline(case, diagnosis)
    """
    if not (runs := evidence.judged.incident.runs):
        return _NO_TIMES
    incident = evidence.judged.only(run=runs[0])
    notes = [f"Of {len(runs)} runs, this shows “{runs[0]}”."] * (len(runs) > 1)
    if incident.apart:
        notes.append(
            f"Left off, as their clocks could not be aligned: {wording.listing(incident.apart)}."
        )
    chart = _chart(evidence, incident, diagnosis)
    return Section(chart, following(diagnosis, partial(_listed, incident, bool(chart), notes)))


def _chart(evidence: Evidence, incident: Evidence, diagnosis: Diagnosis) -> View | None:
    if not (panels := panels_of(evidence, incident, diagnosis)):
        return None
    moments = moments_of(incident, diagnosis)
    changes = moments.loc[moments["part"].isin(CHANGES), "time"].dropna()
    onsets = [pd.Timestamp(each.onset) for each in diagnosis.with_role("symptom") if each.onset]
    marks = [*map(charts.mark_at, changes), *map(charts.onset_at, sorted(onsets)[:1])]
    return charts.panels("the incident on one UTC timeline", panels, shapes=marks)


def _listed(incident: Evidence, is_charted: bool, notes: list[str], diagnosis: Diagnosis) -> View:
    moments = moments_of(incident, diagnosis)
    if not is_charted and moments["time"].isna().all():
        return _NO_TIMES
    spell = wording.clock if moments["time"].dt.date.nunique() == 1 else wording.moment
    columns: dict[str, Column] = {"When": ("time", spell), "Part": "part", "What": "what"}
    return Section(
        Part("timeline"),
        Facts(response_times(incident, diagnosis)),
        Table(moments, columns),
        *map(Note, notes),
    )
