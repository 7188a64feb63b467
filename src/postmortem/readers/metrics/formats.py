"""The formats of metrics."""

from postmortem.readers import metrics, prometheus
from postmortem.readers.format import Format
from postmortem.readers.metrics import scrape
from postmortem.readers.metrics.export import Export

FORMATS = (
    Export("Prometheus answer", ("metrics",), prometheus.parse, prometheus.recognises),
    Format("Prometheus scrape", ("metrics",), scrape.parse, scrape.recognises),
)
# Any table with a time and numbers passes for one, so it is tried after the others.
CSV = Export("metrics CSV", ("metrics",), metrics.parse, metrics.recognises)
