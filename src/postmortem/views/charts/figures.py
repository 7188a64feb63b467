"""A chart's figures as a Markdown table, for the reader who has no picture."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import humanize
import numpy as np
import pandas as pd

from postmortem import wording
from postmortem.views.blocks import markdown_text
from postmortem.views.charts.look import unlabelled
from postmortem.views.charts.marks import Panel, Trace

Place: TypeAlias = float | pd.Timestamp

STEPS, GAP, LENGTH = "▁▂▃▄▅▆▇█", "·", 30
_MISSED = 2.5  # times the usual distance between two samples, for some to be missing


def of_ranks(caption: str, table: pd.DataFrame, unit: str) -> str:
    units = [f"{name} ({unit})" for name in table] if len(table.columns) > 1 else [unit]
    rows = [
        [wording.clip(str(name)), *("" if pd.isna(each) else wording.number(each) for each in row)]
        for name, *row in table.itertuples()
    ]
    headings = [caption[:1].upper() + caption[1:], *units]
    return _table([[*map(markdown_text, row)] for row in [headings, *rows]])


def of_panels(panels: Sequence[Panel], x_title: str) -> str:
    """A row a series, all over one span."""
    drawn = [
        (_name(title, trace), points, trace)
        for title, traces in panels
        for trace in traces
        if (points := _points(trace)).count()
    ]
    if not drawn:
        return ""
    start = min(points.index[0] for _, points, _ in drawn)
    end = max(points.index[-1] for _, points, _ in drawn)
    rows = [
        [
            markdown_text(name),
            _amount(points.min()),
            _amount(points.max()),
            f"`{sparkline(points, start, end, joined=trace.get('mode') != 'markers')}`",
        ]
        for name, points, trace in drawn
    ]
    headings = ["Series", "Least", "Most", markdown_text(_span(start, end, x_title))]
    gaps = f"\n\nA dot ({GAP}) stands where there is no value."
    return _table([headings, *rows]) + gaps * any(GAP in row[-1] for row in rows)


def of_zoomed(figure: Mapping[str, Any]) -> str:
    """What is in view of a figure that `panels` made. Empty for any other."""
    layout, panels = figure["layout"], []
    x = layout.get("xaxis", {})
    for index, title in enumerate(layout["meta"].get("panels", ())):
        own = (e for e in figure["data"] if e["yaxis"] == f"y{index + 1 if index else ''}")
        panels.append((title, [_within(e, x.get("range")) for e in own if "visible" not in e]))
    return of_panels(panels, x.get("title", {}).get("text", ""))


def _within(trace: Trace, ends: Sequence[Any] | None) -> Trace:
    """plotly spells times so that they sort as text."""
    pairs = zip(trace["x"], trace["y"], strict=True)
    kept = [(x, y) for x, y in pairs if not ends or _is_between(x, *ends)]
    return trace | {"x": [x for x, _ in kept], "y": [y for _, y in kept]}


def _is_between(x: Any, start: Any, end: Any) -> bool:
    are_alike = x is not None and len({isinstance(each, str) for each in (x, start, end)}) == 1
    return are_alike and bool(start <= x <= end)


def sparkline(points: pd.Series, start: Place, end: Place, *, joined: bool) -> str:
    """From zero to the most. Each letter shows the value in its part of the span that is farthest
    from the median, so that spikes and dips survive. A `joined` value lasts until the next is due.
    """
    x = np.asarray((points.index - start) / (end - start) if end > start else [0] * len(points))
    first = last = np.minimum(x * LENGTH, LENGTH - 1).astype(int)
    if joined and len(distances := np.diff(np.unique(x))):
        is_due = np.diff(x) <= _MISSED * np.median(distances)
        last = np.maximum(first, np.append((first[1:] - 1) * is_due, 0))
    floor = min(points.min(), 0)
    heights = ((points - floor) / (points.max() - floor or 1)).to_numpy()
    oddness = np.abs(heights - np.nanmedian(heights))
    letters = [GAP] * LENGTH
    for point in np.argsort(oddness)[: points.count()]:  # the oddest is written last
        for place in range(first[point], last[point] + 1):
            letters[place] = STEPS[round(heights[point] * (len(STEPS) - 1))]
    return "".join(letters)


def _name(title: str, trace: Trace) -> str:
    own = unlabelled(trace["name"]) if trace.get("showlegend", True) else ""
    return ", ".join(wording.clip(each) for each in (title, own) if each)


def _points(trace: Trace) -> pd.Series:
    x = pd.Index(trace["x"])
    x = pd.to_datetime(x, format="ISO8601", errors="coerce") if x.dtype == "str" else x
    points = pd.Series(trace["y"], x, dtype=float)
    return points.where(np.isfinite(points))[x.notna()].sort_index(kind="stable")


def _span(start: Place, end: Place, x_title: str) -> str:
    if isinstance(start, pd.Timestamp) and isinstance(end, pd.Timestamp):
        day = "" if start.date() == end.date() else f"{end:%Y-%m-%d} "
        return f"{start:%Y-%m-%d %H:%M:%S} to {day}{end:%H:%M:%S}" + " UTC" * (x_title == "UTC")
    return f"{x_title} {wording.number(start)} to {wording.number(end)}"


def _amount(value: float) -> str:
    """A chart keeps five digits, so no more are spelt."""
    return humanize.intword(int(value), "%.3g") if abs(value) >= 100_000 else wording.number(value)


def _table(rows: Sequence[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|" + " --- |" * len(rows[0]), *body]) if body else ""
