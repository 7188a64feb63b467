"""Collapsed (folded) stacks: `root;child;leaf 12`."""

import re
import statistics
import sys

from postmortem.readers.files import File
from postmortem.readers.stacks.tally import Tally, profile_named, profile_of
from postmortem.readers.stamps import commonest
from postmortem.readers.tables import Tables

_COUNT = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")
_SEPARATOR = re.compile(r";(?! )")  # Rust's `[T; N]` has a space after it; a separator has none
_SMALLEST_TYPICAL_BYTES = 1024  # an allocation profile counts samples unless its weights are larger


def _split(line: str) -> tuple[str, str] | None:
    parts = line.rsplit(None, 1)
    return (parts[0], parts[1]) if len(parts) == 2 and _COUNT.fullmatch(parts[1]) else None


def _head(file: File) -> list[str]:
    return [
        line for line in file.head_text.split("\n", 300)[:300] if line.strip() and line[0] != "#"
    ]


def recognises(file: File) -> bool:
    lines = _head(file)
    stacks = [parts[0] for line in lines if (parts := _split(line))]
    if (
        not stacks
        or len(stacks) < min(0.9 * len(lines), len(lines) - 2)
        or 2 * len(stacks) < len(lines)
    ):
        return False
    nested = sum(bool(_SEPARATOR.search(stack)) for stack in stacks)
    plausible = 4 * nested >= len(stacks) or (
        not any(" " in stack for stack in stacks) and len(stacks) == len(lines)
    )
    return plausible and sum(bool(commonest([stack[:40]])) for stack in stacks[:10]) < min(
        len(stacks), 5
    )


def parse(file: File) -> Tables:
    counted = [parts for line in _head(file) if (parts := _split(line))]
    differential = all(_split(stack) for stack, _ in counted)
    if differential:
        file.note("two columns of counts: the second, the later profile, was read")
    austin = re.search(r"(?m)^# mode: (\w+)", file.head_text)
    unit = "samples" if not austin else "bytes" if austin[1] == "memory" else "microseconds"

    tally, unreadable = Tally(file), []
    for number, line in file.lines():
        if not line.strip() or line[0] == "#":
            continue
        if not (parts := _split(line)):
            unreadable.append(number)
            continue
        text = ((differential and _split(parts[0])) or parts)[0].strip()
        frames = _SEPARATOR.split(text) if "; " in text else text.split(";")
        tally.add(
            tuple(map(sys.intern, frames)), float(parts[1].replace(",", ".")), unit, line=number
        )
    file.skip(unreadable, "no stack with a count")

    profile = profile_named(austin[1]) if austin else profile_of(file, tally.leaves())
    tables = tally.tables(profile)
    weights = [row["weight"] for row in tables["stacks"]]
    if profile == "alloc" and weights and statistics.median(weights) >= _SMALLEST_TYPICAL_BYTES:
        return {"stacks": [row | {"unit": "bytes", "samples": None} for row in tables["stacks"]]}
    return tables
