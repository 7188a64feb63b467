"""A small traced shop, with a fault for each rule on traces and its healthy twin."""

import random

from tests.tracing import Span, call, otlp, traces
from tests.writing import log

ONSET = 30
TIMES = [n / 2 for n in range(120)]
QUERY = {"db.system": "sqlite", "db.statement": "SELECT qty FROM stock WHERE id = ?"}
TO_STOCK = {"server.address": "10.0.0.7", "server.port": 8080}


def serve(service, name, children=(), own=0.002, **more):
    """A span that does its own work, and then has its children in turn."""
    at = own
    for child in children:
        _move(child, at - child.start)
        at += child.duration
    return Span(service, name, 0, at, list(children), **more)


def _move(span, by):
    span.start += by
    for child in span.children:
        _move(child, by)


def visit(at, query_s=0.004, queries=1, error="", hops=(), down=False, **stock):
    """web calls cart, which calls stock and price; and web calls stock itself."""
    jitter = random.Random(at).uniform(0.8, 1.3)

    def asks(caller, callee, **more):
        hop = 0.3 if (caller, callee.service) in hops else 0.001
        return call(caller, callee, hop, error=callee.error and "500", **more)

    def stock_for(caller):
        if down:
            return Span(caller, "GET", 0, 0.001, [], "client", TO_STOCK, "Connection refused")
        selects = [
            Span("stock", "SELECT", 0, query_s * jitter, [], "client", QUERY)
            for _ in range(queries)
        ]
        answer = serve("stock", "GET /stock", selects, error=error, **stock)
        return asks(caller, answer, attributes=TO_STOCK)

    failed = "500" if error or down else ""
    price = asks("cart", serve("price", "GET /price", own=0.02 * jitter))
    cart = serve("cart", "GET /items", [stock_for("cart"), price], error=failed)
    return serve("web", "GET /cart", [asks("web", cart), stock_for("web")], error=failed)


def shop(when=lambda at: at >= ONSET, usual=None, **fault):
    recorded = traces(lambda at: visit(at, **(fault if when(at) else usual or {})), TIMES)
    return {"traces.jsonl": otlp(recorded)}


def errors(service, message, times):
    calm = [(at, "INFO", "tick") for at in range(60)]
    return {f"{service}.log": log([*calm, *((at, "ERROR", message) for at in times)])}


def cached(misses, late_s=0.6):
    """cart asks price only on a miss, and from the onset price takes `late_s`."""

    def visit(at):
        is_late = at >= ONSET
        asks = call("cart", serve("price", "GET /price", own=late_s if is_late else 0.001))
        cart = serve("cart", "GET /items", [asks] * misses(at, is_late))
        return serve("web", "GET /cart", [call("web", cart)])

    return {"traces.jsonl": otlp(traces(visit, TIMES))}


NEW_ERRORS = errors("cart", "No quantity in the answer", TIMES[2 * ONSET :])

PAIRS = {
    "An operation or a hop that holds extra time": (
        "cause",
        "slow-operation:stock:SELECT-qty-FROM-stock-WHERE-id",
        shop(query_s=0.2),
        shop(lambda at: at < 4, query_s=0.2),  # it warms up
    ),
    "A call that is now repeated": (
        "cause",
        "repeated-calls:stock:SELECT-qty-FROM-stock-WHERE-id",
        shop(queries=20),
        shop(lambda at: at % 2 == 0, queries=20),
    ),
    "A call that more requests make": (
        "cause",
        "commoner-calls:cart:calls-to-price",
        cached(lambda at, is_late: is_late or at % 5 == 0),
        cached(lambda at, is_late: is_late or at % 5 == 0, late_s=0.001),
    ),
    "The deepest failing span": (
        "cause",
        "failing-span:stock:GET-/stock",
        shop(error="KeyError: 'sku'"),
        shop(lambda at: at % 12 == 5, error="KeyError: 'sku'"),
    ),
    "A path that now ends early": (
        "cause",
        "missing-step:stock:GET-/stock",
        shop(queries=0) | NEW_ERRORS,
        shop(queries=0),  # as when a cache is switched on
    ),
}
