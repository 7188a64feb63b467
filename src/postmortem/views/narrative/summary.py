"""The first screen: the verdict, the impact, and each cause or lead with what to do next."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from markupsafe import Markup

from postmortem import wording
from postmortem.diagnosis import harm_in, recovery
from postmortem.diagnosis.model import Diagnosis, Finding
from postmortem.evidence.model import Evidence
from postmortem.views import phrases
from postmortem.views.blocks import Facts, Note, Section, Title, View, markdown_text
from postmortem.views.findings import Card, Group, Line
from postmortem.views.stories import (
    Story,
    is_of_requests,
    one_of_each,
    stories,
    unexplained,
    untied_changes,
)

NOTES = ("summary", "impact", "customer_impact")  # of incident.toml; the rest go with the actions
QUOTED_LINES = 6  # on the whole screen
MOST_SYMPTOMS, MOST_REASONS = 3, 2
WEIGHTY = ("clock", "copies", "window")
TO_THE_END = 0.95  # of the evidence's span

Fact = tuple[str, str]


@dataclass
class Banner(View):
    diagnosis: Diagnosis

    def html(self) -> Markup:
        verdict = self.diagnosis.verdict
        return Markup('<p class="verdict {}"><b>{}.</b> {}</p>').format(
            verdict, verdict.capitalize(), phrases.verdict(self.diagnosis)
        )

    def markdown(self) -> str:
        words = markdown_text(phrases.verdict(self.diagnosis))
        return f"**{self.diagnosis.verdict.capitalize()}.** {words}"

    def text(self) -> str:
        return f"{self.diagnosis.verdict.capitalize()}. {phrases.verdict(self.diagnosis)}"


def summary(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """The first screen: the verdict, who was harmed and when, and each cause or lead."""
    judged, notes, told = evidence.judged, evidence.review.notes, stories(diagnosis)
    whole = _whole_impact(diagnosis)
    facts = [
        *((note_heading(key), " ".join(notes[key])) for key in NOTES if key in notes),
        ("Measured impact" if "impact" in notes else "Impact", _impact(judged, diagnosis)),
        ("When", _when(judged, diagnosis)),
        *_listed(
            "Not explained" if told else "Symptoms",
            _symptoms(unexplained(diagnosis), whole, MOST_SYMPTOMS),
        ),
    ]
    leads = diagnosis.with_ids(diagnosis.leads)
    # Several causes fill the screen, and the timeline has the changes too.
    changes = [] if told[1:] else phrases.untied(untied_changes(diagnosis))
    return Section(
        Title(evidence.title),
        Banner(diagnosis),
        Facts([fact for fact in facts if fact[1]]),
        *(_cause(story, whole, len(told)) for story in told),
        _leads(*leads) if leads else None,
        Facts(_listed("Changes", changes)) if changes else None,
        Note(_coverage(judged, diagnosis)),
    )


def note_heading(key: str) -> str:
    return key.replace("_", " ").capitalize()


def _listed(heading: str, sentences: Iterable[str]) -> list[Fact]:
    return [("" if place else heading, each) for place, each in enumerate(sentences)]


def _symptoms(symptoms: Sequence[Finding], said: Finding | None, most: int) -> list[str]:
    return [f"{each.title}." for each in one_of_each(symptoms)[:most] if each is not said]


def _cause(story: Story, said: Finding | None, causes: int) -> Card:
    """The more causes share the screen, the less of each is shown."""
    cause, is_alone = story.cause, causes == 1
    behind = [each for each in story.mechanism if each.id not in cause.explains and is_alone][:2]
    facts = [
        *_listed("Set off by", phrases.set_off_by(story)),
        *_listed("Tied to it", (f"{each.title}." for each in behind)),
        *_listed("Explains", _symptoms(story.symptoms, said, 2 if is_alone and not behind else 1)),
        ("How sure", phrases.confidence(cause)),
        ("Next step", cause.next_step),
    ]
    cited = cause.evidence[: 2 if is_alone else 1]
    lines = max(QUOTED_LINES // max(causes, len(cited)), 1)
    excerpts = [phrases.excerpt(each, cause.subject, lines) for each in cited]
    return Card(cause, facts=[fact for fact in facts if fact[1]], excerpts=excerpts)


def _leads(first: Finding, *others: Finding) -> View:
    facts = [("To decide", first.next_step)] if first.next_step else []
    excerpts = [phrases.excerpt(each, first.subject, QUOTED_LINES // 2) for each in first.evidence]
    return Section(
        Card(first, "Lead", facts, excerpts[:1]),
        Group("Other leads", list(map(Line, others))) if others else None,
    )


def _whole_impact(diagnosis: Diagnosis) -> Finding | None:
    """The symptom that is all of the impact, if one is. It adds how the requests failed."""
    felt = list(filter(is_of_requests, diagnosis.with_role("symptom")))
    is_whole = len(felt) == 1 and diagnosis.impact and felt[0].service == diagnosis.impact.service
    return felt[0] if is_whole else None


def _impact(evidence: Evidence, diagnosis: Diagnosis) -> str:
    if diagnosis.verdict in ("healthy", "unknown"):
        return ""
    if whole := _whole_impact(diagnosis):
        return f"{whole.title}."
    counted = phrases.impact(diagnosis.impact) if diagnosis.impact else ""
    if not counted and (entry := harm_in(evidence).entry):
        return f"The requests that {entry} logged show no harm."
    return counted or " ".join(list(_against_the_baseline(evidence))[:2])


def _against_the_baseline(evidence: Evidence) -> Iterator[str]:
    """With no requests to count: the measures that got worse, or with no baseline the first."""
    measures = recovery.measures(evidence).groupby("measure", sort=False)
    for place, (name, rows) in enumerate(measures):
        means, spell = rows.groupby("phase")["value"].mean(), recovery.SPELL[name]
        if "incident" not in means:
            continue
        if means["incident"] > recovery.BETTER * means.get("baseline", math.inf):
            now, before = spell(means["incident"]), spell(means["baseline"])
            yield f"{name}: {now}, against {before} in the baseline."
        elif "baseline" not in means and not place:
            yield f"{name}: {spell(means['incident'])}."


def _span(incident: Evidence) -> tuple[datetime, datetime] | None:
    spans = [reading.span for reading in incident.readings if reading.span and not reading.apart]
    if incident.span or not spans:
        return incident.span
    return min(start for start, _ in spans), max(end for _, end in spans)


def _when(evidence: Evidence, diagnosis: Diagnosis) -> str:
    if not (harm := diagnosis.impact):
        return ""
    sentences = [phrases.when(harm)]
    if not any(each.onset for each in diagnosis.with_role("symptom")):
        sentences.append("It was under way when the evidence begins.")
    if harm.end and (span := _span(evidence.incident)):
        first, last = span
        if datetime.fromisoformat(harm.end) - first >= TO_THE_END * (last - first):
            sentences.append("It had not stopped when the evidence ends.")
    return " ".join(filter(None, sentences))


def _coverage(evidence: Evidence, diagnosis: Diagnosis) -> str:
    """How far the verdict can be trusted: what it saw, and what it did not."""
    span = _span(evidence.incident)
    covers = f"covers {phrases.period(*span)}" if span else "states no times"
    cleared, unchecked = len(diagnosis.ruled_out), len(diagnosis.not_checked)
    sentences = [
        f"The evidence {covers}.",
        f"{wording.count(cleared, 'check')} came back clear, and {unchecked} lacked evidence.",
    ]
    if diagnosis.unread:
        # After a semicolon comes advice, which the appendix has room for.
        reasons = [
            f"{because.partition(';')[0]}: {len(files):,}"
            for because, files in phrases.by_reason(diagnosis.unread).items()
        ]
        sentences.append(
            f"Files not read: {len(diagnosis.unread):,} of {len(evidence.files):,}"
            f" ({'; '.join(reasons[:MOST_REASONS])}), listed in the appendix."
        )
    return " ".join([*sentences, *_assumed(diagnosis)])


def _assumed(diagnosis: Diagnosis) -> Iterator[str]:
    """What could change the order of events, or their counts."""
    weighty = phrases.remarks(each for each in diagnosis.remarks if each.about in WEIGHTY)
    yield from (f"{each}." for each in weighty[:MOST_REASONS])
    if rest := weighty[MOST_REASONS:]:
        yield f"The appendix has {len(rest):,} more such remarks."
    if any(each.about == "utc" for each in diagnosis.remarks):
        yield "Times that state no zone are taken as UTC, unless tz is set."
