"""The rule on processes that start again."""

import pandas as pd

from postmortem import wording
from postmortem.analysis.logs.messages import STARTS
from postmortem.diagnosis import events
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule

MOST_RESTARTS = 50  # a line that one instance logs more often announces a job, not a process


@rule("Restarts", needs="activity")
def restarts(case: Case) -> Outcome:
    usual = _again(case.baseline.exemplars, case.baseline.activity).groupby("pattern").size()
    again = _again(case.incident.exemplars, case.incident.activity)
    found = []
    for _, starts in again.groupby("service"):
        first = next(starts.itertuples())
        most = starts[starts["pattern"] == first.pattern].groupby("instance").size().max()
        # Once may be a deploy, and twice a rollback that users never felt.
        unfelt = case.harm.entry and not case.harm.felt
        is_a_loop = most > max(2 if unfelt else 1, 2 * usual.get(first.pattern, 0))
        found.append(
            Observation(
                kind="restarts" if is_a_loop else "restart",
                subject=events.readable(first.pattern),
                title=f"{first.instance} started again {wording.count(most, 'time')}",
                evidence=[case.cite_event(first, "the first restart")],
                service=first.service,
                onset=first.time,
                end=starts["time"].max(),
                where={"pattern": first.pattern},
            )
        )
    is_bounded = (_most_starts(case.incident.activity) > MOST_RESTARTS).any()
    aside = f", lines that come over {MOST_RESTARTS} times aside" if is_bounded else ""
    return found or Cleared(f"no process announces its start twice{aside}")


def _most_starts(activity: pd.DataFrame) -> pd.Series:
    """For each pattern that announces a start, the most times that one instance logged it."""
    patterns = list(filter(STARTS.search, activity["pattern"].unique()))
    if not patterns:
        return pd.Series(dtype=int)
    starts = activity[activity["pattern"].isin(patterns)]
    return starts.groupby(["pattern", "run", "instance"])["count"].sum().groupby("pattern").max()


def _again(logged: pd.DataFrame, activity: pd.DataFrame) -> pd.DataFrame:
    """The later times at which a log says that its process started."""
    rows = logged[logged["pattern"].map(_most_starts(activity)) <= MOST_RESTARTS]
    gaps = rows.groupby(["run", "instance", "log", "pattern"])["time"].diff()
    return rows[gaps >= pd.Timedelta(seconds=1)]
