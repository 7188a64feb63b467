"""CPU, allocation and lock samples from JFR, as the JDK or async-profiler writes it."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from postmortem import symbols
from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.stacks.jfr_chunk import HEADER, MAGIC, Chunk
from postmortem.readers.stacks.tally import Tally
from postmortem.readers.tables import Tables

# event: (profile, unit, the field that weighs it)
_EVENTS = {
    "jdk.ExecutionSample": ("cpu", "samples", ""),
    "profiler.WallClockSample": ("wall", "samples", "samples"),
    "jdk.ObjectAllocationSample": ("alloc", "bytes", "weight"),
    "jdk.ObjectAllocationInNewTLAB": ("alloc", "bytes", "tlabSize"),
    "jdk.ObjectAllocationOutsideTLAB": ("alloc", "bytes", "allocationSize"),
    "jdk.JavaMonitorEnter": ("lock", "nanoseconds", "duration"),
    "jdk.ThreadPark": ("lock", "nanoseconds", "duration"),
}


def recognises(file: File) -> bool:
    return file.head.startswith(MAGIC)


def parse(file: File) -> Tables:
    tally = Tally(file)
    for offset, data in _chunks(file):
        try:
            _add_samples(Chunk(data), tally)
        except (ValueError, LookupError, TypeError, ArithmeticError) as error:
            raise file.error(f"corrupt JFR chunk at byte {offset:,} ({error})") from None
    return tally.tables()


def _chunks(file: File) -> Iterator[tuple[int, bytes]]:
    """A chunk's names come at its end, so one that is cut short cannot be read at all."""
    data, offset = file.read_bytes(), 0
    while offset < len(data):
        if len(data) - offset < HEADER.size:
            return file.note(CUT_SHORT)
        magic, major, _, size, _, metadata, *_ = HEADER.unpack_from(data, offset)
        if magic != MAGIC or major != 2:
            raise file.error(f"no JFR 2 chunk (JDK 8u262 or later) at byte {offset:,}")
        if not HEADER.size <= metadata < size <= len(data) - offset:
            return file.note(CUT_SHORT)
        yield offset, data[offset : offset + size]
        offset += size


def _add_samples(chunk: Chunk, tally: Tally) -> None:
    pool = chunk.pool

    def symbol(key: int) -> str:
        text = pool["jdk.types.Symbol"].get(key, "")
        text = text["string"] if isinstance(text, dict) else text
        return str(pool["java.lang.String"].get(text, text))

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
    def stack(key: int) -> tuple[str, ...]:
        frames = pool["jdk.types.StackTrace"].get(key, {}).get("frames", [])
        return tuple(method(frame["method"]) for frame in reversed(frames))

    def is_contention(event: dict[str, Any]) -> bool:
        """Parking on a condition or a queue is idling; only a lock's is contention."""
        return class_of(event["parkedClass"]).endswith(("Sync", "StampedLock"))

    events = list(chunk.events(_EVENTS))
    # Both kinds of allocation event describe the same bytes.
    by_tlab = any(name == "jdk.ObjectAllocationInNewTLAB" for name, _ in events)
    for name, event in events:
        if (name == "jdk.ThreadPark" and not is_contention(event)) or (
            name == "jdk.ObjectAllocationSample" and by_tlab
        ):
            continue
        profile, unit, field = _EVENTS[name]
        weight = event.get(field, 1) * (1e9 / chunk.ticks_per_second if field == "duration" else 1)
        allocated = (class_of(event["objectClass"]),) if profile == "alloc" else ()
        tally.add(stack(event["stackTrace"]) + allocated, weight, unit, profile, samples=1)
