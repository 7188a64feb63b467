"""The warnings and errors that are not chronic, each with what it is and whom it blames."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import polars as pl

from postmortem.analysis import failures
from postmortem.diagnosis import events
from postmortem.diagnosis.engine.harm import Harm
from postmortem.diagnosis.engine.kinds import KINDS, Standing
from postmortem.evidence.model import Evidence
from postmortem.knowledge import Signature
from postmortem.readers.logs.requests import routes

_OVERLOAD = re.compile(
    r"(?i)timed? ?out|deadline|\bslow|\bqueue|backlog|\blag|overload|too busy|throttl|\btook\b"
    r"|latency|\bSLA\b|budget|retry(?:ing)?\b|retries|waited|超时"
    r"|^EOFException$|unexpected EOF|broken pipe|socket closed|connection (?:was )?(?:closed|lost|reset)"
)
_BAD_ANSWER = re.compile(
    r"(?i)(?:status(?: code)?|HTTP(?: Error)?|returned|responded with|answered)[ =:]+(?:5\d\d|429)\b"
)
_REFUSED = re.compile(
    r"(?i)refused|no route|unreachable|no live|no healthy|no server|is DOWN|not connect"
)
_WAITS_ON_A_SOCKET = re.compile(
    r"^(?:readinto|recv\w*|_?read_from_socket|_?read_bytes|wait|connect\w*) \("
)
_ROUTE = re.compile(r"(?:GET|POST|PUT|PATCH|DELETE|\bon|path=|route=|url=)[ \"]*(/[^\s\"?,;]*)")


@dataclass(frozen=True, eq=False)
class Trouble:
    """One kind of failure in one service."""

    kind: str  # of observation
    signature: Signature | None
    event: Any  # the first example
    figures: Any  # a row of `failures.failures`
    onset: pd.Timestamp | None  # None where its output states no time, or it was under way
    instances: frozenset[str]
    routes: frozenset[str]
    blames: str

    @property
    def service(self) -> str:
        return str(self.event.service)

    @property
    def count(self) -> int:
        return int(self.figures.count)

    @property
    def surged(self) -> bool:
        return self.figures.before in ("baseline", "earlier", "silence")

    @property
    def is_new(self) -> bool:
        """The baseline lacks it."""
        return bool(self.figures.seen == 0)

    @property
    def is_steady(self) -> bool:
        """It runs through a log that has no baseline, and so may be chronic."""
        is_unjudged = pd.isna(self.figures.seen) and not self.surged and pd.notna(self.event.time)
        return is_unjudged and self.onset is None

    @property
    def is_error(self) -> bool:
        level = self.event.level
        return level in ("ERROR", "FATAL") or (
            pd.isna(level) and bool(self.signature or pd.notna(self.event.error))
        )

    @property
    def is_overload(self) -> bool:
        return "slow-requests" in KINDS[self.kind].brings_about


def find(incident: Evidence, baseline: Evidence, harm: Harm) -> list[Trouble]:
    """The commonest first."""
    known = {each.id: each for each in incident.plugin.signatures}
    table = failures.failures(incident.activity, baseline.activity)
    table = table[table["before"].notna() | ~(table["seen"] > 0)]
    table = table[~table["is_request"].astype(bool) | table["error"].notna()]
    examples = dict(
        iter(incident.exemplars.groupby(["service", failures.kinds_of(incident.exemplars)]))
    )
    start = incident.span[0] if incident.span else None
    found = [
        _trouble(incident, row, examples[row.service, row.kind], known, start)
        for row in table.itertuples()
        if (row.service, row.kind) in examples
    ]
    untimed = _untimed(incident, baseline)
    found += [
        _trouble(incident, row, untimed.loc[[row.Index]], known, start)
        for row in untimed.itertuples()
    ]
    return [each for each in found if each.kind not in ("routine", "change")]


def _untimed(incident: Evidence, baseline: Evidence) -> pd.DataFrame:
    table = incident.untimed
    is_usual = failures.kinds_of(table).isin(failures.kinds_of(baseline.untimed))
    seen = 0 if baseline.runs else float("nan")
    return table[~is_usual].assign(before=None, seen=seen, onset=pd.NaT, first=pd.NaT, end=pd.NaT)


def _trouble(
    incident: Evidence,
    row: Any,
    examples: pd.DataFrame,
    known: Mapping[str, Signature],
    start: pd.Timestamp | None,
) -> Trouble:
    onset = _onset(row, examples, start)
    during = examples[examples["time"] >= onset] if onset else examples
    event = next((during if len(during) else examples).itertuples())
    signature = _best(
        [known[name] for name in row.signature.split()] if pd.notna(row.signature) else []
    )
    blames = _blamed(incident, event, signature)
    paths = [path for text in examples["message"].head(12) for path in _ROUTE.findall(text)[:1]]
    return Trouble(
        kind=_kind(event, signature),
        signature=signature,
        event=event,
        figures=row,
        onset=onset,
        instances=frozenset(examples["instance"]),
        routes=frozenset(routes.of(pl.Series(paths)) if paths else ()),
        blames=blames,
    )


def _onset(row: Any, examples: pd.DataFrame, start: pd.Timestamp | None) -> pd.Timestamp | None:
    """The first line's own time, where it falls in the bucket that the trouble began in."""
    first = examples["time"].min()
    if pd.isna(first):
        return None
    if pd.notna(row.onset):
        lead_s = (examples["time"] - row.onset).dt.total_seconds()
        early = examples["time"][lead_s.between(-3 * row.step_s, row.step_s)]
        return early.min() if len(early) else row.onset
    # Steady events leave a gap before the first of them about as long as those between them.
    is_late = start is not None and (first - start) * (row.count - 1) >= 4 * (row.end - first)
    return (
        first
        if row.count < 3 or is_late or (row.seen == 0 and row.count < failures.FEWEST_FAILURES)
        else None
    )


def _best(matched: list[Signature]) -> Signature | None:
    """A mechanism says most. What is known to be harmless beats a mere pointer."""

    def merit(signature: Signature) -> tuple[bool, bool, bool, int]:
        kind = KINDS[signature.kind]
        is_mechanism = (
            kind.priority > KINDS["own-words"].priority or kind.standing is Standing.FAULT
        )
        return is_mechanism, signature.kind == "routine", bool(signature.about), kind.priority

    return max(matched, key=merit, default=None)


def _kind(event: Any, signature: Signature | None) -> str:
    words = events.own_words(event)
    if signature and signature.kind == "unreachable" and not _REFUSED.search(events.text_of(event)):
        return "timeout"  # a connection that broke says as little of why
    if signature:
        return signature.kind
    is_waiting = any(map(_WAITS_ON_A_SOCKET.match, events.frames_in(event)[:3]))
    if is_waiting or _OVERLOAD.search(words):
        return "timeout"
    return "bad-answer" if _BAD_ANSWER.search(words) else "own-words"


def _blamed(incident: Evidence, event: Any, signature: Signature | None) -> str:
    directory = incident.directory
    text = f"{event.message}\n{events.own_words(event)}"
    named = directory.named_in(text, event.service, events.text_of(event))
    if not signature or not signature.about:
        is_callee = directory.role(event.service) in ("store", "system", "supervisor")
        return "" if is_callee else named or ""
    running = directory.running(signature.about)
    if event.service in running:
        return ""
    return named if named in running else next(iter(running), signature.about)
