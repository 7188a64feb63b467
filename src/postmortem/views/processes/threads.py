"""Who waits for whom, and how full the pools are."""

import pandas as pd

from postmortem import wording
from postmortem.analysis.processes import threads
from postmortem.evidence.model import Evidence
from postmortem.symbols import short
from postmortem.views import charts
from postmortem.views.blocks import Column, Note, Section, Table, View
from postmortem.views.outcomes import Check, outcomes
from postmortem.views.sections import needs

MOST_NODES, MOST_FAMILIES, MOST_DUMPS = 14, 6, 8

_ARROW = {
    "text": "",
    "axref": "x",
    "ayref": "y",
    "arrowhead": 2,
    "arrowwidth": 2,
    "arrowcolor": charts.GREY,
    "standoff": 16,
    "startstandoff": 24,
}
_SIDES = {
    0: ("waits for it", charts.BLUE, "circle", "middle left"),
    1: ("holds a lock", charts.RED, "square", "middle right"),
}


@needs("threads")
def waits(evidence: Evidence) -> View:
    """The dump with the most waiters as a picture, then each family of threads across dumps."""
    dumps = threads.with_activity(evidence.incident.threads, evidence.code)
    edges = pd.concat([threads.blockers(dumps), threads.likely_blockers(dumps, evidence.code)])
    judged = outcomes(evidence, Check.DEADLOCK, Check.LOCK_CONTENTION)
    if edges.empty:
        return Section(_pools(evidence), judged)
    by_dump = dumps.loc[edges.index].groupby(threads.dump_keys(dumps))
    edges = edges[max(by_dump.groups.values(), key=len)]
    owner, waiting = dumps.loc[edges.mode()[0]], edges.value_counts().max()
    where = f", which is in {short(owner['at'])}" if pd.notna(owner["at"]) else ""
    who = wording.count(waiting, "thread waits", "threads wait")
    drawn = f"Drawn from {owner['file']}, where {who} for {owner['thread']}{where}."
    nodes = _nodes(dumps, edges)
    if left_out := len({*edges.index, *edges}) - nodes["threads"].sum():
        drawn += f" There is no room for {wording.count(left_out, 'more thread')}."
    return Section(_graph(nodes), Note(drawn), _pools(evidence), judged)


def _nodes(dumps: pd.DataFrame, edges: pd.Series) -> pd.DataFrame:
    """Holders on the right. On the left, waiters of one family at one place are drawn as one."""
    nodes = dumps.loc[sorted({*edges.index, *edges})]
    nodes = nodes.assign(
        x=nodes.index.isin(edges).astype(int), target=edges, at=nodes["at"].fillna("")
    )
    alone = pd.Series(nodes.index, nodes.index).where(nodes["x"] == 1, -1)
    group = nodes.groupby([alone, "family", "at", "target"], dropna=False).ngroup()
    nodes = nodes.assign(threads=group.map(group.value_counts()))[~group.duplicated()]
    nodes = nodes.sort_values(["x", "threads"], ascending=False, kind="stable").head(MOST_NODES)
    sides = nodes.groupby("x")
    return nodes.assign(y=(sides.cumcount() + 0.5) / sides["x"].transform("size"))


def _graph(nodes: pd.DataFrame) -> View:
    pairs = (
        (row, nodes.loc[row.target]) for row in nodes.itertuples() if row.target in nodes.index
    )
    arrows = [
        _ARROW | {"ax": a.x, "ay": a.y, "x": int(b["x"]), "y": float(b["y"])} for a, b in pairs
    ]
    traces = [_side(side) for _, side in nodes.groupby("x")]
    axes = {"visible": False, "range": [-1.5, 2.5]}, {"visible": False, "range": [1.1, 0]}
    height = 110 + 90 * int(nodes["x"].value_counts().max())
    return charts.xy("who waits for whom", traces, *axes, annotations=arrows, height=height)


def _side(nodes: pd.DataFrame) -> charts.Trace:
    legend, colour, symbol, beside = _SIDES[nodes["x"].iloc[0]]
    names = nodes["thread"].where(
        nodes["threads"] == 1, nodes["threads"].astype(str) + " × " + nodes["family"]
    )
    text = [
        f"<b>{charts.label(name, 34)}</b><br>{charts.label(short(at), 40).replace('.', '.<br>', 1)}"
        for name, at in zip(names, nodes["at"], strict=True)
    ]
    sizes = charts.values((16 + 4 * nodes["threads"] ** 0.5).clip(upper=44))
    marker = {"size": sizes, "color": colour, "symbol": symbol, "opacity": 1}
    look = {
        "mode": "markers+text",
        "textposition": beside,
        "hoverinfo": "text",
        "cliponaxis": False,
    }
    return charts.line(nodes["x"], nodes["y"], legend, text=text, marker=marker) | look


def _pools(evidence: Evidence) -> View:
    dumps = evidence.incident.threads
    table = threads.pools(dumps[dumps["stack"].map(len) > 0], evidence.code)  # not the JVM's own
    families = table.groupby(["source", "family"], sort=False)[["threads", "busy", "blocked"]]
    largest = families.max().sum(axis="columns").nlargest(MOST_FAMILIES).index

    def in_turn(counts: list[int]) -> str:
        return ", ".join(map(str, counts[:MOST_DUMPS])) + (
            f" … {counts[-1]}" if counts[MOST_DUMPS:] else ""
        )

    columns: dict[str, Column] = {
        **({"Source": "source"} if table["source"].nunique() > 1 else {}),
        "Family" if len(largest) == families.ngroups else "Largest families": "family",
        "Threads in each dump": ("threads", in_turn),
        "Busy": ("busy", in_turn),
        "Waiting for a lock": ("blocked", in_turn),
    }
    return Table(families.agg(list).loc[largest].reset_index(), columns)
