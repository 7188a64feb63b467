"""Alerts, pages and chat. They are for the timeline, and no rule reads them."""

from postmortem.readers.exports import sources
from postmortem.readers.exports.sources import first
from postmortem.readers.files import File
from postmortem.readers.tables import Row, Tables
from postmortem.readers.times.clocks import read_times


def recognises(file: File) -> bool:
    return any(sources.exports_of(file, sources.NOTICES))


def parse(file: File) -> Tables:
    export = next(sources.exports_of(file, sources.NOTICES))
    source = export.source
    rows: list[Row] = []
    for line, written in export.records():
        record = sources.lowered(written)
        said = first(record, source.title), first(record, source.text)
        # Of two keys for one moment, the first is taken.
        stated = {word: key for key, word in reversed(source.times.items()) if key in record}
        rows += [
            {
                "time": first(record, key),
                "kind": source.kind,
                "who": first(record, source.who) or None,
                "text": ": ".join(filter(None, [word, *said])),
                "line": line,
            }
            for word, key in sorted((stated or {"": ""}).items())
        ]
    times = read_times((row["time"] for row in rows), file)
    return {"notices": [row | {"time": time} for row, time in zip(rows, times, strict=True)]}
