"""Rules on demand: more traffic, one client, retries, and work that is delivered again."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from postmortem import wording
from postmortem.analysis.differences import differences
from postmortem.analysis.impact import grid_over
from postmortem.analysis.series import busiest_stretch
from postmortem.analysis.traffic import OTHER
from postmortem.diagnosis import events
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine.harm import Harm
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, Unchecked, rule
from postmortem.evidence.calls import BY_ROLE

SURGE = 1.8  # times the calm rate; systems are built to absorb less
SURGE_SCORE = 12  # a log-likelihood ratio
CALM_SHARE, CALM_S = 0.15, 300  # must come first, or the log merely begins before the traffic does
FLOOD_SHARE, FLOOD_RATIO = 0.3, 4  # of all requests are one client's, at this many times its rate
AMPLIFIED, MORE_CALLS = 1.8, 3  # times as many calls for each request
REPEATED = 0.25  # more of a service's requests than usual repeat one that it just had
REDELIVERED, ENDLESSLY = 3, 8  # times, for one that kills its worker, and for any
_SAYS_WHO = re.compile(
    r"(?i)^(?:client|agent|header_)|user|tenant|customer|account|org|key|app|caller"
)
_RETRYING = re.compile(r"(?i)retr(?:y|ies|ied)|attempt")
_UNHARMED = Cleared("no requests were harmed, whatever the demand")
_NO_CALM = Unchecked("the access log from before the harm began, or one under baseline/")


def _rate(rows: pd.DataFrame, seconds: float) -> float:
    return float(rows["count"].sum() / max(seconds, 1))


def _lasted_s(harm: Harm) -> float:
    return float((harm.end - harm.start).total_seconds())


class _Surge(NamedTuple):
    onset: pd.Timestamp | None
    before: float  # requests a second
    now: float


def _surge(harm: Harm, is_chosen: Callable[[pd.DataFrame], pd.Series]) -> _Surge:
    """The rate of some requests in the calm, and as the harm began. What comes later is retries."""
    rows, (calm, calm_s) = harm.requests[harm.entry], harm.calm(harm.entry)
    grid, before = grid_over(rows), _rate(calm[is_chosen(calm)], calm_s)
    rows = rows[is_chosen(rows)]
    if not harm.has_onset:
        return _Surge(
            None, before, _rate(rows[rows["time"].between(harm.start, harm.end)], _lasted_s(harm))
        )
    rise = busiest_stretch(grid.total(rows))
    if (
        not rise
        or rise.score < SURGE_SCORE
        or rise.start < min(CALM_SHARE * grid.size, CALM_S / grid.step_s)
    ):
        return _Surge(None, before, before)
    start, stop = grid.time(rise.start), grid.time(rise.stop)
    if (
        start > harm.start + max(harm.lag, (harm.end - harm.start) / 5)
        or stop < harm.start + harm.lag
    ):
        return _Surge(None, before, before)
    # From before the harm, or the requests that a stall held back would pass for a surge.
    since = start if start <= harm.start else harm.start - harm.lag
    earlier = rows[rows["time"] < since]
    before = _rate(earlier, (since - grid.start).total_seconds())
    return _Surge(
        start,
        before,
        _rate(rows[rows["time"].between(since, stop)], (stop - since).total_seconds()),
    )


def _from_to(before: float, now: float) -> str:
    return f"from {wording.number(before)} to {wording.number(now)} requests a second"


@rule("More traffic", needs="traffic")
def traffic(case: Case) -> Outcome:
    harm = case.harm
    if not harm.felt:
        return _UNHARMED
    calm, calm_s = harm.calm(harm.entry)
    if calm.empty:
        return _NO_CALM
    during = harm.during(harm.entry)
    onset, before, now = _surge(harm, lambda rows: rows["count"] > 0)
    if not now > SURGE * before > 0:
        rates = _from_to(_rate(calm, calm_s), _rate(during, _lasted_s(harm)))
        return Cleared(f"it went {rates}, with no surge before the harm")
    return [
        Observation(
            kind="traffic-surge",
            subject="traffic",
            title=(
                f"Traffic at {harm.entry} rose {wording.times(now / before)}, {_from_to(before, now)},"
                " which is more than the system could serve"
            ),
            evidence=[case.cite(during.iloc[0], "as the harm began")],
            next_step="Add capacity where requests queue, or shed load at the entry.",
            service=harm.entry,
            tentative=onset is None,  # a baseline may be from a quieter hour
            onset=onset,
            end=harm.end,
            figures={"rate_before": before, "rate": now},
        )
    ]


@rule("One client's demand", needs="traffic")
def one_client(case: Case) -> Outcome:
    harm = case.harm
    if not harm.felt:
        return _UNHARMED
    (calm, _), during = harm.calm(harm.entry), harm.during(harm.entry)
    if calm.empty:
        return _NO_CALM
    who = [name for name in during.columns.intersection(calm.columns) if _SAYS_WHO.search(name)]
    grown = differences(during, calm, who)
    grown = grown[(grown["harmed_share"] >= FLOOD_SHARE) & (grown["value"] != OTHER)]
    grown = grown[grown["harmed_share"] >= 1.5 * grown["others_share"]]
    for first in grown.head(1).itertuples():
        onset, before, now = _surge(harm, lambda rows: rows[first.column] == first.value)  # noqa: B023
        if now > FLOOD_RATIO * before:
            return [_flood(case, grown, onset, before, now)]
    return Cleared("no one client, user or tenant sent much more than before")


def _flood(
    case: Case, grown: pd.DataFrame, onset: pd.Timestamp | None, before: float, now: float
) -> Observation:
    first, during = grown.iloc[0], case.harm.during(case.harm.entry)
    alike = grown[(grown["harmed_share"] - first["harmed_share"]).abs() < 0.1]
    alike = alike.sort_values("column", key=lambda names: names == "agent", kind="stable")
    names = [wording.clip(str(value), 50) for value in alike["value"].head(2)]
    own = during[during[first["column"]] == first["value"]]
    routes = own.groupby("route")["count"].sum()
    mostly = f" to {routes.idxmax()}" if 2 * routes.max() > routes.sum() else ""
    return Observation(
        kind="one-client",
        subject=names[0],
        title=(
            f"One client, {' or '.join(names)}, went {_from_to(before, now)}{mostly},"
            f" {wording.percent(first['harmed_share'])} of all traffic"
        ),
        evidence=[case.cite(own.iloc[0], "one of its requests")],
        next_step=f"Limit the rate of {names[0]}, then give every client a limit.",
        service=case.harm.entry,
        onset=onset,
        end=case.harm.end,
        figures={"rate_before": before, "rate": now, "share": first["harmed_share"]},
        where={first["column"]: str(first["value"])},
    )


@rule("Retries", needs="traffic")
def retries(case: Case) -> Outcome:
    """Blame runs up, too: a callee that gets more calls for the same traffic blames its caller."""
    harm = case.harm
    if not harm.felt:
        return _UNHARMED
    if len(harm.requests) < 2:
        return Unchecked(f"the access logs of the services that {harm.entry} calls, with durations")
    if harm.calm(harm.entry)[0].empty:
        return _NO_CALM
    found = [
        each
        for callee in harm.requests
        if callee != harm.entry
        for each in _amplified(case, callee)
    ]
    # Each call that is made again also makes its own calls again.
    retried = {each.blames for each in found if each.kind == "retry-storm"}
    return [each for each in found if each.service not in retried] or Cleared(
        "every service got about as many calls for each request as before"
    )


def _caller(case: Case, callee: str) -> pd.Series | None:
    """By the firmest basis; among guesses, the innermost of those that users' requests reach."""
    calls = case.incident.calls
    edges = calls[calls["callee"] == callee]
    firm = edges[edges["basis"] != BY_ROLE]
    innermost = edges[~edges["caller"].isin(calls.loc[calls["basis"] == "routes", "caller"])]
    return next((rows.iloc[0] for rows in (firm, innermost, edges) if len(rows)), None)


