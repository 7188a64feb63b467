import postmortem as pm
from tests import tracing
from tests.tracing import Span, call

STOCK = Span("stock", "GET /items", 0.01, 0.05, error="out of stock", attributes={"shelf": "top"})
ORDER = tracing.trace(Span("shop", "POST /orders", 0, 0.1, [call("shop", STOCK)]))

FILES = {
    "OTLP traces": (pm.read_traces, tracing.otlp(ORDER)),
    "Jaeger traces": (pm.read_traces, tracing.jaeger(ORDER)),
    "Zipkin traces": (pm.read_traces, tracing.zipkin(ORDER)),
}
