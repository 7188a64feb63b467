"""Findings as cards and as lines, each opening on its proof, and the ledger of checks."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from postmortem import wording
from postmortem.diagnosis.model import Citation, Diagnosis, Finding
from postmortem.views import phrases
from postmortem.views.blocks import (
    Answer,
    Facts,
    Section,
    Table,
    View,
    markdown_code,
    markdown_text,
)
from postmortem.views.stories import is_change, unexplained, untied_changes, untold


@dataclass
class Quote(View):
    citation: Citation

    def html(self) -> Markup:
        cited = self.citation
        quote = Markup("<pre>{}</pre>").format(cited.quote) if cited.quote else ""
        source = Markup(
            '<p class="note"><code class="place" data-file="{}" data-line="{}">{}</code> {}</p>'
        )
        return source.format(cited.file, cited.line or "", phrases.place(cited), cited.note) + quote

    def markdown(self) -> str:
        source = markdown_text(f"{phrases.place(self.citation)}, {self.citation.note}:")
        return f"{source}\n\n{markdown_code(self.citation.quote)}"


def _proof(finding: Finding) -> View:
    return Section(*map(Quote, finding.evidence))


@dataclass
class Card(View):
    finding: Finding
    label: str = ""  # in place of its role
    facts: Sequence[tuple[str, str]] = ()
    excerpts: Sequence[Citation] = ()  # the part of its proof that needs no click

    @property
    def tag(self) -> str:
        finding = self.finding
        tag = phrases.heading(self.label or finding.role.capitalize(), finding)
        return f"{tag}, {finding.confidence} confidence" if finding.role == "cause" else tag

    def html(self) -> Markup:
        return Markup(
            '<div class="card {role}"><div class="tag">{tag}</div><p>{title}</p>'
            '<div class="excerpts">{excerpts}</div>'
            "<details><summary>{more}</summary>{proof}</details>{facts}</div>"
        ).format(
            role=self.finding.role,
            tag=self.tag,
            title=self.finding.title,
            excerpts=Section(*map(Quote, self.excerpts)).html(),
            more="The evidence in full" if self.excerpts else "Evidence",
            proof=_proof(self.finding).html(),
            facts=Facts(self.facts).html(),
        )

    def markdown(self) -> str:
        head = f"**{markdown_text(self.tag)}.** {markdown_text(self.finding.title)}"
        return f"{head}\n\n{Section(Facts(self.facts), _proof(self.finding)).markdown()}"

    def text(self) -> str:
        return f"[{self.tag}] {self.finding.title}\n{Facts(self.facts).text()}".rstrip()


@dataclass
class Line(View):
    """A finding among others of its sort."""

    finding: Finding
    aside: str = ""

    def html(self) -> Markup:
        return Markup(
            '<details class="line"><summary><span class="service">{}</span>'
            '<span>{} <span class="note">{}</span></span></summary>{}</details>'
        ).format(self.finding.service, self.finding.title, self.aside, _proof(self.finding).html())

    def markdown(self) -> str:
        places = wording.listing(map(phrases.place, self.finding.evidence))
        return "- " + markdown_text(f"{self.text()} {places and f'See {places}.'}")

    def text(self) -> str:
        service = f"[{self.finding.service}] " if self.finding.service else ""
        return f"{service}{self.finding.title}. {self.aside}".rstrip()


@dataclass
class Group(View):
    label: str
    lines: Sequence[View]
    role: str = "context"

    def html(self) -> Markup:
        return Markup('<div class="card {}"><div class="tag">{}</div>{}</div>').format(
            self.role, self.label, Section(*self.lines).html()
        )

    def markdown(self) -> str:
        return f"**{markdown_text(self.label)}**\n\n{Section(*self.lines).markdown()}"

    def text(self) -> str:
        return f"{self.label}:\n{Section(*self.lines).text()}"


def cards(diagnosis: Diagnosis) -> View:
    """The verdict, and every finding."""
    return Section(Answer(phrases.verdict(diagnosis)), *map(Card, diagnosis.findings))


def contributing(diagnosis: Diagnosis) -> View:
    """The findings that nothing ties to a cause."""
    context = [each for each in untold(diagnosis) if each.role == "context"]
    sorts = {
        "Harm that no cause explains": unexplained(diagnosis),
        "Changes that nothing ties to the harm": untied_changes(diagnosis),
        "Also seen": [each for each in context if not is_change(each)],
    }
    groups = [Group(label, list(map(Line, found))) for label, found in sorts.items() if found]
    return Section(*groups) if groups else Answer("Nothing else stands out.")


def ruled_out(diagnosis: Diagnosis) -> View:
    """The ledger of hypotheses that were tested and cleared."""
    if not diagnosis.ruled_out:
        return Answer("No hypothesis could be cleared with this evidence.")
    return Table(
        pd.DataFrame(diagnosis.ruled_out), {"Hypothesis": "check", "Cleared because": "because"}
    )


def not_checked(diagnosis: Diagnosis) -> View:
    if not diagnosis.not_checked:
        return Answer("Every check had the evidence that it needs.")
    table = (
        pd.DataFrame(diagnosis.not_checked)
        .groupby("capture", sort=False, as_index=False)["check"]
        .agg("; ".join)
    )
    return Table(table, {"Not checked": "check", "To capture": "capture"})
