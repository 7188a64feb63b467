"""Which file is a container's log, and how it ends."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from postmortem.diagnosis.case import Case
from postmortem.evidence.logs import untimed
from postmortem.evidence.reading import Reading

TAIL = 600  # lines; a panic may be followed by the stack of every goroutine
WIDEST = 2000
_PREVIOUS = re.compile(r"(?i)(?<![a-z])(?:prev|previous|crash)")
_ANY_PODS = re.compile(
    r"(?i)(?:kubectl|pod|container|app|logs?|prev|previous|crash|std(?:out|err)|output|txt|[\W_])+"
)
_NO_LOG = re.compile(r"Error from server|unable to retrieve container logs|Request log error")
_OF_A_DYING_PROCESS = {"threads", "gc"}  # tables that a log may be read into


class Tail(NamedTuple):
    file: str
    first: int  # the number of its first line
    lines: list[str]


def tail_of(case: Case, row: Any, ward: pd.DataFrame) -> Tail | None:
    """`row` is a container, or an event of its pod. `ward` holds every container."""
    fitting = {r: fit for r in case.incident.readings if (fit := _fit(r, row, ward))}
    for reading in sorted(fitting, key=fitting.__getitem__, reverse=True):
        file = replace(reading.file, notes=[])
        count = sum(block.count(b"\n") for block in file.blocks()) + 1
        first = max(1, count - TAIL)
        lines = [
            text[:WIDEST] for text in case.incident.quote(file.name, first, TAIL + 1).split("\n")
        ]
        if reading.digest and len(reading.digest.emitters) > 1:
            lines = [text if row.instance in text else "" for text in lines]
        if any(lines) and not any(map(_NO_LOG.match, lines[:2])):
            return Tail(file.name, first, lines)
    return None


def _fit(reading: Reading, row: Any, ward: pd.DataFrame) -> tuple[bool, ...]:
    """Empty if it is not this container's. The closer, the greater."""
    name = reading.file.name
    if not _is_output(reading) or _is_of_a_later_run(reading, row):
        return ()
    container = getattr(row, "container", None)
    siblings = set(ward.loc[ward["pod"] == row.instance, "container"].dropna())
    names_it = isinstance(container, str) and _holds(name.replace(row.instance, ""), container)
    rest = name.replace(row.instance, "").replace(row.service, "")
    if not names_it and any(_holds(rest, each) for each in siblings):
        return ()
    if _holds(name, row.instance):
        return True, names_it, bool(_PREVIOUS.search(name))
    if any(_holds(name, pod) for pod in ward["pod"].unique() if pod in name):
        return ()
    services = [each for each in {row.service, *ward["service"]} if _holds(name, each)]
    is_its = max(services, key=len, default=reading.place.service) == row.service
    if is_its or (not services and _lies_beside_it_alone(name, row, ward, names_it)):
        return False, names_it, bool(_PREVIOUS.search(name))
    return ()


def _is_output(reading: Reading) -> bool:
    is_printed = reading.tables and reading.tables.keys() <= _OF_A_DYING_PROCESS
    is_logged = not {"log", untimed.KIND}.isdisjoint(reading.kinds)
    return not reading.problem and bool(is_logged or is_printed)


def _is_of_a_later_run(reading: Reading, row: Any) -> bool:
    """The log of a container that runs again does not end in what it died of."""
    if not getattr(row, "ready", False) or _PREVIOUS.search(reading.file.name):
        return False
    span = reading.span
    return not span or pd.isna(row.finished) or span[1] > row.finished + pd.Timedelta(seconds=2)


def _holds(path: str, name: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", path))


def _lies_beside_it_alone(name: str, row: Any, ward: pd.DataFrame, names_it: bool) -> bool:
    """`previous.log` is of the one service that has exited, among those in its folder."""
    folder, _, own_name = name.rpartition("/")
    exited = ward[(ward["health"] == "down") & ward["state"].ne("pending")]
    is_beside = folder.removesuffix("logs").rstrip("/") == row.file.rpartition("/")[0]
    is_nameless = names_it or _ANY_PODS.fullmatch(own_name)
    return bool(is_beside and is_nameless and set(exited["service"]) == {row.service})
