"""Who waits for whom, and how full the pools are."""

from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis import threads
from postmortem.evidence.model import Evidence
from postmortem.symbols import short
from postmortem.views import charts
from postmortem.views.blocks import Answer, Column, Section, Table, View
from postmortem.views.sections import needs

MOST_GROUPS = 14


@needs("threads")
def waits(evidence: Evidence) -> View:
    """The dump with the most waiters as a picture, then each family of threads across dumps."""
    dumps = threads.with_activity(evidence.incident.threads, evidence.code)
    edges, pools = threads.blockers(dumps), _pools(evidence)
    if edges.empty:
        return Section(pools, Answer("No thread waits for a lock that another holds."))
    keys = threads.dump_keys(dumps)
    worst = dumps.loc[edges.index].groupby(keys).size().idxmax()
    edges = edges[(dumps.loc[edges.index, keys] == worst).all(axis="columns")]
    owner = dumps.loc[edges.value_counts().index[0]]
    cycles = threads.deadlocks(dumps.loc[list({*edges.index, *edges})])
    where = f", which is in {short(owner['at'])}" if pd.notna(owner["at"]) else ""
    answer = (
        f"In {owner['file']},"
        f" {wording.count((edges == owner.name).sum(), 'thread waits', 'threads wait')} for"
        f" {owner['thread']}{where}."
    )
    deadlocked = (
        f" {len(cycles)} threads are deadlocked." if len(cycles) else " There is no deadlock."
    )
    return Section(wait_graph(dumps, edges), pools, Answer(answer + deadlocked))


def wait_graph(dumps: pd.DataFrame, edges: pd.Series) -> View:
    """Holders on the right, and waiters of one family at one place drawn as one."""
    holders = set(edges)
    nodes = dumps.loc[sorted({*edges.index, *holders})].assign(
        target=edges, at=lambda table: table["at"].fillna("")
    )
    nodes["group"] = [
        str(i) if i in holders else f"{row.family} {row.at} {row.target}"
        for i, row in zip(nodes.index, nodes.itertuples(), strict=True)
    ]
    groups = (
        nodes.reset_index()
        .groupby("group", sort=False)
        .agg(
            size=("thread", "size"),
            **{name: (name, "first") for name in ("index", "thread", "family", "at", "target")},
        )
    )
    groups["holds"] = groups["index"].isin(holders)
    groups = groups.sort_values(["holds", "size"], ascending=False, kind="stable").head(MOST_GROUPS)
    groups["y"] = (groups.groupby("holds").cumcount() + 0.5) / groups.groupby("holds")[
        "size"
    ].transform("size")
    places = {row["index"]: (int(row["holds"]), row["y"]) for _, row in groups.iterrows()}
    arrows: list[dict[str, Any]] = [
        {
            "x": places[row["target"]][0],
            "y": places[row["target"]][1],
            "ax": places[row["index"]][0],
            "ay": row["y"],
            "axref": "x",
            "ayref": "y",
            "text": "",
            "arrowhead": 2,
            "arrowwidth": 2,
            "arrowcolor": charts.GREY,
            "standoff": 16,
            "startstandoff": 24,
        }
        for _, row in groups.iterrows()
        if row["target"] in places
    ]
    traces = []
    for holds, side in groups.groupby("holds"):
        names = [
            row.thread if row.size == 1 else f"{row.size} × {row.family}"
            for row in side.itertuples()
        ]
        text = [
            f"<b>{charts.label(name, 34)}</b><br>{charts.label(short(at), 40)}"
            for name, at in zip(names, side["at"], strict=True)
        ]
        marker = {
            "size": charts.values((16 + 4 * side["size"] ** 0.5).clip(upper=44)),
            "color": charts.RED if holds else charts.BLUE,
            "symbol": "square" if holds else "circle",
            "opacity": 1,
        }
        traces.append(
            charts.line(
                [int(holds)] * len(side),
                side["y"],
                "holds a lock" if holds else "waits for it",
                mode="markers+text",
                text=text,
                textposition="bottom center",
                marker=marker,
                hoverinfo="text",
                cliponaxis=False,
            )
        )
    height = 110 + 90 * int(groups["holds"].value_counts().max())
    return charts.xy(
        "who waits for whom",
        traces,
        {"visible": False, "range": [-0.45, 1.45]},
        {"visible": False, "range": [1.1, 0]},
        annotations=arrows,
        height=height,
    )


def _pools(evidence: Evidence) -> View:
    dumps = evidence.incident.threads  # those with no stack are the JVM's own
    table = threads.pools(dumps[dumps["stack"].map(len) > 0], evidence.code)
    series = (
        table.groupby(["source", "family"], sort=False)[["threads", "busy", "blocked"]]
        .agg(list)
        .reset_index()
    )
    largest = series.loc[(series["threads"].map(max) + series["busy"].map(max)).nlargest(6).index]

    def in_turn(counts: list[int]) -> str:
        return ", ".join(map(str, counts[:8]))

    counts: dict[str, Column] = {
        "Threads in each dump": ("threads", in_turn),
        "Busy": ("busy", in_turn),
        "Waiting for a lock": ("blocked", in_turn),
    }
    return Table(
        largest,
        ({"Source": "source"} if table["source"].nunique() > 1 else {})
        | {"Family": "family"}
        | counts,
    )
