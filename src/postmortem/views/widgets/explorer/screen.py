"""What the widget shows at a stop, as plain data. The browser sets all of it as text."""

from collections.abc import Mapping
from itertools import starmap
from typing import Any

import polars as pl

from postmortem import wording
from postmortem.analysis.logs import search as searching
from postmortem.analysis.logs.search import MARK, Found, Search
from postmortem.errors import printable
from postmortem.readers.logs.levels import LEVELS
from postmortem.views.widgets.explorer import filters
from postmortem.views.widgets.explorer.source import Source
from postmortem.views.widgets.explorer.trail import Stop, Trail

Data = dict[str, Any]

_BARS, _PATTERNS, _IDS = 160, 200, 3
_BRIEF, _AROUND_A_HIT, _WHOLE = 300, 60, 20_000  # characters


def screen(trail: Trail) -> Data:
    source, stop = trail.source, trail.here
    shown: Data = {"has_back": len(trail.stops) > 1}
    if stop.file:
        return shown | {"page": _page_of_file(source, stop)}
    if not trail.has_events:
        return shown | {"unloaded": source.size}
    found = source.found(stop.search)
    return shown | {
        "form": _form(stop),
        "choices": _choices(source, stop.search),
        "bars": _bars(source, found),
        "patterns": _patterns(found),
        "has_baseline": bool(len(source.evidence.baseline.activity)),
        "page": _page_of_hits(source, stop, found.hits),
    }


def _form(stop: Stop) -> Data:
    search = stop.search
    times = {"since": filters.spelt(search.since), "until": filters.spelt(search.until)}
    return vars(search) | times | {"hidden": list(search.hidden), "around": stop.around}


def _choices(source: Source, search: Search) -> dict[str, list[tuple[str, str]]]:
    """Each a value and its label."""
    incident = [run for run in source.evidence.incident.runs if run in source.spans]
    runs = [run for run in source.spans if run and ([run] != incident or run == search.run)]
    chosen = {"service": search.service, "origin": search.origin}
    names = {name: {*source.events[name].unique(), each} - {""} for name, each in chosen.items()}
    values = {"level": LEVELS, **{name: sorted(each) for name, each in names.items()}}
    return {
        name: [("", first), *((each, printable(each)) for each in others)]
        for name, first, others in [
            ("run", wording.listing(incident) or "incident", runs),
            *((name, "all", each) for name, each in values.items()),
        ]
    }


def _bars(source: Source, found: Found) -> Data | None:
    if not (span := source.spans.get(found.search.run)):
        return None
    start, end = (each.timestamp() * 1000 for each in span)
    step = (end - start) / _BARS
    filled = found.bars(start, step, _BARS).rows()
    return {"start": start, "step": step, "count": _BARS, "filled": filled}


def _patterns(found: Found) -> Data:
    listed = found.patterns.head(_PATTERNS).iter_rows(named=True)
    return {
        "rows": [each | {"text": printable(each["pattern"])} for each in listed],
        "count": len(found.patterns),
        "new": len(found.patterns.filter(usual=0)),
    }


def _page_of_hits(source: Source, stop: Stop, hits: pl.DataFrame) -> Data:
    events = searching.with_neighbours(
        source.events, hits.slice(stop.start, stop.page_size), stop.around
    )
    events = events.with_columns(is_hit=pl.col("order").is_in(hits["order"].implode()))
    wholes = searching.marked([_bounded(text) for text in events["text"]], stop.search)
    lines = starmap(searching.headline, events["text", "fields"].rows())
    heads = searching.marked([wording.clip(line, _BRIEF) for line in lines], stop.search)
    rows = [
        _row(stop, event["file"], event["line"], head + _later_hit(head, whole), whole)
        | _about(event)
        for event, head, whole in zip(events.iter_rows(named=True), heads, wholes, strict=True)
    ]
    return {
        "title": f"{wording.count(len(hits), 'event')} selected",
        "rows": rows,
        "start": stop.start,
        "end": min(stop.start + stop.page_size, len(hits)),
        "size": stop.page_size,
        "count": len(hits),
        "has_more": stop.start + stop.page_size < len(hits),
    }


def _page_of_file(source: Source, stop: Stop) -> Data:
    size = 1 if source.is_export(stop.file) else stop.page_size
    lines = source.lines(stop.file, stop.start + 1, size + 1)
    texts = [printable(_bounded(text)) for text in lines[:size]]
    rows = [
        _row(stop, stop.file, number, wording.clip(text, _BRIEF), text)
        for number, text in enumerate(texts, stop.start + 1)
    ]
    return {
        "title": printable(stop.file),
        "rows": rows,
        "start": stop.start,
        "end": stop.start + len(rows),
        "size": size,
        "has_more": len(lines) > size,
    }


def _row(stop: Stop, file: str, line: int, brief: str, whole: str) -> Data:
    """Texts are sent in pieces, of which every second is a hit."""
    return {
        "file": file,
        "line": line,
        "place": printable(f"{file}:{line}"),
        "is_sought": (file, line) == stop.sought,
        "brief": brief.split(MARK),
        "whole": whole.split(MARK),
    }


def _about(event: Mapping[str, Any]) -> Data:
    return {
        "time": f"{event['time']:%Y-%m-%d %H:%M:%S.%f}"[:-3],
        "who": printable(event["instance"]),
        "more": event["text"].count("\n") - bool(event["fields"]),
        "ids": searching.request_ids(event["text"][:_WHOLE])[:_IDS],
        **{name: event[name] for name in ("level", "group", "is_hit")},
    }


def _later_hit(head: str, whole: str) -> str:
    """The words around the first hit, where the head does not show why the event is selected."""
    if MARK in head or (hit := whole.find(MARK)) < 0:
        return ""
    start = max(hit - _AROUND_A_HIT, whole.rfind("\n", 0, hit) + 1)
    return "\n… " + wording.clip(whole[start:].partition("\n")[0].lstrip(), 3 * _AROUND_A_HIT)


def _bounded(text: str) -> str:
    more = len(text) - _WHOLE
    return f"{text[:_WHOLE]}… and {wording.count(more, 'more character')}" if more > 0 else text
