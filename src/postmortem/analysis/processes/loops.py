"""Walks up cProfile's call graph, to the function that repeats a call."""

from typing import NamedTuple

import pandas as pd

LOOP_FAN_OUT = 4  # calls made for each call received, from which a function counts as a loop


class Graph(NamedTuple):
    """For each function that neither idles nor calls one that does: its figures and its caller."""

    figures: dict[str, tuple[float, float]]  # calls and total seconds
    commonest_caller: dict[str, tuple[str, float]]  # with its calls

    @classmethod
    def of(cls, nodes: pd.DataFrame, links: pd.DataFrame, idlers: set[str]) -> "Graph":
        resting = {*idlers, *links.loc[links["callee"].isin(idlers), "caller"]}
        busy = nodes[~nodes.index.isin(resting)]
        commonest = links.loc[links.groupby("callee")["calls"].idxmax()]
        return cls(
            {row.Index: (row.calls, row.total_s) for row in busy.itertuples()},
            {row.callee: (row.caller, row.calls) for row in commonest.itertuples()},
        )


def up_to_loop(frame: str, calls: float, seconds: float, graph: Graph) -> tuple[list[str], float]:
    """The thin wrappers above a call, ending with the function that repeats it, and how often.

    A server's accept loop also repeats everything beneath it, but it sleeps in between.
    """
    path = []
    while frame in graph.figures and frame not in path:
        path.append(frame)
        received, total_s = graph.figures[frame]
        if (fan_out := calls / max(received, 1)) >= LOOP_FAN_OUT:
            return path, fan_out
        if frame not in graph.commonest_caller or seconds < 0.5 * total_s:
            break
        frame, calls = graph.commonest_caller[frame]
    return [], 1.0


def named_caller(frame: str, links: pd.DataFrame) -> str:
    """The function that a comprehension or a lambda is written in; any other is its own."""
    seen = set()
    while frame.startswith("<") and not frame.startswith("<module>") and frame not in seen:
        seen.add(frame)
        if len(above := links[links["callee"] == frame]):
            frame = above.loc[above["total_s"].idxmax(), "caller"]
    return frame
