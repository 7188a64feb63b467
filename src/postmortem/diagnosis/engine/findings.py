"""From observations to findings: the causes first, then their chains, the leads and the rest."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from postmortem import wording
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine import causes, chain, confidence, leads, triggers
from postmortem.diagnosis.engine.causes import Observations, Story
from postmortem.diagnosis.engine.harm import Harm
from postmortem.diagnosis.engine.kinds import SEEN_AS, Standing
from postmortem.diagnosis.model import Finding, Impact, Link, Rows, Verdict
from postmortem.diagnosis.observations import Observation

LONGEST_HEADLINE = 390  # characters of subject and title: a finding names one thing
MOST_SYMPTOMS = 3  # from one service's logs: a failing system says the same thing in many ways
MOST_CONTEXT = 4  # of one kind
MOST_CITATIONS = 4


class Conclusion(NamedTuple):
    findings: tuple[Finding, ...]
    verdict: Verdict
    impact: Impact | None
    leads: tuple[str, ...]
    blame: tuple[tuple[str, str], ...]


def conclude(case: Case, observed: Observations, dismissed: Collection[str] = ()) -> Conclusion:
    """What is dismissed, by its id, is as if no rule had seen it."""
    observations = [each for each in _distinct(observed) if each.id not in dismissed]
    stories = [
        triggers.with_trigger(case, s, observations) for s in causes.stories(case, observations)
    ]
    following = leads.of(case, stories[0]) if stories and not stories[0].cause else []
    following = [each for each in following if each.id not in dismissed]
    told = [finding for story in stories for finding in _told(story, observations)]
    told += map(as_finding, [*following, *_changes(stories, observations), *_context(observations)])
    first: dict[str, Finding] = {}
    for each in sorted(told, key=lambda each: each.role != "cause"):
        first.setdefault(each.id, each)
    return Conclusion(
        tuple(first.values()),
        _verdict(stories),
        _undismissed(case.harm, observed, dismissed).impact() or _impact(stories),
        tuple(each.id for each in following),
        tuple(dict.fromkeys(step for story in stories for step in _blame(story))),
    )


def _undismissed(harm: Harm, observed: Observations, dismissed: Collection[str]) -> Harm:
    gone = {(e.service, e.kind) for e in observed if e.id in dismissed and e.is_of_requests}
    felt = [each for each in harm.felt if (harm.entry, each.kind) not in gone]
    return replace(harm, harmed={**harm.harmed, harm.entry: felt})


def _blame(story: Story) -> list[tuple[str, str]]:
    """The steps from the gravest harm to its cause; or with none, all that it leads to."""
    if not story.harms:
        return []
    start, trail = story.harms[0].service, story.trail
    reached = [start, *trail.below(start)]
    if story.cause:
        end = story.cause.service
        reached = [name for name in reached if name == end or end in trail.below(name)]
    return [(name, each) for name in reached for each in trail.blames[name] if each in reached]


def _distinct(observations: Observations) -> list[Observation]:
    """What several lines or services say of one fault is one finding, with each as its evidence."""
    found: dict[str, Observation] = {}
    for each in sorted(observations, key=lambda each: (each.tentative, -each.strength)):
        first = found.setdefault(each.id, each)
        if first is not each and each.is_mechanism:
            files = {citation.file for citation in first.evidence}
            more = [citation for citation in each.evidence if citation.file not in files]
            found[each.id] = replace(
                first,
                evidence=[*first.evidence, *more][:MOST_CITATIONS],
                symbols=first.symbols | each.symbols,
                routes=first.routes | each.routes,
                more_tables=first.more_tables | each.more_tables | {each.table},
                end=max(first.end, each.end) if first.end and each.end else None,
            )
    return list(found.values())


def _told(story: Story, observations: Observations) -> list[Finding]:
    symptoms = _few(story.harms, MOST_SYMPTOMS, lambda e: e.id if e.is_of_requests else e.service)
    if not story.cause:
        return list(map(as_finding, symptoms))
    members = chain.members(story, symptoms, observations)
    cause, *others = members
    steps = chain.links(story, members)

    def linked(each: Observation) -> Finding:
        links = (Link(to.id, *how) for source, to, how in steps if source is each)
        is_answered = each is not cause and each.kind in SEEN_AS.get(cause.kind, ())
        next_step = "" if is_answered else each.next_step
        return replace(as_finding(each), links=tuple(links), next_step=next_step)

    level, basis = confidence.of_cause(story, observations)
    explains = tuple(
        each.id for each in others if each.stage >= cause.stage and each is not story.trigger
    )
    leading = replace(linked(cause), role="cause", confidence=level, basis=basis, explains=explains)
    return [leading, *map(linked, others)]


def as_finding(one: Observation) -> Finding:
    level, basis = confidence.of_other(one)
    return Finding(
        id=one.id,
        role="symptom" if one.standing is Standing.HARM else "context",
        confidence=level,
        subject=one.subject,
        title=wording.clip(one.title, LONGEST_HEADLINE - len(one.subject)),
        evidence=tuple(one.evidence),
        explains=(),
        next_step=one.next_step,
        check=one.check,
        basis=basis,
        onset=None if one.onset is None else one.onset.isoformat(),
        end=None if one.end is None else one.end.isoformat(),
        kind=one.kind,
        service=one.service,
        instance=one.instance,
        figures={name: float(value) for name, value in one.figures.items() if math.isfinite(value)},
        rows=Rows(one.table, {"service": one.service, **one.where}),
    )


def _few(
    observations: Observations, most: int, key: Callable[[Observation], str]
) -> list[Observation]:
    seen, kept = Counter[str](), []
    for each in observations:
        seen[key(each)] += 1
        kept += [each] if seen[key(each)] <= most else []
    return kept


def _changes(stories: Sequence[Story], observations: Observations) -> list[Observation]:
    """The last one in each service before the harm: a line on the timeline, and no more."""
    onsets = [each.onset for story in stories for each in story.harms if each.onset]
    before = [
        each
        for each in observations
        if each.standing is Standing.CHANGE and not each.tentative
        if each.onset and onsets and each.onset <= min(onsets)
    ]
    told = {story.trigger.service for story in stories if story.trigger}
    before = [each for each in before if each.service not in told]
    before.sort(key=attrgetter("onset"), reverse=True)
    latest = _few(before, 1, lambda each: each.service)[:MOST_CONTEXT]
    return [replace(each, next_step="") for each in reversed(latest)]


def _context(observations: Observations) -> list[Observation]:
    shown = [each for each in observations if each.stands_alone]
    return _few(
        sorted(shown, key=lambda each: -each.priority), MOST_CONTEXT, lambda each: each.kind
    )


def _verdict(stories: Sequence[Story]) -> Verdict:
    if not stories:
        return "healthy"
    return "explained" if any(story.cause for story in stories) else "open"


def _impact(stories: Sequence[Story]) -> Impact | None:
    """Where no requests were seen: who and when, and how many if a counter tells."""
    harms = [each for story in stories for each in story.harms]
    if not harms:
        return None
    start = min((each.onset.isoformat() for each in harms if each.onset), default=None)
    end = max((each.end.isoformat() for each in harms if each.end), default=None)
    figures = harms[0].figures if harms[0].table == "metrics" else {}
    counts = {name: int(figures[name]) for name in ("requests", "failed") if name in figures}
    return Impact(harms[0].service, start, end, **counts)
