"""Views that tell of the diagnosis, and so are drawn anew when the analyst saves a decision."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from postmortem.bundled import Structure
from postmortem.diagnosis import current
from postmortem.diagnosis.model import Diagnosis
from postmortem.views.blocks import View, Wrapper, is_reporting

# A kernel is not told when a cell's output is cleared, so the oldest are let go.
_REDRAWS: deque[Callable[[], object]] = deque(maxlen=100)


def on_save(redraw: Callable[[], object]) -> None:
    _REDRAWS.append(redraw)


def redraw_all() -> None:
    for redraw in _REDRAWS:
        redraw()


def following(diagnosis: Diagnosis, draw: Callable[[Diagnosis], View]) -> View:
    return Following(lambda: draw(current(diagnosis)))


class Following(Wrapper):
    """What `draw` gives now. In JupyterLab that is one output, so it should hold no chart."""

    def __init__(self, draw: Callable[[], View]) -> None:
        self.draw, self.view = draw, draw()

    @property
    def lacks_evidence(self) -> bool:
        return self.view.lacks_evidence

    def inner(self) -> View:
        return self.view

    def structure(self) -> Structure:
        return self.view.structure()

    def parts(self) -> Sequence[View]:
        return self.view.parts() if is_reporting() else [self]

    def display(self, **options: Any) -> Any:
        on_save(partial(self._redraw, super().display(display_id=True).display_id))

    def _redraw(self, output: str) -> None:
        self.view = self.draw()
        super().display(display_id=output, update=True)
