"""Add up samples into distinct stacks. Every profile format ends here."""

from postmortem.readers import limits
from postmortem.readers.files import File
from postmortem.readers.stacks.kinds import PROFILES
from postmortem.readers.tables import Row, Tables

NO_FRAMES = ("(no frames)",)
SECONDS = {"nanoseconds": 1e-9, "microseconds": 1e-6, "milliseconds": 1e-3, "seconds": 1.0}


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

    def tables(self, first: str = PROFILES[0]) -> Tables:
        """The profile that the file is chiefly about comes `first`."""
        if negative := [row for row in self.rows.values() if row["weight"] < 0]:
            self.file.note(
                f"{len(negative):,} stacks of negative weight were left out: this is the difference"
                " of two profiles, so give each of them instead"
            )
        rows = [row for row in self.rows.values() if row["weight"] > 0]
        if not rows:
            self.file.note("holds no samples")
        return {"stacks": sorted(rows, key=lambda row: (first, *PROFILES).index(row["profile"]))}
