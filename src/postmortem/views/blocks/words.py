"""Blocks of words."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from postmortem.bundled import Structure
from postmortem.views.blocks.markdown import markdown_code, markdown_text
from postmortem.views.blocks.view import View


@dataclass
class Title(View):
    words: str

    def html(self) -> Markup:
        return Markup("<h1>{}</h1>").format(self.words)

    def markdown(self) -> str:
        return f"# {markdown_text(self.words)}"

    def text(self) -> str:
        return self.words

    def structure(self) -> Structure:
        return {"title": self.words}


class Answer(View):
    """The result of a section, in sentences. Empty ones are left out."""

    def __init__(self, *sentences: str) -> None:
        self.sentences = sentences

    def html(self) -> Markup:
        return Markup('<p class="answer">{}</p>').format(self.text())

    def text(self) -> str:
        return " ".join(" ".join(self.sentences).split())


@dataclass
class Note(View):
    """An aside, with a command if there is one. It may vary by machine, so it has no plain text."""

    words: str
    command: str = ""

    def html(self) -> Markup:
        command = Markup("<pre>{}</pre>").format(self.command) if self.command else ""
        return Markup('<p class="note">{}</p>{}').format(self.words, command)

    def markdown(self) -> str:
        return markdown_text(self.words) + (
            f"\n\n{markdown_code(self.command)}" if self.command else ""
        )


class Hint(Note):
    """How to read or work a view. It speaks to the analyst, so the report leaves it out."""

    def structure(self) -> Structure:
        return {"omit": "always"}


@dataclass
class Facts(View):
    """Names and their values. A value with no name goes on from the one before."""

    facts: Sequence[tuple[str, str]]

    def html(self) -> Markup:
        pairs = (Markup("<dt>{}</dt><dd>{}</dd>").format(*fact) for fact in self.facts)
        return Markup("<dl>{}</dl>").format(Markup().join(pairs)) if self.facts else Markup()

    def markdown(self) -> str:
        return "\n".join(
            (f"- **{markdown_text(name)}:** " if name else "  ") + markdown_text(value)
            for name, value in self.facts
        )

    def text(self) -> str:
        return "\n".join(f"{name}: {value}" if name else f"  {value}" for name, value in self.facts)


@dataclass
class Folded(View):
    """Detail that opens on a click."""

    label: str
    view: View

    def html(self) -> Markup:
        return Markup("<details><summary>{}</summary>{}</details>").format(
            self.label, self.view.html()
        )

    def markdown(self) -> str:
        return f"{markdown_text(self.label)}:\n\n{self.view.markdown()}"
