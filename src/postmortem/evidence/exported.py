"""An export is read as the logs that went into it, and cited as the one file that it is."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pandas as pd
import polars as pl

from postmortem.evidence.places import Place, own_name
from postmortem.evidence.reading import Reading
from postmortem.evidence.services import naming
from postmortem.plugins import Plugin
from postmortem.readers import formats
from postmortem.readers.exports import origins, sources, unwrapping
from postmortem.readers.exports.formats import LOGS
from postmortem.readers.files import File, Origin, Writer

_PLATFORMS = "|".join(sources.KNOWN["platforms"].split())
_OF_AN_EXPORT = re.compile(rf"(?i)(?<![a-z])(?:{_PLATFORMS})(?![a-z])|\.\w+$|\d[\d_T:.-]{{7,}}Z?")


def unwrapped(readings: Sequence[Reading], scratch: Path, plugin: Plugin) -> Iterator[Reading]:
    for reading in readings:
        file, logs = reading.file, []
        if not reading.kinds and not reading.problem:
            with reading.recording_problems():
                if (
                    LOGS.recognises(file)
                    and formats.whole_file_format(file, plugin.formats) is LOGS
                ):
                    logs = unwrapping.unwrap(file, scratch)
        yield from _in_its_place(reading, logs) if logs else [reading]


def _in_its_place(export: Reading, logs: Sequence[File]) -> Iterator[Reading]:
    """Each as if it lay in its service's folder. A real folder says more than a path's name."""
    writers = [log.origin.writer for log in logs if log.origin]
    is_placed = naming.own_folders(export) and len({each.service for each in writers}) == 1
    for log, writer in zip(logs, writers, strict=True):
        service, instance = _named(writer, bool(is_placed))
        folders = [name.replace("/", "-") for name in dict.fromkeys([instance, service]) if name]
        source = PurePosixPath(export.place.source, *folders) if service else export.place.source
        log_name = PurePosixPath(writer.log).name or service
        name = str(PurePosixPath(log.name, *folders, log_name if service else _as_a_log(log.name)))
        origin = Origin(export.file, Writer(service, instance, log_name))
        place = export.place._replace(source=str(source))
        file = replace(log, name=name, origin=origin)
        yield Reading(file, place, export.window, remarks=list(export.remarks))


def _as_a_log(export: str) -> str:
    """Lines that no label names go by their export's name, as a log's do."""
    return _OF_AN_EXPORT.sub("", own_name(export)) + ".log"


def _named(writer: Writer, is_placed: bool) -> tuple[str, str]:
    if writer.is_implied and is_placed:
        return "", writer.instance
    service = naming.stated_service(writer.service, writer.instance)
    return service or writer.service, writer.instance


def cite_by_export(readings: Sequence[Reading]) -> None:
    """Once all is read and named, each log takes its export's name and line numbers."""
    logs = {reading: reading.file.origin for reading in readings if reading.file.origin}
    names = {reading.file.name: origin.export.name for reading, origin in logs.items()}
    inner = re.compile("|".join(map(re.escape, sorted(names, reverse=True))))

    def renamed(text: str) -> str:
        return inner.sub(lambda name: names[name[0]], text)

    for reading in readings if logs else ():
        reading.clock = renamed(reading.clock)
        reading.remarks = [(topic, renamed(text)) for topic, text in reading.remarks]
    for reading, (export, writer) in logs.items():
        file, reading.place = reading.file, _placed(reading.place, writer)
        file.name, file.notes = export.name, [*export.notes, *origins.notes_of(file)]
        reading.kinds = [LOGS.name if kind == "log" else kind for kind in reading.kinds]
        reading.tables = {name: _cited(file, rows) for name, rows in reading.tables.items()}
    _share_lone_instances(readings)


def _placed(place: Place, writer: Writer) -> Place:
    """A machine may run several services, and is then another instance of each."""
    service = writer.service or place.service
    instance = writer.instance or writer.service or place.instance
    is_own = not writer.instance or service in instance
    return place._replace(service=service, instance=instance if is_own else f"{instance}/{service}")


def _share_lone_instances(readings: Sequence[Reading]) -> None:
    """A dump in a service's folder is of the one instance that logged, and not of a second."""
    logged = defaultdict(set)
    for place in (each.place for each in readings if each.file.origin):
        logged[place.run, place.service].add(place.instance)
    for each in readings:
        place = each.place
        if place.instance == place.service and len(own := logged[place.run, place.service]) == 1:
            each.place = place._replace(instance=min(own))


def _cited(log: File, rows: pd.DataFrame) -> pd.DataFrame:
    lines = origins.in_export(log, pl.Series(rows["line"]))
    return rows.assign(file=log.name, line=pd.array(lines.to_list(), dtype="Int64"))
