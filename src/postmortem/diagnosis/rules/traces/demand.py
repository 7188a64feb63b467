"""The rule on a call that few requests used to make and most now do, as when a cache fails."""

from collections.abc import Iterator

import pandas as pd

from postmortem import wording
from postmortem.analysis.traces.delays import Delay
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.diagnosis.rules.traces import describing
from postmortem.diagnosis.rules.traffic.felt import UNHARMED
from postmortem.diagnosis.traced.signs import MOST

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
    slowed = {each.service for each in case.traced.leading if isinstance(each.change, Delay)}
    found = [each for callee in slowed for each in _swamping(case, callee, calm, during)]
    if not found and min(e["trace"].nunique() for e in (calm, during)) < describing.FEWEST_TRACES:
        return describing.TOO_FEW
    return found[:1] or Cleared("no service came to call a slow one in far more of its requests")


def _swamping(
    case: Case, callee: str, calm: pd.DataFrame, during: pd.DataFrame
) -> Iterator[Observation]:
    """Each request counts once, so retries do not. Calls that fail may be why a cache is empty."""
    before, now = (e[e["callee"] == callee].drop_duplicates("entry") for e in (calm, during))
    load, usual_load = len(now) * calm["trace"].nunique(), len(before) * during["trace"].nunique()
    if load < MORE_LOAD * usual_load or now["failed"].mean() >= MOST:
        return
    # By operation, since more checkouts call more on payments, and are nobody's fault.
    operation = case.traced.spans["operation"]
    requests = [operation[e["entry"].unique()].value_counts() for e in (during, calm)]
    earlier = before["entry"].map(operation).value_counts()
    for key, calls in now.groupby(now["entry"].map(operation)):
        asked, usually = (int(each.get(key, 0)) for each in requests)
        share, usual = len(calls) / max(asked, 1), earlier.get(key, 0) / max(usually, 1)
        if min(len(calls), usually) >= FEWEST and share >= AS_OFTEN * usual:
            caller, name = case.traced.spans.loc[calls["entry"].iloc[0], ["service", "name"]]
            yield Observation(
                kind="commoner-calls",
                subject=f"calls to {callee}",
                title=(
                    f"{caller} calls {callee} in {wording.percent(share)} of its {name} requests,"
                    f" against a usual {wording.percent(usual)}, and {callee} slows under them"
                ),
                evidence=[describing.cite(case, describing.typical(calls), "one of these calls")],
                next_step=f"See what spared {callee} these calls before: a cache, or a condition.",
                service=caller,
                strength=len(calls),
                blames=callee,
                figures={"share": share, "share_before": usual},
                where={"service": caller, "name": calls["name"].iloc[0]},
            )
