"""Stacks merged into a tree, as column arrays. Built a level at a time, so depth costs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from postmortem.analysis.series import Values
from postmortem.symbols import canonical

ROOT, NARROW = "all", "(narrow frames)"


@dataclass(frozen=True)
class CallTree:
    """Node 0 is the root, and a parent comes before its children."""

    frames: list[str]
    frame: Values
    parent: Values
    own: Values  # a row a node, and a column a profile
    total: Values

    def pruned(self, most: int) -> "CallTree":
        """The widest nodes. What is cut from beneath a node becomes one `NARROW` child of it."""
        if len(self.parent) <= most:
            return self
        width = self.total.max(axis=1)
        keep = np.zeros(len(width), bool)
        keep[np.argsort(-width, kind="stable")[: most // 2]] = True
        numbers = np.cumsum(keep) - 1
        cut = np.flatnonzero(~keep & keep[self.parent])
        holders, which = np.unique(numbers[self.parent[cut]], return_inverse=True)
        lost = np.column_stack([np.bincount(which, column) for column in self.total[cut].T])
        used, frame = np.unique(self.frame[keep], return_inverse=True)
        return CallTree(
            [*(self.frames[index] for index in used), NARROW],
            np.concatenate([frame, np.full(len(holders), len(used))]),
            np.concatenate([numbers[self.parent[keep]], holders]),
            np.concatenate([self.own[keep], lost]),
            np.concatenate([self.total[keep], lost]),
        )


def call_tree(profiles: Sequence[pd.DataFrame]) -> CallTree:
    stacks = [stack for profile in profiles for stack in profile["stack"]]
    lengths = np.fromiter(map(len, stacks), int, len(stacks))
    codes, spellings = pd.factorize(np.fromiter(chain.from_iterable(stacks), object, lengths.sum()))
    merged, frames = pd.factorize(np.array([ROOT, *map(canonical, spellings)], object))
    codes, starts = merged[1:][codes], np.cumsum(lengths) - lengths

    at, going = np.zeros(len(stacks), np.int64), np.arange(len(stacks))
    levels, edges = [np.zeros(1, np.int64)], [0, 1]
    for depth in range(lengths.max(initial=0)):
        going = going[lengths[going] > depth]
        which, keys = pd.factorize(at[going] * len(frames) + codes[starts[going] + depth])
        at[going] = edges[-1] + which
        levels.append(keys)
        edges.append(edges[-1] + len(keys))
    parent, frame = np.divmod(np.concatenate(levels), len(frames))

    bounds = pairwise(np.cumsum([0, *map(len, profiles)]))
    columns = [
        np.bincount(at[a:b], p["weight"], len(parent))
        for p, (a, b) in zip(profiles, bounds, strict=True)
    ]
    own = np.column_stack(columns)
    total = own.copy()
    for start, stop in reversed(list(pairwise(edges[1:]))):
        np.add.at(total, parent[start:stop], total[start:stop])
    return CallTree(list(frames), frame, parent, own, total)
