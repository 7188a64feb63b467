"""Where users were harmed, which broken pods bear on it. A cluster always has some that do not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Observation
from postmortem.diagnosis.rules.containers.findings import Found
from postmortem.diagnosis.rules.containers.patients import Ward
from postmortem.evidence.services.calls import BY_ROLE

_NO_BACKEND = (502, 503, 504)


def observations(ward: Ward, found: Sequence[Found]) -> Iterator[Observation]:
    case = ward.case
    callers = _callers(case, found) if case.harm.felt else {}
    for each in found:
        service = each.service
        is_aside = case.harm.felt and (service not in callers or _has_a_stand_in(ward, each))
        if is_aside or _is_chronic(case, each):
            yield replace(each.reason, kind="note", blames="")
            continue
        yield each.reason
        if each.harm:
            yield each.harm
            yield from [_called(callers[service], each.harm)] if callers.get(service) else ()


def _callers(case: Case, found: Sequence[Found]) -> dict[str, str]:
    """Each service that more than a guess leads to from the entry, with the one before it."""
    calls = case.incident.calls[case.incident.calls["basis"] != BY_ROLE]
    edges = [
        *zip(calls["caller"], calls["callee"], strict=True),
        *((each.service, each.blames) for each in case.troubles),
        *((each.service, each.harm.blames) for each in found if each.harm),
        *_to_the_only_backend(case),
    ]
    callers = {case.harm.entry: ""}
    for service in (reached := [case.harm.entry]):
        callees = dict.fromkeys(b for a, b in edges if a == service and b not in callers)
        callers |= dict.fromkeys(callees, service)
        reached += callees
    return callers


def _to_the_only_backend(case: Case) -> list[tuple[str, str]]:
    """A proxy knows a pod only by its address, but it passes requests on to something."""
    roles, entry = case.incident.services["role"], case.harm.entry
    backends = [name for name in roles.index[roles == "application"] if name != entry]
    finds_none = any(each.rows["status"].isin(_NO_BACKEND).mean() > 0.5 for each in case.harm.felt)
    is_logging = set(backends) <= set(case.incident.activity["service"])
    return [(entry, backends[0])] if len(backends) == 1 and (finds_none or is_logging) else []


def _is_chronic(case: Case, found: Found) -> bool:
    before, row = case.baseline.containers, found.patient.row
    is_alike = (before["service"] == row.service) & (before["reason"] == row.reason)
    return bool(found.patient.health and (is_alike & ~before["ready"]).any())


def _has_a_stand_in(ward: Ward, found: Found) -> bool:
    """A pod that never started took no requests, while those that it was to replace go on."""
    own = ward.containers[ward.containers["service"] == found.service]
    serving = (own["health"].isin(["well", "ended"])).groupby(own["pod"]).all()
    is_served = serving[own.loc[own["health"] == "well", "pod"]].any()
    return bool(found.patient.stage in ("scheduling", "creating") and is_served)


def _called(caller: str, harm: Observation) -> Observation:
    title = f"{caller} calls {harm.service}, whose pods are unwell"
    return replace(harm, kind="failing-service", title=title, service=caller, blames=harm.service)
