"""A plotly figure as a block."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from postmortem import bundled
from postmortem.views.blocks import Bundle, View, markdown_text
from postmortem.views.charts.look import CONFIG, LAYOUT
from postmortem.views.charts.marks import Trace


@dataclass
class Chart(View):
    caption: str
    traces: Sequence[Trace]
    layout: dict[str, Any]

    @property
    def spec(self) -> dict[str, Any]:
        named = {"meta": {"chart": self.caption}}  # by which a view of it is pinned
        return {"data": list(self.traces), "layout": LAYOUT | self.layout | named}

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
