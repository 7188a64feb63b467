"""A search as people state it: typed into the widget, passed from code, or in `incident.toml`."""

import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime, time, timedelta
from typing import Any

from postmortem import wording
from postmortem.analysis.logs.search import Search
from postmortem.errors import InputError
from postmortem.readers.logs import levels

Span = tuple[datetime, datetime]

_TIMES = ("since", "until")
_DEFAULTS = {name: value for name, value in asdict(Search()).items() if name not in _TIMES}
_KINDS = {str: "text", bool: "true or false", tuple: "a list of patterns"}


def read(stated: Mapping[str, Any], spans: Mapping[str, Span]) -> Search:
    """None of it is trusted. `spans` has each run's, which gives a time of day its date."""
    search = Search(**{name: _checked(name, stated[name]) for name in stated if name not in _TIMES})
    if search.run and search.run not in spans:
        runs = wording.listing(filter(None, spans), 10) or "none"
        raise InputError(f"no run with logs is named “{search.run}”; there are {runs}")
    start, end = spans.get(search.run) or 2 * (datetime.fromtimestamp(0, UTC),)
    since = moment(stated.get("since"), (start, end))
    until = moment(stated.get("until"), (since or start, max(since or end, end)))
    return replace(search, since=since, until=until)


def stated(search: Search) -> dict[str, Any]:
    """What is set, in TOML's types."""
    values = asdict(search) | {"hidden": list(search.hidden)}
    return {name: value for name, value in values.items() if value}


def moment(typed: object, span: Span) -> datetime | None:
    """In UTC unless it says otherwise. A time of day is on the day that brings it nearest."""
    text = str(typed or "").strip().upper().removesuffix("UTC").strip()
    if not text:
        return None
    text = re.sub(r"(?<![\d:+-])(?=\d:\d\d)", "0", text, count=1)
    try:
        if re.match(r"\d\d:", text):
            return _nearest(time.fromisoformat(text), *span)
        found = datetime.fromisoformat(text)
        return found.replace(tzinfo=found.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        example = "09:15, 09:15:30 or 2026-03-04T09:15:00Z"
        raise InputError(f"“{typed}” is not a time such as {example}") from None


def spelt(when: datetime | None) -> str:
    """As `moment` reads it back."""
    return f"{when:%Y-%m-%d %H:%M:%S.%f}".rstrip("0").rstrip(".") if when else ""


def in_words(search: Search) -> list[str]:
    """What holds of the selected events, each to follow "events"."""
    holding = "matching the expression" if search.regex else "holding"
    said = [
        (search.run, f"of the run {search.run}"),
        (search.service, f"of the service {search.service}"),
        (search.origin, f"in {search.origin}"),
        (search.level, f"at level {search.level} or above"),
        (search.since, f"from {spelt(search.since)} UTC"),
        (search.until, f"until {spelt(search.until)} UTC"),
        (search.text, f"{holding} “{search.text}”"),
        (search.exclude, f"not {holding} “{search.exclude}”"),
        (search.request, f"stating the id {search.request}"),
        (search.new, "of patterns that the baseline lacks"),
        (search.pattern, f"of the pattern “{search.pattern}”"),
        *((True, f"not of the pattern “{each}”") for each in search.hidden),
    ]
    return [words for is_set, words in said if is_set]


def _checked(name: str, value: Any) -> Any:
    if name not in _DEFAULTS:
        raise InputError(f"“{name}” is no filter; there are {', '.join([*_DEFAULTS, *_TIMES])}")
    kind = type(_DEFAULTS[name])
    value = tuple(value) if isinstance(value, list) else value
    if not isinstance(value, kind) or (kind is tuple and {*map(type, value)} - {str}):
        raise InputError(f"{name} should be {_KINDS[kind]}, not {value!r}")
    if name == "level" and value:
        if level := levels.named(value):
            return level
        raise InputError(f"“{value}” is no level; there are {', '.join(levels.LEVELS)}")
    return value


def _nearest(clock: time, start: datetime, end: datetime) -> datetime:
    first = datetime.combine(start.date(), clock, clock.tzinfo or UTC).astimezone(UTC)
    days = (first + timedelta(days) for days in range(-1, 3))
    return min(days, key=lambda each: max(start - each, each - end, timedelta()))
