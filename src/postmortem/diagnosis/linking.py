"""Join observations by the symbols, threads, words and times that they share."""

import re
from collections.abc import Sequence
from typing import NamedTuple, get_args

from postmortem import wording
from postmortem.diagnosis.log_lines import telling_words
from postmortem.diagnosis.model import Shared
from postmortem.diagnosis.rules import Observation, Stage, Standing

_FIRMEST_FIRST = get_args(Shared)


class Tie(NamedTuple):
    by: Shared
    because: str


def tie(one: Observation, other: Observation) -> Tie | None:
    """What two observations share, if it is more than having happened in the same incident."""
    if shared := sorted(one.symbols & other.symbols):
        return Tie("symbol", f"both name {shared[0]}")
    if Stage.STATE in (one.stage, other.stage) and (shared := _classes(one, other)):
        return Tie("symbol", f"both are in {shared[0]}")
    if shared := sorted(one.threads & other.threads):
        return Tie("thread", f"both involve the {shared[0]} threads")
    if one.witness == other.witness and (shared := sorted(one.words & other.words)):
        quoted = [f"“{word}”" for word in shared[:2]]
        return Tie("wording", f"both mention {wording.listing(quoted)}")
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
    joined = [lead]
    for member in joined:
        others = (e for e in observations if e.standing is not Standing.HARM and e not in joined)
        joined += [other for other in others if _are_one_mechanism(member, other)]
    return joined


def _are_one_mechanism(one: Observation, other: Observation) -> bool:
    """Every request thread runs all of the code, so a shared pool counts only if it is at work."""
    found = tie(one, other)
    at_work = Stage.WORK in (one.stage, other.stage)
    return found is not None and (found.by == "symbol" or (found.by == "thread" and at_work))


Step = tuple[Observation, Observation, Tie]


def links(members: Sequence[Observation]) -> list[Step]:
    """The firmest link into each member, and one out of each that would otherwise lead nowhere."""
    steps = [
        (earlier, later, tie(earlier, later) or _by_time(earlier, later))
        for earlier in members
        for later in members
        if earlier.stage < later.stage and earlier.standing is not Standing.HARM
    ]
    steps.sort(key=_preference)
    into = {step[1]: step for step in reversed(steps)}
    sources = {source for source, _, _ in into.values()}
    out_of = {step[0]: step for step in reversed(steps) if step[0] not in sources}
    return [step for step in steps if step in (into.get(step[1]), out_of.get(step[0]))]


def _preference(step: Step) -> tuple[int, int, int]:
    earlier, later, how = step
    return _FIRMEST_FIRST.index(how.by), later.stage - earlier.stage, -earlier.rank - later.rank
