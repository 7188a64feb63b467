"""Load or slow service: arrivals, throughput and a queue, by Little's law."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from postmortem import wording
from postmortem.analysis import metrics, models
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Answer, Missing, Section, View
from postmortem.views.sections import Slider, WhatIf, needs

MORE_LOAD = 1.3
_USUAL_NAMES = {
    "arrivals": r"receiv|arriv|incoming|offered|submitted|enqueued|requests",
    "served": r"served|complet|processed|handled|dequeued|success|_ok\b",
    "queued": r"queue|backlog|pending|waiting|in.?flight",
}
_MISSING = Missing(
    "metrics of arrivals a second, completions a second and the queue's length",
    "export them as CSV; if their names are unusual, pass them as arrivals=, served= and queued=",
)


class _Flow(NamedTuple):
    series: dict[str, pd.DataFrame]
    calm: pd.Series  # the mean of each, while the queue was short
    strained: pd.Series  # and while it was long


def _flow(evidence: Evidence, named: dict[str, str]) -> _Flow | None:
    samples = metrics.as_rates(evidence.incident.metrics)
    names, series = list(samples["metric"].unique()), {}
    subject: set[str] = set()
    for role, usual in _USUAL_NAMES.items():
        fitting = [
            name
            for name in names
            if (name == named[role] if named[role] else re.search(usual, name, re.IGNORECASE))
        ]
        if not fitting:
            return None
        # Of several queues, take the one that is named after the same thing as the arrivals.
        name = max(fitting, key=lambda name: len(subject & _stems(name)))
        subject, series[role] = subject or _stems(name), samples[samples["metric"] == name]
        names.remove(name)
    seconds = {
        role: (rows["time"] - samples["time"].min()).dt.total_seconds()
        for role, rows in series.items()
    }
    table = pd.DataFrame(
        {
            role: np.interp(seconds["queued"], seconds[role], rows["value"])
            for role, rows in series.items()
        }
    )
    long = table["queued"] > max(0.1 * table["queued"].max(), table["arrivals"].median() / 10)
    calm = table[table["queued"] <= table["queued"].quantile(0.2)].mean()
    return _Flow(series, calm, table[long].mean() if long.sum() >= 3 else calm)


def _stems(name: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", name.lower())}


@needs("metrics")
def load_or_service(
    evidence: Evidence, arrivals: str = "", served: str = "", queued: str = ""
) -> View:
    """Compare the time when the queue was long with the time when it was short."""
    if not (flow := _flow(evidence, {"arrivals": arrivals, "served": served, "queued": queued})):
        return _MISSING
    points = {role: metrics.thinned(rows) for role, rows in flow.series.items()}
    lines = {
        role: charts.line(rows["time"], rows["value"], rows["metric"].iloc[0], colour)
        for (role, rows), colour in zip(points.items(), charts.PALETTE, strict=False)
    }
    chart = charts.panels(
        "arrivals, throughput and the queue",
        [
            ("A second", [lines["arrivals"], lines["served"]]),
            ("Waiting in the queue", [lines["queued"]]),
        ],
    )
    calm, strained = flow.calm, flow.strained
    if strained is calm:
        return Section(
            chart,
            Answer(
                f"Neither: the queue stays short, and about {wording.number(calm['arrivals'])} a"
                " second are served as they come."
            ),
        )
    verdict = (
        "It is load"
        if strained["arrivals"] >= MORE_LOAD * calm["arrivals"]
        else "It is slow service, not load"
    )
    wait = wording.duration(models.littles_wait_s([strained["queued"]], [strained["served"]]))
    return Section(
        chart,
        Answer(
            f"{verdict}. Arrivals went from {wording.number(calm['arrivals'])} to"
            f" {wording.number(strained['arrivals'])} a second, and throughput from"
            f" {wording.number(calm['served'])} to {wording.number(strained['served'])}. With"
            f" {wording.number(strained['queued'])} queued, Little's law gives a wait of {wait}."
        ),
    )


def queue_what_if(
    evidence: Evidence, timeout_s: float = 3, arrivals: str = "", served: str = "", queued: str = ""
) -> View:
    """When a bounded queue fills, starting from the measured rates if there are any."""
    flow = (
        _flow(evidence.judged, {"arrivals": arrivals, "served": served, "queued": queued})
        if evidence.judged.incident.has("metrics")
        else None
    )
    rate, service_s, capacity = 1000.0, 0.0005, 10_000.0
    if flow:
        rate = max(flow.strained["arrivals"], 1)
        # A queue that never forms shows only that service is quicker than arrivals.
        is_strained = flow.strained is not flow.calm
        service_s = 1 / max(flow.strained["served"], 1) if is_strained else 0.5 / rate
        capacity = max(flow.series["queued"]["value"].max(), 1) if is_strained else capacity

    def answer(
        rate: float, service_s: float, servers: float, capacity: float, timeout_s: float
    ) -> View:
        queue = models.queue(rate, service_s, int(servers), int(capacity))
        rates = np.geomspace(servers / service_s / 10, max(rate, servers / service_s) * 2, 80)
        waits = [
            models.queue(each, service_s, int(servers), int(capacity)).wait_s for each in rates
        ]
        traces = [
            charts.line(rates, waits, "wait", charts.BLUE),
            charts.dashed(rates[[0, -1]], [timeout_s] * 2, "timeout"),
            charts.here(rate, queue.wait_s),
        ]
        chart = charts.xy(
            "the wait against the arrival rate",
            traces,
            charts.log_axis("Arrivals a second"),
            charts.log_axis("Wait (s)"),
        )
        fate = (
            "stays short"
            if math.isinf(queue.fills_in_s)
            else f"fills in {wording.duration(queue.fills_in_s)}"
        )
        late = "past" if queue.wait_s > timeout_s else "within"
        return Section(
            chart,
            Answer(
                f"At a utilisation of {wording.percent(queue.utilisation)} the queue {fate}, and a"
                f" request waits {wording.duration(queue.wait_s)}: {late} the timeout."
            ),
        )

    return WhatIf(
        answer,
        rate=Slider("Arrivals a second", rate, 1, 1e6),
        service_s=Slider("Service time", service_s, 1e-6, 10, wording.duration),
        servers=Slider("Served at once", 1, 1, 1000, whole=True),
        capacity=Slider("Queue capacity", capacity, 10, 1e7, whole=True),
        timeout_s=Slider("Timeout", timeout_s, 0.01, 300, wording.duration),
    )
