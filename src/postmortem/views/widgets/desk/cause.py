"""The desk's first tab: which finding is the cause, and which are beside the point."""

from collections.abc import Iterator
from typing import Any

import ipywidgets as widgets

from postmortem import wording
from postmortem.diagnosis import diagnose
from postmortem.errors import InputError
from postmortem.evidence.model import Evidence
from postmortem.evidence.settings import edits
from postmortem.evidence.settings.review import is_an_id
from postmortem.evidence.settings.store import Change
from postmortem.views.blocks import Note, Section, framed
from postmortem.views.telling.findings import Line
from postmortem.views.telling.following import on_save
from postmortem.views.widgets.desk.form import Clerk, Saved, field, needed, row, unmasked


def cause_tab(clerk: Clerk) -> Any:
    chooser, shown = _chooser(clerk.evidence)
    reason = field("Reason", "Why it is beside the point, if you dismiss it")
    own = field("Own cause", "In one sentence, if no finding has it")

    def chosen() -> str:
        if not chooser.value:
            raise InputError("not saved: choose a finding first")
        return str(chooser.value)

    def dismiss() -> Iterator[Change]:
        yield edits.put("dismissed", chosen(), value=needed(reason))
        if clerk.evidence.review.cause == chosen():
            yield edits.put("cause", value="")

    def write() -> Iterator[Change]:
        # Such as `db:pool` must not be taken for a finding's id.
        words = unmasked(needed(own))
        yield edits.put("cause", value=words.replace(":", ": ", 1) if is_an_id(words) else words)

    def confirm() -> Iterator[Change]:
        yield edits.put("cause", value=chosen())
        if not is_an_id(written := clerk.evidence.review.cause):
            own.value = own.value or written  # so that one click brings it back

    return widgets.VBox(
        [
            chooser,
            shown,
            reason,
            row(
                clerk.button("Confirm as the cause", confirm),
                clerk.button("Dismiss", dismiss, [reason]),
            ),
            own,
            row(clerk.button("Save as the cause", write, [own])),
            clerk.listing(lambda: _decided(clerk.evidence)),
        ]
    )


def _chooser(evidence: Evidence) -> tuple[Any, Any]:
    """The findings as they are ranked now, and beneath them the one that is chosen."""
    chooser = widgets.Dropdown(
        description="Finding",
        layout={"width": "calc(100% - 4px)"},
        style={"description_width": "7em"},
    )
    shown = widgets.HTML()

    def show(_change: object = None) -> None:
        found = [each for each in diagnose(evidence).findings if each.id == chooser.value]
        shown.value = framed(Section(*(Section(Line(e), Note(e.id)) for e in found)).html())

    def fill() -> None:
        diagnosis = diagnose(evidence)
        chooser.options = [
            (wording.clip(f"{'lead' if e.id in diagnosis.leads else e.role}: {e.title}", 170), e.id)
            for e in diagnosis.findings
            if e.analyst != "written"
        ]
        chooser.index = 0 if chooser.options else None
        show()

    chooser.observe(show, "value")
    fill()
    on_save(fill)
    return chooser, shown


def _decided(evidence: Evidence) -> Iterator[Saved]:
    review, diagnosis = evidence.review, diagnose(evidence)
    titles = {each.id: each.title for each in diagnosis.findings}
    titles |= {each.id: each.title for each in diagnosis.analyst.dismissed}

    def called(name: str) -> str:
        lost = ", which no longer matches" if is_an_id(name) else ""
        return titles.get(name) or evidence.masked(name) + lost

    if review.cause:
        yield f"Cause: {called(review.cause)}", edits.put("cause", value="")
    for name, because in review.dismissed.items():
        yield f"Dismissed: {called(name)}. {because}", edits.put("dismissed", name, value="")
