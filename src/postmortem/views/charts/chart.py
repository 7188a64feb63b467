"""A plotly figure as a block."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from markupsafe import Markup

from postmortem import bundled
from postmortem.views.blocks import Bundle, Note, View
from postmortem.views.charts.look import CONFIG, LAYOUT, NARROW, WIDE
from postmortem.views.charts.marks import Trace


@dataclass
class Chart(View):
    """`in_markdown` stands for the picture where there can be none. `narrow` holds what differs
    on a phone, where the report lays it over the figure."""

    caption: str
    traces: Sequence[Trace]
    layout: dict[str, Any]
    in_markdown: str = ""
    narrow: dict[str, Any] = field(default_factory=dict)

    @property
    def spec(self) -> dict[str, Any]:
        named = {"meta": self.layout.get("meta", {}) | {"chart": self.caption}}  # for its pins
        return {"data": list(self.traces), "layout": LAYOUT | self.layout | named}

    @property
    def figure(self) -> Any:
        """A plotly Figure to change as you like. Show it with `config=charts.CONFIG`."""
        import plotly.graph_objects as go

        return go.Figure(self.spec)

    def html(self) -> Markup:
        return Markup('<p class="note">{}</p>').format(self.text())

    def markdown(self) -> str:
        return self.in_markdown

    def text(self) -> str:
        return f"Chart: {self.caption}"

    def bundle(self) -> Bundle:
        figure = json.loads(json.dumps(self.spec | {"config": CONFIG, "narrow": self.narrow}))
        return {
            bundled.PLOTLY_TYPE: figure,
            "text/plain": self.text(),
            bundled.MARKDOWN_TYPE: self.markdown(),
        }


class Remark(Note):
    """What a picture's reader must know of it. Markdown has no picture, and so no remark."""

    def markdown(self) -> str:
        return ""


def at_any_width(draw: Callable[[int], Chart], in_markdown: str = "") -> Chart:
    """`draw` is told how many letters fit across the chart: on a desk, and then on a phone."""
    wide, narrow = draw(WIDE), draw(NARROW)
    return replace(wide, in_markdown=in_markdown, narrow=_changes(wide.spec, narrow.spec))


def _changes(old: Any, new: Any) -> Any:
    """What turns `old` into `new`. The items of a list are named by their index."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        return {k: _changes(old.get(k), each) for k, each in new.items() if each != old.get(k)}
    return new
