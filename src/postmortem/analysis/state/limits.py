"""What is used, set against its limit."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from postmortem.analysis.state import sessions
from postmortem.knowledge import Limit
from postmortem.readers.selectors import Labels

_NOUNS = r"conn(?:ection)?s|threads|workers|fds|clients|children|sessions|slots|processes|handles"
_BOUNDS = re.compile(r"(?i)(?<![a-z])(?:max(?:imum)?|limit|capacity|(?<=pool_)size$)(?![a-z])")
_IN_USE = re.compile(
    r"(?i)(?<![a-z])(?:active|busy|used|in_?use|open|curr(?:ent)?|acquired|checked_?out)(?![a-z])"
)
_HIGH_WATER = re.compile(r"(?i)reached|peak|recent|seen|observed|idle|used|seconds|total")
_OF_A_TARGET = ("instance", "job", "namespace", "pod")  # the labels that a scrape adds


class State(NamedTuple):
    """One instance's tables."""

    metrics: pd.DataFrame
    config: pd.DataFrame
    sessions: pd.DataFrame
    open_files: pd.DataFrame


class Figure(NamedTuple):
    value: float
    row: Any  # where it is stated


class Resource(NamedTuple):
    service: str
    instance: str
    limit: Limit
    labels: Labels  # of the pool, the mount or the process
    used: Figure
    bound: Figure | None
    waiting: float = 0

    @property
    def share(self) -> float:
        return self.used.value / self.bound.value if self.bound else math.nan

    @property
    def is_full(self) -> bool:
        taken = self.used.value + self.limit.spare + self.waiting
        return bool(self.bound and taken >= self.limit.full * self.bound.value)

    @property
    def is_used_up(self) -> bool:
        """To the last one."""
        return bool(self.bound and self.used.value + self.limit.spare >= self.bound.value)

    @property
    def name(self) -> str:
        """`disk space on /var`."""
        labels = dict(self.labels)
        own = [text for key, text in self.labels if key not in _OF_A_TARGET]
        named = [labels[key] for key in self.limit.named_by if key in labels] or own
        return f"{self.limit.what} on {'/'.join(named)}" if named else self.limit.what

    @property
    def key(self) -> tuple[str, str, str]:
        return self.service, self.limit.subject, self.name


def usage(
    state: State, service: str, instance: str, product: str, limits: Sequence[Limit]
) -> list[Resource]:
    """Each resource at its fullest. Of two entries for one, the first that has a bound counts."""
    peaks = _peaks(state.metrics)
    known = [each for each in limits if each.product in ("", product)]
    told = {name for each in known for name in (each.used, each.free, *each.limit)}
    found: dict[tuple[str, str, str], Resource] = {}
    for limit in (*known, *paired_by_name(peaks.keys() - told)):
        for labels, used in _used(state, peaks, limit).items():
            bound = _bound(state, peaks, limit, labels, used)
            queue = peaks.get(limit.waiting, {}).get(labels)
            each = Resource(
                service, instance, limit, labels, used, bound, queue.value if queue else 0
            )
            is_exempt = limit.unless and re.search(limit.unless, _spelt(labels))
            if not is_exempt and (each.key not in found or not found[each.key].bound):
                found[each.key] = each
    return [each for each in found.values() if each.bound or each.limit.used in State._fields]


Peaks = dict[str, dict[Labels, Figure]]


def _peaks(metrics: pd.DataFrame) -> Peaks:
    samples = metrics.dropna(subset="value")
    found: Peaks = {}
    for row in samples.loc[samples.groupby("metric")["value"].idxmax()].itertuples():
        found.setdefault(row.name, {})[row.labels] = Figure(row.value, row)
    return found


def _spelt(labels: Labels) -> str:
    return " ".join(f"{key}={value}" for key, value in labels)


def _used(state: State, peaks: Peaks, limit: Limit) -> dict[Labels, Figure]:
    if limit.used not in State._fields:
        return peaks.get(limit.used, {})
    rows = in_use(state, limit.used)
    return {(): Figure(len(rows), next(rows.itertuples()))} if len(rows) else {}


def in_use(state: State, table: str) -> pd.DataFrame:
    """The fullest snapshot of the sessions, or of one process's descriptors."""
    if table == "sessions":
        groups = list(sessions.snapshots(sessions.of_clients(state.sessions)))
    else:
        numbered = state.open_files.dropna(subset="fd")
        listed = numbered.drop_duplicates(["snapshot", "pid", "fd"])  # once for each thread
        groups = [rows for _, rows in listed.groupby(["snapshot", "pid"])]
    return max(groups, key=len, default=getattr(state, table).head(0))


def _bound(state: State, peaks: Peaks, limit: Limit, labels: Labels, used: Figure) -> Figure | None:
    if limit.free:
        free = state.metrics[state.metrics["name"] == limit.free]
        rows = [row for row in free.itertuples() if row.labels == labels]
        least = min(rows, key=lambda row: row.value, default=None)
        found = least and Figure(used.value + least.value, least)
    else:
        stated = (_stated(state, peaks, name, labels) for name in limit.limit)
        found = next(filter(None, stated), None)
    if found and limit.times:
        factor = _stated(state, peaks, limit.times, ())
        found = factor and Figure(found.value * factor.value, found.row)
    return found if found and 0 < found.value < math.inf else None  # 0 means that there is none


def _stated(state: State, peaks: Peaks, name: str, labels: Labels) -> Figure | None:
    """As a metric with these labels or fewer, or else as a setting."""
    for own, figure in peaks.get(name, {}).items():
        if set(own) <= set(labels):
            return figure
    row = setting(state.config, name)
    last = str(row.value).rpartition(", ")[2] if row else ""  # of one that is set several times
    return Figure(float(last), row) if last.isdecimal() else None


def setting(config: pd.DataFrame, name: str) -> Any:
    """The last row whose key ends with this name, or None."""
    keys = "." + config["key"].str.lower().str.replace("-", "_")
    is_it = keys.str.endswith("." + name.lower().replace("-", "_"), na=False)
    return next(config[is_it].tail(1).itertuples(), None)


def paired_by_name(names: set[str]) -> Iterator[Limit]:
    """Software with no entry: `pool_connections_active` against `pool_connections_max`."""

    def stem(name: str) -> frozenset[str]:
        return frozenset(re.findall("[a-z]+", _IN_USE.sub("", _BOUNDS.sub("", name)).lower()))

    counted = sorted(name for name in names if re.search(f"(?i){_NOUNS}|pool", name))
    bounds = {stem(n): n for n in counted if _BOUNDS.search(n) and not _HIGH_WATER.search(n)}
    for name in counted:
        if _IN_USE.search(name) and not _BOUNDS.search(name) and stem(name) in bounds:
            yield Limit(bounds[stem(name)], name, name, (bounds[stem(name)],))
