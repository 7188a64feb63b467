"""Who uses up a resource, from the list of sessions, of open files or of paths."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pandas as pd

from postmortem import wording
from postmortem.analysis.state import limits, sessions
from postmortem.analysis.state.limits import Resource, State
from postmortem.diagnosis.case import Case
from postmortem.evidence.model import Evidence

MOST, MUCH = 0.5, 0.3  # of a resource is one holder's, to be the answer and to be named
FEWEST = 10
_LIBRARIES = "libraries"  # which a JVM keeps open


class Holder(NamedTuple):
    words: str  # as a clause
    row: Any
    is_idle: bool = False  # it keeps them without using them
    leaks: bool = False
    blames: str = ""


def of(case: Case, usage: Resource) -> Holder | None:
    find = _BY_TABLE.get(usage.limit.holders)
    return find(case, usage) if find else None


def _listed(evidence: Evidence, usage: Resource) -> pd.DataFrame:
    tables = (getattr(evidence, name) for name in State._fields)
    own = State(*(table[table["instance"] == usage.instance] for table in tables))
    return limits.in_use(own, usage.limit.holders)


def _commonest(rows: pd.DataFrame, kinds: pd.Series) -> pd.DataFrame:
    """Empty unless they are most of the rows."""
    same = rows[kinds == next(iter(kinds.mode()), None)]
    return same if len(same) >= MOST * len(rows) else rows.head(0)


def _of_sessions(case: Case, usage: Resource) -> Holder | None:
    rows = _listed(case.incident, usage)
    if (own := _commonest(rows, sessions.owner(rows))).empty:
        return None
    owner, usual = sessions.owner(own).iloc[0], sessions.owner(_listed(case.baseline, usage))
    alike = _commonest(own, own["state"])
    words = f"{owner} has {len(own)} of them"
    words += f", up from {(usual == owner).sum()}" if len(usual) else ""
    words += f", and {len(alike)} are {alike['state'].iloc[0]}" if len(alike) else ""
    is_idle = len(alike) and alike["state"].iloc[0] == sessions.IDLE
    return Holder(words, next((alike if len(alike) else own).itertuples()), bool(is_idle))


def _kind_of_descriptor(row: Any, listening: set[str]) -> str:
    """As a plural noun."""
    name = row.name if pd.notna(row.name) else ""
    local, _, peer = name.partition("->")
    if peer:
        whose = "from clients" if local.rpartition(":")[2] in listening else f"to {peer}"
        state = f" in {row.state}" if pd.notna(row.state) and row.state != "ESTABLISHED" else ""
        return f"sockets {whose}{state}"
    if name.endswith(".jar"):
        return _LIBRARIES
    if name.startswith("/") and row.type in ("REG", "DIR"):
        return f"files in {PurePosixPath(name).parent}"
    return "pipes" if row.type == "FIFO" else f"of the type {row.type}"


def _of_descriptors(case: Case, usage: Resource) -> Holder | None:
    rows = _listed(case.incident, usage)
    listening = set(rows.loc[rows["state"] == "LISTEN", "name"].str.rpartition(":").get(2, ()))
    kinds = pd.Series(
        [_kind_of_descriptor(row, listening) for row in rows.itertuples()], rows.index
    )
    if len(own := _commonest(rows, kinds)) < FEWEST:
        return None
    kind, first = kinds[own.index[0]], next(own.itertuples())
    called = re.match(r"sockets to (\S+)", kind)
    peer = case.incident.directory.at(called[1]) if called else None
    words = f"{len(own)} of {len(rows)} are {kind}" + (f", which is {peer}" if peer else "")
    # A server that is stuck cannot close the sockets that its clients give up on.
    is_unclosed = bool(called) and kind.endswith("CLOSE_WAIT")
    leaks = is_unclosed or not kind.startswith(("sockets", _LIBRARIES))
    return Holder(words, first, leaks, leaks, "" if leaks or not called else peer or called[1])


def _of_space(case: Case, usage: Resource) -> Holder | None:
    """The deepest path that holds much of it, or of what it gained."""
    mount = dict(usage.labels).get("mount", "").rstrip("/")
    paths = case.incident.paths.drop_duplicates("path", keep="last")
    mounts = {dict(each.labels).get("mount", "") for each in case.incident.resources}
    inner = tuple(f"{each}/" for each in mounts if each.startswith(f"{mount}/") and each != "/")
    within = paths[paths["path"].str.startswith(f"{mount}/")]
    within = within[~(within["path"] + "/").str.startswith(inner)]
    before = case.baseline.paths.groupby("path")["bytes"].max()
    gained = within["bytes"] - within["path"].map(before).astype(float).fillna(0)
    large = within[(gained >= MOST * gained.max()) & (within["bytes"] >= MUCH * usage.used.value)]
    for row in large.sort_values("path", key=lambda each: -each.str.count("/")).itertuples():
        return Holder(f"{row.path} takes {wording.size(row.bytes)}", row)
    return _deleted(case, mount)


def _deleted(case: Case, mount: str) -> Holder | None:
    """A file that is open keeps its space, though no listing shows it."""
    files = case.incident.open_files
    is_gone = files["name"].str.endswith("(deleted)", na=False) & files["fd"].notna()
    for row in files[is_gone & files["name"].str.startswith(f"{mount}/")].itertuples():
        return Holder(f"{row.command} still has {row.name} open", row)
    return None


_BY_TABLE: dict[str, Callable[[Case, Resource], Holder | None]] = {
    "sessions": _of_sessions,
    "open_files": _of_descriptors,
    "paths": _of_space,
}
