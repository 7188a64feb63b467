"""The desk's tabs, one for each thing that people add."""

import re
from collections.abc import Iterator
from dataclasses import astuple
from datetime import UTC, date, datetime
from typing import Any

import ipywidgets as widgets

from postmortem import wording
from postmortem.diagnosis import diagnose
from postmortem.errors import InputError
from postmortem.evidence.model import Evidence
from postmortem.evidence.settings import edits, values
from postmortem.evidence.settings.review import MARKS
from postmortem.evidence.settings.store import Change
from postmortem.views import decisions
from postmortem.views.blocks import Hint, framed
from postmortem.views.widgets.desk.cause import cause_tab
from postmortem.views.widgets.desk.chart_pins import ChartPins
from postmortem.views.widgets.desk.form import Clerk, Saved, field, needed, row

_NOTES = {
    "summary": "What happened, for someone who was not there",
    "impact": "What customers and the business lost",
    "trigger": "What set it off",
    "fix": "What was done, and whether it holds",
    "lessons": "What went well, what went wrong, and where you were lucky",
}
_HOW_TO_PIN = Hint(
    "Pin a line in the log explorer. To pin a chart, zoom it and press “Pin this view” beneath it."
)


def desk(evidence: Evidence) -> Any:
    clerk = Clerk(evidence)
    tabs = {
        "Cause": cause_tab(clerk),
        "Timeline": _timeline(clerk),
        "Actions": _actions(clerk),
        "Pins": _pins(clerk),
        "Notes": _notes(clerk),
    }
    box = widgets.VBox(
        [widgets.Tab(list(tabs.values()), titles=list(tabs)), clerk.status, ChartPins(evidence)]
    )
    return box.add_class("pm-desk")


def _timeline(clerk: Clerk) -> Any:
    day = _day_of(clerk.evidence)
    time = field("Time (UTC)", f"09:21, or {day} 09:21:30")
    what = field("What", "Paged; rolled back; told customers")
    marks = widgets.Dropdown(
        description="Marks", options=["", *MARKS], style={"description_width": "7em"}
    )

    def add() -> Iterator[Change]:
        typed = needed(time)
        dated = re.sub(
            r"^(\d\d?):(\d\d)(:\d\d)?\b", lambda t: f"{day} {t[1]:0>2}:{t[2]}{t[3] or ':00'}", typed
        )
        at = values.time("not saved", dated, "UTC").astimezone(UTC)
        yield edits.append("timeline", {"time": at, "what": needed(what), "marks": marks.value})

    def saved() -> Iterator[Saved]:
        for place, each in enumerate(clerk.evidence.review.timeline):
            at = wording.moment(datetime.fromisoformat(each.time))
            yield _joined(at, each.what, each.marks), edits.remove("timeline", place)

    button = clerk.button("Add to the timeline", add, [time, what, marks])
    return widgets.VBox([time, what, marks, row(button), clerk.listing(saved)])


def _day_of(evidence: Evidence) -> date:
    """On which a time with no date is taken to be."""
    harm, span = diagnose(evidence).impact, evidence.judged.incident.period
    if harm and harm.start:
        return datetime.fromisoformat(harm.start).date()
    return (span[0] if span else datetime.now(UTC)).date()


def _actions(clerk: Clerk) -> Any:
    what, owner, due = field("What"), field("Who"), field("Due", "2026-03-11")

    def add() -> Iterator[Change]:
        action = {"what": needed(what), "owner": owner.value.strip(), "due": _date(due.value)}
        yield edits.append("actions", action)

    def saved() -> Iterator[Saved]:
        for place, each in enumerate(clerk.evidence.review.actions):
            yield _joined(*astuple(each)), edits.remove("actions", place)

    button = clerk.button("Add the action", add, [what, owner, due])
    return widgets.VBox([what, owner, due, row(button), clerk.listing(saved)])


def _date(typed: str) -> date | str:
    """Words such as “next sprint” stay as they are."""
    try:
        return date.fromisoformat(typed.strip())
    except ValueError:
        return typed.strip()


def _pins(clerk: Clerk) -> Any:
    def saved() -> Iterator[Saved]:
        for place, each in enumerate(clerk.evidence.review.pins):
            yield _joined(decisions.pinned(each), each.note), edits.remove("pins", place)

    return widgets.VBox([widgets.HTML(framed(_HOW_TO_PIN.html())), clerk.listing(saved)])


def _notes(clerk: Clerk) -> Any:
    review = clerk.evidence.review
    controls: dict[tuple[str, ...], Any] = {
        ("severity",): field("Severity", "SEV-2", review.severity),
        ("owner",): field("Owner", "A team", review.owner),
    }
    for key, example in _NOTES.items():
        written = "\n".join(review.notes.get(key, ()))
        controls["notes", key] = field(key.capitalize(), example, written, rows=2)
    shown = {keys: control.value for keys, control in controls.items()}

    def changed() -> Iterator[Change]:
        # The others show masked text, which must not take the place of what the file has.
        typed = {keys: e.value for keys, e in controls.items() if e.value != shown[keys]}
        if not typed:
            raise InputError("nothing has changed")
        return (edits.put(*keys, value=words.strip()) for keys, words in typed.items())

    def save(_button: object) -> None:
        if clerk.submit(changed):
            shown.update({keys: control.value for keys, control in controls.items()})

    button = widgets.Button(description="Save the notes", layout={"width": "auto"})
    button.on_click(save)
    return widgets.VBox([*controls.values(), row(button)])


def _joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))
