"""The widget: it hands the browser a screen to draw, and does what the browser asks."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import traitlets

from postmortem.errors import InputError, printable
from postmortem.views.blocks import asset
from postmortem.views.widgets import saving
from postmortem.views.widgets.explorer import filters
from postmortem.views.widgets.explorer.screen import screen
from postmortem.views.widgets.explorer.trail import Trail
from postmortem.views.widgets.scripted import Scripted

_SCRIPTS = ("elements", "form", "brush", "patterns", "lines", "citations", "panel")


class Panel(Scripted):
    _esm = asset("listen.js") + "\n".join(asset(f"explorer/{name}.js") for name in _SCRIPTS)
    _css = asset("explorer/panel.css")
    shown = traitlets.Dict()

    def __init__(self, trail: Trail, problem: str = "") -> None:
        super().__init__()
        self.trail, self._drawings = trail, count()
        self.on_msg(lambda _panel, request, _buffers: self.answer(request))
        self.draw(problem=problem)

    def draw(self, **remarks: Any) -> None:
        """Each drawing is numbered, as one that equals the last would not be sent."""
        self.shown = screen(self.trail) | remarks | {"number": next(self._drawings)}
        self.tell(self.shown)

    def answer(self, request: Mapping[str, Any]) -> None:
        try:
            remarks = _carry_out(request, self.trail)
        except InputError as error:
            words = printable(str(error)).rstrip(".")
            remarks = {"problem": f"{words[0].upper()}{words[1:]}."}
        is_a_jump = "go_to" in request or "open" in request
        self.draw(answers=request.get("token"), reveal=is_a_jump, **remarks)


def _carry_out(request: Mapping[str, Any], trail: Trail) -> dict[str, Any]:
    """Returns what the browser is to be told besides the new screen."""
    match request:
        case {"search": changes}:
            stated = filters.stated(trail.here.search) | changes
            trail.search(filters.read(stated, trail.source.spans), request.get("around"))
        case {"turn_to": start}:
            trail.turn_to(start)
        case {"go_to": [file, line]}:
            trail.go_to(file, line)
        case {"open": [file, line]}:
            trail.open(file, line)
        case {"back": True}:
            trail.back()
        case {"load": True}:
            trail.has_events = True
        case {"pin": [file, line], "note": note}:
            return {"pinned": printable(saving.pin_line(trail.source.evidence, file, line, note))}
    return {}
