"""Findings as cards, each opening on the lines that prove it, and as a chain."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from postmortem.diagnosis.model import Citation, Diagnosis, Finding, Link
from postmortem.views.blocks import Answer, Section, Table, View, markdown_code, markdown_text

NOTHING = "Nothing stands out."


def place(citation: Citation) -> str:
    return citation.file + (f":{citation.line}" if citation.line else "")


@dataclass
class Card(View):
    finding: Finding
    because: Sequence[str] = ()
    quoted: bool = True  # in Markdown, where nothing folds, a finding is quoted only once

    @property
    def tag(self) -> str:
        finding = self.finding
        if finding.role == "cause":
            return f"cause, {finding.confidence} confidence"
        return finding.check if finding.role == "context" else f"symptom: {finding.check}"

    def html(self) -> Markup:
        quote = Markup('<p class="note"><code>{}</code> {}</p><pre>{}</pre>')
        quotes = Markup().join(
            quote.format(place(each), each.note, each.quote) for each in self.finding.evidence
        )
        because = Markup().join(
            Markup('<p class="because">{}</p>').format(each) for each in self.because
        )
        card = Markup(
            '<div class="card {}"><div'
            ' class="tag">{}</div><p>{}</p>{}<details><summary>Evidence</summary>{}</details></div>'
        )
        return card.format(self.finding.role, self.tag, self.finding.title, because, quotes)

    def markdown(self) -> str:
        lines = [f"**{markdown_text(self.tag.capitalize())}.** {markdown_text(self.finding.title)}"]
        lines += map(markdown_text, self.because)
        for each in self.finding.evidence if self.quoted else ():
            lines += [markdown_text(f"{place(each)}, {each.note}:"), markdown_code(each.quote)]
        return "\n\n".join(lines)

    def text(self) -> str:
        return f"[{self.tag}] {self.finding.title}"


@dataclass
class Chain(View):
    layers: Sequence[Sequence[Card]]

    def html(self) -> Markup:
        rows = (
            Markup('<div class="row">{}</div>').format(Markup().join(card.html() for card in layer))
            for layer in self.layers
        )
        return Markup('<div class="arrow" aria-label="leads to">↓</div>').join(rows)

    def markdown(self) -> str:
        return "\n\n↓\n\n".join(Section(*layer).markdown() for layer in self.layers)

    def text(self) -> str:
        return "\n  leads to\n".join(Section(*layer).text() for layer in self.layers)


def in_chain(diagnosis: Diagnosis) -> list[Finding]:
    linked = {link.to for finding in diagnosis.findings for link in finding.links}
    linked |= set(diagnosis.cause.explains if diagnosis.cause else ())
    return [
        each
        for each in diagnosis.findings
        if each.links or each.id in linked or each is diagnosis.cause
    ]


def chain(diagnosis: Diagnosis) -> View:
    """From what set it off to what users felt, with what ties each link to the one before."""
    members = in_chain(diagnosis)
    if not diagnosis.cause:
        return Answer("No cause was found, so there is no chain to draw.")
    # Heights from the end, so that a finding sits right above the one that it leads to.
    height = dict.fromkeys((each.id for each in members), 0)
    for _ in members:
        for each in members:
            height[each.id] = max([0, *(height[link.to] + 1 for link in each.links)])
    layers = [
        [
            Card(each, _ties(each, members), each is not diagnosis.cause)
            for each in members
            if height[each.id] == level
        ]
        for level in range(max(height.values()), -1, -1)
    ]
    links = [link for each in members for link in each.links]
    return Section(Chain(layers), Answer(_firmness(links, len(members))))


def _firmness(links: Sequence[Link], findings: int) -> str:
    if findings == 1:
        return "No other finding joins the cause."
    if not links:
        return "These findings describe one thing from different sides."
    timed = sum(link.by == "time" for link in links)
    if not timed:
        return "Every link rests on a shared name, thread or wording."
    if timed == len(links):
        return "Every link rests on timing, which is not proof."
    return (
        f"Links that rest on a shared name, thread or wording: {len(links) - timed}."
        f" On timing, which is not proof: {timed}."
    )


def _ties(finding: Finding, members: Sequence[Finding]) -> list[str]:
    ties = {
        f"Link: {link.because}.": None
        for each in members
        for link in each.links
        if link.to == finding.id
    }
    return list(ties)


def cards(diagnosis: Diagnosis) -> View:
    nothing = None if diagnosis.findings else Answer(NOTHING)
    return Section(*map(Card, diagnosis.findings), nothing)


def contributing(diagnosis: Diagnosis) -> View:
    """Findings that are outside the leading cause's chain."""
    members = in_chain(diagnosis)
    others = [each for each in diagnosis.findings if each not in members]
    return Section(*map(Card, others)) if others else Answer("Nothing else stands out.")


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
