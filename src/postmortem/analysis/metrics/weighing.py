"""Which rises count, and how much of a caller's rise a callee's accounts for."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from postmortem.analysis.metrics.rises import Rise
from postmortem.analysis.metrics.shifts import SHIFT_RATIO
from postmortem.analysis.metrics.signals import Sign

CONFIRMING = 2.5  # standard deviations, once another signal has said when to look
FELT_S, LONG_DELAY_S = 0.025, 0.25


def is_stark(rise: Rise) -> bool:
    is_felt = rise.signal.sign is not Sign.SLOW or rise.extra >= FELT_S
    return is_felt and rise.ratio >= SHIFT_RATIO and rise.score >= CONFIRMING


def is_long(rise: Rise) -> bool:
    """A service that is slow at the best of times seldom triples."""
    is_clear = rise.ratio >= SHIFT_RATIO / 2 and rise.score >= 2 * CONFIRMING
    return rise.signal.sign is Sign.SLOW and is_clear and rise.extra >= LONG_DELAY_S


def clearest(found: Iterable[Rise]) -> Rise | None:
    clear = (each for each in found if each.score >= CONFIRMING)
    return max(clear, key=lambda each: (is_stark(each), each.score), default=None)


def _cost(found: Sequence[Rise]) -> float:
    """Routes and replicas add up. Two metrics of the same requests do not."""
    totals = defaultdict[tuple[str, str], float](float)
    for each in found:
        if not math.isnan(each.cost):
            totals[each.signal.series.name, each.signal.series.file] += each.cost
    return max(totals.values(), default=math.nan)


def part_of(callee: Sequence[Rise], caller: Sequence[Rise]) -> float:
    """How much of the caller's rise the callee's would account for."""
    theirs, ours = _cost(callee), _cost(caller)
    if ours > 0 and not math.isnan(theirs):
        return theirs / ours
    theirs, ours = (
        max((each.extra for each in side if each.score >= CONFIRMING), default=0)
        for side in (callee, caller)
    )
    are_alike = callee[0].signal.is_share == caller[0].signal.is_share
    return theirs / ours if ours and are_alike else 1
