"""What became of one service's requests: which failed, were refused, were slow or never came."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from postmortem.analysis.differences import differences
from postmortem.analysis.requests import impact
from postmortem.analysis.requests.impact import Episode, Share

FELT_S = 0.25  # a smaller delay is harm only if it is the rule on some route
NOISE_SHARE = 0.15  # of the slow requests' usual delay; against seconds, milliseconds are noise
STUCK_S = 5  # a delay this long is harm however briefly it lasts
REFUSED_SHARE = 0.2  # of a route's requests; clients' own mistakes are fewer
# Trouble that opens a log and ends this soon is start-up. Caches warm for longer than errors last.
ERRORS_WARM_UP_S, DELAYS_WARM_UP_S = 10, 300
# With nothing to compare: this share of all requests fail, or half that and most of a route's.
FAILING_SHARE, HOPELESS_S = 0.1, 10  # or half of them take this long
_TIMED_OUT = (0, 408, impact.GAVE_UP, 504)
_UNSERVED = (429, 502, 503)  # the server was full, or was not there
TURNED_AWAY = "turned away"
_HOW_IT_ENDED = (
    r"termination|flags|details|code|error|^err\b|upstream_|cache|level"
    r"|^(?:file|log|source|path|trace_id|usual_s)$"
)


@dataclass(frozen=True)
class Harmed:
    kind: str
    episode: Episode
    rows: pd.DataFrame  # the harmed requests, with each one's `usual_s`
    others: pd.DataFrame  # those that were not, meanwhile

    @classmethod
    def of(cls, kind: str, rows: pd.DataFrame, marked: pd.Series, episode: Episode) -> "Harmed":
        during = rows["time"].between(episode.start, episode.end)
        return cls(kind, episode, rows[during & marked], rows[during & ~marked])

    @property
    def delay_s(self) -> float:
        return float(_delays_s(self.rows).median())

    @cached_property
    def set_apart_by(self) -> pd.DataFrame:
        """Their `differences` from the others, leaving out fields that state the outcome."""
        outcome = self.rows.filter(regex=_HOW_IT_ENDED).columns
        return differences(self.rows.drop(columns=outcome), self.others)

    def share_by(self, key: impact.Key) -> pd.Series:
        harmed, others = (e["count"].groupby(key(e)).sum() for e in (self.rows, self.others))
        harmed = harmed[harmed >= impact.FEWEST]
        return harmed / (harmed + others.reindex(harmed.index, fill_value=0))


def harms(requests: pd.DataFrame, baseline: pd.DataFrame) -> Iterator[Harmed]:
    """Against the baseline, or where that is empty, the calm part of the same log."""
    rows = requests.assign(usual_s=impact.usual_durations(requests, baseline))
    usual = baseline.assign(usual_s=impact.usual_durations(baseline, baseline))
    failed, usually = impact.is_failed(rows), Share.of(usual, impact.is_failed(usual))
    if episode := impact.episode(rows, failed, usually, ERRORS_WARM_UP_S):
        yield _failed(rows, failed, episode)
    elif rows["count"][failed].sum() >= impact.FEWEST:
        yield from _failed_on_one_route(rows, usual)
    yield from _refused(rows, usual)
    if rows["duration_s"].count():
        yield from _slow(rows, usual)
    if rows["run"].nunique() == 1 and (gap := impact.gap(rows)):
        yield Harmed("missing-requests", gap, rows.head(0), rows[rows["time"] < gap.start])


def from_the_start(requests: pd.DataFrame) -> Harmed | None:
    """Too bad to be chronic, as in a log that was saved in the middle of an outage."""
    rows = requests.assign(usual_s=math.nan)
    failed = impact.is_failed(rows) | rows["status"].isin(_UNSERVED)
    if episode := impact.throughout(rows, failed):
        found = _failed(rows, failed, episode)
        least = FAILING_SHARE / 2 if found.share_by(impact.routes).max() >= 0.5 else FAILING_SHARE
        if episode.harmed >= least * episode.total:
            return found
    stuck = rows["duration_s"] >= HOPELESS_S
    if (episode := impact.throughout(rows, stuck)) and 2 * episode.harmed >= episode.total:
        return Harmed.of("slow-requests", rows, stuck, episode)
    return None


def manners(harmed: Harmed) -> pd.Series:
    """How each request was harmed: it was kept waiting, it was turned away, or by its status."""
    status = harmed.rows["status"]
    has_waited = status.isin(_TIMED_OUT) | (harmed.kind == "slow-requests")
    return status.astype("str").mask(status.isin(_UNSERVED), TURNED_AWAY).mask(has_waited, "waited")


def _delays_s(rows: pd.DataFrame) -> pd.Series:
    return rows["duration_s"] - rows["usual_s"].fillna(0)


def _failed(rows: pd.DataFrame, failed: pd.Series, episode: Episode) -> Harmed:
    """A request that fails after a long wait, or that a proxy gave up on, points at slowness."""
    found = Harmed.of("failed-requests", rows, failed, episode)
    status, count = found.rows["status"], found.rows["count"]
    waited = _delays_s(found.rows) >= 2 * FELT_S
    timed_out = count[status.isin(_TIMED_OUT) | waited].sum()
    unserved = count[status.isin(_UNSERVED) & ~waited].sum()
    if 2 * (timed_out + unserved) <= episode.harmed:
        return found
    return replace(
        found, kind="timed-out-requests" if timed_out > unserved else "unserved-requests"
    )


def _failed_on_one_route(rows: pd.DataFrame, usual: pd.DataFrame) -> Iterator[Harmed]:
    """A quiet route's outage is lost among the chronic failures of the busy ones."""
    is_failed, count = impact.is_failed(rows), rows["count"]
    beyond_its_share = (is_failed - count[is_failed].sum() / count.sum()) * count
    worst = beyond_its_share.groupby(impact.routes(rows)).sum().idxmax()
    failed, usually = (impact.is_failed(e) & (impact.routes(e) == worst) for e in (rows, usual))
    episode = impact.episode(rows, failed, Share.of(usual, usually), ERRORS_WARM_UP_S)
    if episode and episode.lasts:
        found = _failed(rows, failed, episode)
        yield from [found] * bool(found.share_by(impact.routes).max() >= REFUSED_SHARE)


