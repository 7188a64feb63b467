"""What to do: the findings' next steps, and what people wrote."""

import pandas as pd

from postmortem.diagnosis.model import Diagnosis
from postmortem.evidence.model import Evidence
from postmortem.views.blocks import Answer, Facts, Note, Section, Table, View
from postmortem.views.narrative.summary import NOTES, note_heading

_NO_NOTES = Note(
    "Owners, customer impact and lessons are not in the evidence. Add them under [notes] in"
    " incident.toml."
)


def actions(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """What the findings suggest, then what the people who were there wrote in `incident.toml`."""
    linked = [each for each in diagnosis.findings if each.role == "cause" or each.links]
    rows = [
        (each.service, each.subject, each.next_step)
        for each in [*linked, *diagnosis.with_ids(diagnosis.leads)]
        if each.next_step
    ]
    steps = pd.DataFrame(rows, columns=["Service", "About", "Suggested action"])
    steps = steps.drop_duplicates(["Service", "About"])
    notes = evidence.review.notes
    written = [(note_heading(key), "; ".join(notes[key])) for key in notes if key not in NOTES]
    return Section(
        Table(steps) if rows else Answer("The evidence suggests no action."),
        Facts(written) if written else _NO_NOTES,
    )
