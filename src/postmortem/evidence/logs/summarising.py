"""Summarise logs a part at a time, here or on a Dask cluster. Both run the same function."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, islice, pairwise
from typing import Any

import polars as pl

from postmortem import masking
from postmortem.analysis.logs import patterns, summary
from postmortem.analysis.logs.summary import Summary
from postmortem.analysis.requests import traffic
from postmortem.errors import InputError
from postmortem.evidence.logs import cluster, untimed
from postmortem.knowledge import Signature
from postmortem.readers.files import BLOCK_BYTES, File, Options
from postmortem.readers.logs import events, requests, secrets
from postmortem.readers.logs.layout import Layout
from postmortem.readers.texts import split_lines

PART_BYTES = 256 * 2**20
_PROBE_BYTES = 2**20
_MERGED_AT_ONCE = 8  # chunks

Window = tuple[datetime | None, datetime | None]
Event = tuple[datetime, str]  # its time, and its first line


@dataclass(frozen=True)
class Sought:
    """What to look for while a log is read."""

    signatures: Sequence[Signature]
    hints: Mapping[str, tuple[str, ...]]  # by the name of a format that may sit inside a log
    openings: Sequence[str]  # the first line of each log


@dataclass(frozen=True)
class Part:
    """A byte range that holds whole events, or all of a file that cannot be entered midway."""

    file: File
    layout: Layout
    units: requests.Units
    window: Window
    sought: Sought
    repeats: pl.Series | None = None  # the lines of events to leave out
    span: tuple[int, int] | None = None

    @property
    def size(self) -> int:
        return self.span[1] - self.span[0] if self.span else self.file.path.stat().st_size


@dataclass
class Digest:
    """What is kept of some consecutive lines. Their numbers count from the first of them."""

    summaries: list[Summary] = field(default_factory=list)
    traffic: list[pl.DataFrame] = field(default_factory=list)
    untimed: list[pl.DataFrame] = field(default_factory=list)
    emitters: set[tuple[str | None, str | None]] = field(default_factory=set)  # as lines state them
    openings: set[Event] = field(default_factory=set)  # that were sought, and are here
    lines: int = 0
    logged: int = 0  # events, in the window or not
    events: int = 0
    skipped: int = 0
    first_skipped: int | None = None
    times: list[datetime] = field(default_factory=list)  # earliest and latest, window or not
    hinted: set[str] = field(default_factory=set)  # formats that may sit inside the log
    notes: list[str] = field(default_factory=list)
    error: str | None = None

    def extend(self, *digests: "Digest") -> None:
        for following in digests:
            self._append(following)
        self.summaries = [summary.merge(self.summaries)] if self.summaries else []
        self.traffic = [traffic.merge(self.traffic)] if len(self.traffic) > 1 else self.traffic
        self.untimed = [untimed.merge(self.untimed)] if self.untimed else []

    def _append(self, following: "Digest") -> None:
        shift = pl.col("line") + self.lines
        self.summaries += [
            replace(s, exemplars=s.exemplars.with_columns(shift)) for s in following.summaries
        ]
        self.traffic += [table.with_columns(shift) for table in following.traffic]
        self.untimed += [table.with_columns(shift) for table in following.untimed]
        self.emitters |= following.emitters
        if following.first_skipped and not self.first_skipped:
            self.first_skipped = self.lines + following.first_skipped
        self.lines += following.lines
        self.logged += following.logged
        self.events += following.events
        self.openings |= following.openings
        self.skipped += following.skipped
        times = self.times + following.times
        self.times = [min(times), max(times)] if times else []
        self.hinted |= following.hinted
        self.notes += following.notes
        self.error = self.error or following.error


def within(table: pl.DataFrame, window: Window) -> pl.DataFrame:
    since, until = window
    table = table.filter(pl.col("time") >= since) if since else table
    return table.filter(pl.col("time") < until) if until else table


def parts(whole: Part) -> list[Part]:
    file, size = whole.file, whole.size
    if size <= PART_BYTES or not file.is_seekable_text or whole.repeats is not None:
        return [whole]
    offsets = range(PART_BYTES, size, PART_BYTES)
    cuts = {_next_event(file, whole.layout, offset) for offset in offsets}
    edges = sorted({0, size} | {cut for cut in cuts if cut})
    return [replace(whole, span=span) for span in pairwise(edges)]


def _next_event(file: File, layout: Layout, offset: int) -> int | None:
    with file.path.open("rb") as raw:
        raw.seek(offset)
        probe = raw.read(_PROBE_BYTES)
    line = layout.opening_line(file.decode(probe[: probe.rfind(b"\n") + 1]))
    return offset + events.offset_of(probe, line) if line else None


def digest(part: Part) -> Digest:
    """The function that runs on a worker."""
    whole, file = Digest(), replace(part.file, notes=[])
    try:
        chunks = events.chunks(file, part.layout, part.span)
        first = next(chunks, b"")
        known = _free_text(first, part) if len(first) > BLOCK_BYTES // 2 else set()
        work = _with_own_repeats(chain([first], chunks), part)
        digested = events.in_parallel(lambda each: _digest_chunk(*each, known), work)
        while batch := list(islice(digested, _MERGED_AT_ONCE)):
            whole.extend(*batch)
    except InputError as error:
        whole.error = str(error)
    whole.notes += file.notes
    return whole


def _with_own_repeats(chunks: Iterable[bytes], part: Part) -> Iterator[tuple[bytes, Part]]:
    """A chunk numbers its lines from one."""
    for chunk in chunks:
        yield chunk, part
        if part.repeats is not None:
            part = replace(part, repeats=part.repeats.cast(pl.Int64) - chunk.count(b"\n"))


def without(table: pl.DataFrame, lines: pl.Series | None) -> pl.DataFrame:
    if lines is None:
        return table
    return table.filter(~pl.col("line").cast(pl.Int64).is_in(lines.cast(pl.Int64).implode()))


def _free_text(chunk: bytes, part: Part) -> set[str]:
    table = secrets.masked(events.parse(chunk, part.layout).events, part.file.options)
    return patterns.free_text_templates(patterns.shapes_of(table["message"]))


def _digest_chunk(chunk: bytes, part: Part, known: set[str]) -> Digest:
    parsed = events.parse(chunk, part.layout)
    table, skipped, options = parsed.events, parsed.skipped, part.file.options
    kept = secrets.masked(without(within(table, part.window), part.repeats), options)
    # Lines that fit no dialect, or a second one, may be another format's with no hint among them.
    is_mixed = skipped or len(part.layout.dialects) > 1
    others = pl.concat([table["message"], table["detail"].drop_nulls()])
    hinted = {
        name
        for name, hint in part.sought.hints.items()
        if is_mixed or others.str.contains_any(list(hint)).any()
    }
    notes = list(parsed.notes)
    answered = requests_in(kept, part.units, options, notes.append)
    stated = answered.select("line", "status", "route", "duration_s", is_request=True)
    kept = kept.join(stated, "line", "left", maintain_order="left")
    kept = kept.with_columns(pl.col("is_request").fill_null(False))
    opened = table.filter(pl.col("text").is_in(part.sought.openings))
    return Digest(
        summaries=[_summary(kept, known, part)] if len(kept) else [],
        traffic=[traffic.summarise(answered)] if len(answered) else [],
        untimed=[_untimed(chunk, skipped, part)] if skipped else [],
        emitters=set(table.select("service", "instance").unique().rows()) - {(None, None)},
        lines=parsed.lines,
        notes=notes,
        logged=len(table),
        events=len(kept),
        openings=set(opened.select("time", "text").iter_rows()),
        skipped=len(skipped),
        first_skipped=min(skipped, default=None),
        times=list(table.select(pl.col("time").min(), last=pl.col("time").max()).row(0))
        if len(table)
        else [],
        hinted=hinted,
    )


def requests_in(
    table: pl.DataFrame, units: requests.Units, options: Options, note: requests.Note
) -> pl.DataFrame:
    """The requests among masked events, each with the service that its line states."""
    emitters = table.select("line", "service", "instance")
    return requests.parse(table, units, options, note).join(emitters, "line", maintain_order="left")


def _untimed(chunk: bytes, skipped: list[int], part: Part) -> pl.DataFrame:
    lines = split_lines(chunk).filter(pl.col("line").is_in(skipped))
    return untimed.in_lines(lines, part.file.options, part.sought.signatures)


def _summary(table: pl.DataFrame, known: set[str], part: Part) -> Summary:
    """Whole lines are kept only of the exemplars, and so are masked only there."""
    found, options = summary.summarise(table, known, part.sought.signatures), part.file.options
    if not options.mask:
        return found
    texts = masking.mask(found.exemplars["text"], options.mask_patterns)
    return replace(found, exemplars=found.exemplars.with_columns(texts))


def digests(all_parts: Sequence[Part], client: Any = None) -> Iterator[Digest]:
    """In the order of the parts, whichever worker finishes first, so the result is the same."""
    return cluster.mapped(client, digest, all_parts) if client else map(digest, all_parts)
