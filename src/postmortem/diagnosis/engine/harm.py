"""Who was harmed? Failed, slow and missing requests, measured once, where users enter."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from postmortem.analysis import impact
from postmortem.analysis.differences import differences
from postmortem.analysis.impact import Episode
from postmortem.diagnosis.model import Impact
from postmortem.evidence.calls import BY_ROLE, has_many_clients, outermost_first
from postmortem.evidence.model import Evidence

FEWEST_REQUESTS = 30  # for a log to say whether users were harmed
FELT_S = 0.25  # a smaller delay is harm only if it is the rule on some route
NOISE_SHARE = 0.15  # of the usual delay of the slow requests
STUCK_S = 5  # a delay this long is harm however briefly it lasts
REFUSED_SHARE = 0.2  # of a route's requests; clients' own mistakes are fewer
JUST_BEFORE_SHARE, JUST_BEFORE_S = 0.12, 1800  # of the evidence's span, and at most this long
_HOW_IT_ENDED = (
    r"termination|flags|details|code|error|^err\b|upstream_|cache|level"
    r"|^(?:file|log|source|path|trace_id|usual_s)$"
)
_PROBE = r"(?i)/(?:health\w*|read(?:y|yz|iness)|live(?:z|ness)|ping|metrics|jmx)(?:/\w+)?/?$"
_TIMED_OUT = (0, 408, impact.GAVE_UP, 504)
_UNSERVED = (429, 502, 503)  # the server was full, or was not there


@dataclass(frozen=True)
class Harmed:
    kind: str
    episode: Episode
    rows: pd.DataFrame  # the harmed requests, with each one's `usual_s`
    others: pd.DataFrame  # those that were not, meanwhile

    def set_apart_by(self) -> pd.DataFrame:
        """Their `differences` from the others, leaving out fields that state the outcome."""
        return self._differences

    @cached_property
    def _differences(self) -> pd.DataFrame:
        outcome = self.rows.filter(regex=_HOW_IT_ENDED).columns
        return differences(self.rows.drop(columns=outcome), self.others)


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
    requests = _by_service(incident.traffic)
    before = _by_service(baseline.traffic)
    if len(before) == len(requests) == 1:  # the same log, under whatever name
        before = dict(zip(requests, before.values(), strict=True))
    usual = {name: before.get(name, incident.traffic.head(0)) for name in requests}
    roots = _roots(incident, requests)
    harmed = {name: list(_harms(rows, usual[name])) for name, rows in requests.items()}
    entry = next((name for name in roots if harmed[name]), roots[0] if roots else "")
    if entry and not harmed[entry] and usual[entry].empty:
        harmed[entry] = list(_failing_throughout(requests[entry]))
    reach_s = min(JUST_BEFORE_SHARE * incident.covered_s, JUST_BEFORE_S)
    return Harm(requests, usual, harmed, entry, pd.Timedelta(seconds=max(reach_s, 1)))


def _by_service(traffic: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Users' requests, each once: where a server and its application both log a route, the fuller
    log stands for it."""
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


def _harms(rows: pd.DataFrame, baseline: pd.DataFrame) -> Iterator[Harmed]:
    rows = rows.assign(usual_s=impact.usual_durations(rows, baseline))
    baseline = baseline.assign(usual_s=impact.usual_durations(baseline, baseline))
    failed, slow = impact.is_failed(rows), impact.is_slow(rows, rows["usual_s"])

    def found(marked: pd.Series, usually: pd.Series) -> Episode | None:
        usual = baseline["count"][usually].sum(), baseline["count"].sum()
        return impact.episode(rows, marked, usual)

    if episode := found(failed, impact.is_failed(baseline)):
        yield _failed(rows, failed, episode)
    for status in sorted(rows["status"][rows["status"].between(400, impact.GAVE_UP - 1)].unique()):
        refused, usually = ((each["status"] == status).fillna(False) for each in (rows, baseline))
        if (episode := found(refused, usually)) and episode.lasts:
            each = _harmed(
                "unserved-requests" if status in _UNSERVED else "refused-requests",
                rows,
                refused,
                episode,
            )
            yield from [each] if _were_served_before(each, pd.concat([rows, baseline])) else []
    slow, usually = slow & ~failed, impact.is_slow(baseline, baseline["usual_s"])
    if found(slow, usually):
        # Against delays of seconds, one of milliseconds is noise, and would blur the onset.
        least_s = NOISE_SHARE * delay_s(rows[slow]).quantile(0.75)
        slow, usually = (
            slow & (delay_s(rows) >= least_s),
            usually & (delay_s(baseline) >= least_s),
        )
    if episode := found(slow, usually):
        each = _harmed("slow-requests", rows, slow, episode)
        yield from [each] if _is_felt(each) else []
    yield from _missing(rows)


def _failing_throughout(rows: pd.DataFrame) -> Iterator[Harmed]:
    rows, failed = rows.assign(usual_s=math.nan), impact.is_failed(rows)
    if episode := impact.failing_throughout(rows, failed):
        yield _failed(rows, failed, episode)


def _harmed(kind: str, rows: pd.DataFrame, marked: pd.Series, episode: Episode) -> Harmed:
    during = rows["time"].between(episode.start, episode.end)
    return Harmed(kind, episode, rows[during & marked], rows[during & ~marked])


def _failed(rows: pd.DataFrame, failed: pd.Series, episode: Episode) -> Harmed:
    """A request that fails after a long wait, or that a proxy gave up on, points at slowness."""
    each = _harmed("failed-requests", rows, failed, episode)
    status, count = each.rows["status"].fillna(0), each.rows["count"]
    waited = each.rows["duration_s"] >= each.rows["usual_s"].fillna(0) + 2 * FELT_S
    timed_out = count[status.isin(_TIMED_OUT) | waited].sum()
    unserved = count[status.isin(_UNSERVED) & ~waited].sum()
    if 2 * (timed_out + unserved) <= episode.harmed:
        return each
    return replace(each, kind="timed-out-requests" if timed_out > unserved else "unserved-requests")


def _share_by_route(each: Harmed) -> pd.Series:
    harmed, others = (
        rows.groupby(rows["route"].fillna(""))["count"].sum() for rows in (each.rows, each.others)
    )
    harmed = harmed[harmed >= impact.FEWEST]
    return harmed / (harmed + others.reindex(harmed.index, fill_value=0))


def _were_served_before(each: Harmed, every: pd.DataFrame) -> bool:
    """A scanner asks for what never existed, and harms nobody."""
    served = every.loc[every["status"] < 400, "route"]
    shares = _share_by_route(each)
    return bool(shares[shares.index.isin(served)].max() >= REFUSED_SHARE)


def delay_s(rows: pd.DataFrame) -> pd.Series:
    return rows["duration_s"] - rows["usual_s"]


def _is_felt(each: Harmed) -> bool:
    lost_s = delay_s(each.rows).median()
    is_general = _share_by_route(each).max() >= (0.1 if lost_s >= FELT_S else 0.5)
    return bool(is_general and (each.episode.lasts or lost_s >= STUCK_S))


def _missing(rows: pd.DataFrame) -> Iterator[Harmed]:
    if rows["run"].nunique() == 1 and (gap := impact.gap(rows)):
        yield Harmed("missing-requests", gap, rows.head(0), rows[rows["time"] < gap.start])
