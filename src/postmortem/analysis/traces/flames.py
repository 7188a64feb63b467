"""Spans as the stacks of a flame graph."""

import pandas as pd

from postmortem.analysis.traces.trees import NO_PARENT, parents, unwrapped, walk

DEEPEST = 200  # frames: a loop can make each span the child of the one before

Stack = tuple[str, ...]


def as_stacks(spans: pd.DataFrame) -> pd.DataFrame:
    """A table of stacks of `service: name`, which weigh their spans' self time in milliseconds.

    Children that run at the same time each count in full, so a frame can outweigh its duration.
    """
    spans = unwrapped(spans)
    frames, parent = (spans["service"] + ": " + spans["name"]).tolist(), parents(spans)
    stacks: list[Stack] = [()]
    numbers: dict[tuple[int, str], int] = {}
    number_of, above = [0] * len(spans), parent.tolist()
    for place, _ in walk(parent):
        caller = 0 if above[place] == NO_PARENT else number_of[above[place]]
        number_of[place] = numbers.setdefault((caller, frames[place]), len(stacks))
        if number_of[place] == len(stacks):
            stacks.append((*stacks[caller][: DEEPEST - 1], frames[place]))
    totals = (1000 * spans["self_s"]).groupby(number_of).agg(weight="sum", samples="size")
    found = [stacks[number] for number in totals.index]
    return totals.reset_index(drop=True).assign(
        stack=pd.Series(found, dtype=object),
        leaf=[stack[-1] for stack in found],
        unit="milliseconds",
        profile="wall",
    )


def in_the_mix_of(stacks: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """As if each root operation had been asked for as often as in the other table."""
    factors = (_requests(other) / _requests(stacks)).reindex(stacks["stack"].str[0]).fillna(0)
    return stacks.assign(weight=stacks["weight"] * factors.to_numpy())


def _requests(stacks: pd.DataFrame) -> pd.Series:
    return stacks[stacks["stack"].map(len) == 1].set_index("leaf")["samples"]
