"""What people decided and wrote, as `incident.toml` holds it."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, time
from typing import Any

from postmortem import masking
from postmortem.errors import InputError
from postmortem.evidence.settings import values
from postmortem.evidence.settings.values import Kinds
from postmortem.masking.prose import mask_prose

MARKS = ("started", "detected", "mitigated", "resolved")

_TEXT, _LIST, _TABLE = (str,), (list, tuple), (dict,)
KINDS: Kinds = {
    "severity": (str, int), "owner": _TEXT, "cause": _TEXT, "dismissed": _TABLE, "notes": _TABLE,
    "timeline": _LIST, "actions": _LIST, "pins": _LIST, "views": _TABLE,
}  # fmt: skip
_ENTRY: Kinds = {"time": (*values.TIMES, time), "what": _TEXT, "marks": _TEXT}
_ACTION: Kinds = {"what": _TEXT, "owner": _TEXT, "due": (str, date), "status": _TEXT}
_PIN: Kinds = {
    "file": _TEXT, "line": (int,), "begins": _TEXT,
    "chart": _TEXT, "ranges": _TABLE, "hidden": _LIST, "note": _TEXT,
}  # fmt: skip

Mask = Callable[[str], str]


@dataclass(frozen=True)
class Entry:
    """A line of the timeline."""

    time: str  # ISO 8601, in UTC
    what: str
    marks: str = ""  # one of MARKS


@dataclass(frozen=True)
class Action:
    what: str
    owner: str = ""
    due: str = ""
    status: str = ""


@dataclass(frozen=True)
class Pin:
    """A line of a file; or a chart by its caption, with its axes' ranges and its hidden series."""

    note: str = ""
    file: str = ""
    line: int = 0
    begins: str = ""  # how the line began, by which it shows that the file has changed
    chart: str = ""
    ranges: Mapping[str, Sequence[str | float]] = field(default_factory=dict)
    hidden: Sequence[str] = field(default_factory=list)
    quote: str = ""  # the line itself, once it has been looked up


@dataclass(frozen=True)
class Review:
    severity: str = ""
    owner: str = ""
    cause: str = ""  # a finding's id, or a sentence
    dismissed: Mapping[str, str] = field(default_factory=dict)  # the reason, by a finding's id
    timeline: tuple[Entry, ...] = ()
    actions: tuple[Action, ...] = ()
    pins: tuple[Pin, ...] = ()
    notes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    views: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # what widgets kept


def is_an_id(text: str) -> bool:
    """Such as `blocked-sessions:postgres:orders`. A sentence has spaces."""
    return bool(re.fullmatch(r"[a-z][a-z-]*:\S+", text))


def read(stated: Mapping[str, Any], patterns: tuple[str, ...] | None) -> Review:
    """Masked unless `patterns` is None, as people paste commands and log lines into their words."""

    def mask(text: str) -> str:
        return text if patterns is None or not text else mask_prose(text, patterns)

    def note(key: str, text: str) -> str:
        # A sentence under a heading such as `credentials` is no secret, but a lone word may be.
        is_lone = patterns is not None and " " not in text
        return mask(masking.mask_values([key], [text])[0] if is_lone else text)

    cause, tz = stated.get("cause", "").strip(), stated.get("tz")
    values.check(dismissed := stated.get("dismissed", {}), dict.fromkeys(dismissed, _TEXT))
    values.check(views := stated.get("views", {}), dict.fromkeys(views, _TABLE))
    return Review(
        severity=mask(str(stated.get("severity", ""))),
        owner=mask(stated.get("owner", "")),
        cause=cause if is_an_id(cause) else mask(cause),
        dismissed={name: mask(reason) for name, reason in dismissed.items()},
        timeline=tuple(_entry(e, tz, mask) for e in _rows(stated, "timeline", _ENTRY, "time")),
        actions=tuple(
            Action(**{key: mask(str(value)) for key, value in each.items()})
            for each in _rows(stated, "actions", _ACTION, "what")
        ),
        pins=tuple(_pin(each, mask) for each in _rows(stated, "pins", _PIN)),
        notes={
            mask(key): tuple(note(key, text) for text in values.texts(value))
            for key, value in stated.get("notes", {}).items()
        },
        views=views,
    )


def _rows(
    stated: Mapping[str, Any], name: str, kinds: Kinds, *needed: str
) -> Iterator[dict[str, Any]]:
    for row in stated.get(name, ()):
        if not isinstance(row, dict):
            raise InputError(f"each of {name} should be a table headed [[{name}]], not {row!r}")
        values.check(row, kinds)
        if lacking := [key for key in needed if not row.get(key)]:
            raise InputError(f"one of [[{name}]] has no {lacking[0]}")
        yield row


def _entry(row: Mapping[str, Any], tz: str | None, mask: Mask) -> Entry:
    if (marks := row.get("marks", "").strip().lower()) not in ("", *MARKS):
        raise InputError(f"marks should be one of {', '.join(MARKS)}, not {row['marks']!r}")
    if not (what := row.get("what") or marks.capitalize()):
        raise InputError("one of [[timeline]] has no what")
    return Entry(
        values.time("time", row["time"], tz).astimezone(UTC).isoformat(), mask(what), marks
    )


def _pin(row: Mapping[str, Any], mask: Mask) -> Pin:
    words = {key: mask(row.get(key, "")) for key in ("note", "file", "chart")}
    pin = Pin(**{**row, **words, "hidden": [mask(str(each)) for each in row.get("hidden", ())]})
    if not pin.chart and not (pin.file and pin.line > 0):
        raise InputError("one of [[pins]] has neither a file and a line, nor a chart")
    for axis, ends in pin.ranges.items():
        if not (isinstance(ends, list) and len(ends) == 2 and all(map(_is_an_end, ends))):
            raise InputError(
                f"a pin's range of {axis} should be two numbers, or two times in quotes"
            )
    return pin


def _is_an_end(value: object) -> bool:
    if isinstance(value, str):
        return bool(re.fullmatch(r"[\d:.T -]+", value))
    return isinstance(value, int | float) and math.isfinite(value)
