"""Jaeger's JSON, as its UI downloads it and `/api/traces` answers."""

import re

import polars as pl

from postmortem.readers.files import File
from postmortem.readers.tables import Tables
from postmortem.readers.traces import documents, spans
from postmortem.readers.traces.documents import Part
from postmortem.readers.traces.spans import Attributes

_OPENS = re.compile(
    r'[\[\s]*\{\s*"(?:data|total|limit|offset|errors|traceID|spans|processes|warnings)"'
)
_MARKS = ('"spans"', '"spanID"', '"operationName"')
_TAGS = pl.List(pl.Struct({"key": pl.String, "value": pl.String}))
_TEXTS = "traceID spanID parentSpanID operationName startTime duration processID".split()
_SPAN = pl.Struct(
    {
        **dict.fromkeys(_TEXTS, pl.String()),
        "references": pl.List(
            pl.Struct(dict.fromkeys(["refType", "traceID", "spanID"], pl.String))
        ),
        "tags": _TAGS,
        "logs": pl.List(pl.Struct({"fields": _TAGS})),
    }
)
_PROCESSES = pl.Map(pl.String, pl.Struct({"serviceName": pl.String, "tags": _TAGS}))


def recognises(file: File) -> bool:
    head = documents.head(file)
    return bool(_OPENS.match(head)) and all(mark in head for mark in _MARKS)


def parse(file: File) -> Tables:
    rows, processes = documents.read(
        file, Part("spans", _SPAN, _spans), Part("processes", _PROCESSES, _processes)
    )
    keys = ["parent", "processID"]
    owned = rows.join(processes.unique(keys), keys, "left", maintain_order="left")
    # A trace names its services last, so the spans before a cut may be anyone's.
    is_named = pl.col("parent").is_in(processes["parent"].implode())
    file.skip(owned.filter(~is_named)["line"].to_list(), "spans of a trace that names no services")
    return spans.finished(owned.filter(is_named), file)


def _processes(rows: pl.DataFrame) -> pl.DataFrame:
    each = rows.select("parent", pl.col("map").map.entries()).explode("map").unnest("map")
    tags, service = Attributes(each["value"].struct["tags"]), pl.col("value").struct["serviceName"]
    return each.select("parent", processID="key", **spans.owner(tags, service))


def _spans(rows: pl.DataFrame) -> pl.DataFrame:
    tags, field = Attributes(rows["tags"]), pl.element().struct
    logged = Attributes(rows["logs"].list.eval(field["fields"].explode()))
    references = pl.col("references")
    parent = pl.coalesce(
        references.list.filter(field["refType"] == kind).list.first()
        for kind in ("CHILD_OF", "FOLLOWS_FROM")
    ).struct
    parent_id = pl.when(parent["traceID"].fill_null(pl.col("traceID")) == pl.col("traceID")).then(
        parent["spanID"]
    )
    return rows.select(
        "line",
        "parent",
        "processID",
        name="operationName",
        trace_id=spans.identifier(pl.col("traceID")),
        span_id=spans.identifier(pl.col("spanID")),
        parent_id=spans.identifier(parent_id.fill_null(pl.col("parentSpanID"))),
        kind=spans.kind(tags.first("span.kind")),
        start_us=spans.whole_number(pl.col("startTime")),
        duration_s=spans.whole_number(pl.col("duration")) / 1e6,
        **spans.outcome(tags, pl.lit(False), [spans.exception(logged)]),
    )
