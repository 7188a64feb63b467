"""Read every file of the evidence, each as whatever it turns out to be."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

import pandas as pd
import polars as pl

from postmortem.errors import InputError
from postmortem.evidence import prose
from postmortem.evidence.collecting import is_own_output
from postmortem.evidence.logs import summarising, untimed
from postmortem.evidence.logs.digests import Digest, Event, Part, Sought, Window
from postmortem.evidence.places import Place, log_name
from postmortem.evidence.progress import Progress
from postmortem.knowledge import Product
from postmortem.plugins import Plugin
from postmortem.readers import archives, formats, logs, paths
from postmortem.readers.files import File
from postmortem.readers.format import Format
from postmortem.readers.hosts import formats as hosts
from postmortem.readers.hosts import leftovers
from postmortem.readers.logs import requests, uptimes
from postmortem.readers.logs.layout import Layout
from postmortem.readers.stacks import svg
from postmortem.readers.tables import OWNER

Span = tuple[datetime, datetime]
Owners = frozenset[tuple[str, str]]  # each a service and an instance
# What a remark on a file is about, the weightiest first.
Topic = Literal["settings", "capture", "clock", "copies", "window", "bound", "reading", "utc"]

OWN_OUTPUT, SETTINGS, ARCHIVE, COPY = "our own output", "settings", "archive", "copy"
MANIFEST = "a capture's manifest"
EMPTY = "the file is empty"
UNKNOWN = "not a known format; if it is a log, state its layout in incident.toml"
_OUTPUT = re.compile(r"(?i)(?<![a-z])(?:log|prev|crash|std(?:out|err)|output)")
_OF_ANY_TIME = ("changes", "notices")  # and so say nothing of when the evidence was taken
_NO_LOSS = (
    EMPTY,
    UNKNOWN,
    paths.HIDDEN,
    paths.SPECIAL,
    paths.CIRCULAR,
    archives.LINK,
    svg.ANOTHER_PICTURE,
)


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
    state_of: str = ""  # the product whose state it is, by its format
    software: set[str] = field(default_factory=set)  # and every product or runtime that it shows
    problem: str | None = None
    clock: str = ""
    captured_at: datetime | None = None
    captured_in: str | None = None  # the zone that a capture found, where the user states none
    apart: bool = False  # its times cannot be ordered against the other files'
    remarks: list[tuple[Topic, str]] = field(default_factory=list)
    opening: Event | None = None  # a log's first, by which it is known again in another
    repeats: pl.Series | None = None  # the lines of events that are counted in another file
    continues: "Reading | None" = None  # that file
    # The tables that were last asked for their owners, and the answer: one may have a million rows.
    _owned: tuple[Sequence[pd.DataFrame], Owners] = field(default=((), frozenset()), repr=False)

    @property
    def original(self) -> "Reading":
        return self.continues.original if self.continues else self

    @property
    def log(self) -> str:
        file = self.original.file
        return log_name((file.origin and file.origin.writer.log) or file.name)

    @property
    def is_open(self) -> bool:
        return bool(self.kinds or self.problem or self.layout) or self.untimed is not None

    @property
    def is_a_log(self) -> bool:
        return bool(self.layout or (self.untimed is not None and untimed.is_a_log(self.untimed)))

    @property
    def is_evidence(self) -> bool:
        return bool(set(self.kinds) - {OWN_OUTPUT, SETTINGS, MANIFEST, ARCHIVE, COPY})

    @property
    def has_an_owner(self) -> bool:
        """Some service wrote it, whether or not it could be read."""
        is_by_a_system = {OWN_OUTPUT, SETTINGS, MANIFEST, ARCHIVE, prose.KIND}.isdisjoint(
            self.kinds
        )
        is_by_a_system &= "notices" not in self.tables
        return is_by_a_system and self.problem != paths.HIDDEN

    @property
    def owners(self) -> Owners:
        """The services and instances that its tables' rows state, as those of pods do."""
        tables = [table for table in self.tables.values() if "service" in table]
        seen, owners = self._owned
        if list(map(id, seen)) != list(map(id, tables)):
            self._owned = tables, (owners := _owners_in(tables))
        return owners

    @property
    def is_lost(self) -> bool:
        """It should have been readable, so nobody knows what it would have shown."""
        return self.problem not in (None, *_NO_LOSS) and {SETTINGS, MANIFEST}.isdisjoint(self.kinds)

    @property
    def is_copy(self) -> bool:
        return self.kinds == [COPY]

    @property
    def moments(self) -> int:
        """How many events or times it has, in the window or not."""
        times = (table["time"].nunique() for table in self.tables.values() if "time" in table)
        return max([self.digest.logged if self.digest else 0, *times])

    @property
    def span(self) -> Span | None:
        times = list(self.digest.times) if self.digest else []
        for name, table in self.tables.items():
            if name not in _OF_ANY_TIME and "time" in table and table["time"].notna().any():
                times += [table["time"].min(), table["time"].max()]
        return (min(times), max(times)) if times else None

    @property
    def exported_s(self) -> tuple[float, float] | None:
        """The range that an export of metrics has rows for, blank or not, within the window."""
        if not self.file.covers:
            return None
        (first, last), (since, until) = self.file.covers, self.window
        return max(first, since or first).timestamp(), min(last, until or last).timestamp()

    @contextmanager
    def recording_problems(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problem = str(error).removeprefix(f"{self.file.name}: ")

    def remark(self, topic: Topic, text: str) -> None:
        self.remarks.append((topic, text))

    def set_aside_for(self, original: "Reading") -> None:
        self.afresh()
        self.kinds, self.continues = [COPY], original
        self.remark("copies", f"the same as {original.file.name}, and counted once")

    def add(self, found: Iterable[Format]) -> None:
        for each in found:
            tables = each.read(self.file)
            if any(map(len, tables.values())) or not self.layout:
                self.kinds.append(each.name)
                self.state_of = self.state_of or each.product
                self.tables |= {
                    name: pd.concat([self.tables[name], rows], ignore_index=True)
                    if name in self.tables
                    else rows
                    for name, rows in tables.items()
                }

    def afresh(self, **options: Any) -> None:
        file = self.file
        self.file = File(file.path, file.name, replace(file.options, **options), origin=file.origin)
        self.kinds, self.tables, self.layout, self.digest = [], {}, None, None
        self.untimed = None


def _owners_in(tables: Iterable[pd.DataFrame]) -> Owners:
    stated = (table[list(OWNER)].drop_duplicates().dropna(subset="service") for table in tables)
    return frozenset(
        (row.service, row.service if pd.isna(row.instance) else row.instance)
        for rows in stated
        for row in rows.itertuples()
    )


@dataclass(frozen=True)
class Means:
    """What reading is done with."""

    plugin: Plugin
    progress: Progress
    client: Any = None


def read(readings: Sequence[Reading], everything: Sequence[Reading], means: Means) -> None:
    open_all(readings, means)
    readings = [each for each in readings if not each.kinds and not each.problem]
    texts = [reading for reading in readings if reading.layout]
    _complete_dates(texts, everything)
    _summarise(texts, means)
    for reading in readings:
        if not reading.kinds and not reading.problem:
            reading.problem = UNKNOWN


def open_all(readings: Sequence[Reading], means: Means) -> None:
    """Those that are not open yet."""
    readings = [each for each in readings if not each.is_open]
    means.progress.expect(sum(reading.file.path.stat().st_size for reading in readings))
    layouts = logs.alike.Layouts()
    for reading in readings:
        with reading.recording_problems():
            _open(reading, means.plugin, layouts)
        if not reading.layout:
            means.progress.advance(reading.file.path.stat().st_size)


def take_in_pods_output(readings: Sequence[Reading]) -> None:
    """Beside a pod's state, a log is read for its last words, though it has no time or level."""
    runs = {each.place.run for each in readings if each.owners}
    for each in readings:
        is_plain = each.problem == UNKNOWN and each.untimed is not None
        if is_plain and each.place.run in runs and _OUTPUT.search(each.file.name):
            each.kinds, each.problem = [untimed.KIND], None


def _open(reading: Reading, plugin: Plugin, layouts: logs.alike.Layouts) -> None:
    """Read a file, unless it is a log: that only gets its layout, as logs are read together."""
    file = reading.file
    if file.origin:
        reading.layout = logs.layout.infer(file)
    elif is_own_output(file):
        reading.kinds = [OWN_OUTPUT]
    elif whole := formats.whole_file_format(file, plugin.formats):
        reading.add([whole])
        if whole.marker and file.skipped:  # other tools' output, such as the end of dmesg
            _seek_failures(reading, plugin)
    elif not file.head.strip():
        reading.problem = EMPTY
    elif prose.is_talk(file) and not formats.embedded_formats(file, plugin.formats):
        reading.kinds = [prose.KIND]
        reading.remark("reading", "written by people, so nothing in it is taken for a fault")
    elif file.encoding:
        reading.layout = layouts.infer(file)
        if reading.layout and reading.layout.origin and formats.is_printed_by_tools(file):
            reading.layout = None
        if not reading.layout:
            reading.add(printed := formats.embedded_formats(file, plugin.formats))
            if printed and set(printed) <= set(hosts.SEARCHED) and not file.skipped:
                leftovers.note_unread(file, reading.tables.values())
            _seek_failures(reading, plugin)


def _seek_failures(reading: Reading, plugin: Plugin) -> None:
    if not prose.is_source_code(reading.file):
        reading.untimed = untimed.in_file(reading.file, plugin.signatures)
        is_output = len(reading.untimed) or uptimes.are_all_it_has(reading.file)
        reading.kinds = reading.kinds or [untimed.KIND] * bool(is_output)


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
    return (opening := _opening(reading)) and opening[0]


def _opening(reading: Reading) -> Event | None:
    return _openings([reading])[0]


def _openings(texts: Sequence[Reading]) -> list[Event | None]:
    """Each log's first event, which is nearly always among its first lines."""
    heads, layouts = (
        [r.file.head_text.encode() for r in texts],
        [r.layout for r in texts if r.layout],
    )
    starts = [head[: head.rfind(b"\n", 0, 4096) + 1] for head in heads]
    found = []
    for head, layout, start in zip(
        heads, layouts, logs.alike.parse_each(starts, layouts), strict=True
    ):
        events = start.events if len(start.events) else logs.events.parse(head, layout).events
        found.append((events["time"][0], events["text"][0]) if len(events) else None)
    return found


def _find_openings(texts: Sequence[Reading]) -> None:
    try:
        for reading, opening in zip(texts, _openings(texts), strict=True):
            reading.opening = opening
    except InputError:
        for reading in texts:
            with reading.recording_problems():
                reading.opening = _opening(reading)


def _summarise(texts: Sequence[Reading], means: Means) -> None:
    known = means.plugin.formats
    _find_openings(texts if texts[1:] else [])
    hints = {each.name: each.hint for each in known if each.hint}
    openings = pl.Series([r.opening[1] for r in texts if r.opening], dtype=pl.String)
    sought = Sought(means.plugin.signatures, hints, openings)
    work = [
        (r, part)
        for r in texts
        if r.layout
        for part in summarising.parts(
            Part(r.file, r.layout, requests.Units(r.file, r.layout), r.window, sought, r.repeats)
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
        for table in digest.untimed:
            untimed.note_if_full(table, file)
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
