"""The rule on what changed before the trouble. Whether a change counts is the engine's to say."""

from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis.failures import is_failure
from postmortem.analysis.messages import CHANGE
from postmortem.diagnosis import events
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.diagnosis.rules.restarts import STARTS

RARE = 4  # occurrences in the whole incident, for a line that announces nothing
RARE_CHANGE_SHARE, RARE_CHANGE = 0.05, 60  # periodic reloads are common, and any may be the one
START_UP_SHARE = 0.04  # of the log's span, in which every line is rare
MOST_CHANGES = 200  # the latest are kept


@rule("A change that is tied to the fault", needs="activity")
def changes(case: Case) -> Outcome:
    logged = _unusual(case)
    found = [_changed(case, event, logged) for event in logged.tail(MOST_CHANGES).itertuples()]
    return found or Cleared("no log announces a deploy, a reload or a new setting")


def _unusual(case: Case) -> pd.DataFrame:
    activity, logged = case.incident.activity, case.incident.exemplars
    ids = [each.id for each in case.incident.plugin.signatures if each.kind == "change"]
    is_known = (
        logged["signature"]
        .str.split()
        .map(set(ids).intersection, na_action="ignore")
        .fillna(False)
        .astype(bool)
    )
    announces = is_known | logged["pattern"].map(CHANGE.search).notna()
    announces &= is_known | logged["signature"].isna()
    times = logged["pattern"].map(activity.groupby("pattern")["count"].sum())
    most = max(RARE_CHANGE, RARE_CHANGE_SHARE * activity["count"].sum())
    is_rare = times <= announces.map({True: most, False: RARE})
    age_s = (logged["time"] - logged["time"].min()).dt.total_seconds()
    is_start_up = (age_s < START_UP_SHARE * case.incident.covered_s) & ~is_known
    is_victim = logged["is_request"] | is_failure(logged) & ~(
        announces & logged["level"].eq("WARN") & logged["error"].isna()
    )
    is_usual = logged["message"].isin(case.baseline.exemplars["message"]) & ~is_known
    return logged.assign(announces=announces)[is_rare & ~is_start_up & ~is_victim & ~is_usual]


def _changed(case: Case, event: Any, logged: pd.DataFrame) -> Observation:
    message, directory = events.own_words(event), case.incident.directory
    service, instances = event.service, set(logged["instance"][logged["pattern"] == event.pattern])
    if directory.role(service) == "supervisor":  # it speaks of the programs that it runs
        named = (
            name
            for name in directory.names
            if f"'{name}'" in message or f" {name}.service" in message
        )
        service, instances = directory.names.get(next(named, ""), service), set()
    is_start = bool(STARTS.search(event.pattern))
    return Observation(
        kind="change",
        subject=wording.clip(message, 100),
        title=f"{event.service} logged “{wording.clip(message, 170)}”",
        evidence=[case.cite_event(event, "the change")],
        next_step="Undo it, or repeat it somewhere safe to be sure.",
        service=service,
        tentative=not event.announces,
        symbols=frozenset(
            instances if len(instances) == 1 and (event.announces or is_start) else ()
        ),
        quote=""
        if is_start or service != event.service
        else message,  # a start recites its own port
        onset=event.time,
        where={"service": event.service, "pattern": event.pattern},
    )
