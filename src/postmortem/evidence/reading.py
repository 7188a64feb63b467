"""Read every file of the evidence, each as whatever it turns out to be."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import polars as pl

from postmortem.errors import InputError
from postmortem.evidence import summarising, untimed
from postmortem.evidence.alignment import Span, offset_for
from postmortem.evidence.collecting import is_own_output
from postmortem.evidence.places import Place, log_name
from postmortem.evidence.progress import Progress
from postmortem.evidence.summarising import Digest, Part, Sought, Window
from postmortem.knowledge import Product
from postmortem.plugins import Plugin
from postmortem.readers import formats, logs
from postmortem.readers.files import File
from postmortem.readers.logs import requests
from postmortem.readers.logs.layout import Layout
from postmortem.readers.times import zones

OWN_OUTPUT = "our own output"
EMPTY = "the file is empty"
UNKNOWN = "not a known format; if it is a log, state its layout in incident.toml"


@dataclass(eq=False)
class Reading:
    file: File
    place: Place
    window: Window
    kinds: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    layout: Layout | None = None
    digest: Digest | None = None
    untimed: pl.DataFrame | None = None
    product: Product | None = None  # the server that wrote it
    software: set[str] = field(default_factory=set)  # and every product or runtime that it shows
    problem: str | None = None
    clock: str = ""
    apart: bool = False  # its times cannot be ordered against the other files'

    @property
    def span(self) -> Span | None:
        times = list(self.digest.times) if self.digest else []
        for name, table in self.tables.items():
            if name != "changes" and "time" in table and table["time"].notna().any():
                times += [table["time"].min(), table["time"].max()]
        return (min(times), max(times)) if times else None

    @contextmanager
    def recording_problems(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problem = str(error).removeprefix(f"{self.file.name}: ")

    def add(self, found: Iterable[formats.Format]) -> None:
        for each in found:
            tables = each.read(self.file)
            if any(map(len, tables.values())) or not self.layout:
                self.kinds.append(each.name)
                self.tables |= tables

    def afresh(self, **options: Any) -> None:
        self.file = File(self.file.path, self.file.name, replace(self.file.options, **options))
        self.kinds, self.tables, self.layout, self.digest = [], {}, None, None


@dataclass(frozen=True)
class Means:
    """What reading is done with."""

    plugin: Plugin
    progress: Progress
    client: Any = None


def read_all(readings: Sequence[Reading], means: Means) -> None:
    _read(readings, readings, means)
    runs = defaultdict(list)
    for reading in readings:
        if reading.span:
            runs[reading.place.run].append(reading)
    shifted = [reading for run in runs.values() for reading in _align(run)]
    # Read again, not shifted, so that `since` and `until` cut at the right lines.
    _read(shifted, readings, means)


def _read(readings: Sequence[Reading], everything: Sequence[Reading], means: Means) -> None:
    means.progress.expect(sum(reading.file.path.stat().st_size for reading in readings))
    for reading in readings:
        with reading.recording_problems():
            _open(reading, means.plugin)
        if not reading.layout:
            means.progress.advance(reading.file.path.stat().st_size)
    texts = [reading for reading in readings if reading.layout]
    _complete_dates(texts, everything)
    _summarise(texts, means)
    for reading in readings:
        if not reading.kinds and not reading.problem:
            reading.problem = UNKNOWN


def _open(reading: Reading, plugin: Plugin) -> None:
    """Read a file, unless it is a log: that only gets its layout, as logs are read together."""
    file = reading.file
    if is_own_output(file):
        reading.kinds = [OWN_OUTPUT]
    elif whole := formats.whole_file_format(file, plugin.formats):
        reading.add([whole])
    elif not file.head:
        reading.problem = EMPTY
    elif file.encoding:
        reading.layout = logs.layout.infer(file)
        if not reading.layout:
            reading.add(formats.embedded_formats(file, plugin.formats))
            reading.untimed = untimed.in_file(file, plugin.signatures)
            reading.kinds = reading.kinds or [untimed.KIND] * bool(len(reading.untimed))


def _complete_dates(texts: Sequence[Reading], everything: Sequence[Reading]) -> None:
    """Give logs that lack a year or a date the one that the rest of their run has."""
    undated = [reading for reading in texts if reading.layout and reading.layout.origin]
    for reading in undated:
        others = sorted(everything, key=lambda other: other.place.run != reading.place.run)
        near = next(
            filter(None, (_first_time(other) for other in others if other not in undated)), None
        )
        reading.afresh(near=near)
    for reading, layout in zip(undated, logs.layouts([r.file for r in undated]), strict=True):
        reading.layout = layout


def _first_time(reading: Reading) -> datetime | None:
    if reading.span:
        return reading.span[0].astimezone(UTC)
    if not reading.layout or reading.layout.origin:
        return None
    head = logs.events.parse(reading.file.head_text.encode(), reading.layout)
    return next(iter(head.events["time"]), None)


def _summarise(texts: Sequence[Reading], means: Means) -> None:
    known = means.plugin.formats
    sought = Sought(means.plugin.signatures, {each.name: each.hint for each in known if each.hint})
    work = [
        (r, part)
        for r in texts
        if r.layout
        for part in summarising.parts(
            Part(r.file, r.layout, requests.infer(r.file, r.layout), r.window, sought)
        )
    ]
    for (reading, part), each in zip(
        work, summarising.digests([p for _, p in work], means.client), strict=True
    ):
        reading.digest = reading.digest or Digest()
        reading.digest.extend(each)
        means.progress.advance(part.size)
    for reading in texts:
        digest, file = reading.digest or Digest(), reading.file
        reading.untimed = next(iter(digest.untimed), None)
        for note in digest.notes:
            file.note(note)
        if digest.first_skipped:
            file.count_skipped(digest.skipped, digest.first_skipped, logs.NO_EVENT)
        with reading.recording_problems():
            reading.kinds = ["log"] if digest.times else []
            if digest.error:
                raise InputError(digest.error)
            hinted = [each for each in known if each.name in digest.hinted]
            reading.add(formats.embedded_formats(file, hinted))


def _align(run: Sequence[Reading]) -> list[Reading]:
    """Settle each file's clock, and give back those that are not on UTC after all."""
    anchors, unstated = [], defaultdict(list)
    for reading in run:
        if reading.file.zone_unstated:
            unstated[
                reading.place.source,
                log_name(reading.file.name) if reading.layout else reading.kinds[0],
            ].append(reading)
        else:
            reading.clock = (
                "stated"
                if not reading.file.options.tz
                else f"stated, or else {reading.file.options.tz}"
            )
            anchors.append(_span_of([reading]))
    shifted = []
    longest_first = sorted(
        unstated.values(), key=lambda group: _span_of(group)[0] - _span_of(group)[1]
    )
    for group in longest_first:
        start, end = _span_of(group)
        offset = offset_for((start, end), anchors) if anchors else 0
        if offset is not None:
            anchors.append(
                (start - pd.Timedelta(seconds=offset), end - pd.Timedelta(seconds=offset))
            )
        for reading in group:
            reading.apart = offset is None
            reading.clock = _describe(offset, reading.file.name)
            if offset:
                reading.afresh(tz=zones.spell(offset))
                shifted.append(reading)
    return shifted


def _span_of(group: Sequence[Reading]) -> Span:
    spans = [reading.span for reading in group if reading.span]
    return min(start for start, _ in spans), max(end for _, end in spans)


def _describe(offset: int | None, name: str) -> str:
    if offset is None:
        return (
            f'taken as UTC, but apart from the other files; set tz under [files."{name}"] to'
            " order it"
        )
    return (
        f"inferred {zones.spell(offset)}, which lines it up with the other files"
        if offset
        else "taken as UTC"
    )
