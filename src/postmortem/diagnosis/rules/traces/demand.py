"""The rule on a call that few requests used to make and most now do, as when a cache fails."""

from collections.abc import Iterator

import pandas as pd

from postmortem import wording
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.diagnosis.rules.traces import describing
from postmortem.diagnosis.rules.traffic.felt import UNHARMED

AS_OFTEN = 3  # times the usual share of a service's requests make the call
MORE_LOAD = 2  # times the callee's usual calls for each trace
FEWEST = 20  # requests, then and at calm times


@rule("A call that more requests make", needs="spans")
def commoner_calls(case: Case) -> Outcome:
    if not case.harm.felt:
        return UNHARMED
    spans = case.traced.spans
    is_earlier = spans["time"] < case.harm.start - case.harm.lag
    calm = spans[(spans["slot"] == 0) | is_earlier]
    during = spans[(spans["slot"] > 0) & spans["time"].between(case.harm.start, case.harm.end)]
    struck = {each.service for each in case.traced.leading}
    found = [each for callee in sorted(struck) for each in _swamping(case, callee, calm, during)]
    return found or Cleared("no service came to call a struggling one in far more of its requests")


def _swamping(
    case: Case, callee: str, calm: pd.DataFrame, during: pd.DataFrame
) -> Iterator[Observation]:
    """Each request counts once, so retries, which may only follow the trouble, do not."""
    before, now = (e[e["callee"] == callee].drop_duplicates("entry") for e in (calm, during))
    if len(now) * calm["trace"].nunique() < MORE_LOAD * len(before) * during["trace"].nunique():
        return
    for caller, calls in now.groupby("service"):
        asked, usually = (e.loc[e["service"] == caller, "entry"].nunique() for e in (during, calm))
        share, usual = len(calls) / asked, (before["service"] == caller).sum() / max(usually, 1)
        if min(len(calls), usually) >= FEWEST and share >= AS_OFTEN * usual:
            yield Observation(
                kind="commoner-calls",
                subject=f"calls to {callee}",
                title=(
                    f"{caller} calls {callee} in {wording.percent(share)} of its requests, against"
                    f" a usual {wording.percent(usual)}, and {callee} struggles with them"
                ),
                evidence=[describing.cite(case, describing.typical(calls), "one of these calls")],
                next_step=f"See what spared {callee} these calls before: a cache, or a condition.",
                service=str(caller),
                strength=len(calls),
                blames=callee,
                figures={"share": share, "share_before": usual},
                where={"service": str(caller), "name": calls["name"].iloc[0]},
            )
