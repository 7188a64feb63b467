import pytest

import postmortem as pm
from postmortem.analysis.traces import trees
from postmortem.analysis.traces.flames import as_stacks
from postmortem.views.traces.examples import span_flames, waterfall
from tests import tracing
from tests.tracing import Span, call


def order(queries=1, error="", kind="server", name="GET /items/<int:id>"):
    each = {"kind": "client", "attributes": {"db.system": "postgresql"}}
    selects = [Span("stock", "SELECT", 0.003 + n / 100, 0.009, **each) for n in range(queries)]
    took = 0.002 + queries / 100
    stock = Span("stock", name, 0.002, took, selects, kind, error=error)
    stated = {"http.route": "/orders/{id}", "http.request.method": "POST", "shop.tier": "gold"}
    return Span("shop", "POST", 0, took + 0.004, [call("shop", stock)], kind, stated, error)


def orders(count=20, **how):
    return tracing.otlp(tracing.traces(lambda at: order(**how), range(count)))


def test_a_trace_may_be_spread_over_files_that_repeat_one_another(folder):
    shop, stock = orders(1).splitlines()
    case = pm.load(folder({"a/spans.json": shop, "b/spans.json": f"{stock}\n{shop}"}))
    assert sorted((1000 * case.spans["self_s"]).round()) == [1, 3, 3, 9]
    assert "2 spans also in a/spans.json" in case.files["notes"][1]


@pytest.mark.parametrize("kind", ["server", ""])
def test_spans_give_requests_and_edges(kind, folder):
    case = pm.load(folder({"traces/all.jsonl": orders(1, error="no", kind=kind)}))
    assert case.requests[["service", "method", "route", "status"]].values.tolist() == [
        ["shop", "POST", "/orders/*", 500],
        ["stock", "GET", "/items/*", 500],
    ]
    assert case.traffic["shop.tier"][0] == "gold" and case.traffic["client"][1] == "shop"
    assert case.calls.values.tolist() == [
        ["shop", "stock", "trace"],
        ["stock", "postgres", "trace"],
    ]
    assert case.only(service="stock").traffic["client"].tolist() == ["shop"]
    assert list(case.services.index) == ["shop", "stock"]


def test_a_service_with_an_access_log_is_not_counted_twice(folder):
    line = '10.0.0.1 - - [04/Mar/2026:09:15:0{} +0000] "POST /orders/1 HTTP/1.1" 200 5 "-" "curl"\n'
    log = "".join(map(line.format, range(3)))
    case = pm.load(folder({"traces.jsonl": orders(3), "shop/access.log": log}))
    counts = case.traffic.groupby(["service", "log"])["count"].sum()
    assert counts.to_dict() == {("shop", "access.log"): 3, ("stock", "traces"): 3}


def test_harm_is_measured_from_traces_alone(folder):
    spans = tracing.traces(lambda at: order(error="no" * (at >= 120)), range(180))
    impact = pm.diagnose(pm.load(folder({"traces.jsonl": tracing.otlp(spans)}))).impact
    assert (impact.service, impact.failed) == ("shop", 60)


def test_a_trace_comes_with_the_events_that_state_its_id(folder):
    spans = tracing.trace(order())
    log = (
        f"2026-03-04 09:15:00,001 INFO [trace_id={spans[0].trace_id}] reserving\n"
        f"2026-03-04 09:15:00,002 INFO [trace_id={spans[0].trace_id}7] another\n"
    )
    case = pm.load(folder({"traces.jsonl": tracing.otlp(spans), "shop/app.log": log}))
    rows = case.trace(spans[0].trace_id.upper())
    assert rows["row"].tolist() == ["span", "event", "span", "span", "span"]
    assert case.services.at["shop", "instances"] == ("shop-0",)


def test_spans_that_are_all_internal_by_default_still_give_requests(folder):
    spans = tracing.trace(Span("shop", "pay", 0, 1, [Span("shop", "add", 0, 1, kind="internal")]))
    spans[0].span.kind = "internal"
    assert pm.load(folder({"t": tracing.otlp(spans)})).requests["route"].tolist() == ["pay"]


def test_spans_that_are_their_own_ancestors_are_still_walked(write):
    spans = tracing.trace(order())
    spans[0].parent_id = spans[1].span_id
    assert len(trees.in_order(pm.read_traces(write(tracing.otlp(spans))))) == 4


def test_a_handler_recorded_beside_its_call_is_not_charged_for_it(write):
    handler = Span("gate", "handle", 0, 0.1, kind="internal")
    root = Span("gate", "/*", 0, 0.1, [handler, call("gate", Span("shop", "GET", 0.01, 0.08))])
    stacks = as_stacks(pm.read_traces(write(tracing.otlp(tracing.trace(root)))))
    assert stacks["weight"].sum() == pytest.approx(100)


def test_views_set_a_slow_trace_against_the_baselines(folder):
    case = pm.load(folder({"baseline/t.jsonl": orders(), "incident/t.jsonl": orders(queries=200)}))
    view = waterfall(case)
    assert view.text().startswith("Waterfall of 4 steps")
    assert "grew most in stock: SELECT: 1.8 s in 200 spans, against 9 ms in 1." in view.text()
    assert "stock: SELECT | 1.8 s | 9 ms" in span_flames(case).text()


def test_a_waterfall_names_the_deepest_failure_and_escapes_it(folder):
    view = waterfall(pm.load(folder({"t.jsonl": orders(1, error="no", name="<script>")})))
    assert "The deepest span that failed is stock: <script> (no)." in view.text()
    assert "<script>" not in view.html() and "no other of its operation" in view.html()
