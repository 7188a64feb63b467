"""How a widget writes to `incident.toml`: only on a click that says so, and saying where."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from postmortem.errors import InputError
from postmortem.evidence.model import Evidence
from postmortem.evidence.settings import edits
from postmortem.evidence.settings.store import Change
from postmortem.masking import MASK, mask_all
from postmortem.views.blocks import Note, framed
from postmortem.views.telling.following import redraw_all

_BEGINNING = 80  # characters of a pinned line, which is enough for its time and its first words


def workbook_evidence() -> Evidence | None:
    """For a view that is given none: the notebook's `case`, or else the last that it named."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    named = [shell.user_ns.get("case"), *reversed(shell.user_ns.values())] if shell else []
    return next((each for each in named if isinstance(each, Evidence)), None)


def save(evidence: Evidence, *changes: Change) -> str:
    """Make the changes, and redraw the sections that tell of them. Returns what to say."""
    try:
        evidence.store.edit(*changes)
    except InputError as error:
        return as_a_sentence(error)
    redraw_all()
    return f"Saved in {evidence.store.path}."


def as_a_sentence(error: InputError) -> str:
    return f"{str(error)[0].upper()}{str(error)[1:]}."


def pin_line(evidence: Evidence, file: str, line: int, note: str) -> str:
    (quote,) = mask_all([(evidence.whole or evidence).quote(file, line)], evidence.store.known)
    begins = quote.partition(MASK)[0][:_BEGINNING]
    pin = {"file": file, "line": line, "begins": begins, "note": note}
    return save(evidence, edits.append("pins", pin))


def kept(name: str, evidence: Evidence | None = None) -> dict[str, Any]:
    """What a `KeepButton` of this name saved. People can edit it, so trust none of it."""
    evidence = evidence or workbook_evidence()
    return dict(evidence.review.views.get(name, {})) if evidence else {}


class KeepButton:
    """Saves `state()` as `[views."name"]`, for the next run and the report. Show its `box`.

    The state is what differs from the view's defaults, in TOML's types.
    """

    def __init__(
        self,
        name: str,
        state: Callable[[], Mapping[str, Any]],
        evidence: Evidence | None = None,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        import ipywidgets as widgets

        self.name, self.state, self.then = name, state, then
        self.evidence = evidence or workbook_evidence()
        self.button = widgets.Button(description="Keep for the report", layout={"width": "auto"})
        self.button.on_click(self._keep)
        self.status = widgets.HTML()
        self.box = widgets.HBox([self.button, self.status] if self.evidence else [])
        self.changed()

    def changed(self) -> None:
        """Call it whenever the state may have changed."""
        self.button.disabled = self.state() == kept(self.name, self.evidence)
        self._say("" if self.button.disabled else "The report does not have this view yet.")

    def _keep(self, _button: object) -> None:
        assert self.evidence
        said = save(self.evidence, edits.put("views", self.name, value=dict(self.state())))
        self.then()
        self.changed()
        self._say(said)

    def _say(self, words: str) -> None:
        self.status.value = framed(Note(words).html()) if words else ""
