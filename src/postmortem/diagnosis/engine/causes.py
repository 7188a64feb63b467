"""What is wrong there? For each harm, the best explanation on its trail."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine import blame, chain
from postmortem.diagnosis.engine.blame import Trail
from postmortem.diagnosis.engine.kinds import KINDS, Standing
from postmortem.diagnosis.observations import Observation

LATE_SHARE = 0.3  # of the harm had passed: what begins after that came of it
_NEVER_EXPLAIN = (Standing.HARM, Standing.CONTEXT, Standing.CHANGE)
_OUTRIGHT = (Standing.PROOF, Standing.FAULT)
_ORDINARY = ("regression", "allocation", "small-calls", "wasteful-code", "spinning-thread")


@dataclass
class Story:
    """Harms that belong together, and what they come to."""

    harms: list[Observation]
    trail: Trail
    fitting: list[Observation]  # whatever could bring them about, the best first
    cause: Observation | None = None
    trigger: Observation | None = None
    rivals: list[Observation] = field(default_factory=list)  # explanations that fit alike


def stories(case: Case, observations: Sequence[Observation]) -> list[Story]:
    """One for each fault: two that have nothing to do with each other are two causes."""
    harms = [each for each in observations if each.standing is Standing.HARM]
    harms.sort(key=lambda each: (each.priority, each.strength), reverse=True)
    found: list[Story] = []
    while harms:
        story = _story(case, harms, observations)
        harms = [each for each in harms if each not in story.harms]
        same = next(
            (earlier for earlier in found if not _is_another(story, earlier, observations)), None
        )
        if same is None:
            found.append(story)
        else:
            same.harms += story.harms
    return found or _outright_faults(case, observations)


def _story(case: Case, harms: Sequence[Observation], observations: Sequence[Observation]) -> Story:
    """Begin with the gravest harm, and take in those that its trail passes."""
    first, trail = harms[0], blame.follow(case, harms[0], observations)
    along = [
        each for each in harms if each.service in trail and blame.is_meanwhile(case, each, first)
    ]
    own = [each for each in along if each is first or not _are_on_other_routes(each, first)]
    # Errors in a log are only symptoms of harm to requests, and cannot call for a cause of their own.
    felt = [each for each in own if (each.table == "traffic") == (first.table == "traffic")]
    fitting = _fitting(case, felt, trail, observations)
    answers = [each for each in fitting if _is_an_answer(case, each, trail, fitting)]
    rivals = [each for each in answers[1:] if _fits_alike(case, answers[0], each, trail)]
    if rivals:
        return Story(own, trail, fitting, rivals=[answers[0], *rivals])
    return Story(own, trail, fitting, next(iter(answers), None))


def _are_on_other_routes(one: Observation, other: Observation) -> bool:
    """A proxy may strip a prefix, so routes are compared by their ends."""
    shared = (a.endswith(b) or b.endswith(a) for a in one.routes for b in other.routes)
    return bool(one.routes and other.routes) and not any(shared)


def _fitting(
    case: Case, harms: Sequence[Observation], trail: Trail, observations: Sequence[Observation]
) -> list[Observation]:
    near = [
        each
        for each in observations
        if each.standing not in _NEVER_EXPLAIN
        and (
            each.service in trail
            or (each.service in trail.doubted and each.is_mechanism)
            or (each.service in trail.doubted and each.standing is Standing.SUSPECT)
        )
    ]
    direct = [each for each in near if any(_fits(case, each, harm) for harm in harms)]
    # A leak fails no request by itself, but it brings about what does.
    behind = [
        each
        for each in near
        if each not in direct
        and each.is_mechanism
        and any(each.service == other.service and each.brings_about(other) for other in direct)
        and each.table not in ("traffic", "exemplars")
    ]
    found = [*direct, *behind]
    return sorted(found, key=lambda each: _merit(each, trail, found, observations), reverse=True)


def _fits(case: Case, one: Observation, harm: Observation) -> bool:
    if not one.brings_about(harm) or not blame.is_meanwhile(case, one, harm):
        return False
    if (
        one.onset
        and harm.onset
        and harm.end
        and case.harm.felt
        and one.is_mechanism
        and one.standing not in _OUTRIGHT
    ):
        allowed = max(case.harm.lag + case.harm.just_before, LATE_SHARE * (harm.end - harm.onset))
        if one.onset > harm.onset + allowed:
            return False
    return one.standing is Standing.LEAD or not _are_on_other_routes(one, harm)


def _merit(
    one: Observation,
    trail: Trail,
    fitting: Sequence[Observation],
    observations: Sequence[Observation],
) -> tuple[float, ...]:
    below = [each for each in fitting if each.service in trail.below(one.service)]
    kinds_of_evidence = len(chain.evidence_kinds(chain.mechanism(one, observations)))
    is_words = one.standing in (Standing.WORDS, Standing.POINTER) or one.kind == "crash"
    return (
        one.service in trail
        or (
            one.is_mechanism
            and not any(
                e.service in trail
                and e.standing is not Standing.POINTER
                and e.standing is not Standing.LEAD
                for e in fitting
            )
        ),
        not any(
            each.is_mechanism
            and not one.brings_about(each)
            and not each.brings_about(one)
            and one.stage > 0
            and one.kind != "retry-storm"
            and each.priority > KINDS["own-words"].priority
            and each.table in ("exemplars", "untimed")
            for each in below
        ),
        one.priority,
        not any(each.standing is not Standing.LEAD for each in below),
        not one.tentative,
        0 if is_words else kinds_of_evidence,
        one.strength,
    )


def _is_an_answer(
    case: Case, one: Observation, trail: Trail, fitting: Sequence[Observation]
) -> bool:
    if one.standing is Standing.LEAD or any(_comes_of(one, other, trail) for other in fitting):
        return False
    if one.standing is not Standing.POINTER or not case.harm.felt:
        return True
    # A pointer is the answer only where it names something that the evidence goes no further into.
    leads_on = trail.blames.get(one.service) and (one.blames in trail or not one.blames)
    return bool(one.blames or one.symbols) and not leads_on


def _comes_of(one: Observation, other: Observation, trail: Trail) -> bool:
    is_deeper = other.service in trail.below(one.service)
    return other.brings_about(one) and (
        is_deeper or (other.priority > one.priority and other.service in trail)
    )


def _fits_alike(case: Case, best: Observation, other: Observation, trail: Trail) -> bool:
    """Two mechanisms of one priority, in services of which neither leads to the other."""
    are_apart = best.service != other.service and not (
        other.service in trail.below(best.service) or best.service in trail.below(other.service)
    )
    came_first = best.onset and other.onset and best.onset + case.harm.lag < other.onset
    is_as_good = best.is_mechanism and other.is_mechanism and best.priority == other.priority
    is_another = best.subject != other.subject and (best.service in trail) == (
        other.service in trail
    )
    return are_apart and is_as_good and is_another and not came_first


def _is_another(story: Story, earlier: Story, observations: Sequence[Observation]) -> bool:
    """It has a cause of its own, which the earlier one neither is nor brings about."""
    cause, known = story.cause, earlier.cause
    if cause is None or not (
        cause.is_mechanism or (cause.standing is Standing.WORDS and not cause.tentative)
    ):
        return False
    if known is None:
        return cause.is_mechanism and cause not in earlier.fitting
    is_same = cause in chain.mechanism(known, observations) or known.brings_about(cause)
    is_on_its_trail = (
        cause.service in earlier.trail
        and not cause.is_mechanism
        and story.harms[0].table != "traffic"
    )
    return not is_same and not is_on_its_trail


def _outright_faults(case: Case, observations: Sequence[Observation]) -> list[Story]:
    """With no harm in sight, only what is wrong in any system."""
    faults = [each for each in observations if each.standing in _OUTRIGHT]
    trail = Trail({each.service: [] for each in observations}, [])
    faults.sort(key=lambda each: _merit(each, trail, faults, observations), reverse=True)
    found: list[Story] = []
    for fault in faults:
        story = Story([], trail, faults, fault)
        earlier = [each.cause for each in found if each.cause]
        if not any(
            fault in chain.mechanism(e, observations)
            or (e.service == fault.service and (e.brings_about(fault) or fault.priority < 75))
            for e in earlier
        ):
            found.append(story)
    return found
