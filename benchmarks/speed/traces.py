"""A million spans, against `json.loads` in a loop."""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.speed.measuring import POSTMORTEM, Row, faster, run

SPANS, TRACES_A_BATCH = 1_000_000, 100
SERVICES = ("gateway", "orders", "stock", "prices")
_OURS = """
import json, sys, time, postmortem as pm
spans = pm.load(sys.argv[1]).spans
figures = len(spans), int(spans["failed"].sum()), round(spans["self_s"].sum())
print(json.dumps([figures, time.process_time()]))
"""
# It masks nothing, and takes children never to overlap, as here they do not.
_PEER = """
import collections, json, sys, time
spans, beneath = [], collections.Counter()
for line in open(sys.argv[1]):
    for batch in json.loads(line)["resourceSpans"]:
        for span in (span for scope in batch["scopeSpans"] for span in scope["spans"]):
            took = (int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"])) / 1e9
            pairs = tuple((a["key"], *a["value"].values()) for a in span["attributes"])
            key, failed = (span["traceId"], span["spanId"]), span["status"].get("code") == 2
            spans.append((key, span["name"], took, failed, pairs))
            beneath[span["traceId"], span["parentSpanId"]] += took
own = sum(span[2] - beneath[span[0]] for span in spans)
print(json.dumps([(len(spans), sum(span[3] for span in spans), round(own)), time.process_time()]))
"""


def loading(folder: Path) -> Iterator[Row]:
    export, small = folder / "traces.jsonl", folder / "few.jsonl"
    write(export, SPANS)
    write(small, 1)
    run(sys.executable, "-c", _OURS, small)  # the first run on a machine also compiles
    ours, peer = (run(sys.executable, "-c", script, export) for script in (_OURS, _PEER))
    (figures, cpu_s), (expected, peer_cpu_s) = json.loads(ours.output), json.loads(peer.output)
    assert figures == expected, (figures, expected)
    work = f"`load`, a million OTLP spans ({export.stat().st_size / 1e6:.0f} MB)"
    yield faster(work, ours.seconds, "`json.loads` in a loop", peer.seconds, 1)._replace(
        target="at most 10 s"
    )
    yield Row("Its CPU time", f"{cpu_s:.1f} s", f"{peer_cpu_s:.1f} s", "", "")
    peaks = (f"{each.peak_bytes / 1e9:.2f} GB" for each in (ours, peer))
    yield Row("Its peak memory", next(peaks), next(peaks), "", "at most 2 GB")
    whole = run(*POSTMORTEM, "findings", export, "--json")
    assert json.loads(whole.output)["verdict"] == "healthy"
    yield faster("The same to a verdict", whole.seconds, "The same", peer.seconds, 1)._replace(
        target="at most 10 s"
    )
    yield Row("Its peak memory", f"{whole.peak_bytes / 1e9:.2f} GB", "", "", "at most 2 GB")


def write(path: Path, count: int) -> None:
    """Traces of ten spans, with the attributes that HTTP and SQL instrumentation records."""
    chance = random.Random(1)
    with path.open("w") as out:
        for first in range(0, max(count // 10, 1), TRACES_A_BATCH):
            batch = [each for n in range(TRACES_A_BATCH) for each in _trace(first + n, chance)]
            for service in SERVICES:
                resource = {"service.name": service, "k8s.pod.name": f"{service}-{first % 3}"}
                scope = {"scope": {}, "spans": [span for own, span in batch if own == service]}
                spans = {"resource": {"attributes": _typed(resource)}, "scopeSpans": [scope]}
                print(json.dumps({"resourceSpans": [spans]}, separators=(",", ":")), file=out)


def _trace(number: int, chance: random.Random) -> Iterator[tuple[str, dict[str, Any]]]:
    trace_id, start = chance.randbytes(16).hex(), 1772615700 * 10**9 + number * 10**7
    item, status = chance.randrange(100_000), 500 if number % 100 == 0 else 200

    def span(name: str, kind: int, parent: str, ms: tuple[int, int], more: Any) -> dict[str, Any]:
        return {
            "traceId": trace_id,
            "spanId": chance.randbytes(8).hex(),
            "parentSpanId": parent,
            "name": name,
            "kind": kind,
            "startTimeUnixNano": str(start + ms[0] * 10**6),
            "endTimeUnixNano": str(start + ms[1] * 10**6),
            "attributes": _typed(more),
            "status": {"code": 2} if more.get("http.response.status_code") == 500 else {},
        }

    http = {"http.request.method": "GET", "http.response.status_code": status}
    served = http | {"http.route": "/items/{id}", "url.path": f"/items/{item}"}
    served |= {"client.address": f"10.0.0.{number % 250}", "client.port": 30000 + item % 30000}
    query = {"db.system": "postgresql", "db.statement": "SELECT * FROM items WHERE id = $1"}
    yield SERVICES[0], (root := span("GET /items/{id}", 2, "", (0, 65), served))
    for nth, service in enumerate(SERVICES[1:]):
        at, url = 20 * nth, {"url.full": f"http://{service}:8080/items/{item}"}
        asked = span("GET", 3, root["spanId"], (at + 1, at + 19), http | url)
        answer = span("GET /items/{id}", 2, asked["spanId"], (at + 2, at + 18), served)
        yield from ((SERVICES[0], asked), (service, answer))
        yield service, span("SELECT items", 3, answer["spanId"], (at + 3, at + 12), query)


def _typed(attributes: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": {"intValue" if isinstance(it, int) else "stringValue": str(it)}}
        for key, it in attributes.items()
    ]
