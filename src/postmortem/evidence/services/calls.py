"""Who calls whom, from the firmest basis to the weakest."""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

import pandas as pd

from postmortem.analysis.logs.failures import is_failure
from postmortem.analysis.requests.traffic import OTHER
from postmortem.analysis.traces import requests as traced
from postmortem.evidence.services.directory import BENEATH_ALL, Directory
from postmortem.readers.metrics import owners

if TYPE_CHECKING:
    from postmortem.evidence.model import Evidence

BY_ROLE, BY_TRACE = "role", "trace"
PASSED_ON = ("upstream", "routes")  # the bases of edges that carry users' own requests
MIRRORED = 0.6  # of a service's requests are for routes that another one is asked for too
MANY_CLIENTS = 10
_CALLED = (("application",), ("store", "broker"))
_ERRORS_READ = 200  # kinds of each service: its commonest name the same few callees

Edge = tuple[str, str]


def edges(evidence: "Evidence") -> pd.DataFrame:
    directory, traffic, declared = evidence.directory, evidence.traffic, evidence.settings.calls
    found: dict[Edge, str] = {}
    order = outermost_first(directory, traffic)
    for basis, pairs in {
        "declared": [(caller, callee) for caller in declared for callee in declared[caller]],
        BY_TRACE: _traced(directory, evidence.spans),
        "upstream": _upstreams(directory, traffic),
        "routes": _passed_on(directory, traffic, order),
        "error": _named_in_errors(directory, evidence.exemplars),
        "connection": _connected(directory, evidence.open_files, evidence.sessions),
        "label": _labelled(directory, evidence.metrics),
        "setting": _configured(directory, evidence.config),
    }.items():
        for caller, callee in pairs:
            if caller != callee and (
                basis in ("declared", BY_TRACE) or (callee, caller) not in found
            ):
                found.setdefault((caller, callee), basis)
    settled = {*declared, *evidence.spans["service"].unique()}
    for edge in list(_by_role(directory, found, next(iter(order), ""), settled)):
        found.setdefault(edge, BY_ROLE)
    rows = [(*edge, basis) for edge, basis in found.items()]
    return pd.DataFrame(rows, columns=["caller", "callee", "basis"], dtype="str")


def outermost_first(directory: Directory, traffic: pd.DataFrame) -> list[str]:
    """The services that log requests. A caller's time includes that of its callees."""
    by_service = dict(iter(traffic.groupby("service")))
    inner = [rows for name, rows in by_service.items() if directory.role(name) != "proxy"]
    are_timed = all(rows["duration_s"].count() for rows in inner)

    def outwardness(service: str) -> tuple[bool, bool, float]:
        rows = by_service[service]
        spent = rows["count"] * (rows["duration_s"] if are_timed else 1)
        return directory.role(service) == "proxy", has_many_clients(rows), float(spent.sum())

    return sorted(by_service, key=outwardness, reverse=True)


def has_many_clients(requests: pd.DataFrame) -> bool:
    """Users come from many addresses, and a service's callers from few."""
    clients = requests["client"].dropna().unique()
    return len(clients) >= MANY_CLIENTS or OTHER in clients


def _traced(directory: Directory, spans: pd.DataFrame) -> Iterator[Edge]:
    """Spans' parents, and the stores and other peers that record no spans of their own."""
    if spans.empty:
        return
    calls = traced.calls(spans)
    yield from zip(calls["caller"], calls["callee"], strict=True)
    for end in traced.unanswered(spans).fillna("").drop_duplicates().itertuples():
        if callee := directory.called(end.peer, end.system, end.address):
            yield end.service, callee


def _mirrors(traffic: pd.DataFrame, inner: str, outer: str, directory: Directory) -> bool:
    counts = traffic[traffic["service"] == inner].groupby("route")["count"].sum()
    outer_routes = tuple(directory.routes.get(outer, ()))
    is_shared = [any(other.endswith(route) for other in outer_routes) for route in counts.index]
    return inner != outer and bool(counts[is_shared].sum() > MIRRORED * counts.sum())


