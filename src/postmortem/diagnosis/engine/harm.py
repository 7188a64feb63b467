"""Who was harmed? Failed, slow and missing requests, measured once, where users enter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from postmortem.analysis.requests.harms import Harmed, from_the_start, harms
from postmortem.analysis.requests.outages import Others, other_outages
from postmortem.diagnosis.model import Impact
from postmortem.evidence.model import Evidence
from postmortem.evidence.services.calls import BY_ROLE, BY_TRACE, has_many_clients, outermost_first

FEWEST_REQUESTS = 20  # for a log to say whether users were harmed
JUST_BEFORE_SHARE, JUST_BEFORE_S = 0.12, 1800  # of the evidence's span, and at most this long
_PROBE = (
    r"(?i)^(?:/actuator|/api|/-|/q)?/(?:health(?:z|y|check)?|read(?:y|yz|iness)|live(?:z|ness))"
    r"(?:/(?:live|read)\w*)?/?$|^(?:/actuator)?/(?:ping|metrics|prometheus|jmx)$"
)


class Period(NamedTuple):
    rows: pd.DataFrame
    seconds: float

    @classmethod
    def of(cls, requests: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> "Period":
        return cls(requests[requests["time"].between(start, end)], (end - start).total_seconds())

    @classmethod
    def until(cls, requests: pd.DataFrame, start: pd.Timestamp, stop: pd.Timestamp) -> "Period":
        """Without `stop` itself, which in a log of whole seconds is a whole second."""
        return cls.of(requests[requests["time"] < stop], start, stop)

    @property
    def rate(self) -> float:
        return float(self.rows["count"].sum() / max(self.seconds, 1))

    def where(self, column: str, value: str) -> "Period":
        return Period(self.rows[self.rows[column] == value], self.seconds)


@dataclass(frozen=True)
class Harm:
    requests: Mapping[str, pd.DataFrame]  # each service's, counted once
    usual: Mapping[str, pd.DataFrame]  # the same in the baseline
    harmed: Mapping[str, Sequence[Harmed]]
    entry: str  # empty if no log holds requests
    just_before: pd.Timedelta
    others: Others  # outages that `requests` stop short of

    @property
    def felt(self) -> Sequence[Harmed]:
        return self.harmed.get(self.entry, ())

    @cached_property
    def start(self) -> pd.Timestamp:
        return min(each.episode.start for each in self.felt)

    @cached_property
    def end(self) -> pd.Timestamp:
        return max(each.episode.end for each in self.felt)

    @cached_property
    def has_onset(self) -> bool:
        return bool(self.felt) and min(self.felt, key=lambda e: e.episode.start).episode.has_onset

    @cached_property
    def lag(self) -> pd.Timedelta:
        """How far off the logged start may be, since a slow request is logged at one end."""
        waits = [
            each.rows["duration_s"].median()
            for each in self.felt
            if each.rows["duration_s"].count()
        ]
        return pd.Timedelta(seconds=1 + max(waits, default=0))

    def reached(self, share: float) -> pd.Timestamp:
        """When that share of the harmed requests had been harmed."""
        times = pd.concat(each.rows["time"] for each in self.felt)
        return times.quantile(share) if len(times) else self.start

    def users_routes(self, routes: frozenset[str]) -> frozenset[str]:
        """Those that users ask for, perhaps under a prefix. An inner service has its own."""
        if not self.entry:
            return routes
        asked = self.requests[self.entry]["route"].dropna().unique()
        return frozenset(route for route in routes if any(each.endswith(route) for each in asked))

    def during(self, service: str) -> pd.DataFrame:
        return Period.of(self.requests[service], self.start, self.end).rows

    def calm(self, service: str) -> Period:
        """A service's requests before the harm, or else in the baseline."""
        if not self.has_onset:
            times = self.usual[self.entry]["time"]
            return Period.of(self.usual[service], times.min(), times.max())
        start = self.requests[self.entry]["time"].min()
        stop = self.start - min(self.lag, (self.start - start) / 2)
        return Period.until(self.requests[service], start, stop)

    def impact(self) -> Impact | None:
        if not self.felt:
            return None
        counts = [(each.kind, int(each.rows["count"].sum())) for each in self.felt]
        slow = sum(count for kind, count in counts if kind == "slow-requests")
        return Impact(
            self.entry,
            self.start.isoformat(),
            self.end.isoformat(),
            requests=int(self.during(self.entry)["count"].sum()),
            failed=sum(count for _, count in counts) - slow,
            slow=slow,
        )


