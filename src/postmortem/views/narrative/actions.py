"""What to do: what people have decided on, and the findings' next steps."""

from functools import partial

import pandas as pd

from postmortem.diagnosis.model import Diagnosis
from postmortem.evidence.model import Evidence
from postmortem.views.blocks import Nothing, Part, Said, Section, Table, View
from postmortem.views.narrative import notes
from postmortem.views.telling.following import following

_COLUMNS = ["Action", "For", "Owner", "Due", "Status"]


def actions(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """The team's actions, then those that the findings suggest, then the team's other notes.

    >>> views.actions(case, diagnosis)
    """
    return following(diagnosis, partial(_actions, evidence))


def _actions(evidence: Evidence, diagnosis: Diagnosis) -> View:
    decided = [(Said(e.what), "", e.owner, e.due, e.status) for e in diagnosis.analyst.actions]
    linked = [each for each in diagnosis.findings if each.role == "cause" or each.links]
    steps = pd.DataFrame(
        [
            ((each.service, each.subject), each.next_step, each.service)
            for each in [*linked, *diagnosis.with_ids(diagnosis.leads)]
            if each.next_step
        ],
        columns=["about", "step", "service"],
    )
    steps = steps.drop_duplicates("about").drop_duplicates(["step", "service"])
    rows = [*decided, *((e.step, e.service, "", "", "suggested") for e in steps.itertuples())]
    table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    return Section(
        Part("actions"),
        Table(table.loc[:, table.any()]) if rows else Nothing("The evidence suggests no action."),
        notes.under_headings(evidence.review),
    )
