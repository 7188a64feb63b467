"""An export to the logs that went into it: a file for each writer, oldest first.

Each line is written behind its record's time, as a container runtime would. The records wait in a
database on disk, since they come in any order and may be larger than memory.
"""

import json
import re
import sqlite3
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from postmortem.readers.exports import entries, origins
from postmortem.readers.exports.entries import Entry
from postmortem.readers.exports.sources import Export
from postmortem.readers.files import File, Origin, Writer
from postmortem.readers.logs.collectors import CONTINUATION
from postmortem.readers.logs.levels import UPPER_WORD
from postmortem.readers.times import zones
from postmortem.readers.times.clocks import read_times

MOST_WRITERS = 200  # past this, a service's further instances are read as one
HEADED_SHARE = 0.3  # of the lines that continue no other, if they are whole lines and no messages
_AT_ONCE, _SAMPLE = 10_000, 1000  # records
_QUARTER_HOUR_S = 900
_HEADED = rf'^\s*\{{\s*"|^.{{0,100}}\d:\d\d:\d\d|^\W?{UPPER_WORD}\b|\blevel=|"[A-Z]+ /\S* HTTP/'
_ZONED = r"^.{0,100}?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,\d]* ?(?:Z|UTC|[+-]\d\d:?\d\d))"
_ZONED_REQUEST = r"\[(\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4})\]"

Spooled = tuple[str, int, str | None, str]  # a record's time, number, line and fields


def unwrap(file: File, scratch: Path) -> list[File]:
    export = entries.export_of(file)
    assert export
    folder = Path(mkdtemp(dir=scratch))
    with closing(sqlite3.connect(folder / "records")) as spool:
        spool.executescript(
            "pragma journal_mode = off; pragma synchronous = off;"
            "create table records (writer, time, position, number, line, fields)"
        )
        writers, steps = _spool(export, spool)
        spool.execute("create index by_writer on records (writer)")
        logs = []
        for writer, key in writers.items():
            # Lines that share a time are in the export's own order, or the reverse of it.
            order = "asc" if (steps[key] or steps.total()) > 0 else "desc"
            records = spool.execute(
                "select time, number, line, fields from records where writer = ?"
                f" order by time, position, number {order}",
                [key],
            )
            log = File(folder / f"{key}.log", file.name, replace(file.options, encoding="utf-8"))
            service, instance, name = map(file.shown, writer[:3])
            log.origin = Origin(file, Writer(service, instance, name, writer.is_implied))
            _write(log, records, export)
            logs.append(log)
    (folder / "records").unlink()
    if not logs:
        raise file.error(f"exported from {export.source.name}, but no record has a time")
    file.note(f"read as an export of logs ({export.source.name})")
    return logs


def _spool(export: Export, spool: sqlite3.Connection) -> tuple[dict[Writer, int], Counter[int]]:
    """Each writer's key, and by how many its steps forward in time outnumber those back."""
    file, found = export.file, entries.entries(export)
    writers: dict[Writer, int] = {}
    steps: Counter[int] = Counter()
    last: dict[int, str] = {}
    untimed, first_untimed = 0, 0
    batch = list(islice(found, _AT_ONCE))
    zone = export.source.zone or _zone_shown(batch[:_SAMPLE], file) or file.options.tz
    while batch:
        rows = []
        for entry, time in zip(batch, _times(batch, file, zone), strict=True):
            if time is None:
                untimed, first_untimed = untimed + 1, first_untimed or entry.number
                continue
            key = writers.setdefault(_among(writers, entry.writer, file), len(writers))
            before, last[key] = last.get(key, time), time
            steps[key] += (time > before) - (time < before)
            line, fields = (text and _encodable(text) for text in (entry.line, entry.fields))
            rows.append((key, time, entry.position, entry.number, line, fields))
        spool.executemany("insert into records values (?, ?, ?, ?, ?, ?)", rows)
        batch = list(islice(found, _AT_ONCE))
    if untimed:
        file.count_skipped(untimed, first_untimed, "stating no time")
    return writers, steps


def _encodable(text: str) -> str:
    """A platform may cut a long line between the halves of a character."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _among(known: dict[Writer, int], writer: Writer, file: File) -> Writer:
    if writer in known or len(known) < MOST_WRITERS:
        return writer
    file.note(f"only the first {MOST_WRITERS} instances and logs are told apart")
    service = Writer(writer.service, is_implied=writer.is_implied)
    return service if service in known or len(known) < 2 * MOST_WRITERS else Writer()


def _times(batch: Sequence[Entry], file: File, zone: str | None) -> list[str | None]:
    """In a spelling that sorts. It has no zone if none is known, so that one can be inferred."""
    dated = File(file.path, file.name, replace(file.options, tz=zone))
    times = read_times((_encodable(entry.time) for entry in batch), dated)
    return times.dt.strftime("%FT%T%.6f" + "Z" * (not dated.zone_unstated)).to_list()


def _zone_shown(batch: Sequence[Entry], file: File) -> str | None:
    """A browser saves its local time. Lines that state their own zone show which that was."""
    dated = File(file.path, file.name, replace(file.options, tz=None))
    times = read_times((_encodable(entry.time) for entry in batch), dated)
    if not dated.zone_unstated:
        return None
    lines = pl.Series([_encodable(entry.line or "") for entry in batch], dtype=pl.String)
    stated = lines.str.extract(_ZONED).fill_null(lines.str.extract(_ZONED_REQUEST))
    ahead = (times - read_times(stated, dated)).drop_nulls().dt.total_seconds()
    quarters = Counter((ahead / _QUARTER_HOUR_S).round().cast(pl.Int64))
    for quarter, count in quarters.most_common(1):
        if 2 * count > len(ahead) and abs(quarter) <= 14 * 4:
            spelt = zones.spell(quarter * _QUARTER_HOUR_S)
            file.note(f"its times state no zone, and the lines in it show that to be {spelt}")
            return spelt
    return None


def _write(log: File, records: Iterator[Spooled], export: Export) -> None:
    sample = list(islice(records, _SAMPLE))
    are_whole = _are_whole(line for _, _, line, _ in sample)
    with (
        log.path.open("w", encoding="utf-8", newline="\n") as texts,
        origins.numbers_of(log.path).open("wb") as numbers,
    ):
        for time, number, line, fields in chain(sample, records):
            if fields and (not line or not (are_whole or line[0].isspace())):
                said = {"message": line} if line else {}
                lines = [json.dumps(json.loads(fields) | said | {"@timestamp": time})]
            else:
                lines = re.split(r"\r?\n", (line or "").removesuffix("\n"))
            texts.writelines(f"{time}{origins.AFTER_THE_TIME}{each}\n" for each in lines)
            step = export.source.shape != "json"  # where a line break is a real one
            array("q", (number + step * each for each in range(len(lines)))).tofile(numbers)


def _are_whole(lines: Iterable[str | None]) -> bool:
    texts = pl.Series(list(lines), dtype=pl.String).drop_nulls()
    opening = texts.filter(~texts.str.contains(CONTINUATION))
    return opening.str.contains(_HEADED).sum() >= HEADED_SHARE * max(len(opening), 1)
