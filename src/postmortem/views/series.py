"""The incident in time: every source on one UTC axis, and its metrics."""

from itertools import islice

import pandas as pd

from postmortem import wording
from postmortem.analysis import failures, latency, metrics
from postmortem.analysis.memory import own_pauses
from postmortem.analysis.series import Grid
from postmortem.diagnosis.model import Diagnosis
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Answer, Missing, Note, Section, Table, View
from postmortem.views.charts import Panel
from postmortem.views.sections import needs

MOST_PANELS = 4  # of one kind
FEW_EVENTS = 16  # are listed, not charted

_SEVERITIES = {"other lines": charts.GREY, "warnings": charts.ORANGE, "errors and 5xx": charts.RED}
_NO_TIMES = Missing("evidence that states times", "logs, metrics, or a GC log with dates")


def timeline(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """Rates, durations, pauses and shifting metrics, with the moments that the findings name."""
    if not (runs := evidence.judged.incident.runs):
        return _NO_TIMES
    incident = evidence.judged.only(run=runs[0])
    panels, moments = _panels(incident, diagnosis), _moments(incident, diagnosis)
    if not panels and moments.empty:
        return _NO_TIMES
    marks = [charts.mark_at(time) for time in moments.loc[moments["is_finding"], "time"]]
    spell = wording.clock if moments["time"].dt.date.nunique() == 1 else wording.moment
    notes = [f"Of {len(runs)} runs, this shows “{runs[0]}”."] * (len(runs) > 1)
    if incident.apart:
        notes.append(
            f"Left off, as their clocks could not be aligned: {wording.listing(incident.apart)}."
        )
    return Section(
        charts.panels("the incident on one UTC timeline", panels, shapes=marks) if panels else None,
        Table(moments, {"When": ("time", spell), "What": "what"}),
        *map(Note, notes),
    )


def _moments(incident: Evidence, diagnosis: Diagnosis) -> pd.DataFrame:
    rows = [
        (each.onset, wording.clip(each.title, 200), True)
        for each in diagnosis.findings
        if each.onset
    ]
    if incident.activity["count"].sum() < FEW_EVENTS:
        events = incident.exemplars.itertuples()
        rows += [(row.time, f"{row.file}: {wording.clip(row.message)}", False) for row in events]
    for table, what in ((incident.threads, "Thread dump"), (incident.heap_classes, "Heap dump")):
        taken = table.dropna(subset="time").drop_duplicates(["source", "snapshot"]).head(6)
        rows += [(row.time, f"{what}: {row.file}", False) for row in taken.itertuples()]
    moments = pd.DataFrame(rows, columns=["time", "what", "is_finding"]).astype(
        {"is_finding": bool}
    )
    # Within a second the findings keep their order, in which a cause comes before its symptoms.
    seconds = pd.to_datetime(moments["time"], utc=True, format="ISO8601").dt.floor("s")
    return moments.assign(time=seconds).sort_values("time", kind="stable")


def _panels(incident: Evidence, diagnosis: Diagnosis) -> list[Panel]:
    tables = incident.activity, own_pauses(incident.gc), incident.metrics
    activity, gc, samples = (table[~table["file"].isin(incident.apart)] for table in tables)
    shifted = samples[samples["metric"].isin([each.subject for each in diagnosis.findings])]
    return [*_log_panels(activity), *_pause_panels(gc), *_metric_panels(shifted, MOST_PANELS)]


def _log_panels(activity: pd.DataFrame) -> list[Panel]:
    """The logs with the most trouble get a panel each, and the rest share one."""
    if activity["count"].sum() < FEW_EVENTS:
        return []
    grid, failing = Grid.over(activity), failures.is_failure(activity)
    times = [grid.time(place + 0.5) for place in range(grid.size)]
    severe = activity["level"].isin(["ERROR", "FATAL"]) | (activity["status"] == "5xx")
    activity = activity.assign(severity=failing.astype(int) + severe)
    names = (activity["source"] + "/" + activity["log"]).str.lstrip("/")
    worst = (activity["count"] * (1 + 100 * failing)).groupby(names).sum().nlargest(MOST_PANELS)

    def rates(log: pd.DataFrame) -> list[charts.Trace]:
        kinds = list(_SEVERITIES.items())
        parts = log.groupby("severity")
        return [charts.bars(times, grid.total(part) / grid.step_s, *kinds[n]) for n, part in parts]

    logs = activity.groupby(names.where(names.isin(worst.index), "other logs"))
    panels = [(f"{name}: lines a second", rates(log)) for name, log in logs]
    seconds, timed = (pd.Series(grid.total(activity, column)) for column in ("total_s", "timed"))
    if timed.sum() >= latency.FEWEST_TIMED:
        dot = {"size": 3 if timed.all() else 6}  # between gaps, a dot has no line to show it
        means = charts.lone_line(times, 1000 * seconds / timed, mode="lines+markers", marker=dot)
        panels.append(("Mean stated duration (ms)", [means]))
    return panels


def _pause_panels(gc: pd.DataFrame) -> list[Panel]:
    longest = gc.dropna(subset="time").nlargest(500, "pause_s")
    dots = charts.lone_line(longest["time"], longest["pause_s"] * 1000, mode="markers")
    return [("GC pauses (ms)", [dots])] if len(longest) else []


def _metric_panels(samples: pd.DataFrame, most: int) -> list[Panel]:
    panels = []
    for names, series in islice(
        metrics.as_rates(samples).groupby(["source", "metric"], sort=False), most
    ):
        points = metrics.thinned(series)
        panels.append(
            (": ".join(filter(None, names)), [charts.lone_line(points["time"], points["value"])])
        )
    return panels


@needs("metrics")
def metric_series(evidence: Evidence, most: int = 6) -> View:
    """The incident's metrics, those that shifted first."""
    samples = evidence.incident.metrics
    risen = metrics.level_shifts(samples, evidence.baseline.metrics)["metric"].unique()
    first = samples["metric"].isin(risen)
    panels = [*_metric_panels(samples[first], most), *_metric_panels(samples[~first], most)][:most]
    total, ratio = (
        wording.count(samples["metric"].nunique(), "metric"),
        wording.times(metrics.SHIFT_RATIO),
    )
    answer = Answer(
        f"Of {total}, {wording.listing(risen) or 'none'} rose to {ratio} the earlier level."
    )
    return Section(charts.panels("metrics", panels) if panels else None, answer)
