"""The rule on one replica that fails, or falls silent, while its peers go on."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem.analysis.requests.harms import Harmed
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.diagnosis.rules.traffic import felt

FEWEST_DUE = 15  # requests, for their absence to be more than chance
SILENT_SHARE = 0.1  # of those still come, having been under way
_ADDRESS = re.compile(r"[\d.]+:\d+")


@rule("One instance failing alone", needs="traffic")
def one_instance(case: Case) -> Outcome:
    if not case.harm.felt:
        return felt.UNHARMED
    found = [each for service in case.harm.requests for each in _fell_silent(case, service)]
    found += [
        _failing(case, service, harmed, replica)
        for service, harms in case.harm.harmed.items()
        for harmed in harms
        for replica in felt.mostly(harmed).itertuples()
        if _is_a_replica(harmed, replica)
    ]
    return found[:1] or Cleared("no replica or upstream has more than its share of the harm")


def _fell_silent(case: Case, service: str) -> Iterator[Observation]:
    harm, rows = case.harm, case.harm.requests[service]
    calm, during = (
        each.groupby("instance")["count"].sum()
        for each in (harm.calm(service).rows, harm.during(service))
    )
    due, answered = calm / calm.sum() * during.sum(), during.reindex(calm.index, fill_value=0)
    silent = calm.index[(due >= FEWEST_DUE) & (answered <= SILENT_SHARE * due)]
    before = rows[rows["instance"].isin(silent) & (rows["time"] <= harm.start)]
    for _, last in before.tail(1).iterrows():
        name = last["instance"]
        yield Observation(
            kind="one-instance",
            subject=name,
            title=(
                f"Only {name} stopped answering: it logged {answered[name]:,} requests during the"
                f" harm, of {due[name]:,.0f} due"
            ),
            evidence=[case.cite(last, "its last request before")],
            next_step=f"Take {name} out of rotation, and see whether it hangs or has died.",
            service=service,
            instance=name,
            symbols=frozenset([name]),
            where={"instance": name},
        )


def _is_a_replica(harmed: Harmed, value: Any) -> bool:
    """An upstream that has routes to itself is another service, and has no peers."""
    names_a_server = value.column in ("upstream", "instance") or _ADDRESS.fullmatch(
        str(value.value)
    )
    others = harmed.others[harmed.others["route"].isin(harmed.rows["route"])]
    peers: pd.Series = others[value.column].dropna()
    return bool(names_a_server and (peers != value.value).any())


def _failing(case: Case, service: str, harmed: Harmed, replica: Any) -> Observation:
    name = replica.value
    owner = service if replica.column == "instance" else case.incident.directory.at(name)
    return replace(
        felt.observe(case, service, harmed),
        kind="one-instance",
        subject=name,
        title=(
            f"Only {name} is harmed: {replica.harmed:,} of its {replica.harmed + replica.others:,}"
            f" requests {felt.what_happened(harmed)}"
        ),
        next_step=f"Take {name} out of rotation, and compare it with its peers.",
        service=owner or service,
        instance=name,
        symbols=frozenset([name, *filter(str.islower, name.split(":")[:1])]),  # as a host's name
        where={"service": service, replica.column: name},
    )
