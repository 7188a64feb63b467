"""One look for every chart. Figures are plain JSON, so plotly loads only if asked for."""

import html
import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from markupsafe import Markup

from postmortem import bundled, wording
from postmortem.views.blocks import Bundle, View, markdown_text

Trace = dict[str, Any]
Panel = tuple[str, list[Trace]]

# Okabe and Ito's palette, which colour-blind readers can tell apart, on light and dark alike.
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = (
    "#1f83c4",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#9aa3ad",
)
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY]
PHASE_COLOURS = {"baseline": GREY, "incident": RED, "fixed": BLUE}
_INK, _GRID = "#767f89", "rgba(127,140,155,0.22)"

# The charts hold incident data, so nothing may offer to upload them.
CONFIG = {
    "showSendToCloud": False,
    "displaylogo": False,
    "modeBarButtonsToRemove": ["sendDataToCloud", "sendChartToCloud", "lasso2d", "select2d"],
}


def label(text: object, most: int = 60) -> str:
    """plotly reads HTML in its labels, and `%{...}` in some."""
    return html.escape(wording.clip(str(text), most), quote=False).replace("%{", "%\u200b{")


def wrapped(text: object, width: int = 22) -> str:
    """Broken at spaces, and in a long name after its dots. A number stays whole."""
    lines = [""]
    for piece in re.findall(r"(?:[^ .]|\.(?=\d))*[ .]?", wording.clip(str(text), 3 * width)):
        if lines[-1] and len(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return "<br>".join(label(line.strip(), width + 8) for line in lines)


def values(items: Iterable[Any]) -> list[Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, pd.Timestamp):  # with no zone, or plotly would show the browser's
            return value.tz_convert("UTC").strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
        if isinstance(value, str):
            return value
        return None if pd.isna(value) or not math.isfinite(value) else float(f"{value:.5g}")

    return [plain(value) for value in items]


def line(
    x: Iterable[Any], y: Iterable[Any], name: str, colour: str | None = None, **more: Any
) -> Trace:
    paint = {"line": {"color": colour}, "marker": {"color": colour}} if colour else {}
    return (
        {
            "type": "scatter",
            "mode": "lines",
            "x": values(x),
            "y": values(y),
            "name": label(name, 44),
        }
        | paint
        | more
    )


def dots(
    x: Iterable[Any], y: Iterable[Any], name: str, colour: str | None = None, **more: Any
) -> Trace:
    return line(x, y, name, colour, mode="markers", **more)


def dashed(x: Iterable[Any], y: Iterable[Any], name: str, colour: str = GREY) -> Trace:
    return line(x, y, name, line={"dash": "dash", "color": colour, "width": 1.5})


def lone_line(x: Iterable[Any], y: Iterable[Any], **more: Any) -> Trace:
    """The only trace of a panel, whose title names it."""
    return line(x, y, "", BLUE, showlegend=False, **more)


def here(x: float, y: float) -> Trace:
    """Where a what-if's sliders now stand."""
    return dots([x], [y], "these settings", marker={"size": 11, "color": RED})


def arrow(from_x: float, from_y: float, x: float, y: float) -> dict[str, Any]:
    """An annotation from one marker to another."""
    look = {
        "arrowhead": 2,
        "arrowwidth": 2,
        "arrowcolor": GREY,
        "standoff": 16,
        "startstandoff": 24,
    }
    ends = {"ax": from_x, "ay": from_y, "x": x, "y": y}
    return {"text": "", "axref": "x", "ayref": "y"} | look | ends


def mark_at(place: pd.Timestamp | float) -> dict[str, Any]:
    (x,) = values([place])
    extent = {"x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
    return {"type": "line", "line": {"color": GREY, "dash": "dot", "width": 1}} | extent


def onset_at(time: pd.Timestamp) -> dict[str, Any]:
    look = {"color": RED, "dash": "dash", "width": 1.5}
    return mark_at(time) | {"line": look, "name": "onset", "showlegend": True}


def bars(x: Iterable[Any], y: Iterable[Any], name: str, colour: str = BLUE, **more: Any) -> Trace:
    return {
        "type": "bar",
        "x": values(x),
        "y": values(y),
        "name": label(name, 44),
        "marker": {"color": colour},
    } | more


def log_axis(title: str) -> dict[str, Any]:
    return axis(title, type="log", tickformat=",~r")


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    return {
        "title": {"text": title},
        "gridcolor": _GRID,
        "zerolinecolor": _GRID,
        "automargin": True,
    } | more


@dataclass
class Chart(View):
    caption: str
    traces: Sequence[Trace]
    layout: dict[str, Any]

    @property
    def spec(self) -> dict[str, Any]:
        look = {
            "height": 300,
            "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "font": {"color": _INK, "size": 12, "family": "system-ui, sans-serif"},
            "colorway": PALETTE,
            "legend": {
                "orientation": "h",
                "y": 1,
                "yanchor": "bottom",
                "x": 0,
                "traceorder": "normal",
            },
            "modebar": {"bgcolor": "rgba(0,0,0,0)", "color": _INK},
            "hoverlabel": {"namelength": -1},
        }
        return {"data": list(self.traces), "layout": look | self.layout}

    @property
    def figure(self) -> Any:
        """A plotly Figure to change as you like. Show it with `config=charts.CONFIG`."""
        import plotly.graph_objects as go

        return go.Figure(self.spec)

    def html(self) -> Markup:
        return Markup('<p class="note">{}</p>').format(self.text())

    def markdown(self) -> str:
        return f"*{markdown_text(self.text())} (in the HTML report)*"

    def text(self) -> str:
        return f"Chart: {self.caption}"

    def bundle(self) -> Bundle:
        figure = json.loads(json.dumps(self.spec | {"config": CONFIG}))
        return {
            bundled.PLOTLY_TYPE: figure,
            "text/plain": self.text(),
            bundled.MARKDOWN_TYPE: self.markdown(),
        }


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
