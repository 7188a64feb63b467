"""What is drawn on a chart: lines, dots, bars and arrows, as plotly's JSON."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from postmortem.views.charts.look import BLUE, GREY, RED, label

Trace = dict[str, Any]
Panel = tuple[str, list[Trace]]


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