def _passed_on(directory: Directory, traffic: pd.DataFrame, order: list[str]) -> Iterator[Edge]:
    for depth, inner in enumerate(order):
        outers = [outer for outer in order[:depth] if _mirrors(traffic, inner, outer, directory)]
        if outers:
            yield outers[-1], inner


def _upstreams(directory: Directory, traffic: pd.DataFrame) -> Iterator[Edge]:
    for row in traffic[["service", "upstream"]].dropna().drop_duplicates().itertuples():
        if callee := directory.at(row.upstream):
            yield row.service, callee


def _named_in_errors(directory: Directory, events: pd.DataFrame) -> Iterator[Edge]:
    callers = directory.services.index[~directory.services["role"].isin(BENEATH_ALL)]
    errors = events[is_failure(events) & ~events["is_request"] & events["service"].isin(callers)]
    kinds = errors.drop_duplicates(["service", "pattern", "error"])
    for event in kinds.groupby("service").head(_ERRORS_READ).itertuples():
        trace = event.detail if isinstance(event.detail, str) else ""
        if directory.role(callee := directory.named_in(event.message, event.service, trace)):
            yield event.service, callee


def _connected(
    directory: Directory, open_files: pd.DataFrame, sessions: pd.DataFrame
) -> Iterator[Edge]:
    if open_files.empty and sessions.empty:
        return
    peers = open_files["name"].str.extract(r"->(\S+)")[0].dropna()
    for caller, peer in dict.fromkeys(zip(open_files["service"][peers.index], peers, strict=True)):
        if (callee := directory.at(peer)) and directory.role(caller) not in BENEATH_ALL:
            yield caller, callee
    for row in sessions[["application", "service"]].dropna().drop_duplicates().itertuples():
        if caller := directory.at(row.application):
            yield caller, row.service


def _labelled(directory: Directory, metrics: pd.DataFrame) -> Iterator[Edge]:
    """A client's series names its callee. A series' rows lie together, so its first will do."""
    if metrics.empty:
        return
    firsts = metrics[metrics["metric"] != metrics["metric"].shift()]
    for row in firsts.drop_duplicates(["service", "metric"]).itertuples():
        if (named := owners.callee(row.name, row.labels)) and (callee := directory.at(named)):
            yield row.service, callee


def _configured(directory: Directory, config: pd.DataFrame) -> Iterator[Edge]:
    """A proxy's address among an application's settings is its own, as users know it."""
    if config.empty:
        return
    callers = config[~config["service"].map(directory.services["role"]).isin(BENEATH_ALL)]
    for row in callers[["service", "value"]].dropna().drop_duplicates().itertuples():
        if directory.role(callee := directory.named_at(row.value, row.service)) not in (
            "",
            "proxy",
        ):
            yield row.service, callee


def _by_role(
    directory: Directory, known: Mapping[Edge, str], entry: str, settled: Collection[str]
) -> Iterator[Edge]:
    """A proxy calls an application, which calls stores and whatever else answers requests."""
    roles = directory.services["role"].drop(entry, errors="ignore")
    applications, stores = (list(roles.index[roles.isin(each)]) for each in _CALLED)
    passed_to = {callee for (_, callee), basis in known.items() if basis in PASSED_ON}
    helpers = [name for name in applications if name in directory.routes and name not in passed_to]
    mains = [name for name in applications if name not in helpers]
    forwarding = {caller for caller, callee in known if callee not in stores}
    for caller, role in directory.services["role"].drop(list(settled), errors="ignore").items():
        callees = (
            [*stores, *([] if caller in helpers else helpers)] if role == "application" else []
        )
        # An application where users enter may be a gateway.
        if (role == "proxy" or caller == entry) and caller not in forwarding:
            callees += mains or helpers
        yield from ((caller, each) for each in callees if (each, caller) not in known)
