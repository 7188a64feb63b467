"""A change in the traces, and the service that it points at."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from postmortem.analysis.traces.delays import Delay
from postmortem.analysis.traces.failures import Failure, other_ends
from postmortem.analysis.traces.steps import Omission, Repeat
from postmortem.evidence.model import Evidence

MOST = 0.5
_MANY = 0.1
_TIMED_OUT = r"(?i)timed? ?out|deadline"
_ANSWERED = r"\b(?:408|504)\b"
# A store that says so is well, and was asked wrongly.
_OF_THE_STATEMENT = (
    r"(?i)syntax|does ?n.t exist|unknown column|no such (?:table|column)|constraint|duplicate"
    r"|wrongtype|invalid input|wrong number of arguments"
)

Change = Delay | Repeat | Failure | Omission


@dataclass(frozen=True, eq=False)
class Sign:
    change: Change
    service: str
    is_harm: bool
    peer: str = ""  # a callee with no spans of its own, in calls to which it shows
    address: str = ""  # of that peer

    @cached_property
    def traces(self) -> set[int]:
        return set(self.change.spans["trace"])

    @property
    def caller(self) -> str:
        """Whose spans show it, if they are not the service's own."""
        seen_in = str(self.change.spans["service"].mode()[0])
        return "" if seen_in == self.service else seen_in


def placed(incident: Evidence, spans: pd.DataFrame, change: Change, is_harm: bool) -> Sign:
    """A call that fails or hangs with no failure in its server, or with no server, blames that."""
    service = change.spans["service"].iloc[0]
    if isinstance(change, Delay) and change.side != "within":
        return Sign(change, change.service, is_harm)
    end = other_ends(spans, change.spans).value_counts().reset_index().iloc[0]
    peer = end["callee"] or incident.directory.called(end["peer"], end["system"], end["address"])
    if isinstance(change, Repeat) or peer == service:
        return Sign(change, service, is_harm)
    if (spans["service"] == peer).any() and not gives_up_early(spans, change):
        return Sign(change, peer, is_harm)
    return Sign(change, service, is_harm, peer, end["address"])


def gives_up_early(spans: pd.DataFrame, change: Change) -> bool:
    """Its calls time out sooner than many used to be answered, so its timeout is what changed."""
    said = change.spans["error"].fillna("").str
    failed = change.spans[said.contains(_TIMED_OUT) & ~said.contains(_ANSWERED)]
    if not isinstance(change, Failure) or len(failed) <= MOST * len(change.spans):
        return False
    answered = spans[spans["operation"].isin(failed["operation"]) & ~spans["failed"]]
    earlier = answered[answered["slot"] < failed["slot"].quantile(_MANY)]
    return bool(failed["duration_s"].median() < earlier["duration_s"].quantile(1 - _MANY))


def with_shared_peers(signs: Sequence[Sign]) -> list[Sign]:
    """A store that is slow for several services, or fails them, is at fault and they are not."""
    blaming = [e for e in signs if e.is_harm and e.peer and not _asks_wrongly(e.change)]
    users = Counter(place for place, _ in {((e.peer, e.address), e.service) for e in blaming})
    return [
        replace(e, service=e.peer, peer="") if users[e.peer, e.address] > 1 else e for e in signs
    ]


def _asks_wrongly(change: Change) -> bool:
    return bool(change.spans["error"].str.contains(_OF_THE_STATEMENT, na=False).mean() > MOST)


def omitted(spans: pd.DataFrame, omission: Omission, is_harm: bool) -> Sign:
    """Messages that are still sent, to a service that has gone silent, blame that one.

    A call that still succeeds was answered, so only its callee's spans are missing.
    """
    step, rows = omission.example, omission.spans
    during = spans[spans["slot"].between(rows["slot"].min() + 1, rows["slot"].max() - 1)]
    unanswered = during[during["parent"].isin(rows.index) & (during["callee"] == "")]
    is_made = not omission.is_line and step["callee"] and (unanswered["name"] == step["name"]).any()
    is_callees = is_made and not (during["service"] == step["callee"]).any()
    is_harm &= not (is_callees and step["kind"] == "client")
    return Sign(omission, step["callee"] if is_callees else rows["service"].iloc[0], is_harm)
