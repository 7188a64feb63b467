"""Which service the traces point at, and how that is weighed against what services say."""

import pytest

from tests import tracing
from tests.diagnosis import traced
from tests.diagnosis.traced import NEW_ERRORS, ONSET, PAIRS, TIMES, errors, serve, shop
from tests.tracing import Span, call, otlp, trace, traces
from tests.writing import log, under

LATE = TIMES[2 * ONSET :]


def test_slow_hops_into_a_service_blame_it_and_not_its_callers(causes):
    files = shop(hops={("web", "stock"), ("cart", "stock")})
    assert causes(files) == ["slow-operation:stock:calls-to-stock"]


def test_slow_hops_to_every_callee_blame_the_caller(causes):
    files = shop(hops={("cart", "stock"), ("cart", "price")})
    assert causes(files) == ["slow-operation:cart:calls-from-cart"]


def test_a_failed_call_that_nobody_answered_blames_who_used_to_answer_there(causes):
    assert causes(shop(down=True)) == ["failing-span:stock:stock"]


def test_the_title_says_what_sets_the_slow_traces_apart(diagnose):
    french, german = ({"attributes": {"shop.store": store}} for store in ("fr", "de"))
    files = shop(lambda at: at >= ONSET and at % 1 == 0, german, query_s=0.2, **french)
    assert diagnose(files).cause.title.endswith("with shop.store fr")


def test_a_fault_that_fills_the_incident_is_set_against_the_baseline(diagnose):
    files = under("baseline", shop()) | under("incident", shop(lambda at: True, query_s=0.2))
    assert diagnose(files).cause.service == "stock"


def test_with_nothing_to_compare_the_deepest_failure_is_named_with_little_confidence(diagnose):
    cause = diagnose(shop(lambda at: True, error="KeyError: 'sku'")).cause
    assert (cause.kind, cause.service, cause.confidence) == ("failing-span", "stock", "low")


def test_with_nothing_to_compare_the_time_is_where_most_of_it_goes(diagnose):
    cause = diagnose(shop(lambda at: True, query_s=12)).cause
    assert (cause.kind, cause.service, cause.confidence) == ("slow-operation", "stock", "low")


def test_own_words_win_in_the_service_that_the_traces_point_at(diagnose):
    files = shop(error="KeyError") | errors("stock", "No row for the article", LATE)
    cause = diagnose(files).cause
    assert (cause.kind, cause.service, cause.confidence) == ("own-words", "stock", "medium")


def test_a_mechanism_loses_in_a_service_that_the_traces_clear(causes):
    full = errors("price", "OSError: [Errno 28] No space left on device", LATE)
    assert causes(shop(error="KeyError") | full)[0] == "failing-span:stock:GET-/stock"


def test_a_new_version_may_leave_out_a_step(diagnose):
    files = shop(queries=0, resource={"service.version": "2"}) | NEW_ERRORS
    assert not diagnose(files).from_check("A path that now ends early")


def test_a_line_that_a_span_no_longer_logs_shows_where_its_path_ends(diagnose):
    def lines(at):
        (span,) = trace(serve("stock", "GET /stock"), at)
        said = ["Looking up the article", "Found it"][: 1 if at >= ONSET else 2]
        span.span_id = f"b{int(at * 2):015x}"
        return span, [(at + 0.001, "INFO", f"span_id={span.span_id} {each}") for each in said]

    spans, events = zip(*map(lines, TIMES), strict=True)
    files = {"traces.jsonl": otlp(spans), "stock.log": log(e for each in events for e in each)}
    assert "no longer logs “Found it”" in diagnose(files | NEW_ERRORS).cause.title


def test_a_span_that_only_waits_beside_a_call_holds_none_of_its_time(diagnose):
    def visit(at):
        asks = call("web", serve("stock", "GET /stock", own=0.4 if at >= ONSET else 0.01))
        waits = Span("web", "await", 0, asks.duration + 0.001, kind="internal")
        return Span("web", "GET /cart", -0.001, asks.duration + 0.003, [waits, asks])

    found = diagnose({"traces.jsonl": otlp(traces(visit, TIMES))}).findings
    assert {each.service for each in found if "is slow in" in each.title} == {"stock"}


def test_a_finding_quotes_its_span_and_not_the_whole_line(diagnose):
    (cited,) = diagnose(PAIRS["The deepest failing span"][2]).cause.evidence
    assert cited.line and cited.quote.endswith("and failed: KeyError: 'sku'")


def test_a_store_that_is_slow_for_two_services_is_at_fault(diagnose):
    def visit(at):
        name, stated = ("cart", "stock")[at % 1 == 0], {"db.system": "postgresql"}
        query = Span(name, "SELECT", 0, 0.3 if at >= ONSET else 0.004, [], "client", stated)
        return serve("web", f"GET /{name}", [call("web", serve(name, "GET /rows", [query]))])

    assert diagnose({"traces.jsonl": otlp(traces(visit, TIMES))}).cause.service == "postgres"


def test_messages_that_nobody_takes_blame_the_consumer_and_not_the_producer(diagnose):
    def visit(at):
        taken = [Span("mailer", "process", 0.002, 0.01, kind="consumer")] * (at < ONSET)
        return serve("web", "POST /order", [Span("web", "send", 0, 0.001, taken, "producer")])

    files = {"traces.jsonl": otlp(traces(visit, TIMES))} | errors("web", "No receipt", LATE)
    found = diagnose(files).from_check("A path that now ends early")
    assert {each.service for each in found} == {"mailer"}


