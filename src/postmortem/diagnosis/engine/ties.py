"""What two observations share: a symbol, a thread, a line, blame or a route."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from postmortem.diagnosis.engine.kinds import SEEN_AS, Stage, Standing
from postmortem.diagnosis.events import telling_words
from postmortem.diagnosis.model import Shared
from postmortem.diagnosis.observations import Observation
from postmortem.tables import declared


class Tie(NamedTuple):
    by: Shared
    because: str


def evidence_kinds(observations: Iterable[Observation]) -> list[str]:
    """One recording in two formats is one kind."""
    tables = (table for each in observations for table in (each.table, *sorted(each.more_tables)))
    return list(dict.fromkeys(declared(table).what for table in tables))


def tie(one: Observation, other: Observation) -> Tie | None:
    """What they share, if it is more than having happened in the same incident."""
    if found := _in_the_code(one, other):
        return found
    if are_one_line(one, other):
        return Tie("wording", "it is the same line")
    if other.kind in SEEN_AS.get(one.kind, ()):
        return Tie("wording", "it is the same fault, in other evidence")
    if other.blames == one.service:
        return Tie("blame", f"{other.service} blames {one.service}")
    if one.blames == other.service:
        return Tie("blame", f"{one.service} calls {other.service}")
    if shared := sorted(one.routes & other.routes):
        return Tie("route", f"both are on {shared[0]}")
    return _named_after_threads(one, other) if other.standing is Standing.HARM else None


def are_one_line(one: Observation, other: Observation) -> bool:
    """Whether the line that the other stands on is among this one's."""
    lines = {(citation.file, citation.line) for citation in one.evidence}
    return any((citation.file, citation.line) in lines for citation in other.evidence[:1])


def are_on_other_routes(one: Observation, other: Observation) -> bool:
    """A proxy may strip a prefix, so routes are compared by their ends."""
    shared = (a.endswith(b) or b.endswith(a) for a in one.routes for b in other.routes)
    return bool(one.routes and other.routes) and not any(shared)


def _in_the_code(one: Observation, other: Observation) -> Tie | None:
    if shared := sorted(one.symbols & other.symbols):
        return Tie("symbol", f"both name {shared[0]}")
    if Stage.STATE in (one.stage, other.stage) and (shared := _classes(one, other)):
        return Tie("symbol", f"both are in {shared[0]}")
    if shared := sorted(one.threads & other.threads):
        return Tie("thread", f"both involve the {shared[0]} threads")
    return None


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


def mechanism(lead: Observation, observations: Sequence[Observation]) -> list[Observation]:
    """The lead, and whatever is tied to it in the code, directly or not."""
    others = [
        each
        for each in observations
        if each.stands_alone
        and each.stage is not Stage.ERRORS
        and (each.symbols or each.threads)
        and each.id != lead.id
    ]
    joined = [lead]
    for member in joined:
        joined += [each for each in others if each not in joined and _are_one(member, each)]
    return joined


def _are_one(one: Observation, other: Observation) -> bool:
    """Every request thread runs all of the code, so a shared pool counts only if it is at work."""
    stages = (one.stage, other.stage)
    found = _in_the_code(one, other)
    if found is None or (one.service != other.service and Stage.CHANGE not in stages):
        return False
    return found.by == "symbol" or Stage.WORK in stages
