"""The request summary: whole requests while they are few, and exact counts of groups beyond that.

A row stands for `count` requests that are alike and came within one bucket of `bucket_s`, so the
same analyses serve at any size.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from postmortem import wording
from postmortem.analysis.logs.summary import BUCKETS_S, OTHER_VALUES, detached

MOST_ROWS = 60_000  # of a file's served requests, and as many refused, and as many failed
FEWEST_BUCKETS = 40  # names are given up before these are, since no rise shows in a handful
RETRY_S = 10  # the same request again within this long may be a retry
OTHER = OTHER_VALUES
_ONE_REQUEST_ONLY = ("path", "trace_id", "upstream_s")
_WHAT_SERVED = ("instance", "method", "route", "upstream")
_MOST_NAMES = 200


class _Grain(NamedTuple):
    bucket_s: float
    steps_a_doubling: int  # of durations
    least_share: float  # of the requests, for a client or another field to keep its name
    most_names: int = _MOST_NAMES  # of routes, and of each other column that says what served


_GRAINS = (
    _Grain(1, 4, 0.01),
    _Grain(1, 2, 0.1),
    _Grain(10, 2, 0.1),
    _Grain(60, 2, 0.2),
    _Grain(300, 1, 0.2),
    _Grain(3600, 1, 0.3),
    *(_Grain(math.inf, 1, 0.3, names) for names in (_MOST_NAMES, 60, 25, 10, 3)),
)


class _Ranked(NamedTuple):
    """A column of text as small numbers, which are cheap to group at one grain after another."""

    ranks: pl.Series  # of each row's value among the commonest; one past them for any other
    commonest: list[str]
    shares: list[float]

    @classmethod
    def of(cls, rows: pl.DataFrame, name: str) -> "_Ranked":
        if not rows[name].count():
            return cls(rows[name].cast(pl.UInt8), [], [])
        totals = rows.group_by(name).agg(pl.sum("count"))
        top = totals.top_k(_MOST_NAMES, by=["count", name]).drop_nulls()
        top = top.sort("count", name, descending=True)
        rank = pl.col(name).cast(pl.Enum(top[name]), strict=False).to_physical().fill_null(len(top))
        ranks = rows.select(pl.when(pl.col(name).is_not_null()).then(rank)).to_series()
        return cls(ranks, top[name].to_list(), (top["count"] / rows["count"].sum()).to_list())

    def at(self, grain: _Grain) -> pl.Expr:
        """With one rank for all the values that lose their name."""
        kept = self._kept(grain)
        other = self.commonest.index(OTHER) if OTHER in self.commonest else len(self.commonest)
        merged = [rank if rank < kept else other for rank in range(len(self.commonest) + 1)]
        return pl.lit(pl.Series(self.ranks.name, merged, pl.UInt8)).gather(self.ranks)

    def _kept(self, grain: _Grain) -> int:
        if self.ranks.name in _WHAT_SERVED:
            return min(grain.most_names, len(self.commonest))
        least = 0 if self.ranks.name == "service" else grain.least_share
        return sum(share >= least for share in self.shares)

    def named(self, groups: pl.DataFrame) -> pl.Series:
        return pl.Series(self.ranks.name, [*self.commonest, OTHER]).gather(groups[self.ranks.name])


def summarise(requests: pl.DataFrame) -> pl.DataFrame:
    counted = requests.with_columns(
        repeat=_is_repeat(requests), count=pl.lit(1, pl.Int64), bucket_s=0.0, grain=pl.lit(-1)
    )
    return merge([counted])


def _is_repeat(requests: pl.DataFrame) -> pl.Series:
    """Nearly every request is a group of its own, so sorting is far quicker than grouping."""
    keys = requests.select("instance", "client", "method", "path").hash_rows().to_numpy()
    order = np.argsort(keys, kind="stable")
    since_last = np.diff(requests["time"].to_numpy()[order])
    is_soon = np.abs(since_last) <= np.timedelta64(RETRY_S, "s")
    repeat = np.zeros(len(keys), bool)
    repeat[order[1:]] = is_soon & (np.diff(keys[order]) == 0)
    return pl.Series(repeat)


def merge(summaries: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Failures have a bound of their own, so that a few of them stay whole among millions."""
    whole = pl.concat(summaries, how="diagonal_relaxed")
    if len(whole) <= MOST_ROWS and (whole["grain"] == -1).all():
        return detached(whole.sort("line"))
    served, refused = (pl.col("status").is_between(*each) for each in ((1, 399), (400, 498)))
    sides = (served, refused, ~(served | refused).fill_null(False))
    parts = (_bounded(whole.filter(side)) for side in sides)
    return detached(pl.concat(parts, how="diagonal_relaxed").sort("line"))