def _refused(rows: pd.DataFrame, usual: pd.DataFrame) -> Iterator[Harmed]:
    """On routes that otherwise work: a scanner asks for what never existed, and harms nobody."""
    served = pd.concat(each["route"][each["status"] < 400] for each in (rows, usual)).unique()
    for status in sorted(rows["status"][rows["status"].between(400, impact.GAVE_UP - 1)].unique()):
        refused, usually = ((each["status"] == status).fillna(False) for each in (rows, usual))
        episode = impact.episode(rows, refused, Share.of(usual, usually), ERRORS_WARM_UP_S)
        if episode and episode.lasts:
            kind = "unserved-requests" if status in _UNSERVED else "refused-requests"
            found = Harmed.of(kind, rows, refused, episode)
            shares = found.share_by(impact.routes)
            yield from [found] * bool(shares[shares.index.isin(served)].max() >= REFUSED_SHARE)


def _slow(rows: pd.DataFrame, usual: pd.DataFrame) -> Iterator[Harmed]:
    def episode_of(least_s: float) -> tuple[pd.Series, Episode | None]:
        slow, usually = (
            impact.is_slow(each) & ~impact.is_failed(each) & (_delays_s(each) >= least_s)
            for each in (rows, usual)
        )
        return slow, impact.episode(rows, slow, Share.of(usual, usually), DELAYS_WARM_UP_S)

    slow, episode = episode_of(0)
    if episode:  # again without the noise, which would blur the onset
        slow, episode = episode_of(NOISE_SHARE * _delays_s(rows[slow]).quantile(0.75))
    else:  # constant jitter of milliseconds may outnumber the delays that are felt
        slow, episode = episode_of(FELT_S)
    if episode:
        found = Harmed.of("slow-requests", rows, slow, episode)
        least = 0.1 if found.delay_s >= FELT_S else 0.5
        is_general = found.share_by(impact.operations).max() >= least
        yield from [found] * bool(is_general and (episode.lasts or found.delay_s >= STUCK_S))
