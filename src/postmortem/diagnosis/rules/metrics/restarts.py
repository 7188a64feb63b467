"""A process that metrics show to start again and again."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import pandas as pd

from postmortem import wording
from postmortem.analysis.metrics import restarts
from postmortem.analysis.metrics.series import Series
from postmortem.analysis.metrics.survey import Survey
from postmortem.analysis.series import Values
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Observation

LOOP = 3  # restarts; a deploy and its rollback make two
OUTGROWN = 2  # lives


def observed(case: Case, survey: Survey, origins: Collection[str]) -> Iterator[Observation]:
    """One for each service. Where the trouble began in another, it is context."""
    found: dict[str, Observation] = {}
    for series in survey.series:
        if len(now := restarts.restarts(series)) >= OUTGROWN and series.service not in found:
            usual = survey.usual(series)
            is_new = not usual or len(now) > 2 * len(restarts.restarts(usual))
            if is_new and restarts.are_felt(series, now, survey.series):
                loop = _looping(case, survey, series, now)
                if len(now) >= LOOP or (loop.kind == "leak" and restarts.are_close(series, now)):
                    found[series.service] = loop
    for service, loop in found.items():
        yield replace(loop, kind="note") if origins and service not in origins else loop


def _looping(case: Case, survey: Survey, series: Series, at: Values) -> Observation:
    row, service = case.incident.metrics.iloc[series.rows[at[0]]], series.service
    loop = Observation(
        kind="unreachable",
        subject=service,
        title=f"{service} keeps restarting, {len(at)} times by “{series.name}”",
        evidence=[case.cite(row, "its first restart")],
        next_step=f"See why {service} ends: its last lines, its exit code, and dmesg.",
        service=service,
        end=pd.Timestamp(series.seconds[at[-1]], unit="s", tz="UTC"),
        figures={"restarts": len(at)},
        where={"metric": row.metric},
    )
    memory = restarts.memory_of(series, survey.series)
    lives = list(restarts.outgrown(memory, series.seconds[at])) if memory else []
    if len(lives) < OUTGROWN:
        return loop
    life = max(lives, key=lambda each: each.values[-1])
    peak = case.incident.metrics.iloc[life.rows[-1]]
    spell = wording.size if "bytes" in life.name else wording.number
    return replace(
        loop,
        kind="leak",
        subject="memory",
        title=(
            f"The memory of {service} grows until it restarts, from {spell(life.values[0])} to"
            f" {spell(life.values[-1])}, with {len(at)} restarts in all"
        ),
        evidence=[case.cite(peak, "just before a restart"), *loop.evidence],
        next_step=f"See whether {service} is killed at a limit, and take two heap snapshots.",
        where={"metric": peak.metric},
    )
