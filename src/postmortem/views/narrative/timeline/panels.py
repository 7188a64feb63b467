"""The timeline's charts: what each service logged, answered and paused for."""

from collections.abc import Iterator, Mapping

import pandas as pd

from postmortem.analysis import over_time
from postmortem.analysis.logs import failures, latency
from postmortem.analysis.processes.memory import own_pauses
from postmortem.analysis.series import Grid
from postmortem.diagnosis import harm_in
from postmortem.diagnosis.model import Diagnosis
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.charts import Panel
from postmortem.views.requests import rate_line
from postmortem.views.series import metric_panels
from postmortem.views.telling.outcomes import Check

MOST_PANELS = 3  # of one kind
FEW_EVENTS = 16  # are listed, not charted

_SEVERITIES = {"other lines": charts.GREY, "warnings": charts.ORANGE, "errors": charts.RED}
_SERVICE_COLOURS = (charts.BLUE, charts.GREEN, charts.PINK, charts.SKY)


def panels_of(evidence: Evidence, incident: Evidence, diagnosis: Diagnosis) -> list[Panel]:
    def aligned(table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["run"] == incident.runs[0]) & ~table["file"].isin(incident.apart)]

    harm, activity, samples = harm_in(evidence), aligned(incident.activity), incident.metrics
    # The entry's requests have a chart of their own, and each other service's are counted apart.
    behind = {name: aligned(rows) for name, rows in harm.requests.items() if name != harm.entry}
    if harm.entry:
        activity = activity[~activity["is_request"]]
        # Beside requests, another line's duration is mostly a timeout that it recites.
        slowed = [each.service for each in diagnosis.findings if each.kind == "slowdown"]
        activity = activity.assign(timed=activity["timed"] * activity["service"].isin(slowed))
    told = [each for each in diagnosis.findings if each.check == Check.METRICS]
    return [
        *(_request_panels(behind) if harm.entry else ()),
        *_log_panels(activity),
        *_pause_panels(aligned(own_pauses(incident.gc))),
        *metric_panels(aligned(samples), told, MOST_PANELS),
    ]


def _request_panels(requests: Mapping[str, pd.DataFrame]) -> list[Panel]:
    counts = {name: rows["count"].sum() for name, rows in requests.items()}
    busiest = sorted((n for n in counts if counts[n] >= FEW_EVENTS), key=lambda n: -counts[n])
    tables = {name: over_time(requests[name]) for name in busiest[: len(_SERVICE_COLOURS)]}

    drawn = list(zip(tables.items(), _SERVICE_COLOURS, strict=False))
    rates = [rate_line(table, name, colour) for (name, table), colour in drawn]
    medians = [
        charts.line(table["time"], 1000 * table["p50_s"], name, colour, connectgaps=True)
        for (name, table), colour in drawn
        if table["p50_s"].count()
    ]
    panels = [
        ("Behind the entry: requests a second", rates),
        ("Behind the entry: median duration (ms)", medians),
    ]
    return [panel for panel in panels if panel[1]]


def _log_panels(activity: pd.DataFrame) -> list[Panel]:
    """The services with the most trouble, each by itself."""
    if activity["count"].sum() < FEW_EVENTS:
        return []
    grid, failing = Grid.over(activity), failures.is_failure(activity)
    severe = activity["level"].isin(["ERROR", "FATAL"]) | (activity["status"] == "5xx")
    activity = activity.assign(severity=failing.astype(int) + severe)
    trouble = (activity["count"] * (1 + 100 * failing)).groupby(activity["service"]).sum()
    worst = trouble[trouble >= min(FEW_EVENTS, trouble.max())].nlargest(MOST_PANELS).index
    return [
        panel
        for service in worst
        for panel in _service_panels(service, activity[activity["service"] == service], grid)
    ]


def _service_panels(service: str, activity: pd.DataFrame, grid: Grid) -> Iterator[Panel]:
    times = [grid.time(place + 0.5) for place in range(grid.size)]
    looks, name = list(_SEVERITIES.items()), service or "The log"
    parts = activity.groupby("severity")
    rates = [charts.bars(times, grid.total(part) / grid.step_s, *looks[n]) for n, part in parts]
    yield f"{name}: log lines a second", rates
    seconds, timed = (pd.Series(grid.total(activity, column)) for column in ("total_s", "timed"))
    if timed.sum() >= latency.FEWEST_TIMED:
        dot = {"size": 3 if timed.all() else 6}  # between gaps, a dot has no line to show it
        means = charts.lone_line(times, 1000 * seconds / timed, mode="lines+markers", marker=dot)
        yield f"{name}: mean stated duration (ms)", [means]


def _pause_panels(gc: pd.DataFrame) -> list[Panel]:
    longest = gc.dropna(subset="time").nlargest(500, "pause_s")
    dots = charts.lone_line(longest["time"], longest["pause_s"] * 1000, mode="markers")
    return [("GC pauses (ms)", [dots])] if len(longest) else []
