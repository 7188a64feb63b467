"""What the rules on errors share: a trouble as an observation, and whose it is."""

import math
from typing import NamedTuple

import pandas as pd

from postmortem.analysis.requests import impact
from postmortem.diagnosis import events
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine.kinds import KINDS, Stage
from postmortem.diagnosis.observations import Observation
from postmortem.diagnosis.troubles import Trouble

_POINTER_LEAD_S = 1  # a caller may log its timeout a moment before the callee says why
_TRACE_LAG_S = 0.05  # and a bare line comes a moment before the one with the exception


class Who(NamedTuple):
    alone: str  # the one instance that has the trouble, among several
    spelt: str


def who(case: Case, trouble: Trouble) -> Who:
    is_local = len(trouble.instances) == 1 and trouble.count >= impact.FEWEST
    if is_local and (peers := _instances_running(case, trouble)) > 1:
        (name,) = trouble.instances
        return Who(name, f"{name} alone, of {peers} instances,")
    return Who("", trouble.service)


def _instances_running(case: Case, trouble: Trouble) -> int:
    """Logs that follow one another, such as `web-09.log` and `web-10.log`, are no peers."""
    activity = case.incident.activity
    spans = activity[activity["service"] == trouble.service].groupby("instance")["time"]
    spans = spans.agg(["min", "max"])
    own = spans.reindex(trouble.instances).iloc[0]
    apart = (spans["max"] < own["min"]) | (spans["min"] > own["max"])
    # Spans and series know the same copies by other names.
    aliases = {name for each in case.incident.readings for _, name in each.owners}
    known = set(case.incident.services.at[trouble.service, "instances"]) - aliases
    return len(known.union(spans.index)) - int(apart.sum())


def nearest_frames(case: Case, trouble: Trouble) -> list[str]:
    """Ours, innermost first; failing those, the nearest library's."""
    frames = events.frames_in(trouble.event)
    library = case.code.nearest(frames[::-1])
    return list(filter(case.code.owns, frames)) or ([library] if library else [])


def subject_of(trouble: Trouble) -> str:
    event = trouble.event
    return events.readable(event.pattern) + (f" ({event.error})" if pd.notna(event.error) else "")


def observe(case: Case, trouble: Trouble, subject: str, title: str) -> Observation:
    event, row, alone = trouble.event, trouble.figures, who(case, trouble).alone
    return Observation(
        kind=trouble.kind,
        subject=subject,
        title=title,
        evidence=[
            case.cite_event(event, "the first of its kind" if trouble.is_first else "one of them")
        ],
        service=trouble.service,
        instance=min(trouble.instances) if len(trouble.instances) == 1 else "",
        strength=_precedence(case, trouble),
        blames=trouble.blames,
        symbols=case.names(nearest_frames(case, trouble)[:3]) | ({alone} if alone else set()),
        routes=trouble.routes,
        quote=f"{event.message}\n{events.own_words(event)}",
        onset=trouble.onset,
        end=max(row.end, event.time) if trouble.is_timed else None,
        figures={"count": trouble.count},
        where={"pattern": event.pattern},
        table="" if trouble.is_timed else "untimed",
    )


def _precedence(case: Case, trouble: Trouble) -> float:
    """The earlier, the stronger. With no onset to go by, the nearer to the failures in number."""
    if case.harm.felt and not case.harm.has_onset:
        return -abs(math.log(trouble.count / case.harm.felt[0].episode.harmed))
    if not case.incident.span:
        return float(trouble.event.line)  # what a process says last is what it died of
    start, end = case.incident.span
    began = trouble.onset or (trouble.event.time if trouble.is_timed else end)
    is_pointer = KINDS[trouble.kind].stage is Stage.WAITING
    allowance_s = _TRACE_LAG_S * pd.notna(trouble.event.error) - _POINTER_LEAD_S * is_pointer
    return float(allowance_s - (began - start).total_seconds())
