"""Small traces, written as each tracing system exports them."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from zlib import crc32

START_S = 1772615700  # 2026-03-04T09:15:00Z
KINDS = ["", "internal", "server", "client", "producer", "consumer"]


@dataclass
class Span:
    """`start` is in seconds after the start of the trace."""

    service: str
    name: str
    start: float
    duration: float
    children: list["Span"] = field(default_factory=list)
    kind: str = "server"
    attributes: dict = field(default_factory=dict)
    error: str = ""
    instance: str = ""
    resource: dict = field(default_factory=dict)


@dataclass
class Recorded:
    span: Span
    trace_id: str
    span_id: str
    parent_id: str
    start_us: int

    @property
    def duration_us(self):
        return round(self.span.duration * 1e6)

    @property
    def resource(self):
        instance = self.span.instance or f"{self.span.service}-0"
        return {"service.instance.id": instance, **self.span.resource}


def call(caller, callee, hop=0.001, **more):
    """A client's span around a server's."""
    start, duration = callee.start - hop / 2, callee.duration + hop
    return Span(caller, callee.name, start, duration, [callee], "client", **more)


def trace(root, at=0.0):
    """The spans of a tree that began `at` seconds after `START_S`."""
    trace_id = f"{crc32(repr((root, at)).encode()):08x}" * 4
    found, pending = [], [(root, "")]
    while pending:
        span, parent_id = pending.pop()
        span_id = f"a{len(found) + 1:015x}"
        start_us = START_S * 10**6 + round((at + span.start) * 1e6)
        found.append(Recorded(span, trace_id, span_id, parent_id, start_us))
        pending += [(child, span_id) for child in reversed(span.children)]
    return found


def traces(root_at, times):
    """A trace at each time, from a function that gives its tree."""
    return [each for at in times for each in trace(root_at(at), at)]


def otlp(recorded):
    """A line for each copy of a service, as the Collector's file exporter writes them."""
    lines = []
    for own in _grouped(recorded, lambda each: (each.span.service, repr(each.resource))):
        resource = {"attributes": _typed({"service.name": own[0].span.service, **own[0].resource})}
        scopes = [{"scope": {"name": "shop"}, "spans": list(map(_otlp_span, own))}]
        lines.append(json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": scopes}]}))
    return "\n".join(lines) + "\n"


def _grouped(recorded, key):
    groups = defaultdict(list)
    for each in recorded:
        groups[key(each)].append(each)
    return groups.values()


def _typed(attributes):
    def value(it):
        return {"intValue": str(it)} if isinstance(it, int) else {"stringValue": it}

    return [{"key": key, "value": value(it)} for key, it in attributes.items()]


def _otlp_span(each):
    span = each.span
    return {
        "traceId": each.trace_id,
        "spanId": each.span_id,
        "parentSpanId": each.parent_id,
        "name": span.name,
        "kind": KINDS.index(span.kind),
        "startTimeUnixNano": str(each.start_us * 1000),
        "endTimeUnixNano": str((each.start_us + each.duration_us) * 1000),
        "attributes": _typed(span.attributes),
        "status": {"code": 2, "message": span.error} if span.error else {},
    }


def jaeger(recorded):
    data = [
        {
            "traceID": own[0].trace_id,
            "spans": [_jaeger_span(each, f"p{number}") for number, each in enumerate(own)],
            "processes": {
                f"p{number}": {"serviceName": each.span.service, "tags": _tags(each.resource)}
                for number, each in enumerate(own)
            },
        }
        for own in _grouped(recorded, lambda each: each.trace_id)
    ]
    return json.dumps({"data": data, "errors": None}, indent=2)


def _tags(values):
    return [{"key": key, "value": value} for key, value in values.items()]


def _jaeger_span(each, process):
    span = each.span
    parent = {"refType": "CHILD_OF", "traceID": each.trace_id, "spanID": each.parent_id}
    failure = {"error": True, "otel.status_description": span.error} if span.error else {}
    return {
        "traceID": each.trace_id,
        "spanID": each.span_id,
        "operationName": span.name,
        "references": [parent] if each.parent_id else [],
        "startTime": each.start_us,
        "duration": each.duration_us,
        "tags": _tags(span.attributes | {"span.kind": span.kind} | failure),
        "logs": [],
        "processID": process,
    }


def zipkin(recorded):
    return json.dumps([_zipkin_span(each) for each in recorded])


def _zipkin_span(each):
    span = each.span
    tags = span.attributes | each.resource | ({"error": span.error} if span.error else {})
    return {
        "traceId": each.trace_id,
        "parentId": each.parent_id or None,
        "id": each.span_id,
        "kind": span.kind.upper() or None,
        "name": span.name,
        "timestamp": each.start_us,
        "duration": each.duration_us,
        "localEndpoint": {"serviceName": span.service},
        "tags": {key: str(value) for key, value in tags.items()},
    }
