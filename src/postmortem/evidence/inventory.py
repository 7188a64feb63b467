"""What became of each file, and what had to be assumed about it."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, get_args

import pandas as pd

from postmortem.analysis.logs import summary
from postmortem.analysis.requests import traffic
from postmortem.evidence.places import Place
from postmortem.evidence.reading import Reading, Topic
from postmortem.tables import TABLES

_COLUMNS = ["file", *Place._fields, *"kind bytes rows skipped clock notes problem sha256".split()]


class Remark(NamedTuple):
    file: str
    about: Topic
    text: str


def files(readings: Sequence[Reading]) -> pd.DataFrame:
    return pd.DataFrame(map(_row, readings), columns=_COLUMNS)


def _row(reading: Reading) -> dict[str, object]:
    size, sha256 = _measured(reading.file.path)
    events = reading.digest.events if reading.digest else 0
    events = events or (0 if reading.untimed is None else len(reading.untimed))
    notes = (text for about, text in _remarks(reading) if about not in ("clock", "utc"))
    return {
        "file": reading.file.name,
        **reading.place._asdict(),
        "kind": ", ".join(reading.kinds) or None,
        "bytes": size,
        "rows": events + sum(map(len, reading.tables.values())),
        "skipped": reading.file.skipped,
        "clock": reading.clock,
        "notes": "; ".join(notes),
        "problem": reading.problem,
        "sha256": sha256,
    }


def _measured(path: Path) -> tuple[int, str | None]:
    try:
        if path.is_file():
            with path.open("rb") as raw:
                return path.stat().st_size, hashlib.file_digest(raw, "sha256").hexdigest()
    except OSError:  # already listed as the file's problem
        pass
    return 0, None


def remarks(readings: Sequence[Reading]) -> list[Remark]:
    found = (Remark(each.file.name, *remark) for each in readings for remark in _remarks(each))
    return sorted(found, key=lambda remark: get_args(Topic).index(remark.about))


def _remarks(reading: Reading) -> Iterator[tuple[Topic, str]]:
    yield from reading.remarks
    if outside := _outside_the_window(reading):
        yield "window", outside
    if digest := reading.digest:
        bounds = [
            *map(summary.bounds_reached, digest.summaries),
            *map(traffic.bounds_reached, digest.traffic),
        ]
        yield from (("bound", text) for text in chain(*bounds))
    yield from (("reading", note) for note in reading.file.notes)


def _outside_the_window(reading: Reading) -> str:
    since, until = reading.window
    is_cut = reading.digest or any(TABLES[name].window for name in reading.tables)
    if not is_cut or not (span := reading.span):
        return ""
    start, end = span
    if not ((since and end < since) or (until and start >= until)):
        return ""
    advice = "; if those times are not UTC, set its tz" if reading.file.zone_unstated else ""
    return f"wholly outside since and until, as it runs from {start:%FT%TZ} to {end:%FT%TZ}{advice}"
