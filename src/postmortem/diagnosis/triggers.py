"""Rules on the order of events: what came just before the trouble, and what failed first."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from postmortem import wording
from postmortem.analysis import onsets
from postmortem.analysis.messages import CHANGE
from postmortem.analysis.series import covered_s, span
from postmortem.diagnosis import symptoms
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
    Rank,
    Stage,
    Standing,
    in_source,
    rule,
)
from postmortem.symbols import short

LONGEST_LEAD_S = 1800  # however long the log
RARE_IF_NEW = 30  # for a line that the baseline never has
RARE = 4  # occurrences in the whole incident
LEAD_SHARE = (
    0.12  # of the log's span: how long before an onset an event still counts as just before
)

_BLAMES_ANOTHER = re.compile(
    r"(?i)upstream|downstream|\bcall|timed? ?out|refused|retr(?:y|ies)|HTTP ?(?:Error"
    r" )?5|gateway|circuit|respond|unavailable"
)
_STARTING = re.compile(r"(?i)\bstart(?:ing|ed)\b|listening|accepting|\bloaded\b|\bready\b|initiali")


def _onsets(case: Case) -> pd.DataFrame:
    """When each harm began, earliest first, among the logs whose clocks can be compared."""
    apart = {reading.file.name for reading in case.incident.readings if reading.apart}
    rows = []
    for _, surge in case.surges.dropna(subset="onset").iterrows():
        if symptoms.is_harmful(surge):
            event = symptoms.first_line(case, surge)
            rows.append(
                (
                    symptoms.exact_onset(case, surge),
                    surge["step_s"],
                    surge["count"],
                    label(surge),
                    event,
                    True,
                )
            )
    for _, slow in case.slowdowns.dropna(subset="onset").iterrows():
        event = next(
            exemplars(case, slow, onsets.OPERATION_KEYS).nlargest(1, "duration_s").itertuples()
        )
        # A slow request is logged when it ends, and began that much earlier.
        began = slow["onset"] + pd.Timedelta(
            seconds=slow["step_s"] / 2 - min(slow["mean_s"], 3 * slow["step_s"])
        )
        rows.append((began, slow["step_s"], slow["count"], label(slow), event, False))
    table = pd.DataFrame(rows, columns=["time", "step_s", "count", "label", "event", "is_error"])
    table["apart"] = [event.file in apart for event in table["event"]]
    if not table["apart"].all():
        table = table[~table["apart"]]
    return table.sort_values("time", kind="stable")


def _harm_words(starts: pd.DataFrame) -> frozenset[str]:
    return telling_words(
        *(
            text
            for event in starts["event"]
            for text in (event.pattern, event.route, exception_line(event))
        )
    )


@rule("A change just before the onset", needs="activity")
def preceding_event(case: Case) -> Outcome:
    starts = _onsets(case)
    crashes = symptoms.crashes(case)
    if starts.empty and crashes.empty:
        return Cleared("nothing begins partway through the logs")
    main = starts[starts["count"] >= 0.05 * starts["count"].max()]
    onset = min([*crashes["time"][:1], *main["time"][:1]])
    slack_s = main["step_s"].iloc[0] if len(main) else 0.0
    candidates = _candidates(
        case, onset, slack_s, _harm_words(starts), crashes, on_one_clock=not starts["apart"].any()
    )
    if candidates.empty or candidates["score"].iloc[0] < 2:
        return Cleared(f"no rare event in the time before {wording.clock(onset)}")
    event = next(candidates.itertuples())
    named = bool(event.shared) and (event.announces or event.lead_s < event.reach_s)
    just_changed = event.announces and (named or event.lead_s < event.reach_s)
    lead = wording.duration(event.lead_s) if event.lead_s > 0 else "just"
    message = wording.clip(event.message, 170)
    return [
        Observation(
            kind="preceding-event",
            standing=Standing.SUSPECT,
            stage=Stage.CHANGE,
            subject=wording.clip(event.message, 100),
            title=f"“{message}” was logged{in_source(event.source)} {lead} before the trouble began"
            + ("" if named else "; only the order in time links them"),
            evidence=[
                cite_event(case, event, f"{lead} before the onset"),
                *(cite_event(case, e, "what followed") for e in main["event"][:1]),
            ],
            next_step=(
                "Undo it, or repeat it somewhere safe: that would turn the order in time into"
                " proof."
            ),
            rank=(
                Rank.ANNOUNCED
                if named or (len(crashes) and event.lead_s < event.reach_s)
                else Rank.SATURATION
                if just_changed
                else Rank.TIME_ORDER
            ),
            strength=event.score,
            words=event.words,
            onset=event.time,
            aside=f"It began after “{wording.clip(message, 110)}”." if just_changed else "",
        )
    ]


def _candidates(
    case: Case,
    onset: pd.Timestamp,
    slack_s: float,
    harm: frozenset[str],
    crashes: pd.DataFrame,
    on_one_clock: bool,
) -> pd.DataFrame:
    """Rare or announced events before the onset, the likeliest first."""
    activity, events = case.incident.activity, case.incident.exemplars
    apart = {reading.file.name for reading in case.incident.readings if reading.apart}
    events = events[events["file"].isin(apart) != on_one_clock]
    events = events.assign(
        lead_s=(onset - events["time"]).dt.total_seconds(),
        reach_s=min(max(LEAD_SHARE * covered_s(activity), 3 * slack_s), LONGEST_LEAD_S),
        times=events["pattern"].map(activity.groupby("pattern")["count"].sum()),
        announces=events["pattern"].map(lambda pattern: bool(CHANGE.search(pattern))).astype(bool),
    )
    at_start = (events["time"] - span(activity)[0]).dt.total_seconds() < 0.04 * covered_s(activity)
    at_start |= (
        events["pattern"].str.contains(_STARTING)
        & ~events["announces"]
        & (events["lead_s"] > events["reach_s"])
    )
    routine = events["status"].notna() | events["pattern"].isin(case.surges["pattern"])
    of_the_crash = events["pattern"].isin(crashes["pattern"]) | events["logger"].eq("kernel")
    is_new = ~events["pattern"].isin(case.baseline.activity["pattern"]) & case.baseline.has(
        "activity"
    )
    events = events.assign(is_new=is_new)
    seldom = events["times"] <= np.where(
        is_new, RARE_IF_NEW, RARE + 2 * len(symptoms.restart_events(case))
    )
    seldom |= events["announces"] & (events["times"] <= 0.05 * activity["count"].sum())
    events = events[(events["lead_s"] >= -slack_s) & seldom & ~routine & ~at_start & ~of_the_crash]
    events = events[events["announces"] | (events["lead_s"] <= 3 * events["reach_s"])]
    words = [telling_words(event.message) for event in events.itertuples()]
    events = events.assign(
        words=pd.Series(words, events.index, object),
        shared=pd.Series([each & harm for each in words], events.index, object),
    )
    nearness = np.exp(-events["lead_s"].abs() / events["reach_s"])
    score = (
        3 * nearness
        + 1.2 * events["announces"]
        + events["shared"].map(len).clip(upper=2).astype(float)
        + 1.2 * events["is_new"]
        - 0.4 * np.log(events["times"].astype(float))
    )
    return events.assign(score=score).sort_values("score", ascending=False, kind="stable")


def _service(event: Any) -> str:
    """A folder, or else a log's name. An access log belongs to a service, and names none."""
    return str(
        event.source
        or re.sub(r"(?i)[._-]?(?:access|error|stdout|stderr)?(?:\.\w+)?$", "", event.log, count=1)
    )


