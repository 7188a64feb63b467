"""A story as a chain: from what set it off, through its cause, to what users felt."""

from typing import get_args

from postmortem import wording
from postmortem.diagnosis.engine import ties
from postmortem.diagnosis.engine.causes import Observations, Story
from postmortem.diagnosis.engine.kinds import Stage, Standing
from postmortem.diagnosis.engine.ties import Tie
from postmortem.diagnosis.model import Shared
from postmortem.diagnosis.observations import Observation

_FIRMEST_FIRST = get_args(Shared)

Step = tuple[Observation, Observation, Tie]


def members(story: Story, symptoms: Observations, observations: Observations) -> list[Observation]:
    """The cause first; then its trigger, its mechanism and what came of it, by stage."""
    assert story.cause
    cause = story.cause
    effects = [
        each
        for each in story.fitting
        if each.standing not in (Standing.WORDS, Standing.POINTER)
        and (cause.brings_about(each) or each.stage is Stage.WAITING)
    ]
    # A symptom that is the very line of the cause adds nothing, unless it is the only one logged.
    logged = [each for each in symptoms if not each.is_of_requests]
    logged = [each for each in logged if not ties.are_one_line(cause, each)] or logged[:1]
    felt = [*(each for each in symptoms if each.is_of_requests), *logged]
    found = [*filter(None, [story.trigger]), *ties.mechanism(cause, observations), *effects, *felt]
    others = dict.fromkeys(each for each in found if each.id != cause.id)
    return [cause, *sorted(others, key=lambda each: each.stage)]


def links(story: Story, chain: Observations) -> list[Step]:
    """The firmest link into each member, and one out of each that would otherwise lead nowhere."""
    steps = [
        (earlier, later, _how(story, earlier, later))
        for earlier in chain
        for later in chain
        if _leads_to(story, earlier, later)
    ]
    steps.sort(key=_preference)
    into = {step[1]: step for step in reversed(steps)}
    sources = {source for source, _, _ in into.values()}
    out_of = {step[0]: step for step in reversed(steps) if step[0] not in sources}
    return [step for step in steps if step in (into.get(step[1]), out_of.get(step[0]))]


def _leads_to(story: Story, earlier: Observation, later: Observation) -> bool:
    if earlier is story.trigger:
        return later is story.cause
    return earlier.stage < later.stage and earlier.standing is not Standing.HARM


def _how(story: Story, earlier: Observation, later: Observation) -> Tie:
    if earlier is story.trigger:
        return Tie("symbol", story.tied_by)
    if found := ties.tie(earlier, later):
        return found
    if earlier.service in story.trail.below(later.service):
        return Tie("blame", f"{later.service} depends on {earlier.service}")
    if earlier.onset is None or later.onset is None or later.onset < earlier.onset:
        return Tie("time", "only the period is shared")
    gap = wording.duration((later.onset - earlier.onset).total_seconds())
    return Tie("time", f"it follows {gap} later, which is time order alone")


def _preference(step: Step) -> tuple[int, int, int]:
    earlier, later, how = step
    firmness = _FIRMEST_FIRST.index(how.by)
    return firmness, later.stage - earlier.stage, -earlier.priority - later.priority
