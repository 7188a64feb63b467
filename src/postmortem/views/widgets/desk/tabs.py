"""The desk's tabs, one for each thing that people add."""

import re
from collections.abc import Iterator
from dataclasses import astuple
from datetime import UTC, date, datetime, timedelta
from typing import Any

import ipywidgets as widgets

from postmortem import wording
from postmortem.diagnosis import diagnose
from postmortem.errors import InputError
from postmortem.evidence.model import Evidence
from postmortem.evidence.settings import edits, values
from postmortem.evidence.settings.review import MARKS
from postmortem.evidence.settings.store import Change
from postmortem.views.blocks import Hint, framed
from postmortem.views.telling import decisions
from postmortem.views.widgets.desk.cause import cause_tab
from postmortem.views.widgets.desk.chart_pins import ChartPins
from postmortem.views.widgets.desk.form import Clerk, Saved, field, needed, row
from postmortem.views.widgets.desk.notes import notes_tab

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
        "Notes": notes_tab(clerk),
    }
    box = widgets.VBox(
        [widgets.Tab(list(tabs.values()), titles=list(tabs)), clerk.status, ChartPins(evidence)]
    )
    return box.add_class("pm-desk")


def _timeline(clerk: Clerk) -> Any:
    time = field("Time (UTC)", f"09:21, or {_start(clerk.evidence):%Y-%m-%d} 09:21:30")
    what = field("What", "Paged; rolled back; told customers")
    marks = widgets.Dropdown(
        description="Marks", options=["", *MARKS], style={"description_width": "7em"}
    )

    def add() -> Iterator[Change]:
        at = _time(needed(time), _start(clerk.evidence), marks.value)
        yield edits.append("timeline", {"time": at, "what": needed(what), "marks": marks.value})

    def saved() -> Iterator[Saved]:
        for place, each in enumerate(clerk.evidence.review.timeline):
            at = wording.moment(datetime.fromisoformat(each.time))
            yield _joined(at, each.what, each.marks), edits.remove("timeline", place)

    button = clerk.button("Add to the timeline", add, [time, what, marks])
    return widgets.VBox([time, what, marks, row(button), clerk.listing(saved)])


def _start(evidence: Evidence) -> datetime:
    harm, span = diagnose(evidence).impact, evidence.judged.incident.period
    if harm and harm.start:
        return datetime.fromisoformat(harm.start)
    return span[0] if span else datetime.now(UTC)


def _time(typed: str, start: datetime, marks: str) -> datetime:
    """With no date, it is on the day of the start; but a response cannot be hours before that."""
    if not (clock := re.fullmatch(r"(\d\d?):(\d\d)(:\d\d)?(.*)", typed)):
        return values.time("not saved", typed, "UTC").astimezone(UTC)
    hour, minute, second, zone = clock.groups()
    at = _time(f"{start:%Y-%m-%d} {hour:0>2}:{minute}{second or ':00'}{zone}", start, marks)
    if marks not in ("", "started") and at < start - timedelta(hours=1):
        raise InputError(
            f"not saved: {wording.moment(at)} is before the harm, so type its date too"
        )
    return at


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


def _joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))
