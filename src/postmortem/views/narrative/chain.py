"""What led to what: a chain for each cause, from what set it off to what users felt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from postmortem import wording
from postmortem.diagnosis.model import Diagnosis, Finding
from postmortem.views.blocks import Answer, Nothing, Part, Reference, Section, View
from postmortem.views.narrative.pins import pins
from postmortem.views.telling import phrases
from postmortem.views.telling.findings import Group, Line, OpenLine
from postmortem.views.telling.following import following
from postmortem.views.telling.stories import Story, one_of_each, stories, weightiest_first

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
    """The proof: for each cause what led to what, and then what the analyst pinned.

    >>> views.chain(diagnosis)
    """
    return following(diagnosis, _proof)


def _proof(diagnosis: Diagnosis) -> View:
    chains = [
        _chain(story) for story in stories(diagnosis) if story.cause.evidence or story.symptoms
    ]
    nothing = None if chains else Nothing("The analysis has no chain of findings to draw.")
    return Section(Part("proof"), *chains, nothing, pins(diagnosis.analyst))


def _chain(story: Story) -> View:
    steps = [_step(story, findings) for findings in _layers(story)]
    firmness = _firmness(story)
    return Section(Chain(steps), Answer(firmness) if firmness else None)


def _layers(story: Story) -> list[list[Finding]]:
    """By height from the end, so that a finding sits right above the one that it leads to."""
    height = dict.fromkeys((each.id for each in story.members), 0)
    if not story.cause.links and phrases.is_the_analysts(story.cause):
        return list(filter(None, [[story.cause], story.symptoms]))
    for _ in story.members:
        for each in story.members:
            above = (height[link.to] + 1 for link in each.links if link.to in height)
            height[each.id] = max(above, default=0)
    ranked = weightiest_first(story.members)
    ranked.sort(key=lambda each: each is not story.cause)
    levels = sorted(set(height.values()), reverse=True)
    return [[each for each in ranked if height[each.id] == level] for level in levels]


def _step(story: Story, findings: Sequence[Finding]) -> Group:
    shown = [e for e in one_of_each(findings) if not _is_an_echo(e, story)] or findings[:1]
    lines = [_line(story, each) for each in shown]
    if rest := [_line(story, each) for each in findings if each not in shown]:
        lines.append(Reference(f"{len(rest)} more that say the same", Section(*rest)))
    return Group(_label(story, findings), lines, findings[0].role)


def _is_an_echo(finding: Finding, story: Story) -> bool:
    """A symptom that is only the line which an earlier step stands on."""
    cited = {(e.file, e.line) for each in (story.cause, *story.mechanism) for e in each.evidence}
    return finding.role == "symptom" and any(
        (e.file, e.line) in cited for e in finding.evidence[:1]
    )


def _label(story: Story, findings: Sequence[Finding]) -> str:
    if story.cause in findings:
        by = f", {phrases.standing(story.cause)}" if story.cause.analyst else ""
        return phrases.heading("Cause", story.cause) + by
    if all(each in story.triggers for each in findings):
        return "Trigger"
    if any(each.role == "symptom" for each in findings):
        return "Symptoms"
    return "Effects" if findings[0].id in story.cause.explains else "Tied to the cause"


def _line(story: Story, finding: Finding) -> View:
    ties = dict.fromkeys(link.because for link in story.links if link.to == finding.id)
    look = OpenLine if finding is story.cause and finding.evidence else Line
    return look(finding, f"Link: {'; '.join(ties)}." if ties else "")


def _firmness(story: Story) -> str:
    if not (links := story.links):
        is_unchecked = story.symptoms and phrases.is_the_analysts(story.cause)
        return "The analysis has not checked that it brings these about." if is_unchecked else ""
    counts = Counter(link.by for link in links)
    caveat = " Timing is not proof." if "time" in counts else ""
    if len(counts) == 1:
        which = "The link" if len(links) == 1 else "Every link"
        return f"{which} rests on {_RESTS_ON[links[0].by]}.{caveat}"
    parts = (f"{_RESTS_ON[by]} ({count})" for by, count in counts.most_common())
    return f"The links rest on {wording.listing(parts, len(_RESTS_ON))}.{caveat}"
