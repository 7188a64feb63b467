"""The rule on a task or message that is taken up again and again."""

from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.diagnosis import events
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule

REDELIVERED, ENDLESSLY = 3, 8  # times, for one that kills its worker, and for any
_DEATHS = ("killed-worker", "crash", "out-of-memory")


@rule("Work delivered again and again", needs="activity")
def redelivery(case: Case) -> Outcome:
    logged = case.incident.exemplars.dropna(subset="deliveries")
    stuck = _stuck(logged, case.baseline.exemplars).itertuples() if len(logged) else ()
    return [_redelivered(case, event) for event in stuck] or Cleared(
        f"no task or message is taken up {REDELIVERED} times while others are only once"
    )


def _stuck(logged: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """Each service's worst."""
    usual = baseline.groupby("pattern")["deliveries"].max()
    least = (2 * logged["pattern"].map(usual).astype(float).fillna(0)).clip(lower=REDELIVERED)
    stuck = logged[logged["deliveries"] >= least]
    worst_first = stuck.sort_values("deliveries", ascending=False, kind="stable")
    return worst_first.drop_duplicates("service")


def _redelivered(case: Case, event: Any) -> Observation:
    own = [each for each in case.troubles if each.service == event.service and not each.is_steady]
    deaths = [each for each in own if each.kind in _DEATHS][:1]
    # Where a callee is down, every message is tried again, and none of them is to blame.
    is_poison = (deaths or event.deliveries >= ENDLESSLY) and not any(each.blames for each in own)
    return Observation(
        kind="redelivery" if is_poison else "note",
        subject=events.readable(event.pattern),
        title=(
            f"The same message is redelivered to {event.service} {event.deliveries:.0f} times"
            f"{', whose worker keeps dying' if deaths else ''}:"
            f" “{wording.clip(event.message, 140)}”"
        ),
        evidence=[
            case.cite_event(event, "its first delivery"),
            *(case.cite_event(each.event, "the first death") for each in deaths),
        ],
        next_step="Move it to a dead-letter queue, and bound the number of deliveries.",
        service=event.service,
        strength=event.deliveries,
        figures={"deliveries": event.deliveries},
        where={"pattern": event.pattern},
    )
