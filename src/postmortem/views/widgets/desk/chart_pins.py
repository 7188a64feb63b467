"""A button beneath each chart of the notebook, which pins the chart as it is zoomed now."""

from typing import Any

import anywidget

from postmortem.evidence.model import Evidence
from postmortem.evidence.settings import edits
from postmortem.views.blocks import asset
from postmortem.views.widgets import saving


class ChartPins(anywidget.AnyWidget):
    """A chart is a plain output with no kernel behind it, so this one widget serves them all."""

    _esm, _css = asset("pins.js"), asset("desk.css")

    def __init__(self, evidence: Evidence) -> None:
        def pin(_widget: object, view: dict[str, Any], _buffers: object) -> None:
            self.send({"said": saving.save(evidence, edits.append("pins", view))})

        super().__init__()
        self.on_msg(pin)
