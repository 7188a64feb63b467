import base64
import json
import re

import pytest

import postmortem as pm
from postmortem.readers.traces import documents
from tests import tracing
from tests.tracing import Span, call

every_export = pytest.mark.parametrize("export", [tracing.otlp, tracing.jaeger, tracing.zipkin])
STOCK = Span("stock", "GET /items", 0.02, 0.05, error="out of stock", attributes={"shelf": 7})
ORDER = tracing.trace(Span("shop", "POST /orders", 0, 0.1, [call("shop", STOCK, hop=0.01)]))


def self_ms(spans):
    return dict(zip(spans["name"], (1000 * spans["self_s"]).round(3), strict=True))


@every_export
def test_each_export_gives_the_same_spans(export, write):
    spans = pm.read_traces(write(export(ORDER)))
    assert spans[["service", "instance", "kind", "failed"]].values.tolist() == [
        ["shop", "shop-0", "server", False],
        ["shop", "shop-0", "client", False],
        ["stock", "stock-0", "server", True],
    ]
    assert list((1000 * spans["self_s"]).round()) == [40, 10, 50]
    assert spans["parent_id"][1:].tolist() == spans["span_id"][:2].tolist()
    assert spans["error"][2] == "out of stock" and ("shelf", "7") in spans["attributes"][2]
    assert str(spans["time"][2]) == "2026-03-04 09:15:00.020000+00:00"


def test_self_time_leaves_out_the_union_of_the_children_within_the_span(write):
    children = [
        Span("shop", name, start, duration)
        for name, start, duration in [
            ("long", 0.01, 0.04),
            ("inside", 0.02, 0.01),
            ("overlapping", 0.04, 0.02),
            ("outliving", 0.09, 5),
            ("afterwards", 1, 1),
        ]
    ]
    spans = pm.read_traces(
        write(tracing.otlp(tracing.trace(Span("shop", "all", 0, 0.1, children))))
    )
    assert self_ms(spans)["all"] == 40 and self_ms(spans)["outliving"] == 5000


def snake_case(text):
    return re.sub(r'"[a-z]\w+":', lambda key: re.sub("([A-Z])", r"_\1", key[0]).lower(), text)


def in_base64(text):
    def encoded(found):
        return found[1] + base64.b64encode(bytes.fromhex(found[2])).decode()

    return re.sub(r'(Id": ")(\w+)', encoded, text).replace(
        '"kind": 2', '"kind": "SPAN_KIND_SERVER"'
    )


def as_tempo(text):
    batches = [json.loads(line)["resourceSpans"][0] for line in text.splitlines()]
    whole = json.dumps({"batches": batches}, indent=1, sort_keys=True)
    return whole.replace("scopeSpans", "instrumentationLibrarySpans")


@pytest.mark.parametrize(
    "respelt", [snake_case, in_base64, as_tempo, "$ cat traces.json\n{}".format]
)
def test_otlp_reads_the_same_however_it_is_spelt(respelt, write):
    plain, other = (
        pm.read_traces(write(text)).drop(columns="line")
        for text in (tracing.otlp(ORDER), respelt(tracing.otlp(ORDER)))
    )
    assert other.equals(plain)


@every_export
def test_spans_are_whole_wherever_the_pieces_of_a_file_end(export, write, monkeypatch):
    path = write(export(ORDER))
    whole = pm.read_traces(path)
    monkeypatch.setattr(documents, "_PIECE_BYTES", 97)
    assert pm.read_traces(path).equals(whole)


def test_the_ends_of_a_call_that_share_an_id_become_parent_and_child(write):
    query = Span("stock", "SELECT", 0.03, 0.02, kind="client")
    spans = json.loads(
        tracing.zipkin(tracing.trace(call("shop", Span("stock", "get", 0.02, 0.05, [query]), 0.01)))
    )
    client, server, inner = spans
    server |= {"id": client["id"], "parentId": None, "shared": True, "name": "serve"}
    inner["parentId"] = client["id"]
    read = pm.read_traces([write(json.dumps(spans[:1]), "a"), write(json.dumps(spans[1:]), "b")])
    assert self_ms(read) == {"get": 10, "serve": 30, "SELECT": 20}


