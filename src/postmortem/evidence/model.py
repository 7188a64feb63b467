"""`Evidence`: everything in a folder, as tables with `phase`, `run` and `source` columns."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from postmortem import masking
from postmortem.evidence import activity
from postmortem.evidence.places import PHASES, Place, log_name
from postmortem.evidence.reading import Reading
from postmortem.evidence.settings import Settings
from postmortem.evidence.summarising import within
from postmortem.readers import logs, tables
from postmortem.readers.logs.dialect import HEADS
from postmortem.readers.paths import natural_key
from postmortem.symbols import Codebase

_WINDOWED = ("gc", "metrics")  # streams, which `since` and `until` cut; snapshots stay whole


def _table(name: str, doc: str) -> "cached_property[pd.DataFrame]":
    def read(self: "Evidence") -> pd.DataFrame:
        return self.table(name)

    read.__doc__ = doc
    return cached_property(read)


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    path: Path
    settings: Settings
    readings: Sequence[Reading]
    scratch: Any = field(default=None)  # unpacked archives, removed when the last view of them goes

    stacks = _table(
        "stacks", "Every sampled profile. `analysis.one_profile` picks rows that add up."
    )
    cprofile = _table("cprofile", "A row a function.")
    histograms = _table("histograms", "A row a class in each snapshot.")
    threads = _table("threads", "A row a thread in each snapshot.")
    gc = _table("gc", "A row a stop-the-world pause.")
    heap_classes = _table("heap_classes", "A row a class of a heap dump.")
    heap_collections = _table("heap_collections", "The largest collections of each heap dump.")
    spark_stages = _table("spark_stages", "A row a finished stage attempt.")
    spark_tasks = _table("spark_tasks", "A row an ended task.")
    spark_executors = _table("spark_executors", "A row an executor added or removed.")
    spark_settings = _table("spark_settings", "A row a Spark property.")
    metrics = _table("metrics", "A row a sample.")
    hosts = _table("hosts", "The summary lines of each `top` snapshot.")
    processes = _table("processes", "A row a process or thread in each `top` snapshot.")
    sockets = _table("sockets", "A row a TCP socket.")
    changes = _table("changes", "A row a function that a commit touches.")

    def __repr__(self) -> str:
        return f"Evidence({self.title!r}, {len(self.readings)} files)"

    @property
    def title(self) -> str:
        return self.settings.title or self.path.resolve().name

    @property
    def code(self) -> Codebase:
        return Codebase(self.settings.app_packages)

    @cached_property
    def baseline(self) -> "Evidence":
        return self.only(phase="baseline")

    @cached_property
    def incident(self) -> "Evidence":
        return self.only(phase="incident")

    @cached_property
    def fixed(self) -> "Evidence":
        return self.only(phase="fixed")

    @property
    def runs(self) -> list[str]:
        """In the order of the story: by phase, then by natural name."""
        return list(dict.fromkeys(place.run for place in self._by_place()))

    @property
    def apart(self) -> list[str]:
        """The files whose times cannot be ordered against the others'."""
        return [reading.file.name for reading in self.readings if reading.apart]

    def only(
        self, phase: str | None = None, run: str | None = None, source: str | None = None
    ) -> "Evidence":
        wanted = (phase, run, source)
        kept = [
            r
            for r in self.readings
            if all(w in (None, has) for w, has in zip(wanted, r.place, strict=True))
        ]
        return replace(self, readings=kept)

    def as_incident(self, run: str) -> "Evidence":
        """The baseline, with another run in the incident's place."""
        moved = [
            replace(r, place=r.place._replace(phase="incident"))
            for r in self.only(run=run).readings
        ]
        return replace(
            self, readings=[*(r for r in self.baseline.readings if r.place.run != run), *moved]
        )

    @cached_property
    def judged(self) -> "Evidence":
        """Itself; or with no incident phase, with its last run in that place."""
        return self if self.incident.runs or not self.runs else self.as_incident(self.runs[-1])

    def has(self, table: str) -> bool:
        return not getattr(self, table).empty

    def table(self, name: str) -> pd.DataFrame:
        frames = []
        for place, readings in self._by_place().items():
            if found := [reading.tables[name] for reading in readings if name in reading.tables]:
                table = tables.join(name, found).assign(**place._asdict())
                frames.append(_cut(table, *readings[0].window) if name in _WINDOWED else table)
        return pd.concat(frames, ignore_index=True) if frames else _placed(tables.empty(name))

    @cached_property
    def activity(self) -> pd.DataFrame:
        """The log summary: counts and stated durations by log, pattern, level, status and time."""
        return activity.counts(self.readings)

    @cached_property
    def exemplars(self) -> pd.DataFrame:
        """A few whole events of each kind in the summary."""
        return activity.exemplars(self.readings)

    @cached_property
    def logs(self) -> pd.DataFrame:
        """Every event. Read when first asked for, since it can be far larger than the summary."""
        found = [
            logs.read_events(
                replace(r.file, notes=[]), r.layout, partial(within, window=r.window)
            ).with_columns(
                log=pl.lit(log_name(r.file.name)),
                **{key: pl.lit(v) for key, v in r.place._asdict().items()},
            )
            for r in self.readings
            if r.layout and not r.problem
        ]
        columns = {
            "line": pl.Int64(),
            **HEADS,
            **dict.fromkeys(["file", "log", *Place._fields], pl.String()),
        }
        return logs.to_pandas(found or [pl.DataFrame(schema=columns)])

    @cached_property
    def files(self) -> pd.DataFrame:
        """The inventory: each file's kind, what was read from it, and what had to be assumed."""
        rows = [
            {
                "file": reading.file.name,
                **reading.place._asdict(),
                "kind": ", ".join(reading.kinds) or None,
                "bytes": reading.file.path.stat().st_size,
                "rows": (
                    sum(map(len, reading.tables.values()))
                    + (reading.digest.events if reading.digest else 0)
                ),
                "skipped": reading.file.skipped,
                "clock": reading.clock,
                "notes": "; ".join(reading.file.notes),
                "problem": reading.problem,
                "sha256": _sha256(reading.file.path),
            }
            for reading in self.readings
        ]
        names = "file phase run source kind bytes rows skipped clock notes problem sha256".split()
        return pd.DataFrame(rows, columns=names)

    def quote(self, name: str, first: int, count: int = 1) -> str:
        """Lines of a text file, masked."""
        file = next(reading.file for reading in self.readings if reading.file.name == name)
        lines = []
        for number, line in replace(file, notes=[]).lines():
            if number >= first + count:
                break
            if number >= first:
                lines.append(line.rstrip())
        text = "\n".join(lines)
        return (
            masking.mask_all([text], file.options.mask_patterns)[0] if file.options.mask else text
        )

    def _by_place(self) -> dict[Place, list[Reading]]:
        groups = defaultdict(list)
        for reading in self.readings:
            if reading.tables or reading.digest:
                groups[reading.place].append(reading)
        order = sorted(
            groups, key=lambda p: (PHASES.index(p.phase), natural_key(p.run), natural_key(p.source))
        )
        return {place: groups[place] for place in order}


def _placed(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{name: pd.Series(dtype="str") for name in Place._fields})


def _cut(table: pd.DataFrame, since: Any, until: Any) -> pd.DataFrame:
    """Rows with no time cannot be placed, and stay."""
    table = table[~(table["time"] < since)] if since else table
    return table[~(table["time"] >= until)] if until else table


def _sha256(path: Path) -> str | None:
    try:
        with path.open("rb") as raw:
            return hashlib.file_digest(raw, "sha256").hexdigest()
    except OSError:  # already listed as the file's problem
        return None
