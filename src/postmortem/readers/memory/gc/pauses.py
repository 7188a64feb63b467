"""What both styles of GC log say alike about a pause: its kind, its cause and the heap's sizes."""

import re
from collections.abc import Sequence
from functools import lru_cache

from postmortem.readers.files import File
from postmortem.readers.quantities import DECIMAL, binary_size
from postmortem.readers.tables import Row
from postmortem.readers.times.clocks import read_times

DATE = r"\d{4}-\d\d-\d\dT[\d:.,]+(?:[+-]\d\d:?\d\d|Z)?"
SIZE = rf"{DECIMAL}[BKMG]"

_HEAP = re.compile(rf"({SIZE})(?:\([^)]*\))?->({SIZE})\((?:({SIZE})|\d+%)\)")
# In brackets as a cause is, but they only say which part of the work this is.
_PHASES = frozenset(
    "Normal,Concurrent Start,Prepare Mixed,Mixed,young,mixed,initial-mark,Major,Minor,Young,Old,"
    "Global,unload classes,process weakrefs,update refs".split(",")
)


@lru_cache(maxsize=1024)
def kind_and_cause(what: str) -> Row:
    name = what.partition("(")[0].strip().removeprefix("Pause ")
    notes = re.findall(r"\(((?:[^()]|\(\))*)\)", what)
    causes = [note for note in notes if note not in _PHASES]
    if causes and causes[0] in ("CMS Initial Mark", "CMS Final Remark"):
        name = causes[0].removeprefix("CMS ")
    kinds = {"GC": "Young", "GC pause": "Young", "Full GC": "Full"}
    kind = kinds.get(name, name.removeprefix("GC ").removesuffix(" GC").title())
    kind = "Mixed" if {"Mixed", "mixed"} & set(notes) else kind
    return {"kind": kind, "cause": causes[0] if causes else None}


def heap_sizes(text: str) -> Row:
    if not (sizes := _HEAP.search(text)):
        return {}
    names = ("heap_before", "heap_after", "heap_capacity")
    return {
        name: binary_size(size) for name, size in zip(names, sizes.groups(), strict=True) if size
    }


def with_times(rows: Sequence[Row], file: File) -> list[Row]:
    times = read_times((row["time"] for row in rows), file)
    return [row | {"time": time} for row, time in zip(rows, times, strict=True)]