def measure(incident: Evidence, baseline: Evidence) -> Harm:
    whole = _measure(incident, baseline, Others())
    if whole.felt and any(others := other_outages(whole.requests[whole.entry], whole.felt)):
        return one if (one := _measure(incident, baseline, others)).felt else whole
    return whole


def _measure(incident: Evidence, baseline: Evidence, others: Others) -> Harm:
    requests = _by_service(others.between(incident.traffic))
    before = _by_service(baseline.traffic)
    if len(before) == len(requests) == 1:  # the same log, under whatever name
        before = dict(zip(requests, before.values(), strict=True))
    usual = {name: before.get(name, incident.traffic.head(0)) for name in requests}
    roots = _roots(incident, requests)
    harmed = {name: list(harms(rows, usual[name])) for name, rows in requests.items()}
    entry = next((name for name in roots if harmed[name]), roots[0] if roots else "")
    # A busier service that is well says that this one's failures are its own, and chronic.
    calls = incident.calls
    behind = set(calls.loc[calls["basis"] == BY_TRACE, "callee"]) - {entry}
    outer = {name: rows for name, rows in requests.items() if name not in behind}
    is_main = entry and (incident.directory.role(entry) == "proxy" or _is_busiest(entry, outer))
    if is_main and usual[entry].empty and (found := from_the_start(requests[entry])):
        harmed[entry] = [found]
    reach_s = min(JUST_BEFORE_SHARE * incident.covered_s, JUST_BEFORE_S)
    return Harm(requests, usual, harmed, entry, pd.Timedelta(seconds=max(reach_s, 1)), others)


def _is_busiest(service: str, requests: Mapping[str, pd.DataFrame]) -> bool:
    """Among those with as varied clients: a callee may get several calls for each request."""
    counts = {name: rows["count"].sum() for name, rows in requests.items()}
    alike = [
        name
        for name in counts
        if has_many_clients(requests[name]) >= has_many_clients(requests[service])
    ]
    return bool(counts[service] >= max(counts[name] for name in alike))


def _by_service(traffic: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Users' requests, each once: where a server and its application both log a route, the fuller
    log stands for it."""
    if traffic.empty:
        return {}
    traffic = traffic[~traffic["route"].str.contains(_PROBE, na=False)]
    route = [traffic["service"], traffic["instance"], traffic["route"].fillna("")]
    size = traffic.groupby(["service", "instance", "log"])["count"].transform("sum")
    fullest = traffic["log"].where(size == size.groupby(route).transform("max"))
    counted = traffic[traffic["log"] == fullest.groupby(route).transform("first")]
    return {str(name): rows for name, rows in counted.groupby("service")}


def _roots(incident: Evidence, requests: Mapping[str, pd.DataFrame]) -> list[str]:
    """The services that users reach. Beside a proxy, only another proxy is a second way in."""
    calls, role = incident.calls, incident.directory.role
    is_firm = calls["caller"].isin(list(requests)) & (calls["basis"] != BY_ROLE)
    busy = [
        name
        for name in outermost_first(incident.directory, incident.traffic)
        if name in requests and requests[name]["count"].sum() >= FEWEST_REQUESTS
        if role(name) in ("proxy", "application")  # a store's HTTP port is for its operators
    ]
    roots = [name for name in busy if name not in set(calls["callee"][is_firm])] or busy
    proxies = [name for name in roots if role(name) == "proxy"]
    return proxies or [*roots[:1], *(n for n in roots[1:] if has_many_clients(requests[n]))]
