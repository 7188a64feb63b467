"""The rule on what came just before the trouble: a rare event, or an announced change."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from postmortem import wording
from postmortem.analysis.messages import CHANGE
from postmortem.analysis.series import covered_s, span
from postmortem.diagnosis import crashes
from postmortem.diagnosis.log_lines import cite_event, exception_line, telling_words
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
from postmortem.diagnosis.troubles import NO_ONSET, Trouble, troubles

RARE = 4  # occurrences in the whole incident
RARE_IF_NEW = 30  # for a line that the baseline never has
RARE_CHANGE_SHARE = 0.05  # of all events: periodic reloads are common, and any may be the one
JUST_BEFORE_SHARE, JUST_BEFORE_S = 0.12, 1800  # of the log's span, and at most this long
START_UP_SHARE = 0.04  # of the log's span, in which every line is rare
MINOR_TROUBLE = 0.05  # of the largest one's events: too small to set the onset

# An event right before the onset scores 3, and no one other merit reaches the least score alone.
NEARNESS, ANNOUNCED, NEW, SHARED_WORD, REPEATED, LEAST_SCORE = 3, 1.2, 1.2, 1, -0.4, 2

_STARTING = re.compile(r"(?i)\bstart(?:ing|ed)\b|listening|accepting|\bloaded\b|\bready\b|initiali")


@rule("A change just before the onset", needs="activity")
def preceding_event(case: Case) -> Outcome:
    found, crashed = troubles(case), crashes.crash_events(case)
    main = [each for each in found if each.events >= MINOR_TROUBLE * max(t.events for t in found)]
    if not main and crashed.empty:
        return Cleared(NO_ONSET)
    onset = min([*crashed["time"][:1], *(each.began for each in main)])
    events = _before(case, onset, main)
    is_aftermath = events["pattern"].isin(crashed["pattern"])
    is_aftermath |= events["pattern"].str.contains("(?i)restart") & (len(crashed) > 0)
    events = _scored(_unusual(case, events[~is_aftermath]), found, max(len(crashed), 1))
    if events.empty or events["score"].max() < LEAST_SCORE:
        return Cleared(f"no rare event in the time before {wording.clock(onset)}")
    best = next(events.nlargest(1, "score").itertuples())
    return [_observe(case, best, main, ended_in_a_crash=not crashed.empty)]


def _before(case: Case, onset: pd.Timestamp, main: Sequence[Trouble]) -> pd.DataFrame:
    """Exemplars on the trouble's clock that precede it. A `lead` below 1 is just before."""
    events, apart = case.incident.exemplars, case.incident.apart
    if main and main[0].event.file in apart:
        events = events[events["log"] == main[0].event.log]
    else:
        events = events[~events["file"].isin(apart)]
    precision_s = main[0].precision_s if main else 0
    reach_s = max(JUST_BEFORE_SHARE * covered_s(case.incident.activity), 3 * precision_s)
    lead_s = (onset - events["time"]).dt.total_seconds()
    events = events.assign(lead_s=lead_s, lead=lead_s.abs() / min(reach_s, JUST_BEFORE_S))
    return events[lead_s >= -precision_s]


def _unusual(case: Case, events: pd.DataFrame) -> pd.DataFrame:
    activity, pattern = case.incident.activity, events["pattern"]
    times = activity.groupby("pattern")["count"].sum().reindex(pattern).to_numpy(float)
    announces = pattern.map(CHANGE.search).notna()
    is_new = ~pattern.isin(case.baseline.activity["pattern"]) & case.baseline.has("activity")
    once_a_restart = RARE + 2 * len(crashes.restart_events(case))
    is_rare = times <= np.where(is_new, RARE_IF_NEW, once_a_restart)
    is_change = announces & (times <= RARE_CHANGE_SHARE * activity["count"].sum())

    age_s = (events["time"] - span(activity)[0]).dt.total_seconds()
    starting_up = age_s < START_UP_SHARE * covered_s(activity)
    starting_up |= pattern.str.contains(_STARTING) & ~announces & (events["lead"] > 1)
    is_victim = (
        events["status"].notna()
        | pattern.isin(case.surges["pattern"])
        | events["logger"].eq("kernel")
    )
    kept = (is_change | (is_rare & (events["lead"] <= 3))) & ~starting_up & ~is_victim
    return events.assign(times=times, announces=announces, is_new=is_new)[kept]


def _scored(events: pd.DataFrame, found: Sequence[Trouble], episodes: int) -> pd.DataFrame:
    lines = [each.event for each in found]
    harm = telling_words(*(text for e in lines for text in (e.pattern, e.route, exception_line(e))))
    shared = np.array([len(telling_words(message) & harm) for message in events["message"]])
    score = (
        NEARNESS * np.exp(-events["lead"])
        + ANNOUNCED * events["announces"]
        + NEW * events["is_new"]
        + SHARED_WORD * shared.clip(max=2)
        + REPEATED * np.log((events["times"] / episodes).clip(lower=1))
    )
    return events.assign(shared=shared, score=score)


def _observe(
    case: Case, event: Any, main: Sequence[Trouble], ended_in_a_crash: bool
) -> Observation:
    is_near = event.lead < 1
    names_the_harm = event.shared > 0 and (event.announces or is_near)
    is_change = event.announces and (names_the_harm or is_near)
    rank = Rank.SATURATION if is_change else Rank.TIME_ORDER
    lead = wording.duration(event.lead_s) if event.lead_s > 0 else "just"
    title = (
        f"“{wording.clip(event.message, 170)}” was logged{in_source(event.source)} {lead} before"
        " the trouble began"
    )
    followed = [cite_event(case, each.event, "what followed") for each in main[:1]]
    return Observation(
        kind="preceding-event",
        standing=Standing.SUSPECT,
        stage=Stage.CHANGE,
        subject=wording.clip(event.message, 100),
        title=title if names_the_harm else f"{title}; only the order in time links them",
        evidence=[cite_event(case, event, f"{lead} before the onset"), *followed],
        next_step="Undo it, or repeat it somewhere safe, to turn the order in time into proof.",
        rank=Rank.ANNOUNCED if names_the_harm or (ended_in_a_crash and is_near) else rank,
        strength=event.score,
        words=telling_words(event.message),
        onset=event.time,
        aside=f"It began after “{wording.clip(event.message)}”." if is_change else "",
        joins_by_time=is_change,
    )
