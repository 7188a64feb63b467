"""The rule on blame that runs up: a callee that gets more calls for the same traffic."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.diagnosis.rules.traffic import demand, dependencies
from postmortem.diagnosis.troubles import Trouble
from postmortem.evidence.services.calls import BY_ROLE, PASSED_ON

RETRIED, MORE_CALLS = 1.8, 3  # times as many calls for each request, with and without repeats
REPEATED = 0.25  # more of a service's requests than usual repeat one that it just had
FEWEST_CALLS = 30
_RETRYING = re.compile(r"(?i)retr(?:y|ies|ied)|attempt")


@rule("Retries", needs="traffic")
def retries(case: Case) -> Outcome:
    harm = case.harm
    if not harm.felt or len(harm.requests) < 2:
        return dependencies.without_inner_logs(case)
    if harm.calm(harm.entry).rows.empty:
        return demand.NO_CALM
    found = [each for edge in _edges(case) for each in _amplified(case, edge)]
    # Each call that is made again also makes its own calls again.
    retried = {each.blames for each in found}
    return [each for each in found if each.service not in retried] or Cleared(
        "every service got about as many calls for each request as before"
    )


def _edges(case: Case) -> Iterator[Any]:
    """Into each service: the firmest; among guesses, from the innermost that requests reach."""
    calls = case.incident.calls
    passes_on = calls["caller"].isin(calls.loc[calls["basis"].isin(PASSED_ON), "caller"])
    ranked = calls.assign(guess=(calls["basis"] == BY_ROLE) * (1 + passes_on))
    inner = ranked[ranked["callee"].isin(case.harm.requests.keys() - {case.harm.entry})]
    yield from inner.sort_values("guess", kind="stable").drop_duplicates("callee").itertuples()


def _repeated_share(rows: pd.DataFrame) -> float:
    """Where requests state their trace, one that comes again in another is no repeat."""
    traces = rows.get("trace_id", pd.Series(index=rows.index, dtype="str"))
    is_again = rows["repeat"] & (traces.isna() | traces.duplicated())
    return float(rows["count"][is_again].sum() / max(rows["count"].sum(), 1))


def _amplified(case: Case, edge: Any) -> Iterator[Observation]:
    harm, caller, callee = case.harm, edge.caller, edge.callee
    calm, during = harm.calm(callee).rows, harm.during(callee)
    if during["count"].sum() < FEWEST_CALLS:
        return
    ratio = dependencies.amplification(case, callee, caller)
    found = Observation(
        kind="more-calls",
        subject=f"calls to {callee}",
        title=f"{caller} calls {callee} {wording.times(ratio)} as often for each request as before",
        evidence=[
            case.cite(
                during.sort_values("repeat", ascending=False, kind="stable").iloc[0],
                "one of these calls",
            )
        ],
        next_step=f"See why {caller} calls {callee} more: a lost cache, a loop, or retries.",
        service=caller,
        strength=ratio,
        end=harm.end,
        figures={"amplification": ratio, "repeated_share": _repeated_share(during)},
        where={"service": callee},
    )
    timeouts = [t for t in case.troubles if (t.service, t.kind) == (caller, "timeout") and t.surged]
    is_retried = (
        _repeated_share(during) - _repeated_share(calm) >= REPEATED
        or edge.basis in PASSED_ON
        or any(_RETRYING.search(each.event.message) for each in timeouts)
    )
    # Retries against a callee that fails outright are its symptom.
    harms = {each.kind for each in harm.harmed[callee] if each.episode.lasts}
    is_retried &= ratio < dependencies.SWAMPED or bool(timeouts)
    if is_retried and ratio >= RETRIED and "failed-requests" not in harms and (timeouts or harms):
        # A callee that is slow itself may have been so first.
        yield replace(_storm(case, found, callee, timeouts[:1]), tentative=bool(harms))
    elif ratio >= MORE_CALLS:
        yield found


def _storm(case: Case, calls: Observation, callee: str, timeouts: list[Trouble]) -> Observation:
    caller, times = calls.service, wording.times(calls.figures["amplification"])
    return replace(
        calls,
        kind="retry-storm",
        title=(
            f"A retry storm from {caller} overloads {callee}, which gets {times} as many calls for"
            " each request as before"
        ),
        evidence=[
            *(case.cite_event(t.event, "the first timeout") for t in timeouts),
            *calls.evidence,
        ],
        next_step=(
            f"Give {caller}'s retries a budget and a backoff, and a timeout that {callee} can meet."
        ),
        blames=callee,
        quote="".join(each.event.message for each in timeouts),
        onset=next((each.onset for each in timeouts), None),
    )