def bounds_reached(rows: pl.DataFrame) -> Iterator[str]:
    grain, bucket_s = rows.select(pl.max("grain", "bucket_s")).row(0)
    if grain != -1:
        yield (
            f"more than {MOST_ROWS:,} requests, so the rules see alike ones counted together by"
            f" {wording.duration(bucket_s)}, with rare clients and all but"
            f" {_GRAINS[grain].most_names} routes as {OTHER}; a total over part of that time is"
            " an estimate"
        )


def _bounded(rows: pl.DataFrame) -> pl.DataFrame:
    reached: int = rows.select(pl.col("grain").max()).item() if len(rows) else -1
    if reached < 0 and len(rows) <= MOST_ROWS:
        return rows
    rows = rows.drop(_ONE_REQUEST_ONLY, strict=False)
    names = [name for name, dtype in rows.schema.items() if dtype == pl.String]
    texts, widest_s = [_Ranked.of(rows, name) for name in names], _widest_s(rows)
    for number in range(max(reached, 0), len(_GRAINS)):
        grain = _GRAINS[number]._replace(bucket_s=min(_GRAINS[number].bucket_s, widest_s))
        keys = _keys(rows, texts, grain)
        group = keys.hash_rows()
        if group.n_unique() <= MOST_ROWS:
            break
    groups = _grouped(rows, keys, group)
    return groups.with_columns(
        *(text.named(groups) for text in texts), bucket_s=float(grain.bucket_s), grain=number
    )


def _widest_s(rows: pl.DataFrame) -> float:
    """Only the buckets that hold requests count, so a stray timestamp widens none."""
    seconds = rows["time"].dt.epoch("s").unique()
    enough = (s for s in BUCKETS_S if s > 1 and (seconds // int(s)).n_unique() >= FEWEST_BUCKETS)
    return max([1, rows.select(pl.max("bucket_s")).item(), *enough])


def _keys(rows: pl.DataFrame, texts: Sequence[_Ranked], grain: _Grain) -> pl.DataFrame:
    return rows.select(
        *(text.at(grain) for text in texts),
        "status",
        "repeat",
        time=pl.col("time").dt.epoch("s") // int(grain.bucket_s),
        duration_s=((pl.col("duration_s") + 0.001).log(2) * grain.steps_a_doubling).floor(),
    )


def _grouped(rows: pl.DataFrame, keys: pl.DataFrame, group: pl.Series) -> pl.DataFrame:
    """A large group is cut into runs. Each has its mean duration, and the time of one of its
    requests, drawn by lot, so that the total of any period is about right and none is invented."""
    count, longest_run = pl.col("count"), math.ceil(2 * rows["count"].sum() / MOST_ROWS)
    lots = pl.Series(np.random.default_rng(0).exponential(size=len(rows))) / rows["count"]
    totals = (
        rows.select("count", "line", total_s=pl.col("duration_s") * count)
        .with_columns(group=group, lot=lots)
        .with_columns(run=(count.cum_sum().over("group") - 1) // longest_run)
        .with_row_index("row")
        .group_by("group", "run", maintain_order=True)
        .agg(pl.col("row").get(pl.col("lot").arg_min()), pl.sum("count", "total_s"), pl.min("line"))
    )
    mean_s = pl.when(pl.col("duration_s").is_not_null()).then(totals["total_s"] / totals["count"])
    drawn = keys.with_columns(rows["time"])[totals["row"]]
    return drawn.with_columns(totals["count"], totals["line"], duration_s=mean_s)
