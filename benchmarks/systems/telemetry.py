"""Record traces and metrics: what a collector received, and what Prometheus answers."""

import json
import shutil
import time
from urllib.parse import urlencode
from urllib.request import urlopen

from benchmarks.systems.harness import LOGS, Traffic

SPANS = LOGS / "collector/collector.log"
GAUGES = {
    "up": "up",
    "memory": "process_resident_memory_bytes",
    "saturation": '{__name__=~"http_requests_in_flight|db_pool_.*|nodejs_eventloop_lag_seconds"}',
}
RAW = GAUGES | {
    "requests": "http_requests_total",
    "latency": '{__name__=~"http_request_duration_seconds_(bucket|sum|count)"}',
    "calls": '{__name__=~"http_client_request_duration_seconds_(bucket|sum|count)"}',
    "cpu": "process_cpu_seconds_total",
    "cache": "cache_lookups_total",
}
QUANTILE = "histogram_quantile({}, sum by (job, {}, le) (rate({}_duration_seconds_bucket[10s])))"
DERIVED = GAUGES | {
    "request_rate": "sum by (job, instance, status) (rate(http_requests_total[10s]))",
    "latency_p50": QUANTILE.format(0.5, "instance", "http_request"),
    "latency_p95": QUANTILE.format(0.95, "instance", "http_request"),
    "call_latency_p95": QUANTILE.format(0.95, "peer", "http_client_request"),
    "cpu_rate": "rate(process_cpu_seconds_total[10s])",
    "cache_lookup_rate": "rate(cache_lookups_total[10s])",
}


class Observed(Traffic):
    """Long traffic, of which only `kinds` are kept: of logs, otlp, zipkin, raw and derived."""

    SECONDS = 132

    def __init__(self, site, host, routes, rate, kinds):
        super().__init__(site, host, routes, rate)
        self.kinds = kinds
        self.until(12)  # connections open and rates fill their window
        self.since, self.offset = time.time(), SPANS.read_bytes().rfind(b"\n") + 1
        site.kept = {log: log.read_bytes().rfind(b"\n") + 1 for log in LOGS.glob("*/*")}

    def lead_in(self, *harmless):
        self.until(50)
        if self.site.baseline:
            self.keep("baseline")
        self.add(2)
        self.until(self.site.random.uniform(52, 66))
        self.site.random.choice(harmless)()
        self.until(self.site.random.uniform(76, 86))

    def finish(self):
        self.until(self.SECONDS)
        self.keep("incident" if self.site.baseline else "")

    def keep(self, phase):
        folder, now = self.site.evidence / phase, time.time()
        folder.mkdir(parents=True, exist_ok=True)
        if "logs" in self.kinds:
            self.site.keep(phase)
            for observer in ("collector", "prometheus"):
                shutil.rmtree(folder / observer, ignore_errors=True)
        self.keep_spans(folder)
        queries = (RAW if "raw" in self.kinds else {}) | (
            DERIVED if "derived" in self.kinds else {}
        )
        for name, query in queries.items():
            asked = urlencode({"query": query, "start": int(self.since), "end": now, "step": 2})
            (folder / "metrics").mkdir(exist_ok=True)
            with urlopen(f"http://prometheus:9090/api/v1/query_range?{asked}") as answer:
                (folder / f"metrics/{name}.json").write_bytes(answer.read())
        self.since = now

    def keep_spans(self, folder):
        text = SPANS.read_bytes()[self.offset :]
        text = text[: text.rfind(b"\n") + 1]
        self.offset += len(text)
        if "otlp" in self.kinds:
            (folder / "traces.jsonl").write_bytes(text)
        if "zipkin" in self.kinds:
            spans = [span for batch in text.splitlines() for span in json.loads(batch)]
            (folder / "traces.json").write_text(json.dumps(spans))
