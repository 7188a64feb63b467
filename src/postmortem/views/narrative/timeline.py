"""The incident in time: each service on one UTC axis, and the moments that make the story."""

from collections.abc import Iterator, Mapping

import pandas as pd

from postmortem import wording
from postmortem.analysis import over_time
from postmortem.analysis.logs import failures, latency
from postmortem.analysis.processes.memory import own_pauses
from postmortem.analysis.series import Grid
from postmortem.diagnosis import harm_in
from postmortem.diagnosis.model import Diagnosis, Finding
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Column, Missing, Note, Section, Table, View
from postmortem.views.charts import Panel
from postmortem.views.narrative.notices import notice_moments
from postmortem.views.outcomes import Check
from postmortem.views.requests import rate_line
from postmortem.views.series import metric_panels
from postmortem.views.stories import one_of_each, stories, untied_changes, untold, weightiest_first

MOST_PANELS = 3  # of one kind
FEW_EVENTS = 16  # are listed, not charted

_SEVERITIES = {"other lines": charts.GREY, "warnings": charts.ORANGE, "errors": charts.RED}
_SERVICE_COLOURS = (charts.BLUE, charts.GREEN, charts.PINK, charts.SKY)
_NO_TIMES = Missing("evidence that states times", "logs or metrics")
_CHANGE, _TRIGGER = "Change", "Trigger"

Moment = tuple[object, str, str]  # when, its part in the story, and what happened


def timeline(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """What each service logged and how long it took, with the changes, the onset and the cause."""
    if not (runs := evidence.judged.incident.runs):
        return _NO_TIMES
    incident = evidence.judged.only(run=runs[0])
    panels, moments = _panels(evidence, incident, diagnosis), _moments(incident, diagnosis)
    if not panels and moments["time"].isna().all():
        return _NO_TIMES
    changes = moments.loc[moments["part"].isin([_CHANGE, _TRIGGER]), "time"].dropna()
    onsets = [pd.Timestamp(each.onset) for each in diagnosis.with_role("symptom") if each.onset]
    marks = [*map(charts.mark_at, changes), *map(charts.onset_at, sorted(onsets)[:1])]
    spell = wording.clock if moments["time"].dt.date.nunique() == 1 else wording.moment
    columns: dict[str, Column] = {"When": ("time", spell), "Part": "part", "What": "what"}
    notes = [f"Of {len(runs)} runs, this shows “{runs[0]}”."] * (len(runs) > 1)
    if incident.apart:
        notes.append(
            f"Left off, as their clocks could not be aligned: {wording.listing(incident.apart)}."
        )
    return Section(
        charts.panels("the incident on one UTC timeline", panels, shapes=marks) if panels else None,
        Table(moments, columns),
        *map(Note, notes),
    )


def _moments(incident: Evidence, diagnosis: Diagnosis) -> pd.DataFrame:
    """A cause that states no time comes last, and is never left out."""
    told = [
        (each.onset, part, wording.clip(each.title, 200))
        for part, findings in _parts(diagnosis).items()
        for each in findings
        if each.onset or each.role == "cause"
    ]
    if diagnosis.impact and diagnosis.impact.end:
        told.append((diagnosis.impact.end, "Last seen", "The last sign of harm"))
    others = [*_recorded(incident), *notice_moments(incident, diagnosis)]
    moments = pd.DataFrame([*told, *others], columns=["time", "part", "what"])
    seconds = pd.to_datetime(moments["time"], utc=True, format="ISO8601").dt.floor("s")
    return moments.assign(time=seconds).sort_values("time", kind="stable")


def _parts(diagnosis: Diagnosis) -> dict[str, list[Finding]]:
    """In the order in which they are told within one second."""
    return {
        _CHANGE: untied_changes(diagnosis),
        _TRIGGER: [each for story in stories(diagnosis) for each in story.triggers],
        "Cause": diagnosis.with_role("cause"),
        "Lead": diagnosis.with_ids(diagnosis.leads),
        "Symptom": one_of_each(weightiest_first(diagnosis.with_role("symptom"))),
        "Restart": [each for each in untold(diagnosis) if each.kind == "restart"],
    }


def _recorded(incident: Evidence) -> Iterator[Moment]:
    if incident.activity["count"].sum() < FEW_EVENTS:
        for event in incident.exemplars.itertuples():
            yield event.time, "Logged", f"{event.file}: {wording.clip(event.message)}"
    for table, what in ((incident.threads, "thread dump"), (incident.heap_classes, "heap dump")):
        taken = table.dropna(subset="time").drop_duplicates(["source", "snapshot"])
        if len(taken):
            files = wording.listing(taken.sort_values("time")["file"].unique(), 2)
            yield taken["time"].min(), "Captured", f"{wording.count(len(taken), what)}: {files}"


def _panels(evidence: Evidence, incident: Evidence, diagnosis: Diagnosis) -> list[Panel]:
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
