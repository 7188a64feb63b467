"""Rules on what the logs say went wrong: failures, and slowness."""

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
    telling_words,
)
from postmortem.diagnosis.rules import (
    Case,
    Cleared,
    Observation,
    Outcome,
    Stage,
    Standing,
    Unchecked,
    in_source,
    rule,
)

MOST_SYMPTOMS = 4  # of one kind: a failing system says the same thing in many ways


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
    chronic = onsets.failure_count(activity)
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
