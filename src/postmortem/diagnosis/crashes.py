"""Rules on processes that die: exhausted resources, and restarts."""

import re
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.diagnosis.log_lines import (
    cite_event,
    exception_line,
    raised_in,
    readable,
    telling_words,
)
from postmortem.diagnosis.rules import (
    Case,
    Cleared,
    Observation,
    Outcome,
    Rank,
    Stage,
    Standing,
    in_source,
    rule,
)
from postmortem.symbols import short

MOST_RESTARTS = 50  # a line that comes more often announces a job, not a process

_FATAL = {
    "ran out of threads": r"unable to create (?:new )?native thread|can't start new thread",
    "ran out of memory": (
        r"MemoryError(?!: unable to create)|[Oo]ut of memory|oom.?kill|OOMKilled"
        r"|[Cc]annot allocate memory"
        r"|exit(?:ed with)? (?:code|status)[ =]137"
        r"|(?:exceed\w*|reached|over|hit) (?:\w+ )?memory limit|memory limit (?:exceeded|reached)"
    ),
    "ran out of disk": r"No space left on device|[Dd]isk (?:is )?full|[Dd]isk quota exceeded",
    "ran out of file descriptors": r"Too many open files",
    "met an expired certificate": r"certificate (?:has )?expired|CertificateExpired",
}
_PROCESS_START = re.compile(
    r"(?i)^start(?:ing|ed) \S+ (?:v|version )?<\*>$|^started \S+ in <|listening (?:on|at)"
    r"|startup complete"
)


def crash_events(case: Case) -> pd.DataFrame:
    """Fatal errors; or failing those, repeated restarts."""
    fatal, again = (
        _telling_of(case.incident.exemplars, "|".join(_FATAL.values())),
        restart_events(case),
    )
    return again if fatal.empty and len(again) > 1 else fatal


def restart_events(case: Case) -> pd.DataFrame:
    """The later times at which a log says that its process started."""
    totals = case.incident.activity.groupby("pattern")["count"].sum()
    starts = [
        pattern
        for pattern in totals.index[totals <= MOST_RESTARTS]
        if _PROCESS_START.search(pattern)
    ]
    events = case.incident.exemplars[case.incident.exemplars["pattern"].isin(starts)]
    gaps = events.groupby(["run", "source", "log", "pattern"])["time"].diff()
    again = events[gaps >= pd.Timedelta(seconds=1)]
    return again[again["pattern"].isin(again["pattern"][:1])]


def _telling_of(events: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """Start-up lines recite flags such as HeapDumpOnOutOfMemoryError, which are no event."""
    text = (events["text"] + "\n" + events["detail"].fillna("")).str.replace(
        r"-XX:\S+", "", regex=True
    )
    is_calm = events["level"].isin(["TRACE", "DEBUG", "INFO"]) & ~text.str.contains("(?i)kill|137")
    return events[text.map(re.compile(pattern).search).notna() & ~is_calm]


@rule("Out of memory, disk or descriptors", needs="activity")
def exhaustion(case: Case) -> Outcome:
    found = [
        _exhausted(case, event, what, pattern)
        for what, pattern in _FATAL.items()
        if _telling_of(case.baseline.exemplars, pattern).empty
        for event in _telling_of(case.incident.exemplars, pattern).head(1).itertuples()
    ]
    return found or Cleared("no new line tells of an OOM kill or of another exhausted resource")


def _exhausted(case: Case, event: Any, what: str, pattern: str) -> Observation:
    frames, exception = raised_in(case, event)[:2], exception_line(event)
    line = exception if re.search(pattern, exception) else event.message
    where = f" in {' ← '.join(map(short, frames))}" if frames else ""
    process, when = f"A process{in_source(event.source)}", wording.clock(event.time)
    return Observation(
        kind="exhaustion",
        standing=Standing.FAULT,
        stage=Stage.BLOCKING,
        subject=short(frames[0]) if frames else readable(event.pattern),
        title=f"{process} {what}{where} at {when}: “{wording.clip(line)}”",
        evidence=[cite_event(case, event, "the first sign of it")],
        next_step=(
            "The line that hit the limit may be only the last straw: find what used the rest."
        ),
        rank=Rank.ORIGIN,
        symbols=case.names(frames),
        words=telling_words(line),
        onset=event.time,
        aside=f"The process {what}: “{wording.clip(line, 70)}”.",
        joins_by_time=True,
    )


@rule("Restarts", needs="activity")
def restarts(case: Case) -> Outcome:
    again = restart_events(case)
    if again.empty:
        return Cleared("no process announces its start twice")
    event, times = next(again.itertuples()), wording.count(len(again), "time")
    return [
        Observation(
            kind="restarts",
            standing=Standing.HARM if len(again) > 1 else Standing.CONTEXT,  # once may be a deploy
            stage=Stage.IMPACT,
            subject=readable(event.pattern),
            title=f"A process{in_source(event.source)} started again {times}",
            evidence=[cite_event(case, event, "the first restart")],
            onset=event.time,
        )
    ]
