"""A platform's record as what was logged, when, and by whom."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from postmortem.readers.exports import shapes, sources
from postmortem.readers.exports.shapes import Record
from postmortem.readers.exports.sources import Export, Source, first
from postmortem.readers.files import File, Writer
from postmortem.readers.logs.levels import ANY_WORD
from postmortem.readers.metrics import formats as metrics

_LABELS = sources.KNOWN["labels"]
_PATHS = [re.compile(pattern) for pattern in _LABELS["paths"]]
_STREAMS = [re.compile(pattern) for pattern in _LABELS["streams"]]
_WRAPPER = sources.KNOWN["wrapper"]
_CRI = re.compile(r"^\d{4}-[\dT:.+Z-]+ std(?:out|err) [FP] ?")
_METADATA = re.compile(_LABELS["metadata"])
_LABEL_KEYS = {
    key
    for role in ("service", "instance", "log", "packed", "position")
    for key in _LABELS[role].split()
}
_PAIR = re.compile(r"""(?<![\w./-])([\w./-]++)["']?\s*[=:]\s*["']?([^"',}\]]*)""")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:,\d{3}){1,4})(?:\.\d{1,9})?")
_QUANTITY = re.compile(r"-?\d[\d.,]*(?:e[-+]?\d+)? ?[\w%/]{0,6}")
_LEVEL = re.compile(ANY_WORD)
_HAS_WORDS = re.compile(r"[^\W\d_]{2}")
_HAS_A_CLOCK = re.compile(r"\d:\d\d|^1\d{9}")


class Entry(NamedTuple):
    number: int  # of its line in the export
    writer: Writer
    time: str
    position: int
    line: str | None
    fields: str  # a JSON object of all else that it says of the event, or empty


def export_of(file: File) -> Export | None:
    return next(filter(_holds_events, sources.exports_of(file, sources.PLATFORMS)), None)


def _holds_events(export: Export) -> bool:
    """A series or its label may be called `log` or `message` too."""
    records = [sources.lowered(export.plain(each)) for each in export.sample()]
    lines = list(filter(None, (first(each, export.source.line) for each in records)))
    is_timed = any(_HAS_A_CLOCK.search(first(each, export.source.time)) for each in records)
    if export.source.shape != "csv" or export.source.payload or not export.source.line:
        return is_timed
    has_levels = any(_LEVEL.fullmatch(first(each, _LABELS["level"])) for each in records)
    times = export.source.time.split()
    cells = (cell for each in records for key, cell in each.items() if key not in times)
    is_sure = export.source.verbatim or has_levels or not any(map(_QUANTITY.fullmatch, cells))
    is_said = is_timed and any(map(_HAS_WORDS.search, lines))
    return is_said and (is_sure or not metrics.CSV.recognises(export.file))


def entries(export: Export) -> Iterator[Entry]:
    source = export.source
    for number, written in export.records():
        record = sources.lowered(written)
        key = next((key for key in source.line.split() if key in record), None)
        line = _text(record[key]) if key else None
        if line:
            line, labels = _bare(line)
            record |= labels
        if source.verbatim and key:
            written = {key: record[key] for key in source.level.split() if key in record}
        position = first(record, _LABELS["position"]).replace(",", "")
        yield Entry(
            number,
            _writer(record),
            first(record, source.time),
            int(position[:18]) if position.isdecimal() else 0,
            line,
            _fields(written, source, key),
        )


def _bare(line: str) -> tuple[str, Record]:
    """Without what a container runtime or a collector put around it, and the labels in that."""
    if line.startswith("{") and any(f'"{key}"' in line for key in _WRAPPER["line"].split()):
        _, around = next(shapes.of_json([(1, line)], "", "", lambda line: None), (1, {}))
        inner = next(filter(None, map(around.get, _WRAPPER["line"].split())), None)
        if isinstance(inner, str) and first(around, _WRAPPER["marks"]):
            return inner, sources.lowered(around)
    return _CRI.sub("", line), {}


def _text(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value)


def _writer(record: Record) -> Writer:
    for key in _LABELS["packed"].split():
        if key in record:
            record = _unpacked(str(record[key])) | record
    return _named(*(first(record, _LABELS[role]) for role in ("service", "instance", "log")))


@lru_cache(maxsize=2**10)
def _unpacked(labels: str) -> Record:
    return {key.lower(): value for key, value in _PAIR.findall(labels) if value}


@lru_cache(maxsize=2**10)
def _named(service: str, instance: str, log: str) -> Writer:
    service, instance, log = (each.strip('" ')[-300:] for each in (service, instance, log))
    implied = _implied(log, _PATHS) | _implied(instance, _STREAMS)
    service = "" if service.startswith("unknown_service") else service
    # Where the path is a container's, `host` is only its node.
    instance = implied.get("instance", instance)
    return Writer(service or implied.get("service", ""), instance, log, is_implied=not service)


def _implied(name: str, patterns: Iterable[re.Pattern[str]]) -> dict[str, str]:
    found = next(filter(None, (pattern.search(name) for pattern in patterns)), None)
    return found.groupdict("") if found else {}


def _fields(record: Record, source: Source, line_key: str | None) -> str:
    fields = {}
    for key, value in record.items():
        if (name := _field_name(source, key)) and key.lower() != line_key:
            fields[name] = _typed(value) if source.shape == "csv" else value
    return json.dumps(fields, ensure_ascii=False) if fields else ""


@lru_cache(maxsize=2**12)
def _field_name(source: Source, key: str) -> str | None:
    """None for what is no part of the event."""
    name = key.lower()
    if name in _LABEL_KEYS or name in source.time.split() or _METADATA.match(name):
        return None
    return "log.level" if name in source.level.split() else re.sub(f"^{source.payload}", "", key)


def _typed(cell: str) -> Any:
    return json.loads(cell.replace(",", "")) if _NUMBER.fullmatch(cell) else cell
