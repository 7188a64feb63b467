"""Chains and cycles of waits. Edges are a series from each waiter to what it waits for."""

from collections.abc import Hashable

import pandas as pd


def heads(edges: pd.Series) -> pd.Series:
    """For each waiter, what is at the end of its chain of waits, unless that is a cycle."""
    waits_for = edges.to_dict()
    head_of: dict[Hashable, Hashable | None] = {}
    for start in waits_for:
        path: dict[Hashable, None] = {}
        at = start
        while at in waits_for and at not in head_of and at not in path:
            path[at], at = None, waits_for[at]
        head_of |= dict.fromkeys(path, None if at in path else head_of.get(at, at))
    return pd.Series(
        {waiter: head for waiter, head in head_of.items() if head is not None}, dtype=object
    )


def cycles(edges: pd.Series) -> pd.Series:
    """For each member of a cycle of waits, the cycle's number, from 1. Bystanders are left out."""
    waits_for = edges.to_dict()
    cycle_of: dict[Hashable, int] = {}
    walked: dict[Hashable, Hashable] = {}
    found = 0
    for start in waits_for:
        at = start
        while at in waits_for and at not in walked:
            walked[at], at = start, waits_for[at]
        if walked.get(at) == start and at not in cycle_of:
            found += 1
            while at not in cycle_of:
                cycle_of[at], at = found, waits_for[at]
    return pd.Series(cycle_of, dtype="int64")
