"""How spans hang together. A span's place is its position in the table."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

NO_PARENT = -1
_NEARLY = 0.9

Places = NDArray[np.int64]


def parents(spans: pd.DataFrame) -> Places:
    """The place of each span's parent, or `NO_PARENT` if it has none or that one is missing."""
    ids = pl.from_pandas(spans[["trace_id", "span_id", "parent_id"]]).cast(pl.String)
    own, wanted = (pl.struct("trace_id", id=name).hash() for name in ("span_id", "parent_id"))
    places = ids.select(key=own).with_row_index("place").unique("key", keep="first")
    found = ids.select(key=wanted).join(places, "key", "left", maintain_order="left")["place"]
    return _without_circles(found.cast(pl.Int64).fill_null(NO_PARENT).to_numpy())


def _without_circles(parent: Places) -> Places:
    """Spans that are their own ancestors become roots."""
    top = _tops(parent)
    cut = parent.copy()
    cut[top[parent[top] != NO_PARENT]] = NO_PARENT
    return cut


def _tops(parent: Places) -> Places:
    top = np.where(parent == NO_PARENT, np.arange(len(parent)), parent)
    for _ in range(len(parent).bit_length()):  # each step goes twice as far up as the last
        if np.array_equal(higher := top[top], top):
            break
        top = higher
    return top


def roots(spans: pd.DataFrame) -> pd.DataFrame:
    """The span that stands for each trace: of those with no parent here, the longest."""
    orphans = spans[parents(spans) == NO_PARENT]
    ranked = orphans.assign(is_orphan=orphans["parent_id"].notna()).sort_values(
        ["is_orphan", "duration_s"], ascending=[True, False], kind="stable"
    )
    return ranked.drop_duplicates("trace_id").drop(columns="is_orphan").sort_index()


def unwrapped(spans: pd.DataFrame) -> pd.DataFrame:
    """Reactive code records a handler beside the call that it waits for. Put the call beneath it.

    Such a handler has no child, lasts nearly as long as its parent, and is mostly that call.
    """
    parent = parents(spans)
    rows = spans[["span_id", "time", "duration_s", "self_s", "kind"]].reset_index(drop=True)
    rows = rows.assign(parent=parent, place=rows.index, is_leaf=~rows.index.isin(parent))
    rows = rows[parent != NO_PARENT].sort_values("duration_s", ascending=False, kind="stable")
    fills_parent = rows["duration_s"] >= _NEARLY * spans["duration_s"].to_numpy()[rows["parent"]]
    handlers = rows[
        rows["is_leaf"] & fills_parent & (rows["kind"].fillna("internal") == "internal")
    ]
    calls = rows[~rows["is_leaf"] | (rows["kind"] == "client")].drop_duplicates("parent")
    pairs = handlers.drop_duplicates("parent").merge(calls, on="parent", suffixes=("", "_call"))
    share = pairs["duration_s_call"] / pairs["duration_s"]
    pairs = pairs[(pairs["time"] <= pairs["time_call"]) & share.between(0.5, 1)]
    parent_id, self_s = spans["parent_id"].copy(), spans["self_s"].copy()
    parent_id.iloc[pairs["place_call"]] = pairs["span_id"].to_numpy()
    self_s.iloc[pairs["place"]] = (pairs["duration_s"] - pairs["duration_s_call"]).to_numpy()
    return spans.assign(parent_id=parent_id, self_s=self_s)


def in_order(trace: pd.DataFrame) -> pd.DataFrame:
    """Each span after its parent and its earlier siblings' descendants, with its `depth`."""
    timed = trace.sort_values("time", kind="stable")
    walked = list(walk(parents(timed)))
    return timed.iloc[[place for place, _ in walked]].assign(depth=[depth for _, depth in walked])


def walk(parent: Places) -> Iterator[tuple[int, int]]:
    """Each place with its depth, a parent before its children."""
    children = defaultdict(list)
    for place, above in enumerate(parent.tolist()):
        children[above].append(place)
    pending = [(place, 0) for place in reversed(children[NO_PARENT])]
    while pending:
        place, depth = pending.pop()
        yield place, depth
        pending += [(child, depth + 1) for child in reversed(children[place])]


def attributes(spans: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """A column of text for each of these keys, or for every key.

    >>> attributes(case.spans, "db.system", "service.version")
    """
    cells = spans["attributes"].to_numpy()
    pairs = np.fromiter(chain.from_iterable(cells), object)
    rows = np.repeat(np.arange(len(cells)), np.fromiter(map(len, cells), int))
    numbers, stated = pd.factorize(np.fromiter(map(itemgetter(0), pairs), object))
    number_of = {key: number for number, key in enumerate(stated)}

    def column(key: str) -> Any:
        own = np.flatnonzero(numbers == number_of[key]) if key in number_of else rows[:0]
        places = np.full(len(cells), -1)
        places[rows[own]] = np.arange(len(own))
        return pd.array([*map(itemgetter(1), pairs[own])], "str").take(places, allow_fill=True)

    return pd.DataFrame({key: column(key) for key in keys or stated}, spans.index, copy=False)


def first_of(table: pd.DataFrame, *keys: str) -> pd.Series:
    """Of a table of attributes, each row's first that it has. Conventions have renamed many."""
    found = pd.Series(index=table.index, dtype="str")
    for key in keys:
        found = found.fillna(table[key]) if key in table else found
    return found