def _amplified(case: Case, callee: str) -> Iterator[Observation]:
    harm, edge = case.harm, _caller(case, callee)
    if edge is None or harm.during(callee).empty:
        return
    outer = edge["caller"] if edge["caller"] in harm.requests else harm.entry
    (calm, _), during = harm.calm(callee), harm.during(callee)
    before = (calm["count"].sum() + 1) / max(harm.calm(outer)[0]["count"].sum(), 1)
    ratio = during["count"].sum() / max(harm.during(outer)["count"].sum(), 1) / before
    repeated, usually = (
        _rate(rows[rows["repeat"]], rows["count"].sum()) for rows in (during, calm)
    )
    caller, times, again = edge["caller"], wording.times(ratio), during[during["repeat"]]
    said = [
        each
        for each in case.troubles
        if each.service == caller and each.kind == "timeout" and each.surged
    ]
    is_retried = repeated - usually >= REPEATED or edge["basis"] in ("routes", "upstream")
    is_retried |= any(_RETRYING.search(each.event.message) for each in said)
    if ratio < (AMPLIFIED if is_retried else MORE_CALLS) or during["count"].sum() < 30:
        return
    kinds = {each.kind for each in harm.harmed[callee] if each.episode.lasts}
    is_overloaded = "failed-requests" not in kinds and (said or kinds)
    if is_retried and is_overloaded:
        kind, title = (
            "retry-storm",
            (
                f"A retry storm from {caller} overloads {callee}, which gets {times} as many calls for"
                " each request as before"
            ),
        )
        title += "".join(
            f", made again after “{wording.clip(events.own_words(e.event), 90)}”" for e in said[:1]
        )
        step = (
            f"Give {caller}'s retries a budget and a backoff, and a timeout that {callee} can meet."
        )
    else:
        kind, title = (
            "more-calls",
            f"{caller} calls {callee} {times} as often for each request as before",
        )
        step = f"See why {caller} calls more: a cache that was lost, a loop, or retries."
    yield Observation(
        kind=kind,
        subject=f"calls to {callee}",
        title=title,
        evidence=[
            case.cite((again if len(again) else during).iloc[0], "one of these calls"),
            *(case.cite_event(e.event, "why it calls again") for e in said[:1]),
        ],
        tentative=bool(kinds),  # a callee that is slow itself may have been so first
        quote="".join(e.event.message for e in said[:1]),
        next_step=step,
        service=caller,
        blames=callee if kind == "retry-storm" else "",
        strength=ratio,
        onset=next((each.onset for each in said), None),
        end=harm.end,
        figures={"amplification": ratio, "repeated_share": repeated},
        where={"service": callee},
    )


