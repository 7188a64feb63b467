"""Every source on one UTC axis, and the logs' patterns."""

import pandas as pd

from postmortem import wording
from postmortem.analysis import metrics, onsets
from postmortem.analysis.memory import own_pauses
from postmortem.analysis.series import Grid
from postmortem.diagnosis.model import Diagnosis
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Answer, Column, Missing, Note, Section, Table, View
from postmortem.views.charts import Trace
from postmortem.views.sections import needs

MOST_PANELS = 4  # of one kind
FEW_EVENTS = 16  # are listed, not charted
Panel = tuple[str, list[Trace]]

_SEVERITIES = {"other lines": charts.GREY, "warnings": charts.ORANGE, "errors and 5xx": charts.RED}


def timeline(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """Rates, durations, pauses and shifting metrics, with the moments that the findings name."""
    runs = evidence.judged.incident.runs
    incident = evidence.judged.only(run=runs[0]) if runs else evidence
    apart = [reading.file.name for reading in incident.readings if reading.apart]
    activity, gc, samples = (
        table[~table["file"].isin(apart)]
        for table in (incident.activity, incident.gc, incident.metrics)
    )
    shifted = [each.subject for each in diagnosis.findings if each.id.startswith("level-shift")]
    rows = [
        *_log_panels(activity),
        *_pause_panel(own_pauses(gc)),
        *_metric_panels(samples[samples["metric"].isin(shifted)]),
    ]
    moments = _moments(incident, diagnosis)
    if not rows and moments.empty:
        return Missing(
            "evidence that states times", "logs, metrics, or a GC log with the time decorator"
        )
    marks = [
        {
            "type": "line",
            "x0": x,
            "x1": x,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "line": {"color": charts.GREY, "dash": "dot", "width": 1},
        }
        for x in charts.values(moments.loc[moments["is_finding"], "time"])
    ]
    same_day = moments["time"].dt.date.nunique() <= 1 if len(moments) else True
    spell = (lambda time: f"{time:%H:%M:%S}") if same_day else wording.moment
    return Section(
        charts.panels("the incident on one UTC timeline", rows, shapes=marks) if rows else None,
        Table(moments, {"UTC": ("time", spell), "What": "what"}),
        Note(f"This is {runs[0]}, the first of {len(runs)} runs.") if len(runs) > 1 else None,
        (
            Note(
                f"Left off, because their clocks could not be aligned: {wording.listing(apart)}."
                " Setting tz for them in incident.toml would place them."
            )
            if apart
            else None
        ),
    )


def _moments(incident: Evidence, diagnosis: Diagnosis) -> pd.DataFrame:
    rows = [
        (pd.Timestamp(each.onset).floor("s"), wording.clip(each.title, 200), True)
        for each in diagnosis.findings
        if each.onset
    ]
    if incident.activity["count"].sum() < FEW_EVENTS:
        rows += [
            (row.time, f"{row.file}: {wording.clip(row.message)}", False)
            for row in incident.exemplars.itertuples()
        ]
    for name, what in (("threads", "Thread dump"), ("heap_classes", "Heap dump")):
        taken = (
            getattr(incident, name).dropna(subset="time").drop_duplicates(["source", "snapshot"])
        )
        rows += [(row.time, f"{what}: {row.file}", False) for row in taken.head(6).itertuples()]
    return (
        pd.DataFrame(rows, columns=["time", "what", "is_finding"])
        .astype({"is_finding": bool})
        .sort_values("time", kind="stable")
    )


def _log_panels(activity: pd.DataFrame) -> list[Panel]:
    if activity["count"].sum() < FEW_EVENTS:
        return []
    grid = Grid.over(activity)
    times = [grid.time(place + 0.5) for place in range(grid.size)]
    severity = pd.Series("other lines", activity.index).mask(
        onsets.is_failure(activity), "warnings"
    )
    severity = severity.mask(
        activity["level"].isin(["ERROR", "FATAL"]) | (activity["status"] == "5xx"), "errors and 5xx"
    )
    names = (activity["source"] + "/" + activity["log"]).str.lstrip("/")
    # The logs with the most trouble get a panel each, and the rest share one.
    worst = (
        (activity["count"] * (1 + 100 * (severity != "other lines")))
        .groupby(names)
        .sum()
        .nlargest(MOST_PANELS)
        .index
    )
    rows: list[Panel] = []
    for name, log in activity.groupby(names.where(names.isin(worst), "other logs")):
        by_severity = {kind: log[severity[log.index] == kind] for kind in _SEVERITIES}
        traces = [
            charts.bars(times, grid.total(part) / grid.step_s, kind, _SEVERITIES[kind])
            for kind, part in by_severity.items()
            if len(part)
        ]
        rows.append((f"{name}: lines a second", traces))
    timed = grid.total(activity, "timed")
    if timed.sum() >= onsets.FEWEST_TIMED:
        means = pd.Series(grid.total(activity, "total_s")) / pd.Series(timed) * 1000
        rows.append(
            (
                "Mean stated duration (ms)",
                [
                    charts.line(
                        times,
                        means,
                        "mean",
                        charts.BLUE,
                        showlegend=False,
                        mode="lines+markers",
                        marker={"size": 3},
                    )
                ],
            )
        )
    return rows


def _pause_panel(gc: pd.DataFrame) -> list[Panel]:
    longest = gc.dropna(subset="time").nlargest(500, "pause_s")
    trace = charts.dots(
        longest["time"], longest["pause_s"] * 1000, "pause", charts.GREEN, showlegend=False
    )
    return [("GC pauses (ms)", [trace])] if len(longest) else []


def _metric_panels(samples: pd.DataFrame, most: int = MOST_PANELS) -> list[Panel]:
    rows = []
    for (source, name), series in list(
        metrics.as_rates(samples).groupby(["source", "metric"], sort=False)
    )[:most]:
        points = metrics.thinned(series)
        trace = charts.line(points["time"], points["value"], name, charts.BLUE, showlegend=False)
        rows.append((f"{source}: {name}" if source else name, [trace]))
    return rows


@needs("metrics")
def metric_series(evidence: Evidence) -> View:
    """The incident's metrics, those that shifted first."""
    samples = evidence.incident.metrics
    shifts = metrics.level_shifts(samples, evidence.baseline.metrics)
    first = samples[samples["metric"].isin(shifts["metric"])]
    rows = [*_metric_panels(first, 6), *_metric_panels(samples.drop(first.index), 6)][:6]
    risen = wording.listing(shifts["metric"].unique()) or "none"
    answer = (
        f"Of {wording.count(samples['metric'].nunique(), 'metric')}, {risen} rose to"
        f" {wording.times(metrics.SHIFT_RATIO)} the earlier level or more."
    )
    return Section(charts.panels("metrics", rows) if rows else None, Answer(answer))


@needs("activity")
def patterns(evidence: Evidence, most: int = 10) -> View:
    """The statements that failed or fill the logs, beside their counts in the baseline."""
    activity, baseline = evidence.incident.activity, evidence.baseline.activity
    keys = ["pattern", activity["level"].fillna(""), activity["status"].fillna("")]
    table = (
        activity.assign(failing=onsets.is_failure(activity))
        .groupby(keys)
        .agg(count=("count", "sum"), first=("time", "min"), failing=("failing", "any"))
    )
    table["baseline"] = (
        baseline.fillna({"level": "", "status": ""})
        .groupby(["pattern", "level", "status"])["count"]
        .sum()
        if len(baseline)
        else None
    )
    table = table.reset_index().sort_values(["failing", "count"], ascending=False, kind="stable")
    shown = pd.concat([table[table["failing"]].head(most * 2 // 3), table[~table["failing"]]]).head(
        most
    )
    shown = shown.assign(
        level=(shown["level"] + " " + shown["status"]).str.strip(),
        baseline=shown["baseline"].fillna(0),
    )
    whole = "{:,.0f}".format
    columns: dict[str, Column] = {
        "Pattern": ("pattern", lambda text: wording.clip(text, 160)),
        "Level": "level",
        "Lines": ("count", whole),
    }
    columns |= {"In the baseline": ("baseline", whole)} if len(baseline) else {}
    surging = onsets.surges(activity, baseline)["pattern"].nunique()
    answer = (
        f"{wording.count(activity['count'].sum(), 'event')} follow"
        f" {wording.count(activity['pattern'].nunique(), 'pattern')}. "
    )
    answer += (
        f"Of the {table.loc[table['failing'], 'pattern'].nunique()} that are warnings or errors,"
        f" {surging or 'none'} {'is' if surging < 2 else 'are'} new or surging."
    )
    return Section(
        Table(shown, columns | {"First seen": ("first", wording.clock)}),
        Answer(
            answer
            if table["failing"].any()
            else answer.partition(" Of the")[0] + " None is a warning or an error."
        ),
    )
