"""The GC log of JDK 9 and later (`-Xlog`), with any decorators. A pause is logged as it ends."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from postmortem.readers.files import File
from postmortem.readers.memory.gc.pauses import DATE, SIZE, heap_sizes, kind_and_cause, with_times
from postmortem.readers.quantities import DECIMAL, binary_size, decimal
from postmortem.readers.tables import Row

BANNER = re.compile(r"Using (?:G1|Serial|Parallel|Concurrent Mark Sweep|The Z Garb|Shenandoah)")
NO_PAUSES = (
    "ZGC logs its pauses only with -Xlog:gc*, so each row is a cycle, with sizes and no pause_s"
)

_PAUSE = re.compile(
    rf"GC\((?P<id>\d+)\) (?:[YOyo]: )?Pause (?P<what>.*?)(?: {SIZE}->\S+)?"
    rf"(?: \({DECIMAL}s, {DECIMAL}s\))? (?P<ms>{DECIMAL}) ?ms\b"
)
_CYCLE_END = re.compile(
    r"GC\((?P<id>\d+)\) (?:Concurrent cleanup|(?P<what>(?:Garbage|Major|Minor) Collection .*?)"
    rf" (?P<used>{SIZE})\((?P<percent>\d+)%\)->)"
)
_STALL = re.compile(rf"Allocation Stall \(.*\) (?P<ms>{DECIMAL}) ?ms\b")
_FELT_STALL_MS = 10
_TIME = re.compile(rf"(?<=\[){DATE}|(?<=\[)1\d{{12}}(?=ms *\])")
_COUNTER = re.compile(rf"\[({DECIMAL})(s|(?<!\d{{13}})ms|ns) *\]")
_STAMP_ERROR_S = 0.002  # two stamps, each to the millisecond
_SLOWEST_START_S = 30  # a JVM names its collector sooner than this
_PRECISE_PERCENT = 50  # from here up, a whole percentage is within 1% of the truth


@dataclass
class _Life:
    """One JVM from its start. Its collections are numbered afresh."""

    origin_s: float = 0.0  # its counter's reading at the start, where that is `timenanos`
    capacity: float | None = None
    has_stalled: bool = False  # since the last cycle ended
    pauses: list[Row] = field(default_factory=list)
    cycles: list[Row] = field(default_factory=list)
    last_pause: dict[int, Row] = field(default_factory=dict)  # of each collection


@dataclass
class UnifiedLog:
    file: File
    lives: list[_Life] = field(default_factory=lambda: [_Life()])

    def read(self, number: int, line: str) -> bool:
        """Whether the line is one of this style."""
        life = self.lives[-1]
        if "GC(" not in line:
            if "Using " in line and BANNER.search(line):
                counted = _counter_s(line) or 0
                self.lives.append(_Life(counted if counted > _SLOWEST_START_S else 0))
            elif "Max Capacity" in line and (stated := re.search(rf": ({SIZE})", line)):
                life.capacity = binary_size(stated[1])
            elif "Stall" in line and (stall := _STALL.search(line)):
                life.has_stalled |= decimal(stall["ms"]) >= _FELT_STALL_MS
            return False
        if pause := _PAUSE.search(line):
            row = _event(number, pause, life) | {"pause_s": decimal(pause["ms"]) / 1000}
            life.pauses.append(row)
            life.last_pause[int(pause["id"])] = row
        elif end := _CYCLE_END.search(line):
            # Concurrent collectors give sizes once a cycle, and cycles can overlap.
            cycle = _event(number, end, life) | _capacity(end, life)
            if end["what"]:
                if life.has_stalled:  # whatever began the cycle, threads came to wait for it
                    cause = filter(None, dict.fromkeys([cycle["cause"], "Allocation Stall"]))
                    cycle["cause"], life.has_stalled = ", ".join(cause), False
                life.cycles.append(cycle)
            if last := life.last_pause.get(cycle["id"]):
                last |= {key: cycle[key] for key in cycle if key.startswith(("heap_", "cause"))}
        return bool(pause or end)

    def rows(self) -> list[Row]:
        if any(life.cycles and not life.pauses for life in self.lives):
            self.file.note(NO_PAUSES)
        rows = [row for life in self.lives for row in life.pauses or life.cycles]
        return [_from_its_start(row) for row in _outermost(with_times(rows, self.file))]


def _event(number: int, found: re.Match[str], life: _Life) -> Row:
    decorations = found.string[: found.start()]
    time, counted = _TIME.search(decorations), _counter_s(decorations)
    return {
        "id": int(found["id"]),
        "line": number,
        "time": time[0] if time else None,
        "uptime_s": None if counted is None else counted - life.origin_s,
        **(kind_and_cause(found["what"]) if found["what"] else {}),
        **heap_sizes(found.string),
    }


def _counter_s(decorations: str) -> float | None:
    """`timenanos` looks like `uptimenanos`, and is printed before it, so the last one counts."""
    readings = {unit: value for value, unit in _COUNTER.findall(decorations)}
    for unit, per_second in (("s", 1), ("ms", 1e3), ("ns", 1e9)):
        if unit in readings:
            return decimal(readings[unit]) / per_second
    return None


def _capacity(cycle: re.Match[str], life: _Life) -> Row:
    """ZGC states it as it starts, with `gc*`, and after that only as the share that is in use."""
    if life.capacity and cycle["what"]:
        return {"heap_capacity": life.capacity}
    percent = int(cycle["percent"] or 0)
    if percent < _PRECISE_PERCENT:
        return {}
    return {"heap_capacity": round(binary_size(cycle["used"]) * 100 / percent / 2**20) * 2**20}


def _outermost(pauses: Iterable[Row]) -> list[Row]:
    """A pause that another encloses is part of it: a full collection that a young one needed."""
    kept: list[Row] = []
    for pause in pauses:
        while kept and _encloses(pause, kept[-1]):
            if kept.pop()["kind"] == "Full":
                pause["kind"] = "Full"
        kept.append(pause)
    return kept


def _encloses(outer: Row, inner: Row) -> bool:
    if inner["id"] <= outer["id"] or not 0 < inner.get("pause_s", 0) <= outer.get("pause_s", 0):
        return False
    fell_back = (outer["kind"], inner["kind"], inner["id"] - outer["id"]) == ("Young", "Full", 1)
    later_s = _seconds_between(inner, outer)
    if later_s is None:
        return fell_back
    return later_s >= 0 and (fell_back or later_s + _STAMP_ERROR_S < outer["pause_s"])


def _seconds_between(first: Row, second: Row) -> float | None:
    if first["uptime_s"] is not None and second["uptime_s"] is not None:
        return float(second["uptime_s"] - first["uptime_s"])
    if first["time"] and second["time"]:
        return float((second["time"] - first["time"]).total_seconds())
    return None


def _from_its_start(row: Row) -> Row:
    seconds = row.get("pause_s", 0)
    return row | {
        "time": row["time"] and row["time"] - timedelta(seconds=seconds),
        "uptime_s": row["uptime_s"] and row["uptime_s"] - seconds,
    }
