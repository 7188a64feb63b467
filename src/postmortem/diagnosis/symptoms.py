"""Rules on what the logs say went wrong: failures, slowness, and fatal errors."""

import re
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis import onsets, threads
from postmortem.analysis.messages import FAILURE
from postmortem.analysis.series import covered_s
from postmortem.diagnosis.log_lines import (
    cite_event,
    exception_line,
    exemplars,
    label,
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
    Unchecked,
    in_source,
    rule,
)
from postmortem.symbols import short

MOST_SYMPTOMS = 4  # of one kind: a failing system says the same thing in many ways

MOST_RESTARTS = 50  # a line that comes more often announces a job, not a process

_PROCESS_START = (
    r"(?i)^start(?:ing|ed) \S+ (?:v|version )?<\*>$|^started \S+ in <|listening (?:on|at)|boot"
    r" success|startup complete"
)
_OUT_OF_MEMORY = (
    r"MemoryError|[Oo]ut of memory|oom.?kill|OOMKilled|exit(?:ed with)? (?:code|status) 137"
    r"|(?:exceed\w*|reached|over|hit) (?:\w+ )?memory limit|memory limit (?:exceeded|reached)"
)
_FATAL = {
    _OUT_OF_MEMORY: ("ran out of memory"),
    r"No space left on device|[Dd]isk (?:is )?full|quota exceeded": "ran out of disk",
    r"Too many open files": "ran out of file descriptors",
    r"unable to create (?:new )?native thread|can't start new thread": "ran out of threads",
    r"certificate (?:has )?expired|CertificateExpired": "has an expired certificate",
}


def is_harmful(surge: Any) -> bool:
    """A new warning that speaks of no failure, such as a deprecation, harms nobody."""
    worded = FAILURE.search(surge["pattern"]) or pd.notna(surge["error"])
    return bool(worded or surge["level"] in ("ERROR", "FATAL") or surge["status"] == "5xx")


def exact_onset(case: Case, surge: Any) -> pd.Timestamp | None:
    """The first such line's own time, where it falls in the bucket that the surge began in."""
    if pd.isna(surge["onset"]):
        return None
    times = exemplars(case, surge, onsets.FAILURE_KEYS)["time"]
    early = times[
        (times - surge["onset"]).dt.total_seconds().between(-3 * surge["step_s"], surge["step_s"])
    ]
    return early.min() if len(early) else surge["onset"]


def first_line(case: Case, surge: Any) -> Any:
    lines = exemplars(case, surge, onsets.FAILURE_KEYS)
    onset = exact_onset(case, surge)
    during = lines[lines["time"] >= onset] if onset else lines
    return next((during if len(during) else lines).itertuples())


def _thread_families(case: Case, text: str) -> frozenset[str]:
    """The families of dumped threads that a line names."""
    named = {
        threads.family(name) for name in case.incident.threads["thread"].unique() if len(name) > 5
    }
    return frozenset(family for family in named if family in threads.family(text[:200]))


@rule("New or surging errors", needs="activity")
def errors(case: Case) -> Outcome:
    found = []
    similar = case.surges.assign(opening=case.surges["pattern"].str[:45]).drop_duplicates(
        ["source", "opening", "status", "error"]
    )
    for _, surge in similar.head(MOST_SYMPTOMS).iterrows():
        event, rate = first_line(case, surge), f"{wording.number(surge['rate'])} a second"
        before = {"baseline": "in the baseline", "earlier": "otherwise"}.get(surge["before"])
        against = (
            f", against {wording.number(surge['rate_before']) if surge['rate_before'] else 'none'}"
            f" {before}"
            if before
            else ""
        )
        found.append(
            Observation(
                kind="new-errors",
                standing=Standing.HARM if is_harmful(surge) else Standing.CONTEXT,
                stage=Stage.IMPACT,
                subject=label(surge),
                title=(
                    f"“{label(surge)}” was logged {surge['count']:,}"
                    f" times{in_source(surge['source'])}: {rate}{against}"
                ),
                evidence=[cite_event(case, event, "an early one")],
                strength=surge["count"],
                symbols=case.names(raised_in(case, event)[:3]),
                threads=_thread_families(case, event.text),
                words=telling_words(surge["pattern"], exception_line(event)),
                onset=exact_onset(case, surge),
                end=surge["end"],
            )
        )
    activity = case.incident.activity
    chronic = activity.loc[onsets.is_failure(activity), "count"].sum()
    rate = wording.number(chronic / covered_s(activity))
    steady = (
        f"{wording.count(chronic, 'warning or error', 'warnings and errors')} ({rate} a second),"
        " none of them new or surging"
    )
    return found or Cleared(
        steady
        if chronic
        else f"no warning or error in {wording.count(activity['count'].sum(), 'event')}"
    )


