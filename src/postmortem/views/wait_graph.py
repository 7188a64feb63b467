"""The picture of who waits for whom."""

from functools import partial

import pandas as pd

from postmortem import wording
from postmortem.views import charts
from postmortem.views.blocks import Note, Section, Table, View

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
    chart = charts.at_any_width(partial(_graph, placed, noun), _table(placed).markdown())
    return Section(chart, Note(caption))


def _placed(nodes: pd.DataFrame, edges: pd.Series) -> pd.DataFrame:
    """Holders on the right. On the left, waiters of one family at one place are drawn as one."""
    nodes = nodes.loc[sorted({*edges.index, *edges})]
    nodes = nodes.assign(x=nodes.index.isin(edges).astype(int), target=edges)
    alone = pd.Series(nodes.index, nodes.index).where(nodes["x"] == 1, -1)
    group = nodes.groupby([alone, "family", "at", "target"], dropna=False).ngroup()
    nodes = nodes.assign(members=group.map(group.value_counts()))[~group.duplicated()]
    nodes = nodes.sort_values(["x", "members"], ascending=False, kind="stable").head(MOST_NODES)
    many = nodes["members"].astype(str) + " × " + nodes["family"]
    sides = nodes.groupby("x")
    return nodes.assign(
        name=nodes["name"].where(nodes["members"] == 1, many),
        y=(sides.cumcount() + 0.5) / sides["x"].transform("size"),
    )


def _table(nodes: pd.DataFrame) -> Table:
    pairs = nodes.join(nodes.add_suffix("_of_holder"), on="target", how="inner")
    names = {"Waiting": "name", "At": "at", "For": "name_of_holder", "Which is at": "at_of_holder"}
    return Table(pairs, {heading: (name, wording.clip) for heading, name in names.items()})


def _graph(nodes: pd.DataFrame, noun: str, letters: int) -> charts.Chart:
    pairs = (
        (row, nodes.loc[row.target]) for row in nodes.itertuples() if row.target in nodes.index
    )
    arrows = [charts.arrow(a.x, a.y, int(b["x"]), float(b["y"])) for a, b in pairs]
    room = min(34, letters // 3)
    traces = [_side(side, room) for _, side in nodes.groupby("x")]
    hidden = {"visible": False, "fixedrange": True}
    axes = hidden | {"range": [-2, 3]}, hidden | {"range": [1, 0]}
    height = 70 + max(
        len(each["text"]) * max(70, 20 + charts.LINE_HEIGHT * charts.lines_in(each["text"]))
        for each in traces
    )
    return charts.xy(
        f"which {noun} waits for which", traces, *axes, annotations=arrows, height=height
    )


def _side(nodes: pd.DataFrame, room: int) -> charts.Trace:
    legend, colour, symbol, beside = _SIDES[nodes["x"].iloc[0]]
    text = [
        f"<b>{charts.wrapped(name, room - 1)}</b><br>{charts.wrapped(at, room, 4)}"
        for name, at in zip(nodes["name"], nodes["at"], strict=True)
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