def test_a_failure_is_told_by_its_exception_or_a_server_error(write):
    def answered(status):
        return Span("shop", "GET", 0, 1, attributes={"http.response.status_code": status})

    export = json.loads(tracing.otlp(tracing.traces(answered, [404, 503, 500])))
    thrown = {"exception.type": "KeyError", "exception.message": "'region'"}
    export["resourceSpans"][0]["scopeSpans"][0]["spans"][2]["events"] = [
        {
            "name": "exception",
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in thrown.items()],
        }
    ]
    spans = pm.read_traces(write(json.dumps(export)))
    assert spans["failed"].tolist() == [False, True, True]
    assert spans["error"].dropna().tolist() == ["KeyError: 'region'"]


def test_a_cut_line_gives_its_whole_spans_and_spoils_no_other(write):
    shop, stock = tracing.otlp(ORDER).splitlines()
    with pytest.warns(pm.EvidenceWarning) as notes:
        spans = pm.read_traces(write(f"{shop[:-30]}\n{stock}\n{shop[:-30]}"))
    assert spans["name"].tolist() == ["POST /orders", "GET /items"]
    assert re.search("cut short.*damaged JSON.*repeats", " ".join(str(n.message) for n in notes))


def test_a_span_nested_without_end_is_skipped(write):
    text = tracing.otlp(ORDER).replace('"status": {}', f'"x": {"[" * 10**5}{"]" * 10**5}', 1)
    with pytest.warns(pm.EvidenceWarning, match="1 skipped as damaged JSON"):
        assert len(pm.read_traces(write(text))) == 2


def test_a_tag_that_is_no_text_loses_no_span(write):
    span = Span("shop", "GET", 0, 1, attributes={"ratio": float("nan"), "items": ["a"]})
    spans = pm.read_traces(write(tracing.jaeger(tracing.trace(span))))
    assert spans["attributes"][0] == (("ratio", "NaN"), ("items", '["a"]'))


@every_export
def test_attributes_are_masked_by_key_and_by_shape_and_ids_are_not(export, write):
    secrets = {
        "http.request.header.authorization": "Basic aHVudGVyMg",
        "http.request.header.cookie": "sid=hunter2",
        "db.password": "hunter2",
        "url.full": "https://shop/pay?token=hunter2hunter2",
    }
    (recorded,) = tracing.trace(Span("shop", "GET", 0, 1, attributes=secrets))
    recorded.span_id = "4111111111111111"
    case = pm.load(write(export([recorded])))
    assert not re.search(
        "hunter2|aHVud", f"{case.spans['attributes'][0]}{case.quote('file', 1, 99)}"
    )
    assert case.spans["span_id"][0] == recorded.span_id


def test_a_log_that_states_trace_ids_is_no_trace(folder):
    line = {"timestamp": "2026-03-04T09:15:07Z", "traceId": "ab12", "id": "1", "message": "paid"}
    assert pm.load(folder({"x.json": f"{json.dumps(line)}\n" * 3})).files["kind"][0] == "log"


def test_a_login_and_a_secret_that_an_error_repeats_are_masked(write):
    stated = {"db.statement": "AUTH default hunterwords", "api_key": "plainwords"}
    root = Span("shop", "AUTH", 0, 0.1, attributes=stated, error="bad key plainwords")
    spans = pm.read_traces(write(tracing.otlp(tracing.trace(root))))
    assert "words" not in str(spans[["attributes", "error"]].values.tolist())


def test_a_server_whose_clock_is_ahead_still_lies_within_its_call(write):
    late = Span("stock", "late", 0.17, 0.05)
    root = Span("shop", "call", 0.015, 0.06, [late], "client")
    assert self_ms(pm.read_traces(write(tracing.otlp(tracing.trace(root)))))["call"] == 10


def test_jaegers_keys_may_come_in_any_order(write):
    answer = json.loads(tracing.jaeger(tracing.trace(Span("shop", "GET /", 0, 0.1))))
    text = json.dumps({"errors": None} | answer)
    assert list(pm.read_traces(write(text))["service"]) == ["shop"]
