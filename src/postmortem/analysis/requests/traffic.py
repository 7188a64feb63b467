"""The request summary: whole requests while they are few, and exact counts of groups beyond that.

A row stands for `count` requests that are alike, so the same analyses serve at any size.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

MOST_ROWS = 60_000  # of a file's failed requests, and as many of its others
RETRY_S = 10  # the same request again within this long may be a retry
OTHER = "(other)"
_ONE_REQUEST_ONLY = ("path", "trace_id", "upstream_s")
_ALWAYS_KEPT = ("service", "instance", "method", "route", "upstream")
_MOST_KEPT = 200  # values of each of those


class _Grain(NamedTuple):
    every: str
    steps_a_doubling: int  # of durations
    least_share: float  # of the requests, for a client or another field to keep its name


_GRAINS = (
    _Grain("1s", 4, 0.01),
    _Grain("1s", 2, 0.1),
    _Grain("10s", 2, 0.1),
    _Grain("1m", 2, 0.2),
    _Grain("5m", 1, 0.2),
    _Grain("30m", 1, 0.3),
    _Grain("6h", 1, 0.5),
    _Grain("30d", 1, 0.5),
)


def summarise(requests: pl.DataFrame) -> pl.DataFrame:
    since_last = pl.col("time").diff().over("instance", "client", "method", "path")
    repeat = (since_last.abs() <= pl.duration(seconds=RETRY_S)).fill_null(False)
    counted = requests.with_columns(repeat=repeat, count=pl.lit(1, pl.Int64), grain=pl.lit(-1))
    return merge([counted])


def merge(summaries: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Failures have a bound of their own, so that a few of them stay whole among millions."""
    whole = pl.concat(summaries, how="diagonal_relaxed")
    failed = pl.col("status").is_between(1, 398).not_().fill_null(True)
    parts = (_bounded(whole.filter(side)) for side in (failed, ~failed))
    return pl.concat(parts, how="diagonal_relaxed").sort("line")


def bounds_reached(rows: pl.DataFrame) -> Iterator[str]:
    if rows["grain"].max() != -1:
        yield (
            f"more than {MOST_ROWS:,} requests, so the rules see alike ones counted together, with"
            f" rare clients and all but {_MOST_KEPT} routes as {OTHER}"
        )


def _bounded(rows: pl.DataFrame) -> pl.DataFrame:
    reached: int = rows.select(pl.col("grain").max()).item() if len(rows) else -1
    if reached < 0 and len(rows) <= MOST_ROWS:
        return rows
    for grain in range(max(reached, 0), len(_GRAINS)):
        rows = _grouped(rows, _GRAINS[grain]).with_columns(grain=pl.lit(grain))
        if len(rows) <= MOST_ROWS:
            break
    return rows


def _grouped(rows: pl.DataFrame, grain: _Grain) -> pl.DataFrame:
    rows = rows.drop(_ONE_REQUEST_ONLY, strict=False)
    count, duration = pl.col("count"), pl.col("duration_s")
    texts = rows.select(pl.col(pl.String)).columns
    step = ((duration + 0.001).log(2) * grain.steps_a_doubling).floor().alias("step")
    return (
        rows.with_columns(
            pl.col("time").dt.truncate(grain.every),
            *(_common_values(rows, name, grain) for name in texts),
        )
        .group_by(*texts, "time", "status", "repeat", step, maintain_order=True)
        .agg(
            count.sum(),
            pl.col("line").min(),
            duration_s=((duration * count).sum() / count.sum()).fill_nan(None),
        )
        .with_columns(pl.when(pl.col("step").is_not_null()).then("duration_s"))
        .drop("step")
    )


def _common_values(rows: pl.DataFrame, name: str, grain: _Grain) -> pl.Expr:
    totals = rows.group_by(name).agg(pl.col("count").sum()).sort("count", name, descending=True)
    least = 0 if name in _ALWAYS_KEPT else grain.least_share
    kept = totals.filter(pl.col("count") >= least * pl.col("count").sum())[name].head(_MOST_KEPT)
    is_rare = pl.col(name).is_not_null() & ~pl.col(name).is_in(kept.implode())
    return pl.when(is_rare).then(pl.lit(OTHER)).otherwise(name).alias(name)
