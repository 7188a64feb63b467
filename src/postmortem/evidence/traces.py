"""What spans give to the rest of the evidence: requests, and one trace with its log events."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd
import polars as pl

from postmortem.analysis.requests import traffic as summary
from postmortem.analysis.traces.requests import as_requests
from postmortem.errors import InputError
from postmortem.evidence.places import Place
from postmortem.evidence.reading import Reading
from postmortem.readers.logs.requests import routes
from postmortem.readers.traces import nesting

LOG = "traces"  # stands where a request's log would be named
_PLACE = [*Place._fields, "file", "line"]
_OF_THE_SUMMARY = "log count repeat bucket_s grain upstream upstream_s label".split()
_PARAMETER = r"\{[^/]*\}|<[^/]*>|/:[^/]+"


def settle(readings: Sequence[Reading]) -> None:
    """Give spans their self time, over all the files of a run: a trace may be in several."""
    runs = defaultdict(list)
    for reading in readings:
        if "spans" in reading.tables:
            phase, run, *_ = reading.place
            runs[phase if phase == "incident" else run].append(reading)
    for files in runs.values():
        tables = [reading.tables["spans"] for reading in files]
        found = nesting.settled(pd.concat(tables, keys=range(len(files))))
        for number, (reading, table) in enumerate(zip(files, tables, strict=True)):
            if len(table):
                reading.tables["spans"] = table.assign(**found.loc[number])


def unlogged(answers: pd.DataFrame, logged: pd.DataFrame) -> pd.DataFrame:
    """Those of the services that have no access log in their phase."""
    return answers[~_phase_and_service(answers).isin(_phase_and_service(logged).unique())]


def _phase_and_service(rows: pd.DataFrame) -> pd.Series:
    return rows["phase"] + " " + rows["service"]


def requests(answers: pd.DataFrame) -> pd.DataFrame:
    rows = as_requests(answers).drop(columns=[*_PLACE, *_OF_THE_SUMMARY], errors="ignore")
    rows = rows.dropna(axis="columns", how="all")
    route = _routes(pl.Series(rows["route"])).to_pandas().set_axis(rows.index)
    return rows.assign(route=route, **answers[_PLACE], log=LOG).astype({"status": "Int64"})


def _routes(stated: pl.Series) -> pl.Series:
    """As an access log's are spelt. The name of an operation is no path, and stays."""
    general = routes.of(stated.str.replace_all(r"/:[^/]+", "/*").str.replace_all(_PARAMETER, "*"))
    return general.zip_with(stated.str.starts_with("/"), stated)


def traffic(requests: pd.DataFrame) -> pd.DataFrame:
    """Each service's requests are summarised on their own, as its log would be."""
    rows = pl.from_pandas(requests).sort("time", maintain_order=True)
    wanted = {name: pl.lit(None, pl.String) for name in ("client", "method", "path")}
    rows = rows.with_columns(**{name: null for name, null in wanted.items() if name not in rows})
    parts = map(summary.summarise, rows.partition_by("run", "service", "file"))
    whole = pl.concat(parts, how="diagonal_relaxed").drop("grain")
    return whole.to_pandas().astype({"status": "Int64"})


def together(logged: pd.DataFrame, traced: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([logged, traced]).sort_values("time", kind="stable", ignore_index=True)


def one(trace_id: str, spans: pd.DataFrame, logs: pd.DataFrame) -> pd.DataFrame:
    digits = trace_id.lower().lstrip("0")
    if not digits:
        raise InputError(f"trace_id: {trace_id!r} is not a trace's id")
    own = spans[spans["trace_id"].str.lstrip("0") == digits]
    events = logs[_mention(logs, digits)]
    shown = ["time", "service", "instance", "name", "duration_s", "self_s", "failed", "error"]
    rows = pd.concat([own.assign(row="span"), events.assign(row="event")], ignore_index=True)
    columns = ["row", *shown, "level", "message", "span_id", "parent_id", "file", "line"]
    return rows[columns].sort_values("time", kind="stable", ignore_index=True)


def _mention(logs: pd.DataFrame, digits: str) -> pd.Series:
    """Layouts put the id anywhere: among the fields, in a thread's place or in the message."""
    texts = pl.from_pandas(logs[["logger", "thread", "message", "context", "fields"]])
    word = rf"(?i)(?:^|[^0-9a-z])0*{pl.escape_regex(digits)}(?:[^0-9a-z]|$)"
    found = texts.select(pl.any_horizontal(pl.all().cast(pl.String).str.contains(word)))
    return pd.Series(found.to_series().fill_null(False).to_numpy(), logs.index)
