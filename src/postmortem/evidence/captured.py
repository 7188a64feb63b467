"""What a capture's manifest tells of its files: their clock, their window, and what is missing."""

import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from postmortem import manifest, wording
from postmortem.evidence import marks
from postmortem.evidence.reading import MANIFEST, Reading
from postmortem.manifest import Clock, Entry, Heading
from postmortem.readers.files import File
from postmortem.readers.times import zones

_FELT_S = 1  # a smaller difference between clocks changes no order that a rule relies on
_WRITTEN_WITHIN_S = 10  # of its time, a log's last line is in the file
_UNDATED_FOR_S = 1200  # a trace or a shell's `Killed` may follow it, with no time


@dataclass(frozen=True)
class Capture:
    own: Reading  # the manifest
    heading: Heading
    started: datetime
    clock: Clock | None
    entries: Sequence[Entry]
    files: Mapping[Reading, Entry]

    @property
    def from_the_target(self) -> list[Reading]:
        return [reading for reading, entry in self.files.items() if entry.on_target]


def among(readings: Sequence[Reading], names: Sequence[str]) -> list[Capture]:
    """Read the manifests, and set the clock of each file that came from a target."""
    by_name, captures = dict(zip(names, readings, strict=True)), []
    for name, reading in by_name.items():
        if name.endswith(manifest.SUFFIX) and not reading.kinds and not reading.problem:
            with reading.recording_problems():
                if manifest.OPENING.match(reading.file.head):
                    reading.kinds = [MANIFEST]
                    captures.append(_capture(reading, posixpath.dirname(name), by_name))
    for capture in captures:
        _tell_of_problems(capture, captures)
        for reading in capture.from_the_target if capture.clock else ():
            _set_clock(reading, capture)
    return captures


def _capture(own: Reading, folder: str, readings: Mapping[str, Reading]) -> Capture:
    first, *rest = _records(own.file)
    if first.get("postmortem_capture") != manifest.VERSION:
        raise own.file.error("written by a later postmortem, so its clocks are not used")
    try:
        heading = manifest.from_line(Heading, first)
        clocks = [manifest.from_line(Clock, each) for each in rest if "utc_offset" in each]
        entries = [manifest.from_line(Entry, each) for each in rest if "command" in each]
        started = datetime.fromisoformat(heading.started).astimezone(UTC)
    except (TypeError, ValueError) as error:
        raise own.file.error(f"a damaged manifest ({error})") from None
    files = {}
    for entry in entries:
        if reading := readings.get(posixpath.join(folder, entry.file)) if entry.bytes else None:
            files[reading], reading.captured_at = entry, started
    return Capture(own, heading, started, next(iter(clocks), None), entries, files)


def _tell_of_problems(capture: Capture, every: Sequence[Capture]) -> None:
    """But not of what a later capture took after all."""
    alike = (each for each in every if each.heading.is_like(capture.heading))
    unmended = manifest.unmended([entry for each in alike for entry in each.entries])
    readings = {entry: reading for reading, entry in capture.files.items()}
    for entry in capture.entries:
        if entry in unmended:
            readings.get(entry, capture.own).remark("capture", _told(entry, capture.own.file))


def _told(entry: Entry, file: File) -> str:
    problem = entry.problem if entry.bytes or not entry.file else f"{entry.file}: {entry.problem}"
    return ". ".join(file.shown(text.rstrip(".")) for text in (problem, entry.remedy) if text)


def _records(file: File) -> Iterator[dict[str, Any]]:
    """The last line is cut short if the capture was killed."""
    for number, line in enumerate(file.read_text().split("\n"), 1):
        try:
            record = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            file.skip([number], "damaged")
        yield record if isinstance(record, dict) else {}


def _set_clock(reading: Reading, capture: Capture) -> None:
    clock, options = capture.clock, reading.file.options
    assert clock
    if not options.tz and (offset_s := zones.offset_s(clock.utc_offset)) is not None:
        options = replace(options, tz=zones.spell(offset_s))
        reading.captured_in = options.tz
    ahead_s = clock.ahead_s or 0
    if abs(ahead_s) > _FELT_S + (clock.within_s or 0):
        options = replace(options, clock_ahead_s=ahead_s)
        by = f"{wording.duration(abs(ahead_s))} {'ahead' if ahead_s > 0 else 'behind'}"
        reading.remark("clock", f"the target's clock was {by}, and times are corrected for it")
    reading.file.options = options


def set_windows(captures: Sequence[Capture]) -> None:
    """A log is copied by its size, and may reach back to last week's incident."""
    for capture in captures:
        for reading in capture.from_the_target:
            if reading.layout and not any(reading.window):
                reading.window = (_start(capture, captures), None)


def _start(capture: Capture, every: Sequence[Capture]) -> datetime:
    """An incident needs the calm before it. Another phase must not hold the incident."""
    length = timedelta(seconds=capture.heading.window_s)
    incidents = [each for each in every if each.heading.phase.startswith("incident")]
    if capture in incidents:
        return capture.started - 2 * length
    earlier = (each.started for each in incidents if each.started < capture.started)
    return max([capture.started - length, *earlier])


def in_other_zones(captures: Sequence[Capture]) -> list[Reading]:
    """Logs to read again. A process may keep another zone than its host, as a file's date shows."""
    found = []
    for capture in captures:
        for reading, entry in capture.files.items():
            if not (entry.modified and reading.span and _is_in_the_hosts_zone(reading)):
                continue
            modified_s = entry.modified - reading.file.options.clock_ahead_s
            since, hosts_s = reading.window[0], zones.offset_s(reading.captured_in or "") or 0
            own_s = _own_offset_s(reading.span[1].timestamp() + hosts_s - modified_s, hosts_s)
            if own_s not in (None, hosts_s):
                reading.captured_in = zones.spell(own_s or 0)
            elif own_s is None and since and reading.span[1] < since <= _at(modified_s):
                # It was written in the window, so its zone is unknown, and may cut nothing.
                reading.captured_in, reading.window = None, (None, reading.window[1])
            else:
                continue
            reading.afresh(tz=reading.captured_in)
            found.append(reading)
    return found


def _at(unix_s: float) -> datetime:
    return datetime.fromtimestamp(unix_s, UTC)


def _is_in_the_hosts_zone(reading: Reading) -> bool:
    if not (reading.captured_in and (layout := reading.layout)) or layout.outer_clock:
        return False
    return not all(dialect.clock.is_zoned for dialect in layout.dialects)


def _own_offset_s(ahead_s: float, hosts_s: int) -> int | None:
    """From how far its last time, as written, is ahead of its last write."""
    likely = (each for each in (hosts_s, 0) if -_UNDATED_FOR_S < ahead_s - each < _WRITTEN_WITHIN_S)
    exact = (each for each in marks.REAL_OFFSETS_S if abs(ahead_s - each) < _WRITTEN_WITHIN_S)
    return next(chain(likely, exact), None)


def tell_of_windows(captures: Sequence[Capture]) -> None:
    for reading in (each for capture in captures for each in capture.from_the_target):
        digest, since = reading.digest, reading.window[0]
        if digest and since and digest.events and digest.times[0] < since:
            reading.remark(
                "window",
                f"events before {wording.moment(since)} are older than the capture asked for, and"
                " left out; --since reaches further back",
            )
