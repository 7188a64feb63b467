"""`[notes]`: what only people know. A few belong on the first screen, and the rest get headings."""

import re

from postmortem.evidence.settings.review import Review
from postmortem.views.blocks import Heading, Passages, Said, Section, View

# The line of the first screen that each key belongs to.
_FIRST_SCREEN = {
    "summary": "summary",
    "impact": "impact",
    "customer impact": "impact",
    "trigger": "trigger",
    "fix": "fix",
    "resolution": "fix",
    "owner": "owner",
    "owners": "owner",
}


def _words(key: str) -> str:
    return re.sub("[_-]", " ", key)


def on_the_first_screen(review: Review, line: str) -> list[str]:
    keys = [key for key in review.notes if _FIRST_SCREEN.get(_words(key).lower()) == line]
    return [Said(text.strip()) for key in keys for text in review.notes[key]]


def under_headings(review: Review) -> View:
    others = [(_words(key), texts) for key, texts in review.notes.items() if any(texts)]
    return Section(
        *(
            Section(Heading(Said(key[:1].upper() + key[1:])), Passages(texts))
            for key, texts in others
            if key.lower() not in _FIRST_SCREEN
        )
    )