@rule("Which service failed first", needs="activity")
def first_failure(case: Case) -> Outcome:
    starts = _onsets(case)
    if starts.empty:
        return _failing_throughout(case)
    starts = starts.assign(service=starts["event"].map(_service))
    services = set(starts["service"]) - {""}
    starts["service"] = starts["service"].replace("", min(services) if len(services) == 1 else "")

    def blames(event: Any) -> bool:
        text = f"{event.pattern} {exception_line(event)}"
        return bool(_BLAMES_ANOTHER.search(text)) or any(
            other.lower() in text.lower() for other in services - {_service(event)}
        )

    # A caller logs its timeout before a slow callee logs at all, so a near tie goes to the
    # service that blames no other.
    early = starts[
        starts["time"] <= starts["time"].iloc[0] + pd.Timedelta(seconds=3 * starts["step_s"].max())
    ]
    blaming = starts["event"].map(blames).astype(bool).groupby(starts["service"]).any()
    service = min(early["service"], key=lambda name: blaming[name])
    own = starts[starts["service"] == service]
    errors = own[own["is_error"]]
    telling = (
        errors[[pd.isna(event.status) for event in errors["event"]]] if len(errors) else errors
    )
    first = (telling if len(telling) else errors if len(errors) else own).iloc[0]
    others = starts.loc[starts["service"] != service, "service"].unique()
    if not len(others) and not first["is_error"]:
        return Cleared("only one service shows trouble")
    found = _failure(case, first["event"], first["label"], first["time"])
    if not len(others):
        return [found]
    return [
        replace(
            found,
            subject=f"{service}: {found.subject}" if service else found.subject,
            title=(
                f"{service or 'One service'} failed before"
                f" {wording.listing(filter(None, others), 3) or 'the others'}. {found.title}"
            ),
            rank=Rank.ORIGIN,
            aside=f"{service} failed first." if service else "",
        )
    ]


def _failing_throughout(case: Case) -> Outcome:
    """With no onset, a new exception raised in our own code is still a place to start."""
    for _, surge in (
        case.surges[case.surges["before"] == "baseline"]
        .sort_values("error", key=pd.isna, kind="stable")
        .iterrows()
    ):
        if symptoms.is_harmful(surge):
            return [_failure(case, symptoms.first_line(case, surge), label(surge), None)]
    return Cleared("nothing begins partway through the logs")


def _failure(case: Case, event: Any, what: str, time: pd.Timestamp | None) -> Observation:
    frames, exception = raised_in(case, event), exception_line(event)
    detail = f", {wording.clip(exception, 100)}" if exception else ""
    detail += f", raised in {' ← '.join(map(short, frames[:2]))}" if frames else ""
    return Observation(
        kind="first-failure",
        standing=Standing.SUSPECT,
        stage=Stage.BLOCKING,
        subject=short(frames[0]) if frames else what,
        title=(
            f"{'The first' if time else 'A new'} sign of trouble is"
            f" “{wording.clip(event.message, 100)}”{detail}"
        ),
        evidence=[cite_event(case, event, "the first of its kind")],
        next_step=(
            "The logs show where it began, not why. Thread dumps and a profile taken while it"
            " happens would."
        ),
        rank=Rank.FIRST_FAILURE,
        strength=1,
        symbols=case.names(frames[:3]),
        words=telling_words(event.pattern, exception),
        onset=time,
    )
