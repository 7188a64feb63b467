"""HotSpot GC logs, unified (JDK 9 and later) and older. A row is a stop-the-world pause."""

import re
from collections.abc import Iterable, Iterator
from datetime import timedelta

from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.quantities import DECIMAL, binary_size, decimal
from postmortem.readers.tables import Row, Tables
from postmortem.readers.times.clocks import read_times

MARKER = re.compile(
    rb"GC\(\d+\) (?:[YOyo]: )?Pause|\[(?:Full )?GC(?: \(| pause| remark| cleanup| ?\[|--| ?\d)"
    rb"|\[Pause (?:Init|Final|Full|Degen)|\[gc *\] Using "
)
HINT = (") Pause ", ": Pause ", "[GC", "[Full GC")

_DATE = r"\d{4}-\d\d-\d\dT[\d:.,]+(?:[+-]\d\d:?\d\d|Z)?"
_SIZE = rf"{DECIMAL}[BKMG]"
_HEAP = re.compile(rf"({_SIZE})(?:\([^)]*\))?->({_SIZE})\((?:({_SIZE})|\d+%)\)")
_UNIFIED = re.compile(
    rf"GC\(\d+\) (?:[YOyo]: )?Pause (?P<what>.*?)(?: {_SIZE}->\S+)? (?P<ms>{DECIMAL})ms\s*$"
)
_CYCLE_END = re.compile(
    r"GC\(\d+\) (?:Garbage|Major|Minor) Collection|GC\(\d+\) Concurrent cleanup"
)
_OPENING = re.compile(
    rf"(?:(?P<date>{_DATE}): )?(?:(?P<uptime>{DECIMAL}): )?(?:#\d+: )?\["
    r"(?P<what>(?:Full GC|GC(?! (?:concurrent|Worker|ref-proc|locker))|Pause)(?![A-Za-z])"
    r"(?: [A-Za-z]+\b)*(?: ?\((?:[^()]|\(\))*\))*)"
)
_CLOSING = re.compile(rf"({DECIMAL}) (secs|ms)$")
_HISTOGRAM_ROW = re.compile(r"\s*\d+:\s+\d+\s+\d+\s")
_G1_PHASES = "Normal,Concurrent Start,Prepare Mixed,Mixed,young,mixed,initial-mark".split(",")


def parse(file: File) -> Tables:
    rows = sorted(
        [*_unified(file.lines(MARKER)), *_bracketed(file.lines(MARKER), file)],
        key=lambda row: row["line"],
    )
    times = read_times((row["time"] for row in rows), file)
    return {"gc": [_from_its_start(row | {"time": t}) for row, t in zip(rows, times, strict=True)]}


def _from_its_start(row: Row) -> Row:
    """The unified log stamps a pause when it ends, the older one when it begins."""
    if row.pop("stamped_at_end", False):
        row["time"] = row["time"] and row["time"] - timedelta(seconds=row["pause_s"])
        row["uptime_s"] = row["uptime_s"] and row["uptime_s"] - row["pause_s"]
    return row


def _unified(lines: Iterable[tuple[int, str]]) -> list[Row]:
    rows: list[Row] = []
    for number, line in lines:
        if "GC(" not in line:
            continue
        if pause := _UNIFIED.search(line):
            decorations = line[: pause.start()]
            date = re.search(rf"{_DATE}|(?<=\[)1\d{{12}}(?=ms\])", decorations)
            uptime = re.search(rf"\[({DECIMAL})(s|(?<!\d{{13}})ms|ns) *\]", decorations)
            per_second = {"s": 1, "ms": 1e3, "ns": 1e9}[uptime[2]] if uptime else 1
            row = {
                "time": date[0] if date else None,
                "uptime_s": decimal(uptime[1]) / per_second if uptime else None,
                "pause_s": decimal(pause["ms"]) / 1000,
                "stamped_at_end": True,
                "line": number,
            }
            rows.append(row | _kind_and_cause(pause["what"]) | _heap(line))
        elif rows and _CYCLE_END.search(line):  # concurrent collectors give sizes a cycle
            rows[-1] |= _heap(line)
    return rows


def _bracketed(lines: Iterable[tuple[int, str]], file: File) -> Iterator[Row]:
    """A pause runs from its `[GC` to the matching `]`, whatever lies between."""
    row: Row | None = None
    depth, own_text = 0, ""
    for number, line in lines:
        if row and not depth and "Heap: " in line:  # G1 gives the sizes after the bracket
            row |= _heap(line[line.index("Heap: ") :])
        if not (depth or "GC" in line or "[Pause" in line) or _HISTOGRAM_ROW.match(line):
            continue
        opening = _OPENING.match(line) if depth else _OPENING.search(line)
        if opening:
            if row and "pause_s" in row:
                yield row
            row = {"time": opening["date"], "line": number} | _kind_and_cause(opening["what"])
            row["uptime_s"] = decimal(opening["uptime"]) if opening["uptime"] else None
            depth, own_text, line = 1, "", line[opening.end() :]
        for token in re.split(r"([\[\]])", line) if depth else ():
            depth += (token == "[") - (token == "]")
            if depth == 1 and token != "]":
                own_text += token
            elif depth == 0:
                if row is not None and (took := _CLOSING.search(own_text[-40:])):
                    row["pause_s"] = decimal(took[1]) / (1000 if took[2] == "ms" else 1)
                    row |= _heap(own_text)
                break
    if row and "pause_s" in row:
        yield row
    if depth:
        file.note(CUT_SHORT)


def _kind_and_cause(what: str) -> Row:
    name = what.partition("(")[0].strip().removeprefix("Pause ")
    notes = re.findall(r"\(((?:[^()]|\(\))*)\)", what)
    causes = [note for note in notes if note not in _G1_PHASES]
    if causes and causes[0].startswith("CMS "):
        name = causes[0].removeprefix("CMS ")
    kinds = {"GC": "Young", "GC pause": "Young", "Full GC": "Full"}
    kind = kinds.get(name, name.removeprefix("GC ").title())
    kind = "Mixed" if {"Mixed", "mixed"} & set(notes) else kind
    return {"kind": kind, "cause": causes[0] if causes else None}


def _heap(text: str) -> Row:
    if not (sizes := _HEAP.search(text)):
        return {}
    names = ("heap_before", "heap_after", "heap_capacity")
    return {
        name: binary_size(size) for name, size in zip(names, sizes.groups(), strict=True) if size
    }
