"""A button beneath each chart of the notebook, which pins the chart as it is zoomed now."""

from typing import Any

from postmortem.evidence.model import Evidence
from postmortem.evidence.settings import edits
from postmortem.views.blocks import asset
from postmortem.views.widgets import saving
from postmortem.views.widgets.scripted import Scripted


class ChartPins(Scripted):
    """A chart is a plain output with no kernel behind it, so this one widget serves them all."""

    _esm, _css = asset("listen.js") + asset("pins.js"), asset("desk.css")

    def __init__(self, evidence: Evidence) -> None:
        def pin(_widget: object, asked: dict[str, Any], _buffers: object) -> None:
            said = saving.save(evidence, edits.append("pins", asked["pin"]))
            self.tell({"id": asked["id"], "said": said})

        super().__init__()
        self.on_msg(pin)
