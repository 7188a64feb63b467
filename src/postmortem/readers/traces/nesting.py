"""What a span's row can only be given once the rest of its trace is known."""

import pandas as pd
import polars as pl

SERVER_HALF = "-server"  # ends the id of a server's span that had its client's


def settled(spans: pd.DataFrame) -> pd.DataFrame:
    """`span_id`, `parent_id` and `self_s` for these rows, which may come from many files."""
    columns = ["trace_id", "span_id", "parent_id", "kind", "time", "duration_s"]
    rows = _with_ids_of_their_own(pl.from_pandas(spans[columns]))
    found = rows.select("span_id", "parent_id", self_s=_self_s(rows))
    return found.to_pandas().astype({"span_id": "str", "parent_id": "str"}).set_axis(spans.index)


def _key(column: str) -> pl.Expr:
    return pl.struct("trace_id", id=column).hash()


def _with_ids_of_their_own(spans: pl.DataFrame) -> pl.DataFrame:
    """Zipkin gives both ends of a call one id. What names it as its parent ran in the server."""
    clients, servers = (
        spans.filter(kind=kind).select(_key("span_id")).to_series() for kind in ("client", "server")
    )
    shared = servers.filter(servers.is_in(clients.implode())).implode()
    if not shared.list.len().item():
        return spans
    is_half = (pl.col("kind") == "server") & _key("span_id").is_in(shared)
    return spans.with_columns(
        span_id=pl.when(is_half).then(pl.col("span_id") + SERVER_HALF).otherwise("span_id"),
        parent_id=pl.when(is_half)
        .then("span_id")
        .when(_key("parent_id").is_in(shared))
        .then(pl.col("parent_id") + SERVER_HALF)
        .otherwise("parent_id"),
    )


def _self_s(spans: pl.DataFrame) -> pl.Series:
    """Each span's duration, less the time in it during which any of its children ran."""
    times = spans.select(
        "kind",
        key=_key("span_id"),
        parent=pl.when(pl.col("parent_id") != pl.col("span_id")).then(_key("parent_id")),
        at=pl.col("time").dt.epoch("ns"),
        took=(pl.col("duration_s") * 1e9).round().cast(pl.Int64),
    )
    parents = times.unique("key").select(parent="key", since="at", within="took", of="kind")
    offset, room = pl.col("at") - pl.col("since"), pl.col("within") - pl.col("took")
    # An answer lies within its call, whatever the two hosts' clocks say.
    is_answer = (pl.col("kind") == "server") & (pl.col("of") == "client") & (room >= 0)
    offset = pl.when(is_answer).then(offset.clip(0, room.clip(0))).otherwise(offset)
    children = (
        times.join(parents, "parent")
        .select(
            "parent",
            start=offset.clip(0, "within"),
            end=(offset + pl.col("took")).clip(0, "within"),
        )
        .sort("parent", "start")
    )
    # Each family is moved past the one before, so that one running maximum serves them all.
    moved = pl.col("parent").rle_id().cast(pl.Int128) * 2**62
    reached = ((pl.col("end") + moved).cum_max().shift(fill_value=0) - moved).clip(0).cast(pl.Int64)
    added = (pl.col("end") - pl.max_horizontal("start", reached)).clip(0)
    covered = children.select(key="parent", covered=added).group_by("key").sum()
    whole = times.join(covered, "key", "left", maintain_order="left")
    return ((whole["took"] - whole["covered"].fill_null(0)) / 1e9).round(9)
