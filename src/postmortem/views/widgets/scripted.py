"""A widget that runs a script of ours in the browser, and can always be heard by it."""

import json
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets


class Scripted(anywidget.AnyWidget):
    """The script reads what `tell` says through `listen`, of `listen.js`.

    An anywidget drops all that the kernel sends it if its script took over two seconds to load,
    as it does while the browser draws a notebook's charts. So a plain widget carries the words.
    """

    carrier = traitlets.Unicode().tag(sync=True)

    def __init__(self) -> None:
        self._carrier = widgets.Label("{}")
        super().__init__(carrier=self._carrier.model_id)

    def tell(self, data: dict[str, Any]) -> None:
        self._carrier.value = json.dumps(data)
