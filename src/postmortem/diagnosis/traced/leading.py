"""Which change in the traces explains the others."""

from collections.abc import Iterator, Sequence

import pandas as pd

from postmortem.analysis.traces.delays import Delay
from postmortem.analysis.traces.failures import Failure
from postmortem.analysis.traces.steps import Omission, Repeat
from postmortem.diagnosis.traced.signs import MOST, Sign

DEEPER_SHARE = 0.2  # of a caller's extra time, in its callee, is enough to have made it queue


def leading(spans: pd.DataFrame, signs: Sequence[Sign], is_felt: bool) -> Iterator[Sign]:
    harms = [each for each in signs if each.is_harm]
    first = [e for e in harms if not any(_comes_of(spans, e, other) for other in harms)] or harms
    # Failures and delays that users felt need no subtler explanation.
    first.sort(key=lambda each: is_felt and isinstance(each.change, Omission))
    yield from (each for each in first if each.service == first[0].service)


def _comes_of(spans: pd.DataFrame, one: Sign, other: Sign) -> bool:
    effect, cause = one.change, other.change
    is_within = len(one.traces & other.traces) >= MOST * len(one.traces)
    if one.service == other.service and type(effect) is type(cause):
        return False
    match effect, cause:
        case Omission(), Omission():
            ends = [
                each.spans["end_s"].groupby(each.spans["trace"]).min() for each in (effect, cause)
            ]
            return is_within and (ends[0] - ends[1]).median() > 0
        case Omission(), _:  # a call may be skipped since its callee is unwell
            is_spared = effect.example.get("callee") == other.service
            return cause.rise.is_sure and (is_within or is_spared)
        case Failure(), Delay():  # a timeout
            return is_within and _times_out(one, other)
        case Delay() | Repeat(), Failure():
            return is_within and not (isinstance(effect, Delay) and _times_out(other, one))
        case Delay(), Repeat():
            return is_within
        case Delay(), Delay():
            is_enough = cause.extra_s.sum() >= DEEPER_SHARE * effect.extra_s.sum()
            return bool(is_enough and one.service in _callers(spans, cause.spans) - {other.service})
    return False


def _times_out(failure: Sign, delay: Sign) -> bool:
    """Its caller gave up on a callee that went on working."""
    return bool(failure.caller) and delay.service != failure.caller and not delay.caller


def _callers(spans: pd.DataFrame, rows: pd.DataFrame) -> set[str]:
    """The services that those spans' traces came through."""
    found, places = set(), rows["entry"].unique()
    while len(places):
        found |= set(spans["service"][places])
        above = spans["parent"][places]
        places = spans["entry"][above[above >= 0]].unique()
    return found
