"""Join observations by the symbols, threads, blame, routes and times that they share."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, get_args

from postmortem import wording
from postmortem.diagnosis.engine.kinds import Stage, Standing
from postmortem.diagnosis.events import telling_words
from postmortem.diagnosis.model import Shared
from postmortem.diagnosis.observations import Observation
from postmortem.tables import declared

if TYPE_CHECKING:
    from postmortem.diagnosis.engine.causes import Story

_FIRMEST_FIRST = get_args(Shared)


class Tie(NamedTuple):
    by: Shared
    because: str


Step = tuple[Observation, Observation, Tie]


def evidence_kinds(observations: Iterable[Observation]) -> list[str]:
    """One recording in two formats is one kind."""
    return list(dict.fromkeys(declared(each.table).what for each in observations))


def tie(one: Observation, other: Observation) -> Tie | None:
    """What two observations share, if it is more than having happened in the same incident."""
    if shared := sorted(one.symbols & other.symbols):
        return Tie("symbol", f"both name {shared[0]}")
    if Stage.STATE in (one.stage, other.stage) and (shared := _classes(one, other)):
        return Tie("symbol", f"both are in {shared[0]}")
    if shared := sorted(one.threads & other.threads):
        return Tie("thread", f"both involve the {shared[0]} threads")
    if one.evidence[:1] and set(other.evidence[:1]) <= set(one.evidence) and other.evidence:
        return Tie("wording", "it is the same line")
    if other.blames == one.service:
        return Tie("blame", f"{other.service} blames {one.service}")
    if one.blames == other.service:
        return Tie("blame", f"{one.service} calls {other.service}")
    if shared := sorted(one.routes & other.routes):
        return Tie("route", f"both are on {shared[0]}")
    return _named_after_threads(one, other) if other.standing is Standing.HARM else None


def _classes(*observations: Observation) -> list[str]:
    """The Java classes that all are in. A Python module holds too much to relate two functions."""
    each = [
        {re.split(r"[.$]", name)[0] for name in observation.symbols if name[0].isupper()}
        for observation in observations
    ]
    return sorted(set.intersection(*each))


def _named_after_threads(one: Observation, harm: Observation) -> Tie | None:
    """As CheckoutWorker threads are to `checkout_queue`, or to "check out failed"."""
    letters = re.sub(r"\W|_", "", harm.subject.lower())
    for family in sorted(one.threads):
        for word in sorted(telling_words(family)):
            if len(word) > 4 and word in letters:
                return Tie("wording", f"“{word}” is also in the name of the {family} threads")
    return None


def _by_time(earlier: Observation, later: Observation) -> Tie:
    if earlier.onset is None or later.onset is None or later.onset < earlier.onset:
        return Tie("time", "only the period is shared")
    gap = wording.duration((later.onset - earlier.onset).total_seconds())
    return Tie("time", f"it follows {gap} later, which is time order alone")


def mechanism(lead: Observation, observations: Sequence[Observation]) -> list[Observation]:
    """The lead, and whatever is tied to it, directly or not. Symptoms tie nothing further."""
    apart = (Standing.HARM, Standing.CHANGE, Standing.WORDS, Standing.POINTER)
    others = [
        e
        for e in observations
        if e.standing not in apart
        and e.id != lead.id
        and (e.symbols or e.threads)
        and e.kind != "new-warnings"
    ]
    joined = [lead]
    for member in joined:
        joined += [e for e in others if e not in joined and _are_one_mechanism(member, e)]
    return joined


def _are_one_mechanism(one: Observation, other: Observation) -> bool:
    """Every request thread runs all of the code, so a shared pool counts only if it is at work."""
    found = (
        tie(one, other)
        if one.service == other.service or Stage.CHANGE in (one.stage, other.stage)
        else None
    )
    at_work = Stage.WORK in (one.stage, other.stage)
    return found is not None and (found.by == "symbol" or (found.by == "thread" and at_work))


def members(
    story: "Story", symptoms: Sequence[Observation], observations: Sequence[Observation]
) -> list[Observation]:
    """The cause first; then what set it off, its mechanism and what came of it, by stage."""
    assert story.cause
    cause = story.cause
    effects = [
        each
        for each in story.fitting
        if each.standing not in (Standing.WORDS, Standing.POINTER)
        and (cause.brings_about(each) or each.kind in ("slow-service", "failing-service"))
    ]
    # A symptom that is the very line of the cause adds nothing, unless it is the only one.
    others = [
        each for each in symptoms if not set(each.evidence[:1]) & set(cause.evidence)
    ] or symptoms
    found = [*filter(None, [story.trigger]), *mechanism(cause, observations)[1:], *effects, *others]
    return [
        cause,
        *sorted(dict.fromkeys(e for e in found if e.id != cause.id), key=lambda e: e.stage),
    ]


def links(chain: Sequence[Observation], story: "Story", trigger_tie: str) -> list[Step]:
    """The firmest link into each member, and one out of each that would otherwise lead nowhere."""

    def how(earlier: Observation, later: Observation) -> Tie:
        if earlier is story.trigger and later is story.cause:
            return Tie("symbol", trigger_tie)
        if found := tie(earlier, later):
            return found
        if earlier.service in story.trail.below(later.service):
            return Tie("blame", f"{later.service} depends on {earlier.service}")
        return _by_time(earlier, later)

    steps = [
        (earlier, later, how(earlier, later))
        for earlier in chain
        for later in chain
        if earlier.stage < later.stage
        and earlier.standing is not Standing.HARM
        and (earlier is not story.trigger or later is story.cause)
    ]
    steps.sort(key=_preference)
    into = {step[1]: step for step in reversed(steps)}
    sources = {source for source, _, _ in into.values()}
    out_of = {step[0]: step for step in reversed(steps) if step[0] not in sources}
    return [step for step in steps if step in (into.get(step[1]), out_of.get(step[0]))]


def _preference(step: Step) -> tuple[int, int, int]:
    earlier, later, how = step
    return (
        _FIRMEST_FIRST.index(how.by),
        later.stage - earlier.stage,
        -earlier.priority - later.priority,
    )
