"""What changed in the traces: which changes are harm, and which is the one that explains them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from postmortem.analysis.traces import scan, steps
from postmortem.analysis.traces.delays import Delay, delays, holding
from postmortem.analysis.traces.failures import Failure, failures, other_ends
from postmortem.analysis.traces.history import history
from postmortem.analysis.traces.steps import Omission, Repeat
from postmortem.analysis.traces.trees import attributes
from postmortem.diagnosis.engine.harm import Harm
from postmortem.evidence.model import Evidence

NOTICED_SHARE = 1 / 3  # of a trace's time is extra
NOTICED_S, GLARING_S = 0.05, 1.0
GLARING_SHARE = 0.25  # of an operation's requests fail
DEEPER_SHARE = 0.2  # of a caller's extra time, in its callee, is enough to have made it queue
MOST_LINES = 300_000  # a longer log is not read again for its span ids
MOST = 0.5
_WAITED = ("slow-requests", "timed-out-requests")

Change = Delay | Repeat | Failure | Omission


@dataclass(frozen=True, eq=False)
class Sign:
    change: Change
    service: str
    is_harm: bool
    peer: str = ""  # a callee with no spans of its own, in calls to which it shows

    @cached_property
    def traces(self) -> set[int]:
        return set(self.change.spans["trace"])

    @property
    def caller(self) -> str:
        """Whose spans show it, if they are not the service's own."""
        seen_in = str(self.change.spans["service"].mode()[0])
        return "" if seen_in == self.service else seen_in


class Comparison(NamedTuple):
    spans: pd.DataFrame  # their history
    lines: pd.DataFrame  # logged in those
    signs: Sequence[Sign]  # the clearest first
    leading: Sequence[Sign]  # those of the one service that they point at


def compare(incident: Evidence, baseline: Evidence, harm: Harm, has_new_errors: bool) -> Comparison:
    spans = history(incident.spans, baseline.spans)
    lines = steps.lines_in(spans, _logs(incident, baseline))
    is_felt = bool(harm.felt)
    slower: list[Delay | Repeat] = [*delays(spans), *steps.repeats(spans)]
    signs = [
        *(_placed(incident, spans, each, _is_noticed(each, is_felt)) for each in slower),
        *(_placed(incident, spans, e, _fails_users(spans, e, is_felt)) for e in failures(spans)),
        *(
            Sign(each, each.spans["service"].iloc[0], _is_amiss(spans, each, has_new_errors))
            for each in steps.omissions(spans, lines)
        ),
    ]
    if is_felt and not signs and baseline.spans.empty:
        signs = [_placed(incident, spans, each, True) for each in _uncompared(spans, harm)]
    signs.sort(key=lambda each: -each.change.rise.score)
    return Comparison(spans, lines, signs, list(_leading(spans, signs, is_felt)))


def _uncompared(spans: pd.DataFrame, harm: Harm) -> Sequence[Change]:
    """Traces saved in mid-outage, or only the bad ones, still show where the harm begins."""
    if spans["time"].min() < harm.start - harm.lag - harm.just_before:
        return []
    slow = [each.rows["duration_s"].median() for each in harm.felt if each.kind in _WAITED]
    if slow:
        return holding(spans, MOST * min(slow))[:1]
    return [e for e in failures(spans, scan.throughout) if _reaches_users(spans, e.spans)]


def _logs(*phases: Evidence) -> pd.DataFrame:
    def is_joinable(phase: Evidence) -> bool:
        is_stated = any(map(re.compile(steps.SPAN_ID).search, phase.exemplars["text"]))
        return is_stated and phase.activity["count"].sum() <= MOST_LINES

    joinable = [each.logs for each in phases if is_joinable(each)]
    return pd.concat(joinable, ignore_index=True) if joinable else phases[0].table("logs").head(0)


def _placed(incident: Evidence, spans: pd.DataFrame, change: Change, is_harm: bool) -> Sign:
    """A call that fails or hangs with no failure in its server, or with no server, blames that."""
    service = change.spans["service"].iloc[0]
    if isinstance(change, Delay) and change.side != "within":
        return Sign(change, change.service, is_harm)
    end = other_ends(spans, change.spans).value_counts().reset_index().iloc[0]
    peer = end["callee"] or incident.directory.called(end["peer"], end["system"], end["address"])
    if isinstance(change, Repeat) or peer == service:
        return Sign(change, service, is_harm)
    if (spans["service"] == peer).any():
        return Sign(change, peer, is_harm)
    return Sign(change, service, is_harm, peer)


def share_of_traces(change: Delay | Repeat) -> float:
    lasted = change.spans["trace_s"].groupby(change.spans["trace"]).first()
    return min(1.0, float((change.extra_s / lasted).median()))


def _is_noticed(change: Delay | Repeat, is_felt: bool) -> bool:
    extra_s = change.extra_s.median()
    is_plain = extra_s >= (NOTICED_S if change.rise.is_sure else GLARING_S)
    return share_of_traces(change) >= NOTICED_SHARE and bool(is_felt or is_plain)


def _reaches_users(spans: pd.DataFrame, rows: pd.DataFrame) -> bool:
    """Or it fails a message, of which the request that sent it knows nothing."""
    root, entry = (spans.loc[rows[name]] for name in ("root", "entry"))
    is_lost = entry["failed"] & (entry["kind"] == "consumer")
    return bool(max(root["failed"].mean(), is_lost.mean()) >= MOST)


def _fails_users(spans: pd.DataFrame, failure: Failure, is_felt: bool) -> bool:
    """A failure that is retried harms them too, if they have to wait for that."""
    rise = failure.rise
    is_plain = rise.is_sure or len(rise.hits) >= GLARING_SHARE * len(rise.during)
    took, usual = (spans["trace_s"][each.index].median() for each in (rise.hits, rise.calm))
    is_waited_for = is_felt and took - usual >= NOTICED_SHARE * took
    return bool(is_waited_for or (_reaches_users(spans, failure.spans) and (is_felt or is_plain)))


def _is_amiss(spans: pd.DataFrame, omission: Omission, has_new_errors: bool) -> bool:
    """A cache or a flag drops a step too, so something must fail; and new code has other steps."""
    now, before = (
        attributes(spans.loc[rows.index], "service.version").assign(instance=spans["instance"])
        for rows in (omission.rise.hits, omission.rise.calm)
    )
    builds = [set(e["service.version"].fillna(e["instance"])) for e in (now, before)]
    is_same_code = builds[0] <= builds[1]
    return _reaches_users(spans, omission.spans) or (has_new_errors and is_same_code)


def _leading(spans: pd.DataFrame, signs: Sequence[Sign], is_felt: bool) -> Iterator[Sign]:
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