@rule("Work delivered again and again", needs="activity")
def redelivery(case: Case) -> Outcome:
    logged = case.incident.exemplars.dropna(subset="deliveries")
    usual = case.baseline.exemplars.groupby("pattern")["deliveries"].max()
    least = (2 * logged["pattern"].map(usual).astype(float).fillna(0)).clip(lower=REDELIVERED)
    stuck = logged[logged["deliveries"] >= least].sort_values(
        "deliveries", ascending=False, kind="stable"
    )
    found = [
        Observation(
            kind="redelivery" if _is_poison(case, event) else "note",
            subject=events.readable(event.pattern),
            title=(
                f"The same message is redelivered to {event.service} {event.deliveries:.0f} times:"
                f" “{wording.clip(event.message, 140)}”"
            ),
            evidence=[case.cite_event(event, "its first delivery")],
            next_step="Move it to a dead-letter queue, and bound the number of deliveries.",
            service=event.service,
            strength=event.deliveries,
            figures={"deliveries": event.deliveries},
            where={"pattern": event.pattern},
        )
        for event in stuck.drop_duplicates("service").itertuples()
    ]
    return found or Cleared(
        f"no task or message is taken up {REDELIVERED} times while others are once"
    )


def _is_poison(case: Case, event: Any) -> bool:
    """Where a callee is down, every message is tried again, and none of them is to blame."""
    own = [each for each in case.troubles if each.service == event.service and not each.is_steady]
    kills = any(each.kind in ("killed-worker", "crash", "out-of-memory") for each in own)
    return (kills or event.deliveries >= ENDLESSLY) and not any(each.blames for each in own)
