"""The events of a JFR chunk that have a stack, added up by type."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from postmortem import symbols
from postmortem.readers.stacks.jfr_chunk import Chunk

Stack = tuple[str, ...]

EXECUTION, CPU_TIME = "jdk.ExecutionSample", "jdk.CPUTimeSample"
NATIVE, WALL = "jdk.NativeMethodSample", "profiler.WallClockSample"
NEW_TLAB, OUTSIDE_TLAB = "jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB"
ALLOCATION, MALLOC = "jdk.ObjectAllocationSample", "profiler.Malloc"
_PARK = "jdk.ThreadPark"

# event: (profile, unit, the field that weighs it)
EVENTS = {
    EXECUTION: ("cpu", "samples", ""),
    CPU_TIME: ("cpu", "samples", "samplingPeriod"),
    NATIVE: ("wall", "samples", ""),
    WALL: ("wall", "samples", "samples"),
    ALLOCATION: ("alloc", "bytes", "weight"),
    NEW_TLAB: ("alloc", "bytes", "tlabSize"),
    OUTSIDE_TLAB: ("alloc", "bytes", "allocationSize"),
    MALLOC: ("alloc", "bytes", "size"),
    "jdk.JavaMonitorEnter": ("lock", "nanoseconds", "duration"),
    _PARK: ("lock", "nanoseconds", "duration"),
}
# An event, and those that describe the same time or bytes again in a chunk that has it.
_REPEATED_BY = {CPU_TIME: EXECUTION, NEW_TLAB: ALLOCATION, ALLOCATION: OUTSIDE_TLAB}
# Parking on a condition, a latch or a queue is idling.
_CONTENDED = re.compile(r"(?<!CountDownLatch\$)(?<!FutureTask\$)Sync$|StampedLock$")


@dataclass
class Samples:
    """The events of one type, whose threads were in one state."""

    weights: Counter[Stack] = field(default_factory=Counter)
    counts: Counter[Stack] = field(default_factory=Counter)
    truncated: int = 0

    def update(self, other: "Samples") -> None:
        self.weights.update(other.weights)
        self.counts.update(other.counts)
        self.truncated += other.truncated


Recording = defaultdict[tuple[str, str], Samples]  # by event and state


def counted_event(chunk: Chunk) -> str:
    """What async-profiler was told to sample on, such as `cpu`, `wall` or `cache-misses`."""
    settings = (event for _, event in chunk.events({"jdk.ActiveSetting"}))
    return next((chunk.text(s["value"]) for s in settings if chunk.text(s["name"]) == "event"), "")


def samples_in(chunk: Chunk) -> Recording:
    pool = chunk.pool
    states = {key: chunk.text(name) for key, name in pool["jdk.types.ThreadState"].items()}
    if "STATE_NEW" in states.values():  # the JDK's own list; it samples running threads alone
        states = {}

    def symbol(key: int) -> str:
        return chunk.text(pool["jdk.types.Symbol"].get(key, ""))

    @cache
    def class_of(key: int) -> str:
        known = pool["java.lang.Class"].get(key)
        return symbols.class_name(symbol(known["name"])) if known else ""

    @cache
    def method(key: int) -> str:
        known = pool["jdk.types.Method"].get(key)
        return (
            ".".join(filter(None, [class_of(known["type"]), symbol(known["name"])]))
            if known
            else "[unknown]"
        )

    @cache
    def trace(key: int) -> tuple[Stack, bool]:
        known = pool["jdk.types.StackTrace"].get(key, {})
        frames = tuple(method(frame["method"]) for frame in reversed(known.get("frames", [])))
        return frames, any(known.get("truncated", b""))

    recording: Recording = defaultdict(Samples)
    for name, event in chunk.events(EVENTS):
        if name == _PARK and not _CONTENDED.search(class_of(event["parkedClass"])):
            continue
        stack, is_truncated = trace(event["stackTrace"])
        stack += (class_of(event["objectClass"]),) if "objectClass" in event else ()
        samples = recording[
            name, states.get(event.get("state", 0), "") if name == EXECUTION else ""
        ]
        samples.weights[stack] += _weight(event, EVENTS[name][2], chunk)
        samples.counts[stack] += event.get("samples", 1)
        samples.truncated += is_truncated
    return _once_each(recording)


def _weight(event: dict[str, Any], field: str, chunk: Chunk) -> Any:
    if field == "duration":
        return event[field] * 1e9 / chunk.ticks_per_second
    return event.get(field) or event.get("allocationSize", 1)


def _once_each(recording: Recording) -> Recording:
    for event, repeating in _REPEATED_BY.items():
        if (event, "") in recording:
            recording.pop((repeating, ""), None)
    return recording
