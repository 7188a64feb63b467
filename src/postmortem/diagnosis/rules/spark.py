"""Rules on Spark runs: slowed stages, changed settings, skew, spill and failures."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis import spark
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.model import Citation
from postmortem.diagnosis.observations import (
    Cleared,
    Observation,
    Outcome,
    Unchecked,
    rule,
)
from postmortem.diagnosis.rules import repeats

SLOWED = 2  # times the baseline's duration
MATTERS = 0.25  # of the job's time
SKEW = 5  # the largest task over the median
LONG_STAGE_S = 10  # in a shorter one, scheduling and warm-up look like skew
SPILL = 0.5  # bytes written to disk for each byte read
GC_SHARE = 0.2  # of task time
MOST_TROUBLES = 8

_NEEDS_BASELINE = Unchecked("the event log of a good run, under baseline/")


def _stages(case: Case) -> pd.DataFrame:
    both = [case.baseline, case.incident]
    stages, tasks = (
        pd.concat(getattr(each, name) for each in both) for name in ("spark_stages", "spark_tasks")
    )
    table = spark.stage_changes(spark.match_stages(spark.stage_totals(stages, tasks)))
    return table.assign(share=table["duration_s"] / table["duration_s"].sum())


def _cite(case: Case, stage: Any, note: str) -> list[Citation]:
    """The stage's row holds means, so its figures are taken anew from the one event log."""
    tables = case.incident.spark_stages, case.incident.spark_tasks
    totals = spark.stage_totals(*(repeats.in_file_of(stage, table) for table in tables))
    own = next(totals[totals["stage"] == stage.stage].itertuples())
    summary = f"stage {own.stage}: {own.name} took {own.duration_s:.1f} s"
    if pd.notna(own.longest_s):
        summary += (
            f"\nits {wording.count(own.tasks, 'task')} in this file read"
            f" {wording.count(own.records, 'record')}, and the longest took {own.longest_s:.1f} s"
        )
    return [case.cite(own, note, summary)]


def _title(stage: Any, what: str) -> str:
    return f"Spark {stage.Index} {what}{repeats.as_a_mean(stage.runs)}"


def slowed(stages: pd.DataFrame) -> pd.DataFrame:
    """The rows of `stage_changes` that are new or much slower, and that matter to the job."""
    is_slower = ~(stages["duration_s"] < SLOWED * stages["duration_s_before"])
    return stages[is_slower & (stages["gained_s"] >= max(1, MATTERS * stages["gained_s"].max()))]


@rule("Slower Spark stages", needs="spark_stages")
def slowed_stages(case: Case) -> Outcome:
    if not case.baseline.has("spark_stages"):
        return _NEEDS_BASELINE
    stages = _stages(case)
    if stages["gained_s"].sum() < MATTERS * stages["duration_s"].sum() or slowed(stages).empty:
        return Cleared(
            f"no stage lost more than {wording.duration(max(stages['gained_s'].max(), 0))}"
        )
    slower = slowed(stages)
    harms = [(e, _slow_stage(case, e, len(slower))) for e in slower.head(4).itertuples()]
    return [each for stage, harm in harms for each in (harm, _stage_cost(stage, harm))]


def _slow_stage(case: Case, stage: Any, slowed_stages: int) -> Observation:
    before = "and is new"
    if pd.notna(stage.duration_s_before):
        before = f"against {wording.duration(stage.duration_s_before)} in the baseline"
    timed = pd.notna(stage.time)
    return Observation(
        kind="slow-stage",
        subject=stage.name,
        title=_title(stage, f"takes {wording.duration(stage.duration_s)}, {before}"),
        evidence=_cite(case, stage, "the slow stage"),
        strength=stage.share,
        onset=stage.time if timed else None,
        end=stage.time + pd.Timedelta(seconds=stage.duration_s) if timed else None,
        figures={"slowed_stages": slowed_stages},
    )


def _stage_cost(stage: Any, harm: Observation) -> Observation:
    """With only event logs, the most that can be said is whether the data or the work grew."""
    why, step = "does more work for each record", "Profile this stage, and the good run's."
    if pd.isna(stage.duration_s_before):
        why, step = "is not in the baseline", "Find the change that added this stage."
    elif (
        stage.records * stage.duration_s_before >= 0.5 * stage.records_before * stage.duration_s > 0
    ):
        growth = wording.times(stage.records / stage.records_before)
        why = f"reads {growth} the records{repeats.as_a_mean(stage.runs)}"
        step = "Find out why the input grew."
    return replace(
        harm,
        kind="stage-cost",
        title=f"Spark {stage.Index} {why}",
        next_step=step,
    )


