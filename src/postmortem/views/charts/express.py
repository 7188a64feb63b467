"""`df.plot()` by plotly express, with our look, and shown as one of our charts."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
import plotly
import plotly.graph_objects as go

from postmortem import wording
from postmortem.views.charts import figures
from postmortem.views.charts.chart import Chart
from postmortem.views.charts.look import LAYOUT, PALETTE, axis

MOST_BARS = 30  # in Markdown

_RENAMED = {"logx": "log_x", "logy": "log_y", "xlim": "range_x", "ylim": "range_y", "bins": "nbins"}
_IN_LAYOUT = {"xlabel": "xaxis_title", "ylabel": "yaxis_title", "legend": "showlegend"}
_IGNORED = {"figsize", "fontsize", "grid", "rot", "sharex", "sharey"}  # the page decides these
_UNNAMED = ("index", "value", "variable")  # as plotly express calls what has no name

_AXIS = axis() | {"title": {"standoff": 10}}  # without it, a title may land among long labels
_TEMPLATE = {"layout": {"colorway": PALETTE, "xaxis": _AXIS, "yaxis": _AXIS}}
_LOOK = {
    "height": 360,
    "margin": {"t": 40},
    "legend": {"yref": "container", "y": 0},  # below, since a title may be above
    "title": {"x": 0, "font": {"size": 14}},
}


class Figure(go.Figure):  # type: ignore[misc]
    """plotly's own would offer to upload itself, and read markup in the evidence."""

    def show(self, *_args: Any, **_options: Any) -> None:
        spec = _as_text(json.loads(self.to_json()))
        Chart(_caption(self), spec["data"], spec["layout"], _in_markdown(self)).show()

    _ipython_display_ = show


def plot(data: pd.DataFrame | pd.Series, kind: str, **options: Any) -> Figure:
    given = {
        _RENAMED.get(name, name): value
        for name, value in options.items()
        if value is not None and name not in _IGNORED
    }
    layout = {place: given.pop(name) for name, place in _IN_LAYOUT.items() if name in given}
    layout["barmode"] = given.get("barmode", "relative" if given.pop("stacked", False) else "group")
    if given.pop("subplots", False):
        given["facet_row"] = data.columns.name or "variable"
    if kind in ("line", "scatter"):
        given.setdefault("render_mode", "svg")  # WebGL needs `eval`, which the report forbids
    figure = Figure(plotly.plot(_flat(data), kind, **{"template": _TEMPLATE} | given))
    for titled in (*figure.select_xaxes(), *figure.select_yaxes(), figure.layout.legend):
        if titled.title.text in _UNNAMED:
            titled.title.text = None
    return figure.update_layout(LAYOUT).update_layout(_LOOK).update_layout(layout)  # type: ignore[no-any-return]


def _caption(figure: Figure) -> str:
    """Its title, or else what it shows by what, so that a pin can tell it from the others."""
    layout = figure.layout
    names = [each.name for each in figure.data if each.name and each.name != "0"]
    what = wording.listing(names) or layout.yaxis.title.text or "values"
    by = f" by {layout.xaxis.title.text}" if layout.xaxis.title.text else ""
    return wording.clip(layout.title.text or what + by)


def _flat(data: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    """plotly express refuses labels of several levels, which `groupby` often leaves."""
    for side, labels in enumerate(data.axes):
        if labels.nlevels > 1:
            data = data.set_axis([", ".join(map(str, each)) for each in labels], axis=side)
    return data


def _as_text(value: Any, key: str = "") -> Any:
    """Any string of the figure may come from the evidence. Only a template needs its own tags."""
    if isinstance(value, dict):
        return {name: _as_text(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_as_text(each, key) for each in value]
    if isinstance(value, str):
        tags = "<(?!br>|/?extra>)" if key.endswith("template") else "<"
        return re.sub(tags, "&lt;", value.replace("&", "&amp;"))
    return value


def _in_markdown(figure: Figure) -> str:
    """Bars as their figures; lines over time or over numbers, as for our own panels."""
    if bars := list(figure.select_traces({"type": "bar"})):
        sides = {e.name: (e.x, e.y) if e.orientation == "h" else (e.y, e.x) for e in bars}
        table = pd.DataFrame(
            {k: pd.Series(*e).groupby(level=0, sort=False).sum() for k, e in sides.items()}
        )
        more = f"\n\nThese are the first {MOST_BARS} of {len(table):,}." * (len(table) > MOST_BARS)
        return (
            figures.of_ranks(
                _caption(figure), table.select_dtypes("number").head(MOST_BARS), "value"
            )
            + more
        )
    lines = [
        {"name": trace.name or "", "x": trace.x, "y": trace.y, "mode": trace.mode}
        for trace in figure.select_traces({"type": "scatter"})
        if np.asarray(trace.x).dtype.kind in "iufM" and np.asarray(trace.y).dtype.kind in "iuf"
    ]
    layout = figure.layout
    return figures.of_panels([(layout.title.text, lines)], layout.xaxis.title.text or "")
