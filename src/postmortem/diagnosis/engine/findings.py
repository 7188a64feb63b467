"""From observations to findings: the causes first, then their chains, the leads and the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from postmortem import wording
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine import causes, chain, confidence, leads, triggers
from postmortem.diagnosis.engine.causes import Story
from postmortem.diagnosis.engine.kinds import Standing
from postmortem.diagnosis.model import Finding, Impact, Link, Role, Rows, Verdict
from postmortem.diagnosis.observations import Observation

LONGEST_HEADLINE = 390  # characters of subject and title: a finding names one thing
MOST_SYMPTOMS = 3  # of one service: a failing system says the same thing in many ways
MOST_CHANGES = 4  # that merely came first
MOST_CONTEXT = 4  # of one kind
_RESTATE_A_SYMPTOM = (Standing.WORDS, Standing.POINTER)


class Conclusion(NamedTuple):
    findings: tuple[Finding, ...]
    verdict: Verdict
    impact: Impact | None
    leads: tuple[str, ...]
    dismissed_changes: int


def conclude(case: Case, observations: Sequence[Observation]) -> Conclusion:
    observations = _distinct(observations)
    stories = causes.stories(case, observations)
    told: dict[str, Finding] = {}
    for story in stories:
        for finding in _told(case, story, observations):
            told.setdefault(finding.id, finding)
    is_open = bool(stories) and not stories[0].cause
    following = leads.of(case, stories[0]) if is_open else []
    rest = [*following, *_changes(stories, observations), *_context(observations)]
    told |= {each.id: _finding(each, "context") for each in rest if each.id not in told}
    ordered = sorted(told.values(), key=lambda each: each.role != "cause")
    return Conclusion(
        tuple(ordered),
        _verdict(case, ordered),
        case.harm.impact() or _impact(stories),
        tuple(each.id for each in following),
        0,
    )


def _distinct(observations: Sequence[Observation]) -> list[Observation]:
    """What two services logged of one fault is one finding, with both as its evidence."""
    found: dict[str, Observation] = {}
    for each in sorted(observations, key=lambda each: -each.strength):
        first = found.setdefault(each.id, each)
        if first is not each and each.is_mechanism:
            files = {citation.file for citation in first.evidence}
            more = [citation for citation in each.evidence if citation.file not in files]
            found[each.id] = replace(
                first,
                evidence=[*first.evidence, *more][:4],
                symbols=first.symbols | each.symbols,
                routes=first.routes | each.routes,
                end=max(first.end, each.end) if first.end and each.end else None,
            )
    return list(found.values())


def _told(case: Case, story: Story, observations: Sequence[Observation]) -> list[Finding]:
    symptoms = _few(story.harms, MOST_SYMPTOMS, "service")
    tie = None if story.rivals else triggers.best_tie(case, story, observations)
    if (
        tie
        and not (story.cause and story.cause.is_mechanism)
        and tie.firmness
        > (
            0
            if not story.cause
            or tie.fault is story.cause
            or story.cause.standing in _RESTATE_A_SYMPTOM
            else 1
        )
    ):
        story.cause, story.trigger = triggers.as_cause(tie), None
    elif tie:
        story.trigger = tie.change
    if not story.cause:
        return [_finding(each, "symptom") for each in symptoms]
    cause, because = story.cause, tie.because if tie else ""
    members = chain.members(story, symptoms, observations)
    links = chain.links(members, story, because)
    level, basis = confidence.of_cause(story, observations, because)

    def finding(each: Observation) -> Finding:
        role: Role = "symptom" if each.standing is Standing.HARM else "context"
        own = tuple(Link(to.id, *how) for source, to, how in links if source is each)
        found = replace(_finding(each, role), links=own)
        if each is not cause:
            return found
        explains = (
            other.id for other in members if other.stage >= cause.stage and other is not cause
        )
        return replace(found, role="cause", confidence=level, basis=basis, explains=tuple(explains))

    return list(map(finding, members))


def _finding(one: Observation, role: Role) -> Finding:
    level, basis = confidence.of_other(one)
    return Finding(
        id=one.id,
        role=role,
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
        figures={name: float(value) for name, value in one.figures.items() if value == value},
        rows=Rows(one.table, {"service": one.service, **one.where}),
    )


def _few(observations: Sequence[Observation], most: int, by: str) -> list[Observation]:
    seen = Counter[str]()
    kept = []
    for each in observations:
        seen[getattr(each, by)] += each.table != "traffic"
        kept += [each] if seen[getattr(each, by)] <= most else []
    return kept


def _changes(stories: Sequence[Story], observations: Sequence[Observation]) -> list[Observation]:
    """The last one in each service before the harm: a line on the timeline, and no more."""
    onsets = [each.onset for story in stories for each in story.harms if each.onset]
    announced = [
        each
        for each in observations
        if each.standing is Standing.CHANGE and not each.tentative and each.onset
        if onsets and each.onset <= min(onsets)
    ]
    latest = {each.service: each for each in sorted(announced, key=lambda each: each.onset)}
    return [replace(each, next_step="") for each in latest.values()][-MOST_CHANGES:]


def _context(observations: Sequence[Observation]) -> list[Observation]:
    hidden = (Standing.HARM, Standing.CHANGE, *_RESTATE_A_SYMPTOM)
    shown = [each for each in observations if each.standing not in hidden]
    return _few(sorted(shown, key=lambda each: -each.priority), MOST_CONTEXT, "kind")


def _verdict(case: Case, findings: Sequence[Finding]) -> Verdict:
    roles = {each.role for each in findings}
    if roles & {"cause", "symptom"}:
        return "explained" if "cause" in roles else "open"
    could_show_harm = any(map(case.incident.has, ("activity", "metrics", "spark_stages")))
    return "healthy" if could_show_harm else "unknown"


def _impact(stories: Sequence[Story]) -> Impact | None:
    harms = [each for story in stories for each in story.harms]
    if not harms:
        return None
    starts, ends = (
        [t for each in harms if (t := getattr(each, side))] for side in ("onset", "end")
    )
    return Impact(
        harms[0].service,
        min(starts).isoformat() if starts else None,
        max(ends).isoformat() if ends else None,
    )
