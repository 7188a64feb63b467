"""Where the extra time went: into a service's own work, or into the hops between services."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd

from postmortem.analysis.traces import scan
from postmortem.analysis.traces.scan import Rise

LEVELS_S = [0.005 * 2**step for step in range(14)]
SLOWER = 2.5  # times as long
SHARED = 0.5  # as often as the slow hops, a caller's other hops are slow too if it is at fault


class Delay(NamedTuple):
    service: str
    side: str  # "within" the service, or in the hops "into" it or "from" it
    rise: Rise
    spans: pd.DataFrame  # those that hold the extra time
    extra_s: pd.Series  # by trace


def delays(spans: pd.DataFrame) -> list[Delay]:
    """Those that are new, the costliest first."""
    return _delays(spans, _slower)


def holding(spans: pd.DataFrame, least_s: float) -> list[Delay]:
    """With no calm time to compare: the places that most often hold so much time."""
    return _delays(spans, lambda sampled: scan.throughout(sampled, [least_s]))


def _delays(spans: pd.DataFrame, test: Callable[[pd.DataFrame], list[Rise]]) -> list[Delay]:
    is_hop = spans["callee"] != ""
    hops, inner = spans[is_hop], spans[~is_hop]
    work = inner["own_s"].groupby(inner["entry"]).sum()
    within = scan.samples(spans, spans["operation"][work.index], work)
    found = [_within(inner, rise) for rise in test(within) if _took_longer(spans, rise)]
    for end in ("callee", "service"):
        between = scan.samples(spans, hops[end], hops["own_s"])
        found += [each for rise in test(between) for each in _between(hops, rise, end)]
    return sorted(found, key=lambda each: -each.extra_s.sum())


def _took_longer(spans: pd.DataFrame, rise: Rise) -> bool:
    """A span whose children were not exported gains self time, and is no slower for it."""
    now, usual = (spans["duration_s"][e.index].median() for e in (rise.hits, rise.calm))
    return not now - usual < (rise.hits["value"].median() - rise.usual) / 4


def _slower(sampled: pd.DataFrame) -> list[Rise]:
    found = scan.rises(sampled, LEVELS_S)
    return [rise for rise in found if rise.values[0] >= SLOWER * rise.values[1]]


def _within(inner: pd.DataFrame, rise: Rise) -> Delay:
    slow, calm = (inner[inner["entry"].isin(each.index)] for each in (rise.hits, rise.calm))
    now, usual = (rows["own_s"].groupby(rows["operation"]).sum() for rows in (slow, calm))
    gained = (now / len(rise.hits)).sub(usual / max(len(rise.calm), 1), fill_value=0)
    extra = rise.hits.set_index("trace")["value"] - rise.usual
    held = slow[slow["operation"] == gained[now.index].idxmax()]
    return Delay(slow["service"].iloc[0], "within", rise, held, extra)


def _between(hops: pd.DataFrame, rise: Rise, end: str) -> Iterator[Delay]:
    """A hop has two ends. The caller is at fault if its hops to others are slow too, and more so
    than others' hops to the callee."""
    during = hops[hops["slot"].between(*rise.hits["slot"].agg(["min", "max"]))]
    is_slow = during["own_s"] >= rise.level
    slow = during[is_slow & (during[end] == rise.hits["key"].iloc[0])]
    caller, callee = slow["own_s"].groupby([slow["service"], slow["callee"]]).sum().idxmax()
    is_from, is_into = during["service"] == caller, during["callee"] == callee
    both, out, into = (
        is_slow[rows].sum() / max(rows.sum(), 1)
        for rows in (is_from & is_into, is_from & ~is_into, is_into & ~is_from)
    )
    is_callers = out > max(into, SHARED * both)
    if is_callers == (end == "service"):
        extra = (slow["own_s"] - rise.usual).groupby(slow["trace"]).sum()
        yield Delay(slow[end].iloc[0], "from" if is_callers else "into", rise, slow, extra)