def test_a_callee_whose_spans_were_not_exported_is_not_blamed(causes):
    recorded = tracing.traces(traced.visit, TIMES)
    late_us = (tracing.START_S + ONSET) * 10**6
    kept = [each for each in recorded if each.span.service != "price" or each.start_us < late_us]
    assert not causes({"traces.jsonl": tracing.otlp(kept)})


def test_a_workers_own_rounds_are_no_requests(judge):
    rounds = tracing.traces(lambda at: tracing.Span("worker", "poll", 0, 1, kind="internal"), TIMES)
    files = shop(when=lambda at: False) | {"worker.jsonl": tracing.otlp(rounds)}
    assert "worker" not in set(judge(files).evidence.requests["service"])


@pytest.mark.parametrize("slow_every", [0.5, 1.5])
def test_a_caller_that_gives_up_sooner_than_its_callee_answered_is_at_fault(slow_every, diagnose):
    def visit(at):
        took = 0.03 if at % slow_every else 0.2
        answer, is_cut = tracing.Span("bank", "POST /pay", 0.002, took), at >= ONSET and took > 0.05
        error = "ReadTimeout: timed out" * is_cut
        asks = tracing.Span(
            "web", "POST", 0, 0.05 if is_cut else took + 0.004, [answer], "client", {}, error
        )
        return tracing.Span("web", "POST /buy", 0, asks.duration + 0.002, [asks], error=error)

    assert diagnose({"t.jsonl": tracing.otlp(tracing.traces(visit, TIMES))}).cause.service == "web"


def test_a_delay_in_traces_that_never_fail_explains_no_failure(diagnose):
    def visit(at):
        if at % 1:
            return serve("web", "POST /buy", error="KeyError" * (at >= ONSET))
        answer = serve("reports", "GET /render", own=0.4 if at >= ONSET else 0.01)
        return serve("web", "GET /report", [call("web", answer)])

    files = {"traces.jsonl": otlp(traces(visit, TIMES))}
    found = diagnose(files | errors("web", "KeyError: 'region'", LATE))
    assert found.cause.service == "web"


def queried(stated, **fault):
    def visit(at):
        name = ("cart", "stock")[at % 1 == 0]
        now = {"duration": 0.004, "error": ""} | (fault if at >= ONSET else {})
        query = Span(name, "SELECT", 0, kind="client", attributes=stated(name), **now)
        answer = serve(name, "GET /rows", [query], error=now["error"])
        asks = call("web", answer, error=now["error"])
        return serve("web", f"GET /{name}", [asks], error=now["error"])

    return {"traces.jsonl": otlp(traces(visit, TIMES))}


def test_a_store_is_not_blamed_for_its_callers_bad_statements(diagnose):
    files = queried(lambda name: {"db.system": "postgresql"}, error="syntax error at end of input")
    assert diagnose(files).cause.service in ("cart", "stock")


def test_stores_at_two_addresses_are_not_one_that_is_shared(diagnose):
    files = queried(lambda name: {"db.system": "mysql", "server.address": f"h{name}"}, duration=0.3)
    assert diagnose(files).cause.service in ("cart", "stock")


def test_a_callee_that_still_answers_has_not_gone_silent(diagnose):
    recorded = tracing.traces(traced.visit, TIMES)
    late_us = (tracing.START_S + ONSET) * 10**6
    kept = [each for each in recorded if each.span.service != "price" or each.start_us < late_us]
    found = diagnose({"traces.jsonl": otlp(kept)} | errors("web", "No such template", LATE))
    assert not found.from_check("A path that now ends early")


def test_requests_that_were_made_from_spans_are_no_second_kind_of_evidence(diagnose):
    def visit(at):
        return serve("web", "GET /cart", error="KeyError" * (at >= ONSET))

    assert diagnose({"traces.jsonl": otlp(traces(visit, TIMES))}).cause.confidence == "medium"


def test_a_root_with_a_method_and_no_kind_is_a_request(judge):
    def visit(at):
        asks = call("web", serve("stock", "GET /stock"))
        return serve("web", "GET /cart", [asks], kind="", attributes={"http.method": "GET"})

    asked = judge({"traces.jsonl": otlp(traces(visit, TIMES))}).evidence.requests
    assert asked["service"].value_counts().to_dict() == {"web": 120, "stock": 120}


def test_a_callee_that_is_asked_as_often_as_ever_is_slow_by_itself(diagnose):
    assert diagnose(traced.cached(lambda at, is_late: True)).cause.service == "price"


def test_a_callee_whose_errors_leave_a_cache_empty_is_itself_at_fault(diagnose):
    def visit(at):
        error = "KeyError" * (at >= ONSET)
        asks = call("cart", serve("price", "GET /price", error=error), error=error)
        return serve("cart", "GET /items", [asks] * (at >= ONSET or at % 5 == 0), error=error)

    assert diagnose({"traces.jsonl": otlp(traces(visit, TIMES))}).cause.service == "price"


def test_commoner_calls_are_not_ruled_out_without_calm_traces(diagnose):
    late = traces(lambda at: traced.visit(at, error="KeyError: 'sku'"), TIMES)
    diagnosis = diagnose({"traces.jsonl": otlp(late)})
    assert diagnosis.impact.failed
    assert "A call that more requests make" in [each.check for each in diagnosis.not_checked]
