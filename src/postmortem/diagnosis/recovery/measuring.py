"""The same few measures of every run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from postmortem import wording
from postmortem.analysis.logs import failures, latency
from postmortem.analysis.processes import calls, memory, threads
from postmortem.analysis.requests.harms import harms
from postmortem.analysis.requests.impact import Share, is_failed
from postmortem.analysis.series import covered_s
from postmortem.diagnosis import harm_in
from postmortem.diagnosis.engine.harm import FEWEST_REQUESTS, Harm
from postmortem.evidence.model import Evidence

OF_REQUESTS = FAILED, SLOW = "Failed requests", "Slow requests"
FAILURE_RATE = "Warnings and errors a second"


class Measure(NamedTuple):
    """Lower is better. `take` gives a value for each repeat within a run."""

    name: str
    needs: str
    take: Callable[[Evidence], Iterable[float]]
    spell: Callable[[float], str]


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


def _share(share: float) -> str:
    return wording.percent(share) if share else "none"


SPELL = {FAILED: _share, SLOW: _share} | {measure.name: measure.spell for measure in MEASURES}


def harm_of(evidence: Evidence, run: str) -> Harm:
    """A run's requests where the incident's users entered. It has no `entry` if it has too few.

    With no baseline they are set against the calm before the incident, since a run that is bad
    throughout has no calm of its own.
    """
    incident, own = harm_in(evidence), harm_in(evidence.as_incident(run))
    is_renamed = own.requests.keys().isdisjoint(incident.requests)
    entry = own.entry if is_renamed else incident.entry
    if entry not in own.requests or own.requests[entry]["count"].sum() < FEWEST_REQUESTS:
        return replace(own, entry="")
    harmed = own.harmed[entry]
    if not harmed and own.usual[entry].empty and incident.has_onset:
        harmed = list(harms(own.requests[entry], incident.calm(incident.entry).rows))
    return replace(own, entry=entry, harmed={entry: harmed})


def _of_requests(harm: Harm) -> Iterator[tuple[str, float]]:
    """Shares of the requests while the harm lasted, or with no harm, of them all."""
    if not harm.entry:
        return
    requests = harm.during(harm.entry) if harm.felt else harm.requests[harm.entry]
    failed, total = Share.of(requests, is_failed(requests))
    impact = harm.impact()
    refused, slow = (impact.failed or 0, impact.slow or 0) if impact else (0, 0)
    yield FAILED, max(failed, refused) / max(total, 1)
    if requests["duration_s"].count():
        yield SLOW, slow / max(total, 1)


def _of_a_run(evidence: Evidence, name: str) -> Iterator[tuple[str, float]]:
    run, counts_requests = evidence.only(run=name), bool(harm_in(evidence).entry)
    if counts_requests:
        yield from _of_requests(harm_of(evidence, name))
    for measure in MEASURES:
        is_noise = counts_requests and measure.name == FAILURE_RATE
        if run.has(measure.needs) and not is_noise:
            yield from ((measure.name, value) for value in measure.take(run))


def measures(evidence: Evidence) -> pd.DataFrame:
    """A row for each measure, run and repeat. Measures that are zero throughout are left out."""
    phases = {reading.place.run: reading.place.phase for reading in evidence.readings}
    rows = [
        (measure, phases[run], run, float(value))
        for run in evidence.runs
        for measure, value in _of_a_run(evidence, run)
    ]
    rows.sort(key=lambda row: list(SPELL).index(row[0]))
    table = pd.DataFrame(rows, columns=["measure", "phase", "run", "value"]).dropna()
    return table[table.groupby("measure")["value"].transform("max") > 0]


def spread(values: pd.Series, spell: Callable[[float], str]) -> str:
    low, high = spell(values.min()), spell(values.max())
    return spell(values.mean()) + (
        f" ({low} to {high} over {len(values)} runs)" if low != high else ""
    )
