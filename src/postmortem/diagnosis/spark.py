"""Rules on Spark runs: slowed stages, changed settings, skew, spill and failures."""

from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis import spark
from postmortem.diagnosis.model import Citation
from postmortem.diagnosis.rules import (
    Case,
    Cleared,
    Observation,
    Outcome,
    Rank,
    Stage,
    Standing,
    Unchecked,
    rule,
)

SLOWED = 2  # times the baseline's duration
MATTERS = 0.25  # of the job's time
SKEW = 5  # the largest task over the median
LONG_STAGE_S = 10  # in a shorter one, scheduling and warm-up look like skew
SPILL = 0.5  # bytes written to disk for each byte read
GC_SHARE = 0.2

_NEEDS_BASELINE = Unchecked("the event log of a good run, under baseline/")


def _stages(case: Case) -> pd.DataFrame:
    both = [case.baseline, case.incident]
    stages, tasks = (
        pd.concat(getattr(each, name) for each in both) for name in ("spark_stages", "spark_tasks")
    )
    table = spark.stage_changes(spark.match_stages(spark.stage_totals(stages, tasks)))
    return table.assign(share=table["duration_s"] / table["duration_s"].sum())


def _cite(case: Case, stage: Any, note: str) -> list[Citation]:
    figures = (
        f"{stage.duration_s:.1f} s, {stage.tasks:.0f} tasks, longest {stage.longest_s:.1f} s,"
        f" {stage.records:.0f} records"
    )
    return [case.cite(stage, note, f"SparkListenerStageCompleted {stage.Index}: {figures}")]


def _slowed(case: Case) -> pd.DataFrame:
    table = _stages(case)
    slowed = ~(table["duration_s"] < SLOWED * table["duration_s_before"]) & (table["gained_s"] >= 1)
    return table[slowed & (table["gained_s"] >= MATTERS * table["duration_s"].sum())]


@rule("Slower Spark stages", needs="spark_stages")
def slowed_stages(case: Case) -> Outcome:
    if not case.baseline.has("spark_stages"):
        return _NEEDS_BASELINE
    found = []
    for stage in _slowed(case).itertuples():
        before = (
            "is new"
            if pd.isna(stage.duration_s_before)
            else f"against {wording.duration(stage.duration_s_before)} in the baseline"
        )
        title = f"Spark {stage.Index} takes {wording.duration(stage.duration_s)}, {before}"
        shared: dict[str, Any] = {
            "subject": stage.name,
            "evidence": _cite(case, stage, "the slow stage"),
            "strength": stage.share,
        }
        end = stage.time + pd.Timedelta(seconds=stage.duration_s)
        found.append(
            Observation(
                "slow-stage",
                Standing.HARM,
                Stage.IMPACT,
                title=title,
                onset=stage.time,
                end=end,
                **shared,
            )
        )
        more_data = (
            stage.records
            >= 0.5 * stage.duration_s / stage.duration_s_before * stage.records_before
            > 0
        )
        why = (
            f"reads {wording.times(stage.records / stage.records_before)} the records"
            if more_data
            else "does more work for each record"
        )
        step = (
            "Find out why the input grew."
            if more_data
            else "Profile the executors in this stage and in the good run."
        )
        found.append(
            Observation(
                "stage-cost",
                Standing.SUSPECT,
                Stage.BACKLOG,
                title=f"Spark {stage.Index} {why}",
                next_step=step,
                rank=Rank.FIRST_FAILURE,
                **shared,
            )
        )
    gained = max(_stages(case)["gained_s"].max(), 0)
    return found or Cleared(f"no stage lost more than {wording.duration(gained)}")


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
            standing=Standing.SUSPECT,
            stage=Stage.CHANGE,
            subject=changed.index[0],
            title=(
                "Spark settings changed:"
                f" {wording.listing((wording.clip(line, 80) for line in lines), 3)}"
            ),
            evidence=[case.cite(table.iloc[-1], "against the baseline", "\n".join(lines))],
            next_step="Run the job again with the baseline's settings.",
            rank=Rank.ORIGIN,
        )
    ]


@rule("Spark skew", needs="spark_stages")
def skew(case: Case) -> Outcome:
    table = _stages(case)
    main = table[table["share"] >= MATTERS]
    is_new = ~(main["record_skew"] < 2 * main["record_skew_before"])
    skewed = main[(main["record_skew"] >= SKEW) & (main["time_skew"] >= SKEW) & is_new]
    found = [
        Observation(
            kind="skew",
            standing=Standing.FAULT if stage.duration_s >= LONG_STAGE_S else Standing.SUSPECT,
            stage=Stage.STATE,
            subject=stage.name,
            title=(
                f"Spark {stage.Index} is skewed: one task reads {wording.times(stage.record_skew)}"
                f" the median's records and takes {wording.duration(stage.longest_s)}"
            ),
            evidence=_cite(case, stage, "the skewed stage"),
            next_step="Find the hot key, and salt it or handle it apart.",
            rank=Rank.ORIGIN,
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


@rule("Spark spill, GC or failed tasks", needs="spark_stages")
def stage_trouble(case: Case) -> Outcome:
    table, found = _stages(case), []
    for stage in table.itertuples():
        troubles = {
            f"failed: {wording.clip(str(stage.failure).partition(chr(10))[0], 160)}": pd.notna(
                stage.failure
            ),
            "spills much of its input to disk": (
                stage.share >= MATTERS
                and stage.spill_bytes > SPILL * (stage.input_bytes + stage.shuffle_read_bytes)
                and not stage.spill_bytes < 2 * stage.spill_bytes_before
            ),
            "spends much of its time in GC": (
                stage.share >= MATTERS and stage.gc_s > GC_SHARE * stage.run_s
            ),
        }
        found += [
            Observation(
                kind="stage-trouble",
                standing=Standing.FAULT if what.startswith("failed") else Standing.SUSPECT,
                stage=Stage.BLOCKING,
                subject=stage.name,
                title=f"Spark {stage.Index} {what}",
                evidence=_cite(case, stage, "the stage"),
                next_step=(
                    "Read the failed task's trace."
                    if what.startswith("failed")
                    else "Use more partitions, or give each task more memory."
                ),
                rank=Rank.SATURATION,
                strength=stage.share,
            )
            for what, seen in troubles.items()
            if seen
        ]
    gc_share = wording.percent(table["gc_s"].sum() / max(table["run_s"].sum(), 1e-9))
    return found or Cleared(
        f"{wording.size(table['spill_bytes'].sum())} spilled, {gc_share} of task time in GC, no"
        " failed stage"
    )
