"""OpenTelemetry's JSON: from the Collector's file exporter, an SDK, Tempo or Jaeger's API v3."""

import re
from collections.abc import Callable
from functools import partial

import polars as pl

from postmortem.readers.files import File
from postmortem.readers.tables import Tables
from postmortem.readers.traces import documents, spans
from postmortem.readers.traces.documents import Part
from postmortem.readers.traces.spans import Attributes

Spelling = Callable[[str], str]

_OPENS = re.compile(
    r'[\[\s]*\{\s*(?:"(?:trace|result)"\s*:\s*\{\s*)?"(?:resource_?[sS]pans"'
    r'|batches"\s*:\s*\[\s*\{\s*"(?:resource|scopeSpans|instrumentationLibrarySpans)")'
)
_OTHER_SIGNALS = re.compile(r'\{\s*"resource_?(?:[mM]etrics|[lL]ogs)"')
_SNAKE_CASE = re.compile(r'"(?:resource_spans|scope_spans|start_time_unix_nano)"\s*:')
_KINDS = {"1": "internal", "2": "server", "3": "client", "4": "producer", "5": "consumer"}
_SCALARS = ("stringValue", "intValue", "boolValue", "doubleValue")
_NESTED = ("arrayValue", "kvlistValue")
_TEXTS = "traceId spanId parentSpanId name kind startTimeUnixNano endTimeUnixNano".split()
_JSON_TEXT = r'"(?:[^"\\]|\\.)*"'


def recognises(file: File) -> bool:
    return bool(_OPENS.match(documents.head(file)))


def parse(file: File) -> Tables:
    spelt = _snake_case if _SNAKE_CASE.search(file.head_text) else str
    value = pl.Struct(dict.fromkeys(map(spelt, (*_SCALARS, *_NESTED)), pl.String))
    attributes = {"attributes": pl.List(pl.Struct({"key": pl.String, "value": value}))}
    schema = {
        **dict.fromkeys(map(spelt, _TEXTS), pl.String()),
        **attributes,
        "status": pl.Struct({"code": pl.String, "message": pl.String}),
        "events": pl.List(pl.Struct({"name": pl.String, **attributes})),
    }
    if _OTHER_SIGNALS.search(file.head_text):
        file.note("its metrics and logs were not read, only its spans")
    rows, resources = documents.read(
        file,
        Part("spans", pl.Schema(schema), partial(_spans, spelt)),
        Part("resource", pl.Schema(attributes), partial(_resources, spelt)),
    )
    owned = rows.join(resources.unique("owner"), "owner", "left", maintain_order="left")
    return spans.finished(owned, file)


def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", name).lower()


def _resources(spelt: Spelling, rows: pl.DataFrame) -> pl.DataFrame:
    attributes = Attributes(rows["attributes"], _text(spelt))
    return rows.select(owner="parent", **spans.owner(attributes, attributes.first("service.name")))


def _spans(spelt: Spelling, rows: pl.DataFrame) -> pl.DataFrame:
    start, end = (spans.whole_number(pl.col(spelt(f"{e}TimeUnixNano"))) for e in ("start", "end"))
    status, event = pl.col("status").struct, pl.element().struct
    thrown = rows["events"].list.filter(event["name"] == "exception").list.last()
    exception = spans.exception(Attributes(thrown.struct["attributes"], _text(spelt)))
    is_error = status["code"].str.contains("(?i)^2$|error$")
    attributes = Attributes(rows["attributes"], _text(spelt))
    return rows.select(
        "line",
        "name",
        owner="grandparent",
        trace_id=spans.identifier(pl.col(spelt("traceId"))),
        span_id=spans.identifier(pl.col(spelt("spanId"))),
        parent_id=spans.identifier(pl.col(spelt("parentSpanId"))),
        kind=spans.kind(pl.col("kind").replace(_KINDS)),
        start_us=start // 1000,
        duration_s=(end - start) / 1e9,
        **spans.outcome(attributes, is_error, [exception, status["message"]]),
    )


def _text(spelt: Spelling) -> pl.Expr:
    """A list or a map loses the wrapping that says each value's type."""
    value = pl.col("value").struct
    nested = (
        pl.coalesce(value[spelt(name)] for name in _NESTED)
        .str.replace_all(rf'\{{"\w+alue": ({_JSON_TEXT}|[\w.+-]+)\}}', "$1")
        .str.replace_all(rf'\{{"key": ({_JSON_TEXT}), "value": ', "{$1: ")
        .str.replace(r'^\{"values": (.*)\}$', "$1")
    )
    return pl.coalesce(*(value[spelt(name)] for name in _SCALARS), nested)
