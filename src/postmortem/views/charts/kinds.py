"""The kinds of chart: two axes, ranked bars, and panels above one another."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from postmortem.views.charts.chart import Chart
from postmortem.views.charts.look import PALETTE, axis, label, wrapped
from postmortem.views.charts.marks import Trace, bars

Panel = tuple[str, list[Trace]]


def xy(
    caption: str, traces: Sequence[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any
) -> Chart:
    axes = {
        f"{name}axis": each | _log_ticks(traces, name) if each.get("type") == "log" else each
        for name, each in (("x", x), ("y", y))
    }
    return Chart(caption, traces, axes | layout)


def _log_ticks(traces: Sequence[Trace], name: str) -> dict[str, Any]:
    """Round values, and few enough to read: plotly would label 2 to 9 in every decade."""
    decades = [
        math.log10(value) for trace in traces for value in trace[name] if value and value > 0
    ] or [0]
    low, high = math.floor(min(decades)), math.ceil(max(decades))
    steps = (1, 2, 5) if high - low <= 3 else (1,)
    return {
        "tickvals": [
            step * 10.0**power
            for power in range(low, high + 1, 1 + (high - low) // 8)
            for step in steps
        ]
    }


def ranked(
    caption: str, table: pd.DataFrame, unit: str, colours: Sequence[str] = PALETTE, **layout: Any
) -> Chart:
    """Horizontal bars: a group for each row, top to bottom, and a bar for each column."""
    places = list(range(len(table)))
    traces = [
        bars(table[column], places, str(column), colour, orientation="h", hoverinfo="x+name")
        for column, colour in zip(table.columns, colours, strict=False)
    ]
    names = axis(
        tickvals=places,
        ticktext=[wrapped(name, 30) for name in table.index],
        autorange="reversed",
        showgrid=False,
        ticklabelstandoff=6,
        zeroline=False,
    )
    rows = 1 if layout.get("barmode") == "stack" else len(traces)
    height = 100 + len(table) * max(34, 15 * rows + 10)
    return xy(
        caption, traces, axis(unit), names, height=height, showlegend=len(traces) > 1, **layout
    )


def _is_large(values: Sequence[float | None]) -> bool:
    return any(each and abs(each) >= 100_000 for each in values)


def panels(caption: str, rows: Sequence[Panel], x_title: str = "UTC", **layout: Any) -> Chart:
    """Charts above one another on one x axis, each headed by what it measures."""
    traces, titles, named = [], [], set()
    each = 1 / len(rows)
    for index, (title, row) in enumerate(rows):
        suffix, top = str(index + 1) if index else "", 1 - index * each
        layout[f"yaxis{suffix}"] = axis(
            domain=[max(top - each, 0), top - 0.24 * each],
            rangemode="tozero",
            nticks=4,
            # SI's prefixes suit bytes, but would spell half a second as 500m.
            tickformat="~s" if any(_is_large(trace["y"]) for trace in row) else "~r",
        )
        titles.append(
            {
                "text": f"<b>{label(title, 80)}</b>",
                "x": 0,
                "y": top - 0.22 * each,
                "xref": "paper",
                "yref": "paper",
                "xanchor": "left",
                "yanchor": "bottom",
                "showarrow": False,
            }
        )
        for trace in row:
            shown = trace.get("showlegend", True) and trace["name"] not in named
            traces.append(
                trace | {"yaxis": f"y{suffix}", "legendgroup": trace["name"], "showlegend": shown}
            )
            named.add(trace["name"])
    layout["xaxis"] = axis(x_title, anchor=f"y{len(rows) if len(rows) > 1 else ''}")
    return Chart(
        caption,
        traces,
        {"height": 110 + 125 * len(rows), "annotations": titles, "barmode": "stack", "bargap": 0.05}
        | layout,
    )
