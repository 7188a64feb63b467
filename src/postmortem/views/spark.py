"""Spark runs compared: which stage slowed, what else changed, and how its cost scales."""

import numpy as np
import pandas as pd

from postmortem import wording
from postmortem.analysis import models, spark
from postmortem.diagnosis.spark import GC_SHARE, MATTERS, SKEW, SLOWED, SPILL
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Answer, Note, Section, Table, View
from postmortem.views.sections import Slider, WhatIf, needs

SHORTEST_TASK_S = 0.05  # a shorter task's time is mostly scheduling and warm-up
CHANGED = 1.5


def _matched(evidence: Evidence) -> pd.DataFrame:
    return spark.match_stages(spark.stage_totals(evidence.spark_stages, evidence.spark_tasks))


def _has_slowed(stage: pd.Series) -> bool:
    return bool(
        stage["gained_s"] >= 1 and not stage["duration_s"] < SLOWED * stage["duration_s_before"]
    )


@needs("spark_stages")
def stages(evidence: Evidence) -> View:
    """Each stage's duration in every phase, matched even where ids and line numbers shift."""
    matched = _matched(evidence)
    changes = spark.stage_changes(matched)
    means = matched.groupby(["label", "phase"], sort=False)["duration_s"].mean().unstack()
    phases = [phase for phase in charts.PHASE_COLOURS if phase in means]
    shown = means.loc[changes.head(8).sort_values("stage").index, phases]
    chart = charts.ranked(
        "stage durations by phase",
        shown,
        "Seconds",
        [charts.PHASE_COLOURS[phase] for phase in phases],
    )
    top = changes.iloc[0]
    if "baseline" not in phases:
        share = wording.percent(top["duration_s"] / changes["duration_s"].sum())
        return Section(
            chart,
            Answer(
                f"With no baseline, no stage can be called slower. The longest is {top.name}, at"
                f" {wording.duration(top['duration_s'])}, {share} of the job."
            ),
        )
    slowed = [
        stage
        for _, stage in changes.iterrows()
        if _has_slowed(stage) and stage["gained_s"] >= MATTERS * top["gained_s"]
    ]
    sentences = [
        f"{stage.name} went from {wording.duration(np.nan_to_num(stage['duration_s_before']))} to"
        f" {wording.duration(stage['duration_s'])}"
        for stage in slowed
    ]
    return Section(
        chart,
        Answer(
            f"{len(slowed)} of {len(changes)} stages slowed: {wording.listing(sentences)}."
            if slowed
            else "No stage slowed."
        ),
    )


@needs("spark_stages")
def usual_suspects(evidence: Evidence) -> View:
    """Settings, executors, input, skew, GC, shuffle and spill, in the stage that slowed most."""
    stage = spark.stage_changes(_matched(evidence)).iloc[0]
    sides = {
        "incident": stage,
        "baseline": stage.filter(like="_before").rename(lambda name: name.removesuffix("_before")),
    }
    figures = pd.DataFrame(
        {phase: _figures(row, getattr(evidence, phase)) for phase, row in sides.items()}
    )
    now, before = figures["incident"], figures["baseline"]
    spell = dict.fromkeys(["GC", "Waiting for shuffle", "CPU"], wording.percent) | {
        "Skew": wording.times,
        "Spill": wording.times,
    }
    limits = {"Skew": SKEW, "GC": GC_SHARE, "Waiting for shuffle": GC_SHARE, "Spill": SPILL}
    suspect = {
        name: now[name] >= limit and not now[name] < CHANGED * before[name]
        for name, limit in limits.items()
    }
    suspect |= {
        "Executor cores": now["Executor cores"] < before["Executor cores"],
        "Records read": now["Records read"] >= CHANGED * before["Records read"],
    }
    rows = [
        [
            name,
            *(
                "" if pd.isna(side[name]) else spell.get(name, wording.number)(side[name])
                for side in (before, now)
            ),
            (
                "suspect"
                if suspect.get(name)
                else (
                    "cleared"
                    if name in suspect
                    and pd.notna(now[name])
                    and (name in limits or pd.notna(before[name]))
                    else ""
                )
            ),
        ]
        for name in figures.index
    ]
    has_baseline = evidence.baseline.has("spark_settings")
    changed = spark.settings_diff(
        evidence.baseline.spark_settings, evidence.incident.spark_settings
    ).reset_index()
    settings = (
        ""
        if not has_baseline
        else (
            f"{wording.count(len(changed), 'setting')} changed."
            if len(changed)
            else "No setting changed."
        )
    )
    blamed = [name.lower() for name, is_suspect in suspect.items() if is_suspect]
    if blamed:
        verdict = f"In {stage.name}, look at {wording.listing(blamed)}."
    elif has_baseline and _has_slowed(stage):
        kind = "CPU" if now["CPU"] >= 0.5 else "time spent waiting"
        verdict = (
            "The same input on the same executors costs"
            f" {wording.times(stage['run_s'] / max(stage['run_s_before'], 1e-9))} the task time in"
            f" {stage.name}, and it is {kind}."
        )
    else:
        verdict = f"None of these stands out in {stage.name}."
    return Section(
        Table(pd.DataFrame(rows, columns=["Hypothesis", "Baseline", "Incident", "Verdict"])),
        Note(
            "Skew is the largest task's records over the median's. GC, shuffle and CPU are shares"
            " of task time. Spill is bytes spilled for each byte read."
        ),
        (
            Table(
                changed.head(20), {"Setting": "key", "Baseline": "baseline", "Incident": "incident"}
            )
            if has_baseline and len(changed)
            else None
        ),
        Answer(f"{settings} {verdict}"),
    )


