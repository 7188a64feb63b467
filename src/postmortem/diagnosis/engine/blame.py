"""Where does it come from? Follow the blame from a harm to services that blame nobody."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine.kinds import Standing
from postmortem.diagnosis.observations import Observation
from postmortem.evidence.services.calls import BY_ROLE, BY_TRACE
from postmortem.evidence.services.directory import BENEATH_ALL

_SAY_NOTHING_OF_TROUBLE = (Standing.CONTEXT, Standing.CHANGE)
_OF_A_CLUSTER = ("containers", "cluster_events")


@dataclass(frozen=True)
class Trail:
    """The services that a harm leads to."""

    blames: dict[str, list[str]]  # by each of them, in the order that they were reached
    doubted: list[str]  # beyond its ends: nothing points at them, and nothing clears them
    guessed: frozenset[tuple[str, str]] = frozenset()  # blame that rests on roles alone

    def __contains__(self, service: str) -> bool:
        return service in self.blames

    def below(self, service: str) -> list[str]:
        """Those that a service blames, directly or not."""
        found = list(self.blames.get(service, ()))
        for each in found:
            found += [callee for callee in self.blames[each] if callee not in (*found, service)]
        return found

    @cached_property
    def known(self) -> "Trail":
        """Without the guesses."""
        blames = {
            service: [each for each in blamed if (service, each) not in self.guessed]
            for service, blamed in self.blames.items()
        }
        return Trail(blames, self.doubted)

    def joins(self, one: str, other: str) -> bool:
        return one == other or one in self.below(other) or other in self.below(one)


def is_meanwhile(case: Case, one: Observation, harm: Observation) -> bool:
    """It was not over well before the harm, and did not begin after it. Snapshots always are."""
    if case.baseline.runs and not case.harm.entry:
        return True  # the whole of a failed run is the incident
    slack = case.harm.just_before + case.harm.lag
    is_over = one.end is not None and harm.onset is not None and one.end + slack < harm.onset
    is_later = one.onset is not None and harm.end is not None and one.onset - slack > harm.end
    return not is_over and not is_later


def follow(case: Case, harm: Observation, observations: Sequence[Observation]) -> Trail:
    signs = [
        each
        for each in observations
        if each.standing not in _SAY_NOTHING_OF_TROUBLE and is_meanwhile(case, each, harm)
    ]
    # A snapshot has no onset, so a leak or a hot function alone puts no service on the path.
    troubled = {each.service for each in signs if each.is_logged}
    stuck = {each.service for each in signs if each.holds_up_callers}
    calls = case.incident.calls
    troubled |= {*stuck, *calls.loc[calls["callee"].isin(stuck), "caller"]}
    troubled |= _traced_through(calls, {each.service for each in signs if each.locates})
    blames: dict[str, list[str]] = {}
    # In a cluster some pod always logs errors, and only a call ties it to one that is not running.
    pods = set(case.incident.containers["service"]) if harm.table in _OF_A_CLUSTER else set()
    pending = [harm.service, *_alongside(case, troubled - pods)]
    for service in pending:
        if service not in blames:
            named = [each.blames for each in signs if each.service == service]
            callees = [name for name in _callees(case, service) if name in troubled]
            blames[service] = [
                name
                for name in dict.fromkeys([*named, *callees])
                if (name in troubled or case.incident.directory.role(name)) and name != service
            ]
            pending += blames[service]
    by_role = case.incident.calls[case.incident.calls["basis"] == BY_ROLE]
    guessed = set(zip(by_role["caller"], by_role["callee"], strict=True))
    guessed -= {(each.service, each.blames) for each in signs}
    return Trail(blames, [e for e in _doubted(case, blames) if e not in pods], frozenset(guessed))


def where_traces_point(case: Case, found: Sequence[Observation]) -> list[Observation]:
    """Traces clear the services in which they show nothing, but not the demand that those make.

    A doubtful sign clears a service only of its words and of what healthy systems do too.
    """
    signs = [each for each in found if each.locates]
    if not signs:
        return list(found)
    cleared = set(case.incident.spans["service"].unique())
    cleared -= {name for each in signs for name in (each.service, each.caller, each.blames)}

    def outweighs(sign: Observation, one: Observation) -> bool:
        is_firmer = sign.is_mechanism or (one.table == "metrics" and not sign.tentative)
        is_demand = one.is_mechanism and one.brings_about(sign)
        return (is_firmer or not one.is_mechanism) and not is_demand

    return [
        one
        for one in found
        if one.service not in cleared
        or one.standing is Standing.PROOF
        or not any(outweighs(sign, one) for sign in signs)
    ]


def _traced_through(calls: pd.DataFrame, services: set[str]) -> set[str]:
    """Those by way of which traces reach these services. They may show no trouble themselves."""
    traced, found = calls[calls["basis"] == BY_TRACE], set(services)
    while more := set(traced.loc[traced["callee"].isin(found), "caller"]) - found:
        found |= more
    return found


def _callees(case: Case, service: str) -> list[str]:
    calls: pd.DataFrame = case.incident.calls
    return list(calls.loc[calls["caller"] == service, "callee"])


def _alongside(case: Case, troubled: set[str]) -> list[str]:
    """With no harmed requests to start from, services in trouble at one time are one incident."""
    role = case.incident.directory.role
    return sorted(name for name in troubled if not case.harm.felt or role(name) in BENEATH_ALL)


def _doubted(case: Case, blames: dict[str, list[str]]) -> list[str]:
    """What the trail's ends call, the host, and any process whose dumps came with no log."""
    harm, logging = case.harm, set(case.incident.activity["service"])
    ends = [service for service, blamed in blames.items() if not blamed]
    beyond = [callee for service in ends for callee in _callees(case, service)]
    is_unplaced = not harm.felt or len(logging) == 1
    beyond += [
        name
        for name, role in case.incident.services["role"].items()
        if role in BENEATH_ALL or (name not in logging and is_unplaced)
    ]
    # A service that logs how long its requests took, and is not on the trail, served them as usual.
    cleared = {name for name, rows in harm.requests.items() if rows["duration_s"].count()}
    return [name for name in dict.fromkeys(beyond) if name not in blames and name not in cleared]
