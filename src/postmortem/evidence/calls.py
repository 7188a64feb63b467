"""Who calls whom, from the firmest basis to the weakest."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from postmortem.analysis.failures import is_failure
from postmortem.evidence.directory import Directory

BY_ROLE = "role"
MIRRORED = 0.6  # of a service's requests are for routes that another one is asked for too
_CALLEES = {"proxy": ("application",), "application": ("store", "broker")}
_ERRORS_READ = 200  # kinds of each service: its commonest name the same few callees

Edge = tuple[str, str]


def edges(
    directory: Directory,
    events: pd.DataFrame,
    traffic: pd.DataFrame,
    declared: Mapping[str, Sequence[str]],
) -> pd.DataFrame:
    found: dict[Edge, str] = {}
    for basis, pairs in {
        "declared": [(caller, callee) for caller in declared for callee in declared[caller]],
        "upstream": _upstreams(directory, traffic),
        "routes": _passed_on(directory, traffic),
        "error": _named_in_errors(directory, events),
    }.items():
        for caller, callee in pairs:
            if caller != callee and (basis == "declared" or (callee, caller) not in found):
                found.setdefault((caller, callee), basis)
    for edge in list(_by_role(directory, found, declared)):
        found.setdefault(edge, BY_ROLE)
    rows = [(*edge, basis) for edge, basis in found.items()]
    return pd.DataFrame(rows, columns=["caller", "callee", "basis"], dtype="str")


def outermost_first(directory: Directory, traffic: pd.DataFrame) -> list[str]:
    """The services that log requests. Users come from many addresses; a caller has few."""

    def outwardness(service: str) -> tuple[bool, int, float, int]:
        own = traffic[traffic["service"] == service]
        routes = own["route"].dropna()
        return (
            directory.role(service) == "proxy",
            min(own["client"].nunique() // 5, 1),
            # A prefix is stripped on the way in, never added.
            sum(_mirrors(traffic, other, service, directory) for other in directory.routes),
            int(own["count"].sum()) if len(routes) else 0,
        )

    return sorted(traffic["service"].unique(), key=outwardness, reverse=True)


def _mirrors(traffic: pd.DataFrame, inner: str, outer: str, directory: Directory) -> bool:
    counts = traffic[traffic["service"] == inner].groupby("route")["count"].sum()
    outer_routes = tuple(directory.routes.get(outer, ()))
    is_shared = [any(other.endswith(route) for other in outer_routes) for route in counts.index]
    return inner != outer and bool(counts[is_shared].sum() > MIRRORED * counts.sum())


def _passed_on(directory: Directory, traffic: pd.DataFrame) -> Iterator[Edge]:
    order = outermost_first(directory, traffic)
    for depth, inner in enumerate(order):
        outers = [outer for outer in order[:depth] if _mirrors(traffic, inner, outer, directory)]
        if outers:
            yield outers[-1], inner


def _upstreams(directory: Directory, traffic: pd.DataFrame) -> Iterator[Edge]:
    for row in traffic[["service", "upstream"]].dropna().drop_duplicates().itertuples():
        if callee := directory.at(row.upstream):
            yield row.service, callee


def _named_in_errors(directory: Directory, events: pd.DataFrame) -> Iterator[Edge]:
    errors = events[is_failure(events) & ~events["is_request"]]
    kinds = (
        errors.drop_duplicates(["service", "pattern", "error"])
        .groupby("service")
        .head(_ERRORS_READ)
    )
    for event in kinds.itertuples():
        detail = event.detail if isinstance(event.detail, str) else ""
        callee = directory.named_in(event.message, event.service, detail)
        if (
            callee
            and directory.role(callee)
            and directory.role(event.service) not in ("store", "system", "supervisor")
        ):
            yield event.service, callee


def _by_role(
    directory: Directory, known: Mapping[Edge, str], declared: Mapping[str, Sequence[str]]
) -> Iterator[Edge]:
    """A proxy calls an application, which calls stores and whatever else answers requests."""
    roles = directory.services["role"]
    passed_to = {callee for (_, callee), basis in known.items() if basis in ("routes", "upstream")}
    helpers = [
        name for name in directory.routes if roles[name] == "application" and name not in passed_to
    ]
    for caller, role in roles.drop(list(declared), errors="ignore").items():
        callees = list(roles.index[roles.isin(_CALLEES.get(role, ()))])
        if role == "proxy":
            is_known = any(caller == edge[0] for edge in known)
            callees = [] if is_known else [n for n in callees if n not in helpers] or callees
        elif role == "application" and caller not in helpers:
            callees += helpers
        yield from ((caller, callee) for callee in callees if (callee, caller) not in known)
