"""Zipkin's v2 JSON: a list of spans, or of traces as `/api/v2/traces` answers."""

import re

import polars as pl

from postmortem.readers.files import File
from postmortem.readers.tables import Tables
from postmortem.readers.traces import documents, spans
from postmortem.readers.traces.documents import Part
from postmortem.readers.traces.spans import Attributes

_MARKS = [re.compile(rf'"{key}"\s*:') for key in ("traceId", "id", "timestamp", "localEndpoint")]
_OPENS = re.compile(
    r'[\[\s]*\{\s*"(?:traceId|id|parentId|name|kind|timestamp|duration|annotations|tags|debug'
    r'|localEndpoint)"'
)
_ENDPOINT = pl.Struct(dict.fromkeys(["serviceName", "ipv4", "ipv6"], pl.String))
_SPAN = pl.Struct(
    {
        **dict.fromkeys("traceId id parentId name kind timestamp duration".split(), pl.String()),
        "localEndpoint": _ENDPOINT,
        "remoteEndpoint": _ENDPOINT,
        "tags": pl.Map(pl.String, pl.String),
    }
)


def recognises(file: File) -> bool:
    head = documents.head(file)
    return bool(_OPENS.match(head)) and all(mark.search(head) for mark in _MARKS)


def parse(file: File) -> Tables:
    (rows,) = documents.read(file, Part("", _SPAN, _spans))
    return spans.finished(rows, file)


def _spans(rows: pl.DataFrame) -> pl.DataFrame:
    local, remote = (pl.col(f"{end}Endpoint").struct for end in ("local", "remote"))
    peer = {
        "peer.service": remote["serviceName"],
        "network.peer.address": remote["ipv4"].fill_null(remote["ipv6"]),
    }
    stated = (pl.struct(key=pl.lit(key), value=value) for key, value in peer.items())
    every = pl.concat_list(pl.col("tags").map.entries().fill_null([]), *stated)
    tags = Attributes(rows.select(every).to_series())
    owner = spans.owner(tags, local["serviceName"])
    # An error that has no words is an empty tag.
    is_error = pl.col("tags").map.get("error") == ""
    return rows.select(
        "line",
        "name",
        service=owner["service"],
        instance=pl.coalesce(owner["instance"], local["ipv4"], local["ipv6"]),
        shared=pl.lit([], pl.List(pl.Categorical)),
        trace_id=spans.identifier(pl.col("traceId")),
        span_id=spans.identifier(pl.col("id")),
        parent_id=spans.identifier(pl.col("parentId")),
        kind=spans.kind(pl.col("kind")),
        start_us=spans.whole_number(pl.col("timestamp")),
        duration_s=spans.whole_number(pl.col("duration")) / 1e6,
        **spans.outcome(tags, is_error),
    )
