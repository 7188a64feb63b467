"""Spark runs compared: which stage slowed, and what else changed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from postmortem import wording
from postmortem.analysis import spark
from postmortem.diagnosis.rules.spark import GC_SHARE, SKEW, SPILL, slowed
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Answer, Note, Section, Table, View
from postmortem.views.sections import needs

CHANGED = 1.5  # times the baseline's figure


def matched_stages(evidence: Evidence) -> pd.DataFrame:
    return spark.match_stages(spark.stage_totals(evidence.spark_stages, evidence.spark_tasks))


@needs("spark_stages")
def stages(evidence: Evidence) -> View:
    """Each stage's duration in every phase, matched even where ids and line numbers shift."""
    matched = matched_stages(evidence)
    changes = spark.stage_changes(matched)
    means = matched.groupby(["label", "phase"], sort=False)["duration_s"].mean().unstack()
    colours = {phase: colour for phase, colour in charts.PHASE_COLOURS.items() if phase in means}
    shown = means.loc[changes.head(8).sort_values("stage").index, list(colours)]
    chart = charts.ranked("stage durations by phase", shown, "Seconds", list(colours.values()))
    return Section(chart, _which_slowed(changes) if "baseline" in means else _longest(changes))


def _longest(changes: pd.DataFrame) -> Answer:
    seconds = changes["duration_s"]
    took, share = (
        wording.duration(seconds.iloc[0]),
        wording.percent(seconds.iloc[0] / seconds.sum()),
    )
    return Answer(
        "With no baseline, no stage can be called slower.",
        f"The longest is {seconds.index[0]}, at {took}, {share} of the job.",
    )


def _which_slowed(changes: pd.DataFrame) -> Answer:
    seconds = slowed(changes)[["duration_s_before", "duration_s"]].fillna(0).map(wording.duration)
    each = [f"{label} went from {before} to {now}" for label, before, now in seconds.itertuples()]
    if not each:
        return Answer("No stage slowed.")
    return Answer(f"{len(each)} of {len(changes)} stages slowed: {wording.listing(each)}.")


class _Hypothesis(NamedTuple):
    name: str
    spell: Callable[[float], str]
    holds: Callable[[float, float], bool]  # given the baseline's figure, and the incident's
    needs_baseline: bool = False

    def verdict(self, before: float, now: float) -> str:
        if np.isnan(now) or (self.needs_baseline and np.isnan(before)):
            return ""
        return "suspect" if self.holds(before, now) else "cleared"


def _newly_over(limit: float) -> Callable[[float, float], bool]:
    return lambda before, now: now >= limit and not now < CHANGED * before


_HYPOTHESES = (
    _Hypothesis("Executor cores", wording.number, lambda before, now: now < before, True),
    _Hypothesis("Records read", wording.number, lambda before, now: now > CHANGED * before, True),
    _Hypothesis("Skew", wording.times, _newly_over(SKEW)),
    _Hypothesis("GC", wording.percent, _newly_over(GC_SHARE)),
    _Hypothesis("Waiting for shuffle", wording.percent, _newly_over(GC_SHARE)),
    _Hypothesis("Spill", wording.times, _newly_over(SPILL)),
)
_LEGEND = Note(
    "Skew is the largest task's records over the median's. GC and shuffle are shares of task time."
    " Spill is bytes spilled for each byte read."
)


def _figures(stage: pd.Series, phase: Evidence, suffix: str = "") -> list[float]:
    """In the order of the hypotheses."""

    def per(name: str, *others: str) -> float:
        return float(
            stage[name + suffix] / max(sum(stage[other + suffix] for other in others), 1e-9)
        )

    added = phase.spark_executors[phase.spark_executors["event"] == "added"]
    return [
        added.groupby(["run", "app"])["cores"].sum().astype(float).mean(),
        stage[f"records{suffix}"],
        stage[f"record_skew{suffix}"],
        per("gc_s", "run_s"),
        per("fetch_wait_s", "run_s"),
        per("spill_bytes", "input_bytes", "shuffle_read_bytes"),
    ]


@needs("spark_stages")
def usual_suspects(evidence: Evidence) -> View:
    """Settings, executors, input, skew, GC, shuffle and spill, in the stage that slowed most."""
    changes = spark.stage_changes(matched_stages(evidence))
    stage = changes.iloc[0]
    sides = _figures(stage, evidence.baseline, "_before"), _figures(stage, evidence.incident)
    rows = [
        [
            each.name,
            *("" if np.isnan(x) else each.spell(x) for x in figures),
            each.verdict(*figures),
        ]
        for each, *figures in zip(_HYPOTHESES, *sides, strict=True)
    ]
    table = Table(pd.DataFrame(rows, columns=["Hypothesis", "Baseline", "Incident", "Verdict"]))
    verdict = f"None of these stands out in {stage.name}."
    if suspects := [name for name, *_, outcome in rows if outcome == "suspect"]:
        verdict = f"To look at in {stage.name}: {wording.listing(suspects)}."
    elif stage["run_s_before"] > 0 and stage.name in slowed(changes).index:
        ratio, cpu = stage["run_s"] / stage["run_s_before"], stage["cpu_s"] / stage["run_s"]
        verdict = (
            f"The same input on the same executors costs {wording.times(ratio)} the task time in"
            f" {stage.name}, and {wording.percent(cpu)} of it is CPU."
        )
    if not evidence.baseline.has("spark_settings"):
        return Section(table, _LEGEND, Answer(verdict))
    changed = spark.settings_diff(
        evidence.baseline.spark_settings, evidence.incident.spark_settings
    )
    if changed.empty:
        return Section(table, _LEGEND, Answer("No setting changed.", verdict))
    settings = Table(
        changed.head(20).reset_index(),
        {"Setting": "key", "Baseline": "baseline", "Incident": "incident"},
    )
    return Section(
        table,
        _LEGEND,
        settings,
        Answer(f"{wording.count(len(changed), 'setting')} changed.", verdict),
    )
