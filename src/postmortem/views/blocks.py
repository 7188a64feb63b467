"""The pieces that every view is made of. Each can be shown as HTML, as Markdown and as plain text.

Evidence is only ever given to a block as a string, and each form escapes it in its own way.
The plain text is a steady statement of the result: it is what nbval compares.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import pandas as pd
from markupsafe import Markup

from postmortem import bundled
from postmortem.errors import printable, printable_data

Bundle = dict[str, Any]


@cache
def asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text("utf-8")


def is_reporting() -> bool:
    """In a report nobody can move a slider, so widgets give way to their static form."""
    return bundled.REPORT_COMMAND in os.environ


def markdown_text(text: str) -> str:
    return re.sub(
        r"[\\`*\[\]<>|~&$@#]|(?<!\w)_|_(?!\w)|:(?=//)|(?<=www)\.|^[-+=]",
        r"\\\g<0>",
        " ".join(text.split()),
    )


def markdown_code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


class View:
    @property
    def lacks_evidence(self) -> bool:
        return isinstance(self, Missing | Inapplicable)

    def html(self) -> Markup:
        return Markup()

    def markdown(self) -> str:
        return markdown_text(self.text())

    def text(self) -> str:
        return ""

    def bundle(self) -> Bundle:
        style = "" if is_reporting() else f"<style>{asset('blocks.css')}</style>"
        html = f'{style}<div class="pm mathjax_ignore tex2jax_ignore">{self.html()}</div>'
        return {
            "text/html": html,
            "text/plain": self.text(),
            bundled.MARKDOWN_TYPE: self.markdown(),
        }

    def parts(self) -> Sequence["View"]:
        return [self]

    def show(self) -> None:
        from IPython.display import display

        for part in self.parts():
            display(printable_data(part.bundle()), raw=True)  # type: ignore[no-untyped-call]

    def _ipython_display_(self) -> None:
        self.show()

    def __str__(self) -> str:
        return printable(self.text())


class Section(View):
    """Views one after another. None stands for a view that has nothing to show."""

    def __init__(self, *views: View | None) -> None:
        self.views = [part for view in views if view for part in view.parts()]

    def parts(self) -> Sequence[View]:
        return self.views

    def html(self) -> Markup:
        return Markup().join(view.html() for view in self.views)

    def markdown(self) -> str:
        return "\n\n".join(filter(None, (view.markdown() for view in self.views)))

    def text(self) -> str:
        return "\n".join(filter(None, (view.text() for view in self.views)))


@dataclass
class Title(View):
    words: str

    def html(self) -> Markup:
        return Markup("<h1>{}</h1>").format(self.words)

    def markdown(self) -> str:
        return f"# {markdown_text(self.words)}"

    def text(self) -> str:
        return self.words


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


@dataclass
class Missing(View):
    what: str
    capture: str

    def html(self) -> Markup:
        return Markup(
            '<p class="missing">This step needs {}. To capture: <code>{}</code></p>'
        ).format(self.what, self.capture)

    def text(self) -> str:
        return f"This step needs {self.what}. To capture: {self.capture}"


@dataclass
class Inapplicable(View):
    """A step for software that the evidence does not show, and so with nothing to capture."""

    what: str
    software: str

    def html(self) -> Markup:
        return Markup('<p class="missing">{}</p>').format(self.text())

    def text(self) -> str:
        absent = f"the evidence shows no {self.software}"
        return f"This step needs {self.what}, and does not apply: {absent}."


@dataclass
class Absent(View):
    """A whole section that lacks its evidence. The style sheet takes its cell out of sight."""

    reason: View

    def html(self) -> Markup:
        return Markup('<div class="absent">{}</div>').format(self.reason.html())

    def text(self) -> str:
        return self.reason.text()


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


Column = str | tuple[str, Callable[[Any], str]]


class Table(View):
    """`columns` maps each heading to a column's name, or to a name and a way to spell it."""

    def __init__(self, frame: pd.DataFrame, columns: Mapping[str, Column] | None = None) -> None:
        self.frame = frame
        chosen = columns or {name: name for name in frame.columns}
        specs = [(spec, str) if isinstance(spec, str) else spec for spec in chosen.values()]
        cells = [
            ["" if _is_blank(value) else spell(value) for value in frame[name]]
            for name, spell in specs
        ]
        self.headings, self.rows = list(chosen), list(zip(*cells, strict=True))

    def html(self) -> Markup:
        lengths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        kinds = ["brief" if length <= 26 else "long" for length in lengths]
        head = Markup().join(Markup("<th>{}</th>").format(heading) for heading in self.headings)
        cell = Markup('<td class="{}">{}</td>')
        rows = (
            Markup("<tr>{}</tr>").format(Markup().join(map(cell.format, kinds, row)))
            for row in self.rows
        )
        table = Markup(
            '<div class="scroll"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>'
        )
        return table.format(head, Markup().join(rows)) if self.rows else Markup()

    def markdown(self) -> str:
        lines = [" | ".join(map(markdown_text, row)) for row in [self.headings, *self.rows]]
        lines.insert(1, " | ".join(["---"] * len(self.headings)))
        return "\n".join(f"| {line} |" for line in lines) if self.rows else ""

    def text(self) -> str:
        return "\n".join(" | ".join(row) for row in self.rows)


def _is_blank(value: Any) -> bool:
    return not isinstance(value, tuple | list) and bool(pd.isna(value))
