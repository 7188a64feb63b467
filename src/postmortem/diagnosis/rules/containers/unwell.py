"""The rules on containers that are not running, and on what else a cluster warns of."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from postmortem import wording
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.diagnosis.rules.containers import bearing, facts, findings
from postmortem.diagnosis.rules.containers.findings import Found
from postmortem.diagnosis.rules.containers.patients import Patient, Ward


@rule("A container that is not running", needs="containers")
def not_running(case: Case) -> Outcome:
    ward = Ward(case)
    found = [_with_its_set(ward, each) for each in _examined(ward, ward.of_containers())]
    observed = [*bearing.observations(ward, found), *_once_killed(ward)]
    pods = ward.containers.drop_duplicates("pod")["health"]
    starting = f", and {n:,} still starting" if (n := (pods == "starting").sum()) else ""
    return observed or Cleared(f"of {wording.count(len(pods), 'pod')}, none is down{starting}")


@rule("A cluster's warnings", needs="cluster_events")
def warnings(case: Case) -> Outcome:
    ward = Ward(case)
    found = _examined(ward, ward.of_events())
    told = _examined(ward, ward.of_containers()) if found else []
    found = [each for each in found if not _adds_nothing(ward, each, [*told, *found])]
    count = wording.count((case.incident.cluster_events["level"] == "Warning").sum(), "warning")
    return list(bearing.observations(ward, found)) or Cleared(
        f"of {count}, none still holds beyond what the state of containers shows"
    )


def _examined(ward: Ward, patients: Iterable[Patient]) -> list[Found]:
    """Where one replica shows why, that another is down too is no lead."""
    found = list(filter(None, (findings.examine(ward, each) for each in patients)))
    explained = {each.service for each in found if _is_explained(each)}
    return [each for each in found if _is_explained(each) or each.service not in explained]


def _is_explained(found: Found) -> bool:
    return found.reason.kind != "failing-service" and found.harm is not None


def _adds_nothing(ward: Ward, one: Found, everything: Iterable[Found]) -> bool:
    """A pod says more than its controller, its claim or its node does."""
    if "pod" in one.patient.facts:
        return False
    of_pods = [each for each in everything if "pod" in each.patient.facts]
    if any(each.reason.subject == one.reason.subject for each in of_pods):
        return True
    if one.reason.is_mechanism or not one.harm:
        return False
    service, rows = one.service, ward.containers
    is_starting = (rows.loc[rows["health"] == "starting", "service"] == service).any()
    return bool(is_starting) or any(each.service == service for each in of_pods)


def _with_its_set(ward: Ward, found: Found) -> Found:
    """A replica set none of whose pods is well, which ties the fault to its rollout."""
    pods = ward.containers.drop_duplicates("pod")
    made = found.patient.row.pod.rpartition("-")[0]
    is_any_well = (pods["pod"].str.startswith(f"{made}-") & (pods["health"] == "well")).any()
    if is_any_well or not made.startswith(f"{found.service}-"):
        return found
    symbols = frozenset([made] if found.reason.is_mechanism else ())
    return found._replace(reason=replace(found.reason, symbols=symbols))


def _once_killed(ward: Ward) -> list[Observation]:
    """It is well now, and nothing shows that this was during the incident."""
    rows = ward.containers
    killed = rows[(rows["health"] == "well") & (rows["last_reason"] == "OOMKilled")]
    return [
        Observation(
            kind="restart",
            subject="OOMKilled",
            title=f"{row.pod} is ready, and was last killed for lack of memory (OOMKilled)"
            + (f" at {wording.moment(row.finished)}" if pd.notna(row.finished) else ""),
            evidence=[ward.case.cite(row, "the container's state", facts.state_of(row))],
            service=row.service,
            where={"instance": row.pod},
        )
        for row in killed.drop_duplicates("service").itertuples()
    ]
