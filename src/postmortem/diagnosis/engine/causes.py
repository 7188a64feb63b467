"""What is wrong there? For each harm, the best explanation on its trail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine import blame, ties
from postmortem.diagnosis.engine.blame import Trail
from postmortem.diagnosis.engine.kinds import KINDS, Stage, Standing
from postmortem.diagnosis.observations import Observation

LATE_SHARE = 0.3  # of the harm had passed: what begins after that came of it
_NEVER_EXPLAIN = (Standing.HARM, Standing.CONTEXT, Standing.CHANGE)
_ONLY_POINT = (Standing.POINTER, Standing.LEAD)

Observations = Sequence[Observation]


@dataclass(frozen=True)
class Story:
    """Harms that belong together, and what they come to."""

    harms: Observations
    trail: Trail
    fitting: Observations  # whatever could bring them about, the best first
    cause: Observation | None = None
    rivals: Observations = ()  # explanations that fit alike, so that none is the cause
    trigger: Observation | None = None
    tied_by: str = ""  # what ties a change to the fault


def stories(case: Case, observations: Observations) -> list[Story]:
    """One for each fault: two that have nothing to do with each other are two causes."""
    harms = [each for each in observations if each.standing is Standing.HARM]
    harms.sort(key=lambda each: (each.priority, each.strength), reverse=True)
    found: list[Story] = []
    while harms:
        story = _story(case, harms, observations)
        harms = [each for each in harms if each not in story.harms]
        for index, earlier in enumerate(found):
            if joined := _joined(earlier, story, observations):
                found[index] = joined
                break
        else:
            found.append(story)
    return found or _outright_faults(case, observations)


def _story(case: Case, harms: Observations, observations: Observations) -> Story:
    """Begin with the gravest harm, and take in those that its trail passes."""
    first, trail = harms[0], blame.follow(case, harms[0], observations)
    own = [first] + [
        each
        for each in harms[1:]
        if each.service in trail
        and blame.is_meanwhile(case, each, first)
        and not ties.are_on_other_routes(each, first)
    ]
    # Where requests were harmed, errors in a log are its symptoms, and call for no cause.
    felt = [each for each in own if each.is_of_requests == first.is_of_requests]
    fitting = _ranked(_fitting(case, felt, trail, observations), trail, observations)
    answers = [each for each in fitting if _is_an_answer(case, each, trail, fitting)]
    if rivals := [each for each in answers[1:] if _fits_alike(case, answers[0], each, trail)]:
        return Story(own, trail, fitting, rivals=[answers[0], *rivals])
    return Story(own, trail, fitting, next(iter(answers), None))


def _fitting(
    case: Case, harms: Observations, trail: Trail, observations: Observations
) -> list[Observation]:
    """On the trail; and beyond its ends, only if all that is on it merely points further."""
    able = [each for each in observations if each.standing not in _NEVER_EXPLAIN]
    direct = [each for each in able if any(_fits(case, each, harm) for harm in harms)]
    # A leak fails no request by itself, but it brings about what does.
    behind = [
        each
        for each in able
        if each.is_mechanism
        and not each.is_logged
        and any(each.service == other.service and each.brings_about(other) for other in direct)
    ]
    found = blame.where_traces_point(case, list(dict.fromkeys([*direct, *behind])))
    on_it = [each for each in found if each.service in trail]
    if any(each.standing not in _ONLY_POINT for each in on_it):
        return on_it
    return on_it + [each for each in found if each.service in trail.doubted and not each.is_logged]


def _fits(case: Case, one: Observation, harm: Observation) -> bool:
    if not one.brings_about(harm) or not blame.is_meanwhile(case, one, harm):
        return False
    if one.standing is Standing.MECHANISM and one.onset and harm.is_of_requests and harm.onset:
        lasted = case.harm.end - harm.onset
        if one.onset - harm.onset > max(case.harm.lag + case.harm.just_before, LATE_SHARE * lasted):
            return False
    return one.standing is Standing.LEAD or not ties.are_on_other_routes(one, harm)


def _ranked(fitting: Observations, trail: Trail, observations: Observations) -> list[Observation]:
    def merit(one: Observation) -> tuple[float, ...]:
        below = [
            each
            for each in fitting
            if each.service in trail.below(one.service) and each.standing is not Standing.LEAD
        ]
        # A service that blames one with a fault of its own is its victim, whatever else ails it.
        blamed = (each for each in below if each.service in trail.known.below(one.service))
        is_victim = any(e.is_mechanism and e.is_logged and not one.brings_about(e) for e in blamed)
        agreeing = ties.evidence_kinds(ties.mechanism(one, observations))
        support = len(agreeing) if KINDS[one.kind].priority > KINDS["own-words"].priority else 0
        return not is_victim, one.priority, not below, not one.tentative, support, one.strength

    return sorted(fitting, key=merit, reverse=True)


def _is_an_answer(case: Case, one: Observation, trail: Trail, fitting: Observations) -> bool:
    if one.standing is Standing.LEAD or any(_comes_of(one, other, trail) for other in fitting):
        return False
    if one.standing is not Standing.POINTER or not case.harm.felt:
        return True
    # A pointer is the answer only where it names something that the evidence goes no further into.
    if one.blames:
        return one.blames not in trail
    return bool(one.symbols) and not trail.blames.get(one.service)


def _comes_of(one: Observation, other: Observation, trail: Trail) -> bool:
    if other.kind in KINDS[one.kind].yields_to:
        return one.service == other.service
    is_deeper = other.service in trail.below(one.service)
    return other.brings_about(one) and (is_deeper or other.priority > one.priority)


def _fits_alike(case: Case, best: Observation, other: Observation, trail: Trail) -> bool:
    """Two mechanisms of one priority that began together, in services that blame neither."""
    is_as_good = best.is_mechanism and other.is_mechanism and best.priority == other.priority
    are_apart = best.subject != other.subject and not trail.known.joins(best.service, other.service)
    came_first = best.onset and other.onset and best.onset + case.harm.lag < other.onset
    return is_as_good and are_apart and not came_first


def _joined(earlier: Story, later: Story, observations: Observations) -> Story | None:
    """The two as one, unless the later has a cause of its own."""
    harms = [*earlier.harms, *later.harms]
    if not _is_another(later, earlier, observations):
        return replace(earlier, harms=harms)
    # Errors that only point somewhere yield to a fault that a log names outright.
    is_weak = (
        not earlier.cause or earlier.cause.standing is Standing.POINTER or earlier.cause.tentative
    )
    return replace(later, harms=harms) if is_weak and not harms[0].is_of_requests else None


def _is_another(story: Story, earlier: Story, observations: Observations) -> bool:
    """It has a cause of its own, which the earlier one neither is nor brings about."""
    cause, known = story.cause, earlier.cause
    if cause is None or cause.tentative or cause.standing in (Standing.POINTER, Standing.SUSPECT):
        return False
    if known is None:
        return cause.is_mechanism and cause not in earlier.fitting
    if cause in ties.mechanism(known, observations) or known.brings_about(cause):
        return False
    return cause.is_mechanism or story.harms[0].is_of_requests or cause.service not in earlier.trail


def _outright_faults(case: Case, observations: Observations) -> list[Story]:
    """With no harm in sight, only what is wrong in any system."""
    faults = [
        each
        for each in observations
        if each.standing in (Standing.PROOF, Standing.FAULT)
        # Work that got dearer behind an entry whose users felt nothing is no incident.
        and not (each.stage is Stage.WORK and case.harm.entry not in ("", each.service))
    ]
    trail = Trail({each.service: [] for each in observations}, [])
    found: list[Observation] = []
    for fault in _ranked(faults, trail, observations):
        if not any(_is_part_of(fault, earlier, observations) for earlier in found):
            found.append(fault)
    return [Story([], trail, faults, fault) for fault in found]


def _is_part_of(fault: Observation, earlier: Observation, observations: Observations) -> bool:
    is_lesser = earlier.brings_about(fault) or fault.priority < KINDS["regression"].priority
    is_tied = fault in ties.mechanism(earlier, observations)
    return is_tied or (fault.service == earlier.service and is_lesser)
