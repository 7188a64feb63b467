"""Views that are widgets while a kernel runs."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from postmortem.views.blocks.view import Bundle, View, Wrapper, framed, is_reporting


class Live(Wrapper):
    """A widget in JupyterLab, and its static form everywhere else.

    A widget dies with its kernel, so the notebook holds both, and the style sheet shows the static
    form for as long as the widget is not there.
    """

    def static(self) -> View:
        raise NotImplementedError

    def widget(self) -> Any:
        raise NotImplementedError

    def inner(self) -> View:
        return self.static()

    def parts(self) -> Sequence[View]:
        return self.static().parts() if is_reporting() else [self]

    def bundle(self) -> Bundle:
        static = self.static()
        still = Markup('<div class="still">{}</div>').format(static.html())
        return View.bundle(static) | {"text/html": framed(still)}

    def display(self, **options: Any) -> Any:
        from IPython.display import display

        self._still = super().display(display_id=True)
        widget = self.widget().add_class("pm-live")
        view = {"model_id": widget.model_id, "version_major": 2, "version_minor": 0}
        bundle = {"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}
        display(bundle, raw=True)  # type: ignore[no-untyped-call]

    def update_still(self) -> None:
        """Bring the static form up to date, so that a reopened notebook shows what was kept."""
        if still := vars(self).get("_still"):
            super().display(display_id=still.display_id, update=True)
