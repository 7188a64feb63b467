"""The same few measures of every run, and whether the fix worked."""

import re
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

import pandas as pd

from postmortem import wording
from postmortem.analysis.logs import failures, latency
from postmortem.analysis.processes import calls, memory, threads
from postmortem.analysis.series import covered_s
from postmortem.diagnosis import diagnose
from postmortem.diagnosis.model import Diagnosis
from postmortem.evidence.model import Evidence

FAILURE_RATE = "Warnings and errors a second"
BETTER = 1.2  # a smaller ratio between two runs is within their usual spread


class Measure(NamedTuple):
    """Lower is better. `take` gives a value for each repeat within a run."""

    name: str
    needs: str
    take: Callable[[Evidence], Iterable[float]]
    spell: Callable[[float], str]


class Verdict(NamedTuple):
    answer: str  # one short sentence
    detail: str


def _failures_per_s(run: Evidence) -> list[float]:
    return [failures.failure_count(run.activity) / covered_s(run.activity)]


def _mean_duration_s(run: Evidence) -> list[float]:
    timed = run.activity["timed"].sum()
    return [run.activity["total_s"].sum() / timed] if timed >= latency.FEWEST_TIMED else []


def _script_s(run: Evidence) -> list[float]:
    """A server's profile lasts as long as it was left running, which measures nothing."""
    seconds = calls.run_times(run.cprofile)
    waits = run.cprofile["function"].str.contains("sleep|accept|select")
    idle = run.cprofile.loc[waits, "self_s"].sum()
    return list(seconds) if idle < 0.2 * seconds.sum() and not _mean_duration_s(run) else []


def _blocked_threads(run: Evidence) -> list[float]:
    return [threads.pools(run.threads).groupby(["source", "snapshot"])["blocked"].sum().mean()]


MEASURES = (
    Measure(
        "Time in Spark stages",
        "spark_stages",
        lambda run: run.spark_stages.groupby("app")["duration_s"].sum(),
        wording.duration,
    ),
    Measure("Run time under cProfile", "cprofile", _script_s, wording.duration),
    Measure(FAILURE_RATE, "activity", _failures_per_s, wording.number),
    Measure("Mean stated duration", "activity", _mean_duration_s, wording.duration),
    Measure("Threads waiting for a lock", "threads", _blocked_threads, wording.number),
    Measure(
        "Largest heap histogram",
        "histograms",
        lambda run: [run.histograms.groupby(["source", "snapshot"])["bytes"].sum().max()],
        wording.size,
    ),
    Measure(
        "Time paused for GC",
        "gc",
        lambda run: [memory.gc_summary(run.gc)["paused_share"].max()],
        wording.percent,
    ),
)
SPELL = {measure.name: measure.spell for measure in MEASURES}


def measures(evidence: Evidence) -> pd.DataFrame:
    """A row for each measure, run and repeat. Measures that are zero throughout are left out."""
    runs = {name: evidence.only(run=name) for name in evidence.runs}
    rows = [
        (measure.name, run.readings[0].place.phase, name, float(value))
        for measure in MEASURES
        for name, run in runs.items()
        if run.has(measure.needs)
        for value in measure.take(run)
    ]
    table = pd.DataFrame(rows, columns=["measure", "phase", "run", "value"]).dropna()
    return table[table.groupby("measure")["value"].transform("max") > 0]


def final_runs(evidence: Evidence) -> list[str]:
    """`fixed` and `fixed-2` repeat one fix; `fixed-1-paged` is a step towards one."""
    runs = evidence.fixed.runs
    return runs if all(re.fullmatch(r"(?i)fixed[-_ .]?\d*", run) for run in runs) else runs[-1:]


def spread(values: pd.Series, spell: Callable[[float], str]) -> str:
    low, high = spell(values.min()), spell(values.max())
    return spell(values.mean()) + (
        f" ({low} to {high} over {len(values)} runs)" if low != high else ""
    )


def verdict(evidence: Evidence, diagnosis: Diagnosis, table: pd.DataFrame) -> Verdict:
    """The fix is judged twice: by the first measure that it improved, and by the rules."""
    final = final_runs(evidence)
    better, figures = max(_changes(table, final), key=itemgetter(0), default=(False, ""))
    run, cause = final[-1], diagnosis.cause
    if not cause:
        return Verdict(f"No cause was named, so there is none to check {run} for.", figures)
    again = diagnose(evidence.as_incident(run))
    if any(each.subject == cause.subject for each in again.with_role("cause")):
        return Verdict(f"No: {cause.subject} is still a cause in {run}.", figures)
    if again.cause:
        gone = f"In part: {cause.subject} is gone from {run}, but {again.cause.title}."
        return Verdict(gone, figures)
    if all(each.check != cause.check for each in again.not_checked):
        return Verdict("Yes.", f"{figures} The rules find no cause in {run}.")
    caveat = f"The evidence of {run} does not allow the check that named the cause to be repeated."
    return Verdict("Yes." if better else "It is not shown.", f"{figures} {caveat}")


def _changes(table: pd.DataFrame, final: list[str]) -> Iterator[tuple[bool, str]]:
    """For each measure, whether it improved beyond the runs' spread, and its figures."""
    for name, rows in table.groupby("measure", sort=False):
        before = rows.loc[rows["phase"] == "incident", "value"]
        after = rows.loc[rows["run"].isin(final), "value"]
        if len(before) and len(after):
            better = before.mean() > BETTER * after.mean() and before.min() > after.max()
            was, became = (spread(values, SPELL[name]) for values in (before, after))
            yield better, f"{name} went from {was} to {became}."
