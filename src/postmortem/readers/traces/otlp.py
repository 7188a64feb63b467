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
_TEXTS = "traceId spanId parentSpanId name kind startTimeUnixNano endTimeUnixNano".split()


def recognises(file: File) -> bool:
    return bool(_OPENS.match(documents.head(file)))


def parse(file: File) -> Tables:
    spelt = _snake_case if _SNAKE_CASE.search(file.head_text) else str
    attributes = {"attributes": pl.List(pl.Struct({"key": pl.String, "value": _value(spelt)}))}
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
        Part("spans", pl.Struct(schema), partial(_spans, spelt)),
        Part("resource", pl.Struct(attributes), partial(_resources, spelt)),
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


def _value(spelt: Spelling) -> pl.Struct:
    scalars = dict.fromkeys(map(spelt, _SCALARS), pl.String)
    listed = pl.Struct({"values": pl.List(pl.Struct(scalars))})
    return pl.Struct({**scalars, spelt("arrayValue"): listed})


def _text(spelt: Spelling) -> pl.Expr:
    def scalar(value: pl.Expr) -> pl.Expr:
        return pl.coalesce(value.struct[spelt(name)] for name in _SCALARS)

    items = pl.col("value").struct[spelt("arrayValue")].struct["values"]
    return scalar(pl.col("value")).fill_null(items.list.eval(scalar(pl.element())).list.join(", "))
