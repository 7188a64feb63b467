"""The controls that the desk's tabs are made of."""

from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets as widgets
from markupsafe import Markup

from postmortem.errors import InputError
from postmortem.evidence.model import Evidence
from postmortem.evidence.settings.store import Change
from postmortem.masking import MASK
from postmortem.views.blocks import Note, framed
from postmortem.views.telling.following import on_save
from postmortem.views.widgets import saving

Changes = Callable[[], Iterable[Change]]  # raises InputError for what is amiss with the form
Saved = tuple[str, Change]  # an entry in words, and what takes it back


def field(label: str, example: str = "", rows: int = 1) -> Any:
    look = {"layout": {"width": "calc(100% - 4px)"}, "style": {"description_width": "7em"}}
    if rows == 1:
        return widgets.Text(description=label, placeholder=example, **look)
    return widgets.Textarea(description=label, placeholder=example, rows=rows, **look)


def needed(control: Any) -> str:
    if not (words := str(control.value).strip()):
        raise InputError(f"not saved: fill in “{control.description}” first")
    return words


def unmasked(words: str) -> str:
    """A box shows the file's words masked, and to save those would lose the real ones."""
    if MASK in words:
        raise InputError(f"not saved: {MASK} hides words; type them again, or edit the file itself")
    return words


def row(*children: Any) -> Any:
    return widgets.HBox(children, layout={"flex_flow": "row wrap"})


class Clerk:
    """Makes the buttons that save, and says on one line what came of the last click."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.status = evidence, widgets.HTML()
        store = evidence.store
        apart = " The evidence itself is not written to." if store.is_outside else ""
        self.say(f"What you save here goes into {store.path}.{apart}")

    def say(self, words: str) -> None:
        self.status.value = framed(Markup('<div role="status">{}</div>').format(Note(words).html()))

    def submit(self, changes: Changes) -> bool:
        before = self.evidence.store.edits
        try:
            self.say(saving.save(self.evidence, *changes()))
        except InputError as error:
            self.say(saving.as_a_sentence(error))
        return self.evidence.store.edits > before

    def button(self, label: str, changes: Changes, clears: Iterable[Any] = ()) -> Any:
        def click(_button: object) -> None:
            if self.submit(changes):
                for control in clears:
                    control.value = ""

        button = widgets.Button(description=label, layout={"width": "auto", "flex": "none"})
        button.on_click(click)
        return button

    def listing(self, entries: Callable[[], Iterable[Saved]]) -> Any:
        """What has been saved, each with a button that takes it back."""

        def line(words: str, undo: Change) -> Any:
            def unless_stale() -> list[Change]:
                if self.evidence.review != drawn:  # an entry's place in the file may have changed
                    draw()
                    raise InputError("nothing was removed: the file had changed, so look again")
                return [undo]

            drawn, text = self.evidence.review, widgets.HTML(framed(Markup.escape(words)))
            return widgets.HBox([self.button("Remove", unless_stale), text])

        def draw() -> None:
            box.children = [line(*each) for each in entries()]

        box = widgets.VBox()
        draw()
        on_save(draw)
        return box
