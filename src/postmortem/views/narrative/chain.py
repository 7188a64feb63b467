"""What led to what: a chain for each cause, from what set it off to what users felt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from postmortem import wording
from postmortem.diagnosis.model import Diagnosis, Finding, Link
from postmortem.views import phrases
from postmortem.views.blocks import Answer, Folded, Section, View
from postmortem.views.findings import Group, Line
from postmortem.views.stories import Story, one_of_each, stories, weightiest_first

MOST_LINES = 3  # of a step; the others are folded away

_RESTS_ON = {
    "symbol": "a shared name",
    "thread": "shared threads",
    "blame": "one service's calls to another",
    "route": "a shared route",
    "wording": "shared wording",
    "time": "timing alone",
}


@dataclass
class Chain(View):
    steps: Sequence[View]

    def html(self) -> Markup:
        arrow = Markup('<div class="arrow" aria-label="leads to">↓</div>')
        return arrow.join(step.html() for step in self.steps)

    def markdown(self) -> str:
        return "\n\n↓\n\n".join(step.markdown() for step in self.steps)

    def text(self) -> str:
        return "\n  leads to\n".join(step.text() for step in self.steps)


def chain(diagnosis: Diagnosis) -> View:
    """For each cause, from what set it off to what users felt, with what ties each link."""
    if not (told := stories(diagnosis)):
        return Answer("No cause was found, so there is no chain to draw.")
    return Section(*map(_chain, told))


def _chain(story: Story) -> View:
    steps = [_step(story, findings) for findings in _layers(story)]
    return Section(Chain(steps), Answer(_firmness(story.links, len(story.members))))


def _layers(story: Story) -> list[list[Finding]]:
    """By height from the end, so that a finding sits right above the one that it leads to."""
    height = dict.fromkeys((each.id for each in story.members), 0)
    for _ in story.members:
        for each in story.members:
            above = (height[link.to] + 1 for link in each.links if link.to in height)
            height[each.id] = max(above, default=0)
    ranked = weightiest_first(story.members)
    ranked.sort(key=lambda each: each is not story.cause)
    levels = sorted(set(height.values()), reverse=True)
    return [[each for each in ranked if height[each.id] == level] for level in levels]


def _step(story: Story, findings: Sequence[Finding]) -> Group:
    shown = one_of_each(findings)[:MOST_LINES]
    lines: list[View] = [_line(story, each) for each in shown]
    if rest := [_line(story, each) for each in findings if each not in shown]:
        lines.append(Folded(f"{len(rest)} more", Section(*rest)))
    return Group(_label(story, findings), lines, findings[0].role)


def _label(story: Story, findings: Sequence[Finding]) -> str:
    if story.cause in findings:
        return phrases.heading("Cause", story.cause)
    if all(each in story.triggers for each in findings):
        return "Set off by"
    if any(each.role == "symptom" for each in findings):
        return "Symptoms"
    return "Effects" if findings[0].id in story.cause.explains else "Tied to the cause"


def _line(story: Story, finding: Finding) -> Line:
    ties = dict.fromkeys(link.because for link in story.links if link.to == finding.id)
    return Line(finding, f"Link: {'; '.join(ties)}." if ties else "")


def _firmness(links: Sequence[Link], findings: int) -> str:
    if findings == 1:
        return "No other finding joins the cause."
    if not links:
        return "These findings describe one thing from different sides."
    counts = Counter(link.by for link in links)
    caveat = " Timing is not proof." if "time" in counts else ""
    if len(counts) == 1:
        which = "The link" if len(links) == 1 else "Every link"
        return f"{which} rests on {_RESTS_ON[links[0].by]}.{caveat}"
    parts = (f"{_RESTS_ON[by]} ({count})" for by, count in counts.most_common())
    return f"The links rest on {wording.listing(parts, len(_RESTS_ON))}.{caveat}"
