"""A button beneath each chart of the notebook, which pins the chart as it is zoomed now."""

from typing import Any

import anywidget
import ipywidgets as widgets
from markupsafe import Markup

from postmortem.evidence.model import Evidence
from postmortem.evidence.settings import edits
from postmortem.views.blocks import asset
from postmortem.views.widgets import saving


class _Script(anywidget.AnyWidget):
    _esm, _css = asset("pins.js"), asset("desk.css")


def chart_pins(evidence: Evidence) -> Any:
    """A chart is a plain output with no kernel behind it, so one hidden widget serves them all."""
    # Not answered by message: an anywidget whose script took over 2 s to load hears none.
    script, answer = _Script(), widgets.HTML()

    def pin(_widget: object, asked: dict[str, Any], _buffers: object) -> None:
        said = saving.save(evidence, edits.append("pins", asked["pin"]))
        answer.value = Markup('<span data-answers="{}">{}</span>').format(asked["id"], said)

    script.on_msg(pin)
    return widgets.Box([script, answer], layout={"display": "none"})