@rule("Slower responses", needs="activity")
def latency(case: Case) -> Outcome:
    activity = case.incident.activity
    if activity["timed"].sum() < onsets.FEWEST_TIMED:
        return Unchecked("logs that state how long requests took, such as nginx's $request_time")
    found = []
    for _, slow in case.slowdowns.head(MOST_SYMPTOMS - 1).iterrows():
        lines = exemplars(case, slow, onsets.OPERATION_KEYS)
        event = next(lines.nlargest(1, "duration_s").itertuples())
        what = slow["route"] if pd.notna(slow["route"]) else f"“{label(slow)}”"
        found.append(
            Observation(
                kind="slowdown",
                standing=Standing.HARM,
                stage=Stage.IMPACT,
                subject=slow["route"] if pd.notna(slow["route"]) else label(slow),
                title=(
                    f"{what} takes {wording.duration(slow['mean_s'])} on"
                    f" average{in_source(slow['source'])}, against"
                    f" {wording.duration(slow['mean_before_s'])}"
                    f" {'in the baseline' if slow['before'] == 'baseline' else 'otherwise'}"
                ),
                evidence=[cite_event(case, event, "the slowest")],
                strength=slow["count"],
                threads=_thread_families(case, event.text),
                words=telling_words(slow["pattern"], slow["route"]),
                onset=None if pd.isna(slow["onset"]) else slow["onset"],
                end=slow["end"],
            )
        )
    mean = wording.duration(activity["total_s"].sum() / activity["timed"].sum())
    return found or Cleared(
        f"stated durations average {mean}, and no operation's rose"
        f" {wording.times(onsets.SLOWDOWN_RATIO)}"
    )


@rule("Out of memory, disk or descriptors", needs="activity")
def fatal_errors(case: Case) -> Outcome:
    found = []
    for pattern, what in _FATAL.items():
        events, usual = (
            _mentioning(evidence.exemplars, pattern) for evidence in (case.incident, case.baseline)
        )
        if events.empty or len(usual):
            continue
        event = next(events.itertuples())
        frames = raised_in(case, event)
        line = exception_line(event) if re.search(pattern, exception_line(event)) else event.message
        where = f" in {' ← '.join(map(short, frames[:2]))}" if frames else ""
        found.append(
            Observation(
                kind="exhaustion",
                standing=Standing.FAULT,
                stage=Stage.BLOCKING,
                subject=short(frames[0]) if frames else readable(event.pattern),
                title=(
                    f"A process{in_source(event.source)} {what}{where} at"
                    f" {wording.clock(event.time)}: “{wording.clip(line)}”"
                ),
                evidence=[cite_event(case, event, "the first sign of it")],
                next_step=(
                    "The line that hit the limit may only be the last straw: find what used the"
                    " rest."
                ),
                rank=Rank.ORIGIN,
                symbols=case.names(frames[:2]),
                words=telling_words(line),
                onset=event.time,
                aside=f"It {what}: “{wording.clip(line, 70)}”.",
            )
        )
    return found or Cleared("no line tells of an OOM kill or of another exhausted resource")


def restart_events(case: Case) -> pd.DataFrame:
    """The later times at which a log says that its process started."""
    events = case.incident.exemplars
    events = events[events["pattern"].str.contains(_PROCESS_START)]
    totals = case.incident.activity.groupby("pattern")["count"].sum()
    events = events[events["pattern"].map(totals) <= MOST_RESTARTS]
    gap_s = events.groupby(["run", "source", "log", "pattern"])["time"].diff().dt.total_seconds()
    again = events[gap_s >= 1]
    return again[again["pattern"] == again["pattern"].iloc[0]] if len(again) else again


def crashes(case: Case) -> pd.DataFrame:
    """Fatal errors; or failing those, repeated restarts."""
    fatal = _mentioning(case.incident.exemplars, "|".join(_FATAL))
    restarts = restart_events(case)
    return fatal if len(fatal) or len(restarts) < 2 else restarts


@rule("Restarts", needs="activity")
def restarts(case: Case) -> Outcome:
    again = restart_events(case)
    if again.empty:
        return Cleared("no process announces its start twice")
    event = next(again.itertuples())
    return [
        Observation(
            kind="restarts",
            standing=Standing.HARM if len(again) > 1 else Standing.CONTEXT,  # once may be a deploy
            stage=Stage.IMPACT,
            subject=readable(event.pattern),
            title=(
                f"A process{in_source(event.source)} started again"
                f" {wording.count(len(again), 'time')}: “{wording.clip(event.message)}”"
            ),
            evidence=[cite_event(case, event, "the first restart")],
            onset=event.time,
        )
    ]


def _mentioning(events: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """Start-up lines recite flags such as HeapDumpOnOutOfMemoryError, which are no event."""
    text = (events["text"] + "\n" + events["detail"].fillna("")).str.replace(
        r"-XX:\S+", "", regex=True
    )
    return events[
        text.str.contains(pattern)
        & ~events["level"].isin(["TRACE", "DEBUG"])
        & (~events["level"].eq("INFO") | text.str.contains("(?i)kill"))
    ]
