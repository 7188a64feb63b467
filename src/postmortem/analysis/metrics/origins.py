"""Whose change its callees do not explain.

A caller that passes on a callee's delay or failures is a victim. So each rise is followed down the
calls for as long as a callee rose at the same time, by enough to account for it.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from operator import attrgetter

from postmortem.analysis.metrics import rises
from postmortem.analysis.metrics.rises import Rise, Spell
from postmortem.analysis.metrics.shifts import BRIEF_S, FELT_DELAY_S, SHIFT_RATIO, STARK_RATIO
from postmortem.analysis.metrics.signals import Sign, Signal
from postmortem.analysis.metrics.weighing import CONFIRMING, clearest, is_long, is_stark, part_of

ACCOUNTS_FOR = 0.4  # of a caller's extra time or failures
STANDS_OUT, STANDS_OUT_ALONE = 1.5, 3  # times the next, with and without calls to follow
_MARGIN = 1  # standard deviations, beyond the largest that so many signals give by chance
_MINOR = 0.1  # of an entry's or a caller's requests
_SURE = 30  # standard deviations, beyond which more says nothing more
_RETRIED = 0.01  # of a caller's requests, for a callee's failures to slow it
_SYMPTOMS = (Sign.SLOW, Sign.FAILING)

Edge = tuple[str, str]
Path = Sequence[Rise]  # from a service that felt it, to the one where it began


class System:
    """The signals of several services, and the calls between them."""

    def __init__(
        self,
        signals: Sequence[Signal],
        calls: Collection[Edge],
        guessed: Collection[Edge],
        traffic: Mapping[str, float],
    ) -> None:
        self._signals = defaultdict[tuple[str, Sign], list[Signal]](list)
        for each in signals:
            self._signals[each.service, each.sign].append(each)
        self._symptoms = [each for each in signals if each.sign in _SYMPTOMS and not each.caller]
        self.services = {each.service for each in self._symptoms}
        known = {*calls, *((each.caller, each.service) for each in signals if each.caller)}
        self._connected = {name for edge in known for name in edge}
        self._calls, self._traffic = sorted({*known, *guessed}), traffic
        # Where calls are known, a service that takes part in none is no way in for users.
        called = {callee for caller, callee in known if caller in self.services}
        self._inner = called | (self.services - self._connected) if called else called

    def callees(self, service: str) -> list[str]:
        return [callee for caller, callee in self._calls if caller == service]

    def is_connected(self, service: str) -> bool:
        return service in self._connected

    def lone_instance(self, rise: Rise) -> str:
        """The one replica, among several, in which it shows."""
        found = self.rises(rise.signal.service, rise.signal.sign, rise.spell)
        replicas = [e for e in found if e.signal.series.instance != e.signal.service]
        risen = {e.signal.series.instance for e in replicas if e.extra >= rise.extra / SHIFT_RATIO}
        others = {each.signal.series.instance for each in replicas} - risen
        return risen.pop() if others and len(risen) == 1 else ""

    def rises(self, service: str, sign: Sign, spell: Spell, caller: str = "") -> list[Rise]:
        """By its own account; or if it gives none, by its caller's."""
        for witness in dict.fromkeys(["", caller]):
            signals = (each for each in self._signals[service, sign] if each.caller == witness)
            if found := [rise for each in signals if (rise := rises.during(each, spell))]:
                return found
        return []

    def path(self) -> Path:
        """Empty unless one service stands out as the origin."""
        by_origin = defaultdict(list)
        paths = [self._followed(each) for each in self._harms() if self._matters(each)]
        for path in paths:
            origin = path[-1].signal.service
            # A caller whose own worst spell leads elsewhere is no witness for this one.
            others = {e[0].signal.service for e in paths if e[-1].signal.service != origin}
            others -= {e[0].signal.service for e in paths if e[-1].signal.service == origin}
            if self._is_telling(whole := self._climbed(path, others)):
                by_origin[origin].append(whole)
        are_placed = not self._connected.isdisjoint(by_origin)
        weights = {
            origin: self._weight(paths) if are_placed else max(each[-1].ratio for each in paths)
            for origin, paths in by_origin.items()
        }
        first, second = [*sorted(weights.values(), reverse=True), 0, 0][:2]
        if not first or first < second * (STANDS_OUT if are_placed else STANDS_OUT_ALONE):
            return []
        return max(by_origin[max(weights, key=weights.__getitem__)], key=self._outwardness)

    def _harms(self) -> Iterable[Rise]:
        """The clearest rise of each service's latency, and of its failures."""
        bar = math.sqrt(2 * math.log(len(self._symptoms) + 1)) + _MARGIN
        found = (rise for each in self._symptoms if (rise := rises.worst(each)))
        beyond = sorted((each for each in found if each.score >= bar), key=attrgetter("score"))
        return {(each.signal.service, each.signal.sign): each for each in beyond}.values()

    def _followed(self, harm: Rise) -> Path:
        path = [harm]
        while step := self._explained(path):
            path.append(step)
        return path

    def _climbed(self, path: Path, others: set[str]) -> Path:
        """Up to the callers in which it shows, if too faintly to have been found there."""
        top, seen = path[0], others | {each.signal.service for each in path}
        callers = (a for a, b in self._calls if b == top.signal.service and a not in seen)
        for name in sorted(callers, key=lambda name: -self._traffic.get(name, 0)):
            felt = clearest(self.rises(name, top.signal.sign, top.spell))
            if felt and self._followed(felt)[-1].signal.service == path[-1].signal.service:
                return self._climbed([felt, *path], others)
        return path

    def _explained(self, path: Path) -> Rise | None:
        last, seen = path[-1], {each.signal.service for each in path}
        callees = [name for name in self.callees(last.signal.service) if name not in seen]
        return self._passed_on(last, callees) or self._brought_about(last, callees)

    def _passed_on(self, rise: Rise, callees: Sequence[str]) -> Rise | None:
        """The same symptom in a callee."""
        caller, sign, spell = rise.signal.service, rise.signal.sign, rise.spell
        own, parts = self.rises(caller, sign, spell) or [rise], []
        for name in callees:
            theirs = self.rises(name, sign, spell, caller)
            if not (best := clearest(theirs)) or (part := part_of(theirs, own)) < ACCOUNTS_FOR:
                continue
            # A callee that is slow because this caller asks far more of it is a victim.
            more = self.demand(name, spell) / self.demand(caller, spell)
            if sign is not Sign.SLOW or more < SHIFT_RATIO:
                parts.append((min(part, 1) * min(best.score, 4 * CONFIRMING), best))
        # One callee may be listed twice, by its name and by an address that some callers use.
        alike = (found for merit, found in parts if 2 * merit >= max(each for each, _ in parts))
        return max(alike, key=lambda each: (self._prominence(each), each.score), default=None)

    def _prominence(self, rise: Rise) -> float:
        """Its requests. Of two about as busy, the one whose own calls are known is the service."""
        return self._requests(rise) * (STANDS_OUT if self.callees(rise.signal.service) else 1)

    def _brought_about(self, rise: Rise, callees: Sequence[str]) -> Rise | None:
        """A callee that is down; one so slow that calls time out; one whose calls are retried."""
        sign, spell = rise.signal.sign, rise.spell
        delay = clearest(self.rises(rise.signal.service, Sign.SLOW, spell))
        awaited = delay and self._passed_on(delay, callees)
        is_regular = awaited and self._requests(awaited) >= _MINOR * self._requests(rise)
        if sign is Sign.FAILING and awaited and is_regular and is_stark(awaited):
            return awaited

        def is_enough(other: Rise) -> bool:
            if other.signal.sign is Sign.SLOW:
                return other.extra >= FELT_DELAY_S and not self._requests(other) < rise.cost
            return not other.cost < _RETRIED * self._requests(rise)

        signs = [each for each in (Sign.DOWN, *_SYMPTOMS) if each is not sign]
        found = (e for name in callees for each in signs for e in self.rises(name, each, spell))
        return clearest(each for each in found if is_stark(each) and is_enough(each))

    def _requests(self, rise: Rise) -> float:
        """A second. A service that does not count them is taken to be as quiet as any."""
        return self._traffic.get(rise.signal.service, min(self._traffic.values(), default=1))

    def demand(self, service: str, spell: Spell) -> float:
        """How many times its usual requests it got."""
        found = self.rises(service, Sign.ASKED, spell)
        if not any(each.score >= CONFIRMING for each in found):
            return 1
        return sum(each.level for each in found) / (sum(each.before for each in found) or 1e-9)

    def _matters(self, harm: Rise) -> bool:
        """It is no backwater, and if users do not reach it, it came on and lasted."""
        service, series = harm.signal.service, harm.signal.series
        is_brief = harm.spell.holds(series.seconds).sum() * series.step_s < BRIEF_S
        if service in self._inner and (harm.spell.is_throughout or is_brief):
            return False
        entries = (self._traffic.get(name, 0) for name in self.services - self._inner)
        return self._traffic.get(service, math.inf) >= _MINOR * max(entries, default=0)

    def _is_telling(self, path: Path) -> bool:
        """Something on it changed starkly, or a long delay was passed on to users. A delay that
        no caller shows must be far starker."""
        top = path[0].signal
        ratio = STARK_RATIO if top.service in self._inner and top.sign is Sign.SLOW else SHIFT_RATIO
        alike = (self.rises(each.signal.service, each.signal.sign, each.spell) for each in path)
        found = list(chain(path, *alike))
        if len(path) > 1 and top.service not in self._inner and any(map(is_long, found)):
            return True
        return any(is_stark(each) and each.ratio >= ratio for each in found)

    def _weight(self, paths: Sequence[Path]) -> float:
        """Every service in which it shows is a witness. What reaches users, and what came on
        during the export, says more than what an inner service or an old baseline alone shows."""
        witnesses = {(each.signal.service, each.signal.sign): each for p in paths for each in p}
        is_felt = any(each[0].signal.service not in self._inner for each in paths)
        return sum(map(self._testimony, witnesses.values())) * (2 if is_felt else 1)

    def _testimony(self, rise: Rise) -> float:
        weight = math.sqrt(self._requests(rise)) * min(rise.score, _SURE)
        return weight / 4 if rise.spell.is_throughout else weight

    def _outwardness(self, path: Path) -> tuple[bool, float, float]:
        top = path[0]
        return top.signal.service not in self._inner, self._requests(top), path[-1].score
