"""Each log's events, requests and summaries, joined into the tables of the evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

import pandas as pd
import polars as pl

from postmortem.analysis.logs import summary
from postmortem.analysis.logs.summary import KEYS, Summary
from postmortem.evidence.logs.digests import requests_in, within, without
from postmortem.evidence.places import Place
from postmortem.evidence.reading import Reading
from postmortem.evidence.services.naming import stated_service
from postmortem.readers import logs
from postmortem.readers.exports import origins
from postmortem.readers.logs import requests
from postmortem.readers.logs.dialect import HEADS
from postmortem.readers.times.clocks import TIME

_ORIGIN = dict.fromkeys([*Place._fields, "log", "file"], pl.String())
_KIND = {**_ORIGIN, **dict.fromkeys(KEYS, pl.String()), "is_request": pl.Boolean(), "time": TIME}
_COUNTS = {
    **_KIND,
    **dict.fromkeys(["count", "timed"], pl.Int64()),
    **dict.fromkeys(["total_s", "slowest_s", "bucket_s"], pl.Float64()),
}
_EXEMPLARS = {
    **_KIND,
    "line": pl.Int64(),
    **dict.fromkeys(["text", "logger", "message", "detail"], pl.String()),
    "duration_s": pl.Float64(),
    "deliveries": pl.Int64(),
}
_REQUESTS = {**requests.COLUMNS, **_ORIGIN}
_TRAFFIC = {**_REQUESTS, "count": pl.Int64(), "repeat": pl.Boolean(), "bucket_s": pl.Float64()}

Placed = Iterable[tuple[Reading, pl.DataFrame]]


def unify_patterns(readings: Sequence[Reading]) -> None:
    """Give each template one spelling across all phases."""
    digests = [r.digest for r in readings if r.digest and r.digest.summaries]
    unified = summary.unify([digest.summaries[0] for digest in digests])
    for digest, each in zip(digests, unified, strict=True):
        digest.summaries = [each]


def services_in(reading: Reading) -> set[str]:
    stated = (*_emitters(reading).values(), *reading.owners)
    return {reading.place.service, *(service for service, _ in stated)}


def counts(readings: Sequence[Reading]) -> pd.DataFrame:
    seconds = {name: pl.col(f"{name[:-2]}_us") / 1e6 for name in ("total_s", "slowest_s")}
    found = (
        (reading, each.counts.with_columns(**seconds, bucket_s=each.bucket_s))
        for reading, each in _summaries(readings)
    )
    return _in_time_order(found, _COUNTS)[list(_COUNTS)]


def exemplars(readings: Sequence[Reading]) -> pd.DataFrame:
    duration = pl.col("duration_us") / 1e6
    found = (
        (r, each.exemplars.with_columns(duration_s=duration)) for r, each in _summaries(readings)
    )
    return _in_time_order(found, _EXEMPLARS)[list(_EXEMPLARS)]


def untimed(readings: Sequence[Reading]) -> pd.DataFrame:
    found = ((r, r.untimed) for r in readings if r.untimed is not None and len(r.untimed))
    return _in_time_order(found, _EXEMPLARS | {"count": pl.Int64()})


def traffic(readings: Sequence[Reading]) -> pd.DataFrame:
    found = ((r, each.drop("grain")) for r in readings if r.digest for each in r.digest.traffic)
    return _in_time_order(found, _TRAFFIC)


def all_events(readings: Sequence[Reading]) -> pd.DataFrame:
    def read(reading: Reading) -> pl.DataFrame:
        assert reading.layout
        keep = partial(_events_within, reading)
        events = logs.read_events(replace(reading.file, notes=[]), reading.layout, keep)
        return _placed(reading, without(events, reading.repeats))

    found = [read(reading) for reading in readings if reading.layout and not reading.problem]
    return logs.to_pandas(found or [pl.DataFrame(schema={"line": pl.Int64(), **HEADS, **_ORIGIN})])


def all_requests(readings: Sequence[Reading]) -> pd.DataFrame:
    def read(reading: Reading) -> pl.DataFrame:
        assert reading.layout
        file = replace(reading.file, notes=[])
        units = requests.Units(file, reading.layout)
        answered = logs.read_events(
            file,
            reading.layout,
            lambda events: requests_in(
                within(events, reading.window), units, file.options, file.note
            ),
        )
        return without(answered, reading.repeats)

    found = ((r, read(r)) for r in readings if r.digest and r.digest.traffic and not r.problem)
    table = _in_time_order(found, _REQUESTS)
    return table[[*table.columns.drop(["file", "line"]), "file", "line"]]


def _events_within(reading: Reading, events: pl.DataFrame) -> pl.DataFrame:
    return within(events, reading.window).drop("text")


def _summaries(readings: Sequence[Reading]) -> list[tuple[Reading, Summary]]:
    return [(r, each) for r in readings if r.digest for each in r.digest.summaries]


def _in_time_order(found: Placed, columns: dict[str, pl.DataType]) -> pd.DataFrame:
    if not (tables := [_placed(*each) for each in found]):
        return _empty(tuple(columns.items())).copy(deep=False)
    table = pl.concat([pl.DataFrame(schema=columns), *tables], how="diagonal_relaxed")
    return _to_pandas(table.sort("time", maintain_order=True), columns)


@cache
def _empty(columns: tuple[tuple[str, pl.DataType], ...]) -> pd.DataFrame:
    return _to_pandas(pl.DataFrame(schema=dict(columns)), dict(columns))


def _to_pandas(table: pl.DataFrame, columns: dict[str, pl.DataType]) -> pd.DataFrame:
    rows = table.to_pandas()
    return rows.astype({"status": "Int64"}) if columns["status"].is_integer() else rows


def _emitters(reading: Reading) -> dict[str, tuple[str, str]]:
    """The service and instance for each pair that lines state, where a log holds several."""
    stated, place = reading.digest.emitters if reading.digest else set(), reading.place
    found = {}
    for service, instance in stated if len(stated) > 1 else ():
        name = stated_service(service, instance) or place.service
        is_own = not instance or (name in instance)
        found[f"{service or ''} {instance or ''}"] = (
            name,
            instance or name if is_own else f"{instance}/{name}",
        )
    return found


def _placed(reading: Reading, rows: pl.DataFrame) -> pl.DataFrame:
    labels = reading.place._asdict() | {
        "log": reading.log,
        "file": reading.file.name,
    }
    columns = {name: pl.lit(value, pl.String) for name, value in labels.items()}
    if (emitters := _emitters(reading)) and "service" in rows.columns:
        stated = pl.concat_str(pl.col("service", "instance").fill_null(""), separator=" ")
        for part, name in enumerate(("service", "instance")):
            names = {pair: each[part] for pair, each in emitters.items()}
            columns[name] = stated.replace_strict(names, default=labels[name])
    return origins.cited(reading.file, rows).with_columns(**columns)
