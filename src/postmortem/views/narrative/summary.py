"""The first screen: the verdict, the impact, each cause or lead, and where the fix stands."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from markupsafe import Markup

from postmortem import wording
from postmortem.bundled import Structure
from postmortem.diagnosis import recovery
from postmortem.diagnosis.model import Diagnosis, Finding
from postmortem.evidence.model import Evidence
from postmortem.views.blocks import Fact, Facts, Note, Said, Section, Title, View, markdown_text
from postmortem.views.narrative import impact, notes, plain
from postmortem.views.narrative.coverage import coverage
from postmortem.views.narrative.pins import pinned_lines
from postmortem.views.narrative.timeline.response import marked
from postmortem.views.telling import decisions, phrases
from postmortem.views.telling.findings import Card, Group, Line
from postmortem.views.telling.following import following
from postmortem.views.telling.stories import (
    Story,
    is_change,
    one_of_each,
    stories,
    unexplained,
    untied_changes,
)
from postmortem.views.widgets.desk import Desk

QUOTED_LINES = 4  # on the whole screen
MOST_SYMPTOMS, MOST_BEHIND = 3, 1


@dataclass
class Banner(View):
    diagnosis: Diagnosis
    words: str

    def html(self) -> Markup:
        verdict = self.diagnosis.verdict
        return Markup('<p class="verdict {}"><b>{}.</b> {}</p>').format(
            verdict, verdict.capitalize(), self.words
        )

    def markdown(self) -> str:
        return f"**{self.diagnosis.verdict.capitalize()}.** {markdown_text(self.words)}"

    def text(self) -> str:
        return f"{self.diagnosis.verdict.capitalize()}. {self.words}"

    def structure(self) -> Structure:
        return {"cause": self.diagnosis.cause.title if self.diagnosis.cause else self.words}


class Byline(Facts):
    """Short facts on one line."""

    def html(self) -> Markup:
        return Markup('<div class="byline">{}</div>').format(super().html())


def summary(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """The first screen of a postmortem; and in JupyterLab, the desk at which you overrule it.

    >>> views.summary(case, diagnosis)
    """
    return Section(following(diagnosis, partial(_screen, evidence)), Desk(evidence))


def _screen(evidence: Evidence, diagnosis: Diagnosis) -> View:
    judged, told = evidence.judged, stories(diagnosis)
    written = partial(notes.on_the_first_screen, evidence.review)
    said = impact.telling_symptom(judged, diagnosis)
    symptoms = _symptoms(unexplained(diagnosis), said, MOST_SYMPTOMS)
    facts = [
        *_listed("Summary", written("summary")),
        *_listed("Impact", [*written("impact"), impact.measured(judged, diagnosis)]),
        *_listed("When", [impact.when(judged, diagnosis)]),
        *_listed("Not explained" if told else "Symptoms", symptoms),
    ]
    aftermath = [
        *_listed("Trigger", _triggers(told, diagnosis, written("trigger"))),
        *_listed("Fix", _fix(evidence, diagnosis, written("fix"))),
        *decisions.facts(diagnosis),
    ]
    leads = diagnosis.with_ids(diagnosis.leads)
    return Section(
        Title(evidence.title),
        _byline(diagnosis, written("owner")),
        Banner(diagnosis, plain.opening(judged, diagnosis)),
        Facts(facts),
        *(_cause(story, diagnosis, said) for story in told),
        _leads(*leads) if leads else None,
        Facts(aftermath),
        Note(coverage(judged, diagnosis)),
    )


def _is_an_incident(diagnosis: Diagnosis) -> bool:
    return diagnosis.verdict in ("explained", "open")


def _byline(diagnosis: Diagnosis, owners: Sequence[str]) -> View | None:
    analyst = diagnosis.analyst
    stated = {
        "Severity": analyst.severity,
        "Owner": ", ".join(filter(None, [analyst.owner, *owners])),
    }
    if not _is_an_incident(diagnosis) and not any(stated.values()):
        return None
    return Byline([(name, Said(words) or "not set") for name, words in stated.items()])


def _listed(heading: str, sentences: Iterable[str]) -> list[Fact]:
    return [("" if place else heading, each) for place, each in enumerate(filter(None, sentences))]


def _symptoms(symptoms: Sequence[Finding], said: Finding | None, most: int) -> list[str]:
    return [f"{each.title}." for each in one_of_each(symptoms) if each is not said][:most]


def _cause(story: Story, diagnosis: Diagnosis, said: Finding | None) -> Card:
    """The more causes share the screen, the less of each is shown."""
    cause, causes = story.cause, len(diagnosis.with_role("cause"))
    # What it explains is the proof's to tell, unless another cause might be taken to explain it.
    explained = _symptoms(story.symptoms, said, 1) if causes > 1 else []
    behind = [e for e in story.mechanism if e.id not in cause.explains and causes == 1]
    facts = [
        *_listed("Tied to it", [f"{each.title}." for each in behind[:MOST_BEHIND]]),
        *_listed("Trigger", phrases.set_off_by(story) if causes > 1 else []),
        *_listed("Explains", explained),
        *_listed("How sure", [phrases.confidence(cause)]),
        *_listed("Next step", [cause.next_step]),
    ]
    proof = cause.evidence or pinned_lines(diagnosis.analyst)
    cited = proof[: 2 if causes == 1 else 1]
    lines = max(QUOTED_LINES // max(causes, len(cited)), 1)
    excerpts = [phrases.excerpt(each, cause.subject, lines) for each in cited]
    return Card(replace(cause, evidence=proof), facts=facts, excerpts=excerpts)


def _triggers(told: Sequence[Story], diagnosis: Diagnosis, written: list[str]) -> list[str]:
    """Of several causes, each has its own."""
    if told[1:] or not _is_an_incident(diagnosis):
        return written
    if said := [*written, *(each for story in told for each in phrases.set_off_by(story))]:
        return said
    if diagnosis.cause and is_change(diagnosis.cause):
        return ["The cause is itself a change."]
    if diagnosis.cause and phrases.is_the_analysts(diagnosis.cause):
        return ["Not recorded."]
    return [phrases.untied(untied_changes(diagnosis))]


def _fix(evidence: Evidence, diagnosis: Diagnosis, written: Sequence[str]) -> list[str]:
    """What people say of it, and what a run after it shows."""
    marks = marked(diagnosis)
    over = [
        f"{mark.capitalize()} at {wording.moment(marks[mark])}."
        for mark in ("mitigated", "resolved")
        if mark in marks
    ]
    said = [*written, Said(" ".join(over))] if over else list(written)
    if evidence.fixed.runs and evidence.incident.runs:
        return [*said, recovery.verdict(evidence, diagnosis, recovery.measures(evidence)).answer]
    return said or (["Not recorded."] if _is_an_incident(diagnosis) else [])


def _leads(first: Finding, *others: Finding) -> View:
    facts = [("To decide", first.next_step)] if first.next_step else []
    excerpts = [phrases.excerpt(each, first.subject, QUOTED_LINES) for each in first.evidence]
    return Section(
        Card(first, "Lead", facts, excerpts[:1]),
        Group("Other leads", list(map(Line, others))) if others else None,
    )
