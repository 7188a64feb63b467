"""The rule on operations, other than requests, that the logs say got slower."""

import pandas as pd

from postmortem import wording
from postmortem.analysis.logs import latency
from postmortem.diagnosis import events
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, Unchecked, rule


@rule("Slower operations", needs="activity")
def slower_operations(case: Case) -> Outcome:
    activity = case.incident.activity
    if activity["timed"].sum() < latency.FEWEST_TIMED:
        return Unchecked("logs that state how long requests and jobs took")
    found = [_slower(case, slow) for _, slow in case.slowdowns.iterrows()]
    return found or Cleared(
        f"no other operation's stated duration rose {wording.times(latency.SLOWDOWN_RATIO)}"
    )


def _slower(case: Case, slow: pd.Series) -> Observation:
    lines = latency.matching(case.incident.exemplars, slow, latency.OPERATION_KEYS)
    event, name = (
        next(lines.nlargest(1, "duration_s").itertuples()),
        events.readable(slow["pattern"]),
    )
    is_felt = not case.harm.entry or case.harm.felt
    return Observation(
        kind="slowdown" if is_felt else "note",
        subject=name,
        title=(
            f"“{name}” takes {wording.duration(slow['mean_s'])} on average in {slow['service']},"
            f" against {wording.duration(slow['mean_before_s'])}"
            f" {'in the baseline' if slow['before'] == 'baseline' else 'otherwise'}"
        ),
        evidence=[case.cite_event(event, "the slowest")],
        service=slow["service"],
        strength=slow["count"],
        quote=event.message,
        onset=None if pd.isna(slow["onset"]) else slow["onset"],
        end=slow["end"],
        figures={"mean_s": slow["mean_s"], "mean_before_s": slow["mean_before_s"]},
        where={"pattern": slow["pattern"]},
    )
