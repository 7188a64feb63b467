"""The rule on settings that differ from the baseline's, or from the other replicas'.

Each is a change, and whether it counts is the engine's to say.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis.state import settings as analysis
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, Unchecked, rule
from postmortem.evidence.services.directory import own_addresses

MOST_CHANGES = 60  # of one service; more are another release's file, and tie by chance
_CAPACITY = re.compile(
    r"(?i)pool.?(?:size|max)|max.?(?:\w+.?)?(?:conn|thread|worker|child|pool|open|active|client|proc)"
    r"|(?:workers|threads|concurrency|processes|connections|connection.?limit)$"
)


@rule("Different settings", needs="config")
def settings(case: Case) -> Outcome:
    config = case.incident.config
    table = analysis.differences(config, case.baseline.config)
    found = [each for _, own in table.groupby("service") for each in _of_a_service(case, own)]
    if found:
        return found
    has_peers = config.groupby("service")["instance"].nunique().max() > 1
    if not has_peers and not case.baseline.has("config"):
        return Unchecked("the same settings from another replica, or from a good day")
    against = analysis.BASELINE if case.baseline.has("config") else "the other replicas"
    count = wording.count(len(config.drop_duplicates(["service", "key"])), "setting")
    return Cleared(f"none of {count} differs from {against}")


def _of_a_service(case: Case, table: pd.DataFrame) -> Iterator[Observation]:
    alike = table.groupby(["key", "value"], dropna=False, sort=False)
    changes = [_changed(case, rows) for _, rows in alike][:MOST_CHANGES]
    yield from changes
    for (_, rows), change in zip(alike, changes, strict=False):
        if _is_less_capacity(row := next(rows.itertuples())):
            title = f"{change.title}, which leaves it less capacity"
            yield replace(change, kind="less-capacity", title=title, strength=float(row.usual))
    service, names = table["service"].iloc[0], [each.subject for each in changes]
    yield Observation(
        kind="different-settings",
        subject="settings",
        title=(
            changes[0].title
            if len(changes) == 1
            else f"{alike.ngroups} settings of {service} differ: {wording.listing(names, 3)}"
        ),
        evidence=[each.evidence[0] for each in changes[:3]],
        next_step="Put these back one at a time, on one replica, to see which matters.",
        service=service,
    )


def _is_less_capacity(row: Any) -> bool:
    """0 mostly means that there is no limit."""
    are_numbers = all(re.fullmatch(r"[1-9]\d*", str(each)) for each in (row.value, row.usual))
    return are_numbers and bool(_CAPACITY.search(row.key)) and 2 * int(row.value) <= int(row.usual)


def _changed(case: Case, rows: pd.DataFrame) -> Observation:
    """`rows` are the replicas that have this value."""
    row, config = next(rows.itertuples()), case.incident.config
    peers = config.loc[config["service"] == row.service, "instance"].nunique()
    is_alone = len(rows) == 1 and peers > 1
    value, usual = ("unset" if pd.isna(v) else wording.clip(v, 60) for v in (row.value, row.usual))
    key = wording.clip(row.key, 70)
    own = config[config["instance"] == row.instance]
    return Observation(
        kind="change",
        subject=key,
        title=(
            f"{key} is {value} on {f'{row.instance} alone' if is_alone else row.service}, against"
            f" {usual} {'in' if row.against == analysis.BASELINE else 'on'} {row.against}"
        ),
        evidence=[case.cite(row, "the setting", f"{key}: {value}")],
        next_step=f"Put {key} back to {usual}.",
        service=row.service,
        instance=row.instance if len(rows) == 1 else "",
        symbols=frozenset([row.instance, *own_addresses(own)] if is_alone else ()),
        quote=f"{row.key.rpartition('.')[2]} = {row.value if pd.notna(row.value) else ''}",
        where={"key": row.key},
    )
