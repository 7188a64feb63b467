"""The kinds of chart: two axes, ranked bars, and panels above one another."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from postmortem.views.charts import figures
from postmortem.views.charts.chart import Chart, at_any_width
from postmortem.views.charts.look import LINE_HEIGHT, PALETTE, axis, lines_in, wrapped
from postmortem.views.charts.marks import Panel, Trace, bars

_PANEL_HEIGHT = 95
_TICK_LETTERS = 7  # that a y axis takes from the width
_TIME_LETTERS, _NUMBER_LETTERS = 11, 10  # of a label on the x axis, with the space after it
_MOST_Y_TICKS = 9


def xy(
    caption: str, traces: Sequence[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any
) -> Chart:
    def draw(letters: int) -> Chart:
        axes = {
            "xaxis": _with_ticks(x, traces, "x", letters // _NUMBER_LETTERS),
            "yaxis": _with_ticks(y, traces, "y", _MOST_Y_TICKS),
        }
        return Chart(caption, traces, axes | layout)

    return at_any_width(draw)


def _with_ticks(
    along: dict[str, Any], traces: Sequence[Trace], name: str, most: int
) -> dict[str, Any]:
    """Round values, and few enough to read: on a log axis, plotly labels 2 to 9 in every decade."""
    if along.get("type") != "log":
        return along
    decades = [
        math.log10(value) for trace in traces for value in trace[name] if value and value > 0
    ] or [0]
    span = max(decades) - min(decades)
    steps = (1, 2, 5) if 3 * span <= most else (1,)
    powers = range(math.floor(min(decades)), math.ceil(max(decades)) + 1, 1 + int(span // most))
    return along | {"tickvals": [step * 10.0**power for power in powers for step in steps]}


def ranked(
    caption: str, table: pd.DataFrame, unit: str, colours: Sequence[str] = PALETTE, **layout: Any
) -> Chart:
    """Horizontal bars: a group for each row, top to bottom, and a bar for each column."""
    places = list(range(len(table)))
    traces = [
        bars(table[column], places, str(column), colour, orientation="h", hoverinfo="x+name")
        for column, colour in zip(table.columns, colours, strict=False)
    ]
    bars_height = 15 * (1 if layout.get("barmode") == "stack" else len(traces))

    def draw(letters: int) -> Chart:
        room = min(30, letters // 2)
        names = [wrapped(name, room, 90 // room) for name in table.index]
        y = axis(
            tickvals=places,
            ticktext=names,
            autorange="reversed",
            showgrid=False,
            zeroline=False,
        )
        x = axis(wrapped(unit, letters - room - _TICK_LETTERS, 5))
        row = 10 + max(24, bars_height, LINE_HEIGHT * lines_in(names))
        height = 84 + LINE_HEIGHT * lines_in([x["title"]["text"]]) + len(table) * row
        return xy(caption, traces, x, y, height=height, showlegend=len(traces) > 1, **layout)

    return at_any_width(draw, figures.of_ranks(caption, table, unit))


def _is_large(values: Sequence[float | None]) -> bool:
    return any(each and abs(each) >= 100_000 for each in values)


def panels(caption: str, rows: Sequence[Panel], x_title: str = "UTC", **layout: Any) -> Chart:
    """Charts above one another on one x axis, each headed by what it measures."""
    traces, named = [], set()
    for index, (_, row) in enumerate(rows):
        for trace in row:
            shown = trace.get("showlegend", True) and trace["name"] not in named
            traces.append(
                trace | {"yaxis": _y(index), "legendgroup": trace["name"], "showlegend": shown}
            )
            named.add(trace["name"])

    layout["meta"] = {"panels": [title for title, _ in rows]}
    # In each panel by itself, or a mark would strike through their titles.
    layout["shapes"] = [
        mark
        | {"yref": f"{_y(index)} domain", "legendgroup": mark.get("name")}
        | ({"showlegend": False} if index else {})
        for mark in layout.get("shapes", ())
        for index in range(len(rows))
    ]

    def draw(letters: int) -> Chart:
        ticks = {"nticks": letters // _TIME_LETTERS, "tickangle": 0}
        x = axis(x_title, anchor=_y(len(rows) - 1), **ticks)
        look = {"xaxis": x, "barmode": "stack", "bargap": 0.05}
        return Chart(caption, traces, look | _stacked(rows, letters) | layout)

    return at_any_width(draw, figures.of_panels(rows, x_title))


def _y(index: int) -> str:
    return f"y{index + 1}" if index else "y"


def _stacked(rows: Sequence[Panel], letters: int) -> dict[str, Any]:
    """Each panel's axis, under as much room as its title takes."""
    titles = [wrapped(title, letters - _TICK_LETTERS) for title, _ in rows]
    heights = [_PANEL_HEIGHT + 14 + LINE_HEIGHT * lines_in([title]) for title in titles]
    total = sum(heights)
    layout: dict[str, Any] = {"height": 110 + total, "annotations": []}
    for index, (title, (_, row)) in enumerate(zip(titles, rows, strict=True)):
        bottom = sum(heights[index + 1 :])
        top = (bottom + _PANEL_HEIGHT) / total
        layout[_y(index).replace("y", "yaxis")] = axis(
            domain=[bottom / total, top],
            rangemode="tozero",
            nticks=4,
            # SI's prefixes suit bytes, but would spell half a second as 500m.
            tickformat="~s" if any(_is_large(trace["y"]) for trace in row) else "~r",
        )
        layout["annotations"].append(_heading(title, top))
    return layout


def _heading(title: str, y: float) -> dict[str, Any]:
    place = {"x": 0, "y": y, "xref": "paper", "yref": "paper", "yshift": 2}
    look = {"xanchor": "left", "yanchor": "bottom", "align": "left", "showarrow": False}
    return {"text": f"<b>{title}</b>"} | place | look
