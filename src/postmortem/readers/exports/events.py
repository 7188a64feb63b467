"""An export's events as one table."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from postmortem.readers import logs
from postmortem.readers.exports import origins, unwrapping
from postmortem.readers.files import File


def read_events(export: File) -> pl.DataFrame:
    """Oldest first, with the service and the instance that the labels state."""
    with TemporaryDirectory(prefix="postmortem-") as scratch:
        tables = list(map(_events, unwrapping.unwrap(export, Path(scratch))))
    return pl.concat(tables).sort("time", maintain_order=True)


def _events(log: File) -> pl.DataFrame:
    layout = logs.layout.infer(log)
    assert layout and log.origin
    export, writer = log.origin
    events = origins.cited(log, logs.read_events(log, layout))
    for note in origins.notes_of(log):
        export.note(note)
    stated = {"service": writer.service, "instance": writer.instance}
    return events.with_columns(
        pl.col(name).fill_null(label) for name, label in stated.items() if label
    )
