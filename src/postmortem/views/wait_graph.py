"""The picture of who waits for whom."""

import pandas as pd

from postmortem import wording
from postmortem.views import charts
from postmortem.views.blocks import Note, Section, View

MOST_NODES = 14

_SIDES = {
    0: ("waits for it", charts.BLUE, "circle", "middle left"),
    1: ("holds a lock", charts.RED, "square", "middle right"),
}


def wait_graph(nodes: pd.DataFrame, edges: pd.Series, caption: str, noun: str) -> View:
    """`nodes` has the texts `name`, `family` and `at`. `edges` leads from a waiter's index to its
    holder's, and `noun` is what a node is."""
    placed = _placed(nodes, edges)
    if left_out := len({*edges.index, *edges}) - placed["members"].sum():
        caption += f" There is no room for {wording.count(left_out, f'more {noun}')}."
    return Section(_graph(placed, noun), Note(caption))


def _placed(nodes: pd.DataFrame, edges: pd.Series) -> pd.DataFrame:
    """Holders on the right. On the left, waiters of one family at one place are drawn as one."""
    nodes = nodes.loc[sorted({*edges.index, *edges})]
    nodes = nodes.assign(x=nodes.index.isin(edges).astype(int), target=edges)
    alone = pd.Series(nodes.index, nodes.index).where(nodes["x"] == 1, -1)
    group = nodes.groupby([alone, "family", "at", "target"], dropna=False).ngroup()
    nodes = nodes.assign(members=group.map(group.value_counts()))[~group.duplicated()]
    nodes = nodes.sort_values(["x", "members"], ascending=False, kind="stable").head(MOST_NODES)
    sides = nodes.groupby("x")
    return nodes.assign(y=(sides.cumcount() + 0.5) / sides["x"].transform("size"))


def _graph(nodes: pd.DataFrame, noun: str) -> View:
    pairs = (
        (row, nodes.loc[row.target]) for row in nodes.itertuples() if row.target in nodes.index
    )
    arrows = [charts.arrow(a.x, a.y, int(b["x"]), float(b["y"])) for a, b in pairs]
    traces = [_side(side) for _, side in nodes.groupby("x")]
    axes = {"visible": False, "range": [-1.5, 2.5]}, {"visible": False, "range": [1.1, 0]}
    height = 110 + 90 * int(nodes["x"].value_counts().max())
    return charts.xy(
        f"which {noun} waits for which", traces, *axes, annotations=arrows, height=height
    )


def _side(nodes: pd.DataFrame) -> charts.Trace:
    legend, colour, symbol, beside = _SIDES[nodes["x"].iloc[0]]
    names = nodes["name"].where(
        nodes["members"] == 1, nodes["members"].astype(str) + " × " + nodes["family"]
    )
    text = [
        f"<b>{charts.label(name, 34)}</b><br>{charts.label(at, 40).replace('.', '.<br>', 1)}"
        for name, at in zip(names, nodes["at"], strict=True)
    ]
    sizes = charts.values((16 + 4 * nodes["members"] ** 0.5).clip(upper=44))
    marker = {"size": sizes, "color": colour, "symbol": symbol, "opacity": 1}
    look = {
        "mode": "markers+text",
        "textposition": beside,
        "hoverinfo": "text",
        "cliponaxis": False,
    }
    return charts.line(nodes["x"], nodes["y"], legend, text=text, marker=marker) | look
