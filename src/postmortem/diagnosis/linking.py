"""Join observations by the symbols, threads, words and times that they share."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from postmortem import wording
from postmortem.diagnosis.log_lines import telling_words
from postmortem.diagnosis.rules import Observation, Stage, Standing


class Tie(NamedTuple):
    by: Literal["symbol", "thread", "wording", "time"]
    because: str


def _classes(observation: Observation) -> set[str]:
    """Java classes only: a Python module holds too much for two of its functions to be related."""
    return {
        name.replace("$", ".").partition(".")[0]
        for name in observation.symbols
        if name[0].isupper()
    }


def tie(one: Observation, other: Observation) -> Tie | None:
    """What two observations share, if it is more than having happened in the same incident."""
    if shared := sorted(one.symbols & other.symbols):
        return Tie("symbol", f"both name {shared[0]}")
    if Stage.STATE in (one.stage, other.stage) and (
        shared := sorted(_classes(one) & _classes(other))
    ):
        return Tie("symbol", f"both are in {shared[0]}")
    if shared := sorted(one.threads & other.threads):
        return Tie("thread", f"both involve the {shared[0]} threads")
    if one.witness == other.witness and (shared := sorted(one.words & other.words)):
        return Tie("wording", f"both mention {wording.listing(f'“{word}”' for word in shared[:2])}")
    for family in sorted(one.threads):  # CheckoutWorker, checkout_queue and "check out failed"
        spelled = re.sub(r"\W|_", "", other.subject.lower())
        if other.standing is Standing.HARM and (
            word := next(
                (w for w in sorted(telling_words(family)) if len(w) > 4 and w in spelled), None
            )
        ):
            return Tie("wording", f"“{word}” is also in the name of the {family} threads")
    return None


def by_time(earlier: Observation, later: Observation) -> Tie:
    if earlier.onset is not None and later.onset is not None and later.onset >= earlier.onset:
        gap = wording.duration((later.onset - earlier.onset).total_seconds())
        return Tie("time", f"it follows {gap} later, which is time order alone")
    return Tie("time", "only the period is shared")


def mechanism(lead: Observation, others: Sequence[Observation]) -> list[Observation]:
    """The lead, and whatever is tied to it, directly or not. Symptoms tie nothing further."""
    joined = [lead]
    for member in joined:
        joined += [
            other
            for other in others
            if other.standing is not Standing.HARM
            and not any(other is each for each in joined)
            and (found := tie(member, other))
            # Every request thread runs all of the code, so a shared pool says little of mechanism.
            and (
                found.by == "symbol"
                or (found.by == "thread" and Stage.WORK in (member.stage, other.stage))
            )
        ]
    return joined


def chain(members: Sequence[Observation]) -> list[tuple[Observation, Observation, Tie]]:
    """Links from each stage to the next, by the firmest tie that each later member has."""
    firmness = ["symbol", "thread", "wording", "time"]
    links = []
    for later in members:
        earlier = [
            each
            for each in members
            if each.stage < later.stage and each.standing is not Standing.HARM
        ]
        options = [(each, tie(each, later) or by_time(each, later)) for each in earlier]
        if options:
            source, how = min(
                options, key=lambda o: (firmness.index(o[1].by), -o[0].stage, -o[0].rank)
            )
            links.append((source, later, how))
    # A member that nothing follows from still leads to the next stage that it is tied to.
    for member in members:
        if member.standing is not Standing.HARM and not any(
            source is member for source, _, _ in links
        ):
            later_ones = [each for each in members if each.stage > member.stage]
            options = [(each, tie(member, each) or by_time(member, each)) for each in later_ones]
            if options:
                target, how = min(
                    options, key=lambda o: (firmness.index(o[1].by), o[0].stage, -o[0].rank)
                )
                links.append((member, target, how))
    return links
