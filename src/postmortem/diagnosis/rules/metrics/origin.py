"""The service whose change its callees do not explain, and those that passed it on."""

import re
from collections.abc import Iterator
from dataclasses import replace

from postmortem import wording
from postmortem.analysis.metrics import signals
from postmortem.analysis.metrics.origins import Path, System
from postmortem.analysis.metrics.survey import Survey
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Observation
from postmortem.diagnosis.rules.metrics import resources, telling
from postmortem.evidence.services.calls import BY_ROLE
from postmortem.readers.metrics import owners

_A_NAME = re.compile(r"(?i)[a-z][\w-]*")  # and no address or URL
_MORE_DEMAND = 2


def observed(case: Case, survey: Survey) -> list[Observation]:
    """Nothing, unless one service stands out."""
    system = _system(case, survey)
    if not (path := system.path()):
        return []
    last = path[-1].signal
    # A folder may be named for the tool that exported it: only a label or a call makes a service.
    if not (system.is_connected(last.service) or owners.owner(last.series.labels)):
        return []
    strained = list(resources.strained(case, system, survey, path[-1]))[:1]
    first = [_first_to_shift(case, system, path)] * (len(path) > 1 or len(system.services) > 1)
    return [*_harms(case, path), *first, *strained] if first or strained else []


def _system(case: Case, survey: Survey) -> System:
    calls, directory = case.incident.calls, case.incident.directory

    def locate(name: str) -> str:
        if not name or directory.role(name):
            return name
        return directory.at(name) or (name if _A_NAME.fullmatch(name) else "")

    edges = {(each.caller, each.callee): each.basis for each in calls.itertuples()}
    labelled = {(each.service, owners.callee(each.name, each.labels)) for each in survey.series}
    known = {edge for edge, basis in edges.items() if basis != BY_ROLE}
    known |= {(a, b) for a, name in labelled if (b := locate(name)) not in ("", a)}
    served = [each for each in survey.series if not owners.callee(each.name, each.labels)]
    traffic = signals.rates(served, lambda each: each.service)
    return System(signals.of(survey, locate), known, edges.keys() - known, traffic)


def _harms(case: Case, path: Path) -> Iterator[Observation]:
    """Each victim blames the next, and the one nearest to users weighs the most."""
    victims = path[:-1] or path
    for depth, rise in enumerate(victims):
        callee = path[depth + 1].signal.service if len(path) > 1 else ""
        title = f"In {rise.signal.service}, {telling.change(rise)}"
        harm = telling.observation(case, "level-shift", rise, title)
        yield replace(harm, blames=callee, strength=1 + len(victims) - depth)


def _first_to_shift(case: Case, system: System, path: Path) -> Observation:
    rise = path[-1]
    service, instance = rise.signal.service, system.lone_instance(rise)
    callees = system.callees(service)
    unseen = [name for name in callees if name not in system.services]
    demand = system.demand(service, rise.spell)
    clauses = [
        f"In {instance or service}, {telling.change(rise)}",
        f", as its requests rose {wording.times(demand)}" * (demand >= _MORE_DEMAND),
        ", unlike in its other replicas" * bool(instance),
        ", which no service that it calls accounts for" * (len(callees) > len(unseen)),
        f", and {path[0].signal.service} felt it" * (len(path) > 1),
        ", and no other service shifted as far" * (not system.is_connected(service)),
    ]
    look = f", and at {wording.listing(unseen, 3)}, of which there are no metrics" * bool(unseen)
    return replace(
        telling.observation(case, "first-to-shift", rise, "".join(clauses)),
        subject=service,
        instance=instance,
        next_step=f"Look at the logs, traces and changes of {instance or service} then{look}.",
    )