def _figures(stage: pd.Series, phase: Evidence) -> dict[str, float]:
    added = phase.spark_executors[phase.spark_executors["event"] == "added"]
    run_s, read = stage["run_s"] or np.nan, stage["input_bytes"] + stage["shuffle_read_bytes"]
    return {
        "Executor cores": float(added.groupby(["run", "app"])["cores"].sum().astype(float).mean()),
        "Records read": stage["records"],
        "Skew": stage["record_skew"],
        "GC": stage["gc_s"] / run_s,
        "Waiting for shuffle": stage["fetch_wait_s"] / run_s,
        "Spill": stage["spill_bytes"] / max(read, 1),
        "CPU": stage["cpu_s"] / run_s,
    }


def _tasks(evidence: Evidence) -> pd.DataFrame:
    matched = _matched(evidence)
    tasks = spark.stage_tasks(matched, evidence.spark_tasks, spark.stage_changes(matched).index[0])
    return tasks[(tasks["outcome"] == "Success") & (tasks["records"] > 0) & (tasks["run_s"] > 0)]


def _fit(tasks: pd.DataFrame) -> models.PowerLaw | None:
    long = tasks[(tasks["phase"] == "incident") & (tasks["run_s"] >= SHORTEST_TASK_S)]
    return models.scaling_fit(long["records"], long["run_s"])


@needs("spark_stages")
def scaling(evidence: Evidence) -> View:
    """Task time against records on logarithmic axes, where the slope is the exponent."""
    tasks = _tasks(evidence)
    fit = _fit(tasks)
    traces = [
        charts.dots(
            rows["records"][:: len(rows) // 500 + 1],
            rows["run_s"][:: len(rows) // 500 + 1],
            phase,
            marker={"color": charts.PHASE_COLOURS[phase], "symbol": symbol, "size": 7},
        )
        for phase, symbol in zip(charts.PHASE_COLOURS, ("square", "circle", "diamond"), strict=True)
        if len(rows := tasks[tasks["phase"] == phase])
    ]
    if fit:
        ends = [tasks["records"].min(), tasks["records"].max()]
        traces.append(
            charts.line(
                ends,
                map(fit.at, ends),
                f"slope {fit.exponent:.2f}",
                line={"color": charts.RED, "dash": "dash", "width": 1},
            )
        )
    chart = (
        charts.xy(
            "task time against records",
            traces,
            charts.log_axis("Records in the task"),
            charts.log_axis("Task time (s)"),
            height=340,
        )
        if traces
        else None
    )
    if not fit:
        return Section(
            chart,
            Answer("The stage's tasks are too short, too few or too alike in size to fit a curve."),
        )
    shape = (
        "faster than the data: a test on little data hides it"
        if fit.exponent - fit.margin > 1.2
        else "no faster than the data, as far as these tasks show"
    )
    return Section(
        chart,
        Answer(
            f"Over {fit.points} tasks the exponent is {fit.exponent:.2f} ± {fit.margin:.2f} (95%)."
            f" Ten times the records take {wording.times(10**fit.exponent)} as long, so the cost"
            f" grows {shape}."
        ),
    )


def pairwise_what_if(evidence: Evidence, rows: float = 1_000_000) -> View:
    """What comparing each of n rows with m others costs, at the measured cost of a call."""
    evidence = evidence.judged
    tasks = _tasks(evidence) if evidence.incident.has("spark_stages") else None
    fit = None if tasks is None else _fit(tasks)
    cost_s, origin = (
        100e-9,
        "No quadratic stage was measured, so the cost of a call is only an example.",
    )
    if tasks is not None and fit and fit.exponent >= 1.6:
        own = tasks[tasks["phase"] == "incident"]
        cost_s = own["run_s"].sum() / (own["records"] ** 2 / 2).sum()
        origin = (
            "The cost of a call is measured: the stage's task time over n²/2 calls, since a search"
            " ends halfway on average."
        )

    def answer(n: float, m: float, cost_s: float) -> View:
        sizes = np.geomspace(1000, max(n, 2000), 40)
        traces = [
            charts.line(
                sizes, sizes * (sizes * m / n) / 2 * cost_s, "a search for each row", charts.RED
            ),
            charts.line(
                sizes,
                sizes * cost_s,
                "one call for each row",
                line={"color": charts.BLUE, "dash": "dash"},
            ),
        ]
        chart = charts.xy(
            "the cost of a pairwise search",
            traces,
            charts.log_axis("Rows in a group (n)"),
            charts.log_axis("Seconds"),
        )
        return Section(
            chart,
            Answer(
                f"{n:,.0f} calls, as in a microbenchmark, take {wording.duration(n * cost_s)}."
                f" Searching {m:,.0f} rows for each of {n:,.0f} takes"
                f" {wording.duration(n * m / 2 * cost_s)}."
            ),
        )

    sliders = {
        "n": Slider("Rows (n)", rows, 1e3, 1e8),
        "m": Slider("Rows searched (m)", rows, 10, 1e8),
    }
    return Section(
        WhatIf(
            answer,
            **sliders,
            cost_s=Slider("Cost of a call", cost_s, 1e-10, 1e-4, wording.duration),
        ),
        Note(origin),
    )
