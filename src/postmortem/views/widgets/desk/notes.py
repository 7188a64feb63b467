"""The desk's tab for the severity, the owner and the commonest notes."""

from collections.abc import Iterator
from typing import Any

import ipywidgets as widgets

from postmortem.errors import InputError
from postmortem.evidence.settings import edits
from postmortem.evidence.settings.review import Review
from postmortem.evidence.settings.store import Change
from postmortem.views.telling.following import on_save
from postmortem.views.widgets.desk.form import Clerk, field, row, unmasked

Keys = tuple[str, ...]

_EXAMPLES: dict[Keys, str] = {
    ("severity",): "SEV-2",
    ("owner",): "A team",
    ("notes", "summary"): "What happened, for someone who was not there",
    ("notes", "impact"): "What customers and the business lost",
    ("notes", "trigger"): "What set it off",
    ("notes", "fix"): "What was done, and whether it holds",
    ("notes", "lessons"): "What went well, what went wrong, and where you were lucky",
}


def notes_tab(clerk: Clerk) -> Any:
    boxes = {
        keys: field(keys[-1].capitalize(), example, rows=len(keys))
        for keys, example in _EXAMPLES.items()
    }
    shown: dict[Keys, tuple[str, ...]] = dict.fromkeys(boxes, ())  # as the file had them then

    def typed() -> dict[Keys, str]:
        """Only these are saved: the others show masked text, which must not replace the file's."""
        return {keys: e.value for keys, e in boxes.items() if e.value != "\n".join(shown[keys])}

    def follow_the_file() -> None:
        for keys in boxes.keys() - typed().keys():
            shown[keys] = _written(clerk.evidence.review, keys)
            boxes[keys].value = "\n".join(shown[keys])

    def changes() -> Iterator[Change]:
        if not (new := typed()):
            raise InputError("nothing has changed")
        for keys, words in new.items():
            if (now := _written(clerk.evidence.review, keys)) != shown[keys]:
                shown[keys], boxes[keys].value = now, "\n".join([*now, words])
                raise InputError(f"not saved: the file's {keys[-1]} changed; the box now has both")
            is_a_list = len(now) > 1
            lines = list(filter(None, unmasked(words).splitlines()))
            yield edits.put(*keys, value=lines if is_a_list else words.strip())

    def save(_button: object) -> None:
        if clerk.submit(changes):
            shown.update({keys: (words,) for keys, words in typed().items()})
            follow_the_file()

    follow_the_file()
    on_save(follow_the_file)
    button = widgets.Button(description="Save the notes", layout={"width": "auto"})
    button.on_click(save)
    return widgets.VBox([*boxes.values(), row(button)])


def _written(review: Review, keys: Keys) -> tuple[str, ...]:
    return review.notes.get(keys[1], ()) if keys[1:] else (getattr(review, keys[0]),)
