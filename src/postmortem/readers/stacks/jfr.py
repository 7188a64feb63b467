"""CPU, allocation and lock samples from JFR, as the JDK or async-profiler writes it."""

from collections import defaultdict
from collections.abc import Iterator

from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.stacks.jfr_chunk import HEADER, MAGIC, Chunk
from postmortem.readers.stacks.jfr_events import (
    ALLOCATION,
    CPU_TIME,
    EVENTS,
    EXECUTION,
    MALLOC,
    NATIVE,
    NEW_TLAB,
    OUTSIDE_TLAB,
    WALL,
    Recording,
    Samples,
    counted_event,
    samples_in,
)
from postmortem.readers.stacks.kinds import profile_of_event
from postmortem.readers.stacks.tally import Tally
from postmortem.readers.tables import Tables

_LOST = "jdk.CPUTimeSamplesLost"
_DEFAULT, _RUNNABLE, _SLEEPING = "STATE_DEFAULT", "STATE_RUNNABLE", "STATE_SLEEPING"


def recognises(file: File) -> bool:
    return file.head.startswith(MAGIC)


def parse(file: File) -> Tables:
    recording: Recording = defaultdict(Samples)
    counted, lost = "cpu", 0
    for offset, data in _chunks(file):
        try:
            chunk = Chunk(data)
            for key, samples in samples_in(chunk).items():
                recording[key].update(samples)
            counted = counted_event(chunk) or counted
            lost += sum(event["lostSamples"] for _, event in chunk.events({_LOST}))
        except (ValueError, LookupError, TypeError, ArithmeticError) as error:
            raise file.error(f"corrupt JFR chunk at byte {offset:,} ({error})") from None
    if lost:
        file.note(f"the recorder lost {lost:,} CPU samples")
    return _tables(_addable(recording, file), counted, file)


def _tables(recording: Recording, counted: str, file: File) -> Tables:
    tally, states = Tally(file), {state for _, state in recording}
    for (event, state), samples in recording.items():
        profile, unit, _ = EVENTS[event]
        profile = _profile_in(state, states, counted) if state else profile
        # The period varies with the load, so a sample is weighed against the mean one.
        scale = samples.counts.total() / samples.weights.total() if event == CPU_TIME else 1
        for stack, weight in samples.weights.items():
            tally.add(stack, weight * scale, unit, profile, samples.counts[stack])
    if truncated := sum(samples.truncated for samples in recording.values()):
        file.note(
            f"{truncated:,} samples lack their outermost callers: raise stackdepth in"
            " -XX:FlightRecorderOptions"
        )
    return tally.tables()


def _profile_in(state: str, states: set[str], counted: str) -> str:
    """async-profiler gives a state to wall-clock samples alone; before 3.0, RUNNABLE to any."""
    is_wall = state == _SLEEPING or (state == _RUNNABLE and states & {_DEFAULT, _SLEEPING})
    return "wall" if is_wall else profile_of_event(counted)


def _addable(recording: Recording, file: File) -> Recording:
    """Without the events that would spoil a profile that others give.

    The JDK samples threads in native code at a rate of its own, whether they run or wait.
    """
    events = {event for event, _ in recording}
    has_wall = WALL in events or (EXECUTION, _SLEEPING) in recording
    if NATIVE in events and (has_wall or file.options.profile != "wall"):
        del recording[NATIVE, ""]
        if not events & {EXECUTION, CPU_TIME, WALL}:
            file.note('only threads in native code were sampled: profile="wall" reads those')
    if MALLOC in events and events & {ALLOCATION, NEW_TLAB, OUTSIDE_TLAB}:
        del recording[MALLOC, ""]
        file.note("native allocations were left out: they do not add to the heap's")
    return recording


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
