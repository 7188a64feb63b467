"""Add up samples into distinct stacks. Every profile format ends here."""

import re
from collections.abc import Iterable

from postmortem.readers import limits
from postmortem.readers.files import File
from postmortem.readers.tables import Row, Tables

PROFILES = ("cpu", "wall", "alloc", "lock", "unknown")
NO_FRAMES = ("(no frames)",)

_NAMED = {
    "alloc": r"alloc|heap|memory|\bmem\b|space|objects",
    "lock": r"(?<![a-z])locks?(?![a-z])|contention|mutex|delay",
    "wall": r"wall|off.?cpu|idle",
    "cpu": r"cpu|cycles|instructions|itimer|task-clock",
}


def profile_named(*names: str) -> str:
    """The kind of profile that the first telling title, event or file name speaks of."""
    for name in names:
        for profile, pattern in _NAMED.items():
            if re.search(pattern, name.lower()):
                return profile
    return "unknown"


def profile_of(file: File, leaves: Iterable[str], title: str = "") -> str:
    """For formats that do not state it: the user's word, else the frames', else the names'."""
    if file.options.profile:
        return file.options.profile
    named = profile_named(title, file.path.name)
    # async-profiler ends allocation and lock stacks with a class, where others have a method.
    classes = [
        bool(
            re.fullmatch(r"(?:(?:[a-z]\w*[./])+[A-Z][\w$]*|[\w./$]+(?:\[\])+)(?:_\[[ik]\])?", leaf)
        )
        for leaf in leaves
    ]
    if classes and all(classes) and named == "unknown" and len(classes) > 2:
        return "alloc"
    return named


class Tally:
    def __init__(self, file: File) -> None:
        self.file = file
        self.rows: dict[tuple[tuple[str, ...], str, str], Row] = {}

    def add(
        self,
        stack: tuple[str, ...],
        weight: float,
        unit: str,
        profile: str = "unknown",
        samples: float | None = None,
        line: int | None = None,
    ) -> None:
        if len(stack) > limits.STACK_DEPTH:
            raise self.file.error(f"has a stack more than {limits.STACK_DEPTH:,} frames deep")
        stack = stack or NO_FRAMES
        fresh = {"stack": stack, "leaf": stack[-1], "weight": 0, "unit": unit, "profile": profile}
        row = self.rows.setdefault((stack, unit, profile), fresh)
        row["weight"] += weight
        row.setdefault("line", line)
        if samples is not None or unit == "samples":
            row["samples"] = row.get("samples", 0) + (weight if samples is None else samples)

    def tables(self, profile: str | None = None) -> Tables:
        """`profile` labels every row, for formats where it is known only from all of them."""
        label = {"profile": profile} if profile else {}
        return {"stacks": [row | label for row in self.rows.values() if row["weight"] > 0]}

    def leaves(self) -> set[str]:
        return {stack[-1] for stack, _, _ in self.rows}