@rule("Changed Spark settings", needs="spark_stages")
def settings(case: Case) -> Outcome:
    if not case.baseline.has("spark_settings"):
        return _NEEDS_BASELINE
    table = case.incident.spark_settings
    changed = spark.settings_diff(case.baseline.spark_settings, table)
    if changed.empty:
        return Cleared(
            f"all {table['key'].nunique()} are the same, but for those that name the run"
        )
    lines = [f"{key}: {row['baseline']} → {row['incident']}" for key, row in changed.iterrows()]
    return [
        Observation(
            kind="spark-settings",
            subject=changed.index[0],
            title=(
                "Spark settings changed:"
                f" {wording.listing((wording.clip(line, 80) for line in lines), 3)}"
            ),
            evidence=[
                _cite_settings(case, table, changed.index, "the settings"),
                _cite_settings(case, case.baseline.spark_settings, changed.index, "as they were"),
            ],
            next_step="Run the job again with the baseline's settings.",
        )
    ]


def _cite_settings(case: Case, table: pd.DataFrame, keys: pd.Index, note: str) -> Citation:
    last = table.iloc[-1]
    values = repeats.in_file_of(last, table).groupby("key")["value"].last()
    return case.cite(last, note, "\n".join(f"{key}: {values.get(key, 'unset')}" for key in keys))


@rule("Spark skew", needs="spark_stages")
def skew(case: Case) -> Outcome:
    table = _stages(case)
    main = table[table["share"] >= MATTERS]
    is_new = ~(main["record_skew"] < 2 * main["record_skew_before"])
    skewed = main[(main["record_skew"] >= SKEW) & (main["time_skew"] >= SKEW) & is_new]
    found = [
        Observation(
            kind="skew",
            tentative=stage.duration_s < LONG_STAGE_S,
            subject=stage.name,
            title=_title(
                stage,
                f"is skewed: one task reads {wording.times(stage.record_skew)} the median's"
                f" records and takes {wording.duration(stage.longest_s)}",
            ),
            evidence=_cite(case, stage, "the skewed stage"),
            next_step="Find the hot key, and salt it or handle it apart.",
            strength=stage.share,
        )
        for stage in skewed.itertuples()
    ]
    most = main["record_skew"].max()
    figure = (
        "tasks read no records"
        if pd.isna(most)
        else f"the largest task reads {wording.times(most)} the median's records"
    )
    return found or Cleared(figure + ("" if is_new.all() else ", as in the baseline"))


def _troubles(stage: Any) -> Iterator[tuple[str, str, str]]:
    more_room = "Use more partitions, or give each task more memory."
    mean = repeats.as_a_mean(stage.runs)
    if pd.notna(stage.failure):
        reason = wording.clip(stage.failure.partition("\n")[0], 160)
        yield f"failed: {reason}", "failed-stage", "Read the failed task's trace."
    spills = stage.spill_bytes > SPILL * (stage.input_bytes + stage.shuffle_read_bytes)
    if stage.share >= MATTERS and spills and not stage.spill_bytes < 2 * stage.spill_bytes_before:
        yield f"spills {wording.size(stage.spill_bytes)} to disk{mean}", "stage-trouble", more_room
    if stage.share >= MATTERS and stage.gc_s > GC_SHARE * stage.run_s:
        yield (
            f"spends {wording.percent(stage.gc_s / stage.run_s)} in GC{mean}",
            "stage-trouble",
            more_room,
        )


@rule("Spark spill, GC or failed tasks", needs="spark_stages")
def stage_trouble(case: Case) -> Outcome:
    table = _stages(case)
    found = [
        Observation(
            kind=kind,
            subject=stage.name,
            title=f"Spark {stage.Index} {what}",
            evidence=_cite(case, stage, "the stage"),
            next_step=step,
            strength=stage.share,
        )
        for stage in table.itertuples()
        for what, kind, step in _troubles(stage)
    ][:MOST_TROUBLES]
    gc_share = wording.percent(table["gc_s"].sum() / max(table["run_s"].sum(), 1e-9))
    return found or Cleared(
        f"{wording.size(table['spill_bytes'].sum())} spilled, {gc_share} of task time in GC, no"
        " failed stage"
    )
