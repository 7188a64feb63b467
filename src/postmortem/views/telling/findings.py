"""Findings as cards and as lines, each opening on its proof."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from postmortem import wording
from postmortem.diagnosis.model import Citation, Finding
from postmortem.views.blocks import (
    Facts,
    Reference,
    Section,
    View,
    markdown_code,
    markdown_text,
)
from postmortem.views.telling import phrases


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
        quote = self.citation.quote
        source = markdown_text(self.text().partition("\n")[0])
        return f"{source}\n\n{markdown_code(quote)}" if quote else source

    def text(self) -> str:
        cited = self.citation
        source = ": ".join(filter(None, [phrases.place(cited), " ".join(cited.note.split())]))
        return f"{source}\n{cited.quote}".rstrip()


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
        return f"{tag}, {phrases.standing(finding)}" if finding.role == "cause" else tag

    def html(self) -> Markup:
        label = "The evidence in full" if self.excerpts else "Evidence"
        proof = Reference(label, _proof(self.finding)).html() if self.finding.evidence else ""
        return Markup(
            '<div class="card {role}"><div class="tag">{tag}</div><p>{title}</p>'
            '<div class="excerpts">{excerpts}</div>{proof}{facts}</div>'
        ).format(
            role=self.finding.role,
            tag=self.tag,
            title=self.finding.title,
            excerpts=Section(*map(Quote, self.excerpts)).html(),
            proof=proof,
            facts=Facts(self.facts).html(),
        )

    def markdown(self) -> str:
        head = f"**{markdown_text(self.tag)}.** {markdown_text(self.finding.title)}"
        # A summary's cause has its lines under the proof, and Markdown cannot fold them away.
        is_proved_later = self.excerpts and self.finding.role == "cause"
        quotes = () if is_proved_later else map(Quote, self.excerpts or self.finding.evidence)
        return f"{head}\n\n{Section(*quotes, Facts(self.facts)).markdown()}".rstrip()

    def text(self) -> str:
        return f"[{self.tag}] {self.finding.title}\n{Facts(self.facts).text()}".rstrip()


@dataclass
class Line(View):
    """A finding among others of its sort."""

    finding: Finding
    aside: str = ""
    attributes = ""

    def html(self) -> Markup:
        finding = self.finding
        return Markup(
            '<details class="line"{}><summary><span class="service">{}</span><span>{}'
            ' <span class="note">{} <span class="on-paper">{}</span></span></span></summary>{}'
            "</details>"
        ).format(
            self.attributes,
            finding.service,
            finding.title,
            self.aside,
            self.places,
            _proof(finding).html(),
        )

    @property
    def places(self) -> str:
        places = wording.listing(dict.fromkeys(map(phrases.place, self.finding.evidence)))
        return places and f"See {places}."

    def markdown(self) -> str:
        return "- " + markdown_text(f"{self.text()} {self.places}")

    def text(self) -> str:
        service, title = self.finding.service, self.finding.title
        where = "" if service in title else f"In {service}: "
        return f"{where}{title}. {self.aside}".rstrip()


class OpenLine(Line):
    """With its proof in view."""

    attributes = " open"

    def markdown(self) -> str:
        words = f"{self.finding.title}. {self.aside}"
        return f"{markdown_text(words)}\n\n{_proof(self.finding).markdown()}"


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
