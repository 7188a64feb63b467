"""How sure a finding is, and why."""

from collections.abc import Sequence

from postmortem import wording
from postmortem.diagnosis.engine import ties
from postmortem.diagnosis.engine.causes import Story
from postmortem.diagnosis.engine.kinds import SEEN_AS, Standing
from postmortem.diagnosis.model import Confidence
from postmortem.diagnosis.observations import Observation

_LEVELS: tuple[Confidence, ...] = ("low", "medium", "high")


def of_cause(story: Story, observations: Sequence[Observation]) -> tuple[Confidence, str]:
    """A mechanism on the path is medium, and anything less is low. A second kind adds a step."""
    assert story.cause
    cause = story.cause
    group = ties.mechanism(cause, observations)
    agreeing = [
        harm
        for harm in story.harms
        if any(harm.threads & each.threads or harm.symbols & each.symbols for each in group)
        or (ties.are_one_line(cause, harm) and not cause.locates)  # its requests are those spans
    ]
    agreeing += [
        each
        for each in observations
        if each.kind in SEEN_AS.get(cause.kind, ())
        and story.trail.joins(each.service, cause.service)
    ]
    agreeing += [e for e in story.fitting if e.locates and e.service == cause.service]
    kinds = ties.evidence_kinds([*group, *agreeing])
    if cause.standing is Standing.PROOF:
        return "high", "it is proof by itself"
    if cause.service not in story.trail:
        return "low", f"nothing shows that the harm comes from {cause.service}"
    if cause.standing is Standing.CHANGE:
        return _LEVELS[not cause.tentative], f"the change came first, and {story.tied_by}"
    level = _LEVELS[cause.is_mechanism + (len(kinds) > 1)]
    if len(kinds) > 1:
        caveat = "" if cause.is_mechanism else ", though no known mechanism confirms it"
        return level, f"{wording.listing(kinds, 6)} agree{caveat}"
    if cause.is_mechanism:
        return level, f"it rests on {kinds[0]} alone"
    if cause.standing is Standing.SUSPECT:
        return level, f"it rests on {kinds[0]} alone, and a healthy system can look like this"
    return level, "it is the best reading of the service's own words, and no mechanism confirms it"


def of_other(one: Observation) -> tuple[Confidence, str]:
    is_measured = one.is_mechanism or one.standing in (Standing.HARM, Standing.CONTEXT)
    return _LEVELS[is_measured], f"it rests on {ties.evidence_kinds([one])[0]} alone"
