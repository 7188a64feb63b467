"""The rule on what failed first, in one service or among several."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.diagnosis import symptoms
from postmortem.diagnosis.log_lines import (
    cite_event,
    exception_line,
    label,
    raised_in,
    telling_words,
)
from postmortem.diagnosis.rules import (
    Case,
    Cleared,
    Observation,
    Outcome,
    Rank,
    Stage,
    Standing,
    rule,
)
from postmortem.diagnosis.troubles import NO_ONSET, Trouble, troubles
from postmortem.symbols import short

NEAR_TIE = 3  # buckets

_BLAMES_ANOTHER = re.compile(
    r"(?i)upstream|downstream|\bcall|timed? ?out|refused|retr(?:y|ies)|HTTP ?(?:Error )?5"
    r"|gateway|circuit|respond|unavailable"
)


@rule("Which service failed first", needs="activity")
def first_failure(case: Case) -> Outcome:
    services = _by_service(troubles(case))
    if not services:
        return _failing_throughout(case)
    origin = _origin(services)
    # An exception says more than a status code, and a status code more than a slow answer.
    first = min(services[origin], key=lambda t: (not t.is_error, pd.notna(t.event.status)))
    found = _failure(case, first.event, first.label, first.began)
    if len(services) == 1:
        return [found] if first.is_error else Cleared("only one service shows trouble")
    later = wording.listing((name or "another" for name in services if name != origin), 3)
    return [
        replace(
            found,
            subject=f"{origin}: {found.subject}" if origin else found.subject,
            title=f"{origin or 'One service'} failed before {later}. {found.title}",
            rank=Rank.ORIGIN,
            aside=f"{origin} failed first." if origin else "",
        )
    ]


def _by_service(found: Sequence[Trouble]) -> dict[str, list[Trouble]]:
    """A service is a folder, or else a log's name. An access log belongs to one, and names none."""
    generic = r"(?i)[._-]?(?:access|error|stdout|stderr)?(?:\.\w+)?$"
    names = [each.event.source or re.sub(generic, "", each.event.log, count=1) for each in found]
    named = set(names) - {""}
    services = defaultdict(list)
    for name, trouble in zip(names, found, strict=True):
        services[name or (min(named) if len(named) == 1 else "")].append(trouble)
    return services


def _origin(services: dict[str, list[Trouble]]) -> str:
    """A caller logs its timeout before a slow callee logs at all, so a near tie goes to the
    service that blames no other."""
    precision_s = max(each.precision_s for own in services.values() for each in own)
    deadline = min(own[0].began for own in services.values()) + pd.Timedelta(
        seconds=NEAR_TIE * precision_s
    )
    early = [name for name, own in services.items() if own[0].began <= deadline]
    return min(early, key=lambda name: _blames(services[name], services.keys() - {name, ""}))


def _blames(own: Sequence[Trouble], others: Collection[str]) -> bool:
    text = " ".join(f"{each.event.pattern} {exception_line(each.event)}" for each in own).lower()
    return bool(_BLAMES_ANOTHER.search(text)) or any(name.lower() in text for name in others)


def _failing_throughout(case: Case) -> Outcome:
    """With no onset, an error that the baseline lacks is still a place to start."""
    new = case.surges[case.surges["before"] == "baseline"]
    for _, surge in new.sort_values("error", key=pd.isna, kind="stable").iterrows():
        if symptoms.is_harmful(surge):
            return [_failure(case, symptoms.first_line(case, surge), label(surge), None)]
    return Cleared(NO_ONSET)


def _failure(case: Case, event: Any, what: str, time: pd.Timestamp | None) -> Observation:
    frames, exception = raised_in(case, event), exception_line(event)
    clauses = [
        (
            f"{'The first' if time else 'A new'} sign of trouble is"
            f" “{wording.clip(event.message, 100)}”"
        ),
        wording.clip(exception, 100),
        f"raised in {' ← '.join(map(short, frames[:2]))}" if frames else "",
    ]
    return Observation(
        kind="first-failure",
        standing=Standing.SUSPECT,
        stage=Stage.BLOCKING,
        subject=short(frames[0]) if frames else what,
        title=", ".join(filter(None, clauses)),
        evidence=[cite_event(case, event, "the first of its kind")],
        next_step=(
            "The logs show where it began, not why. Take thread dumps and a profile next time."
        ),
        rank=Rank.FIRST_FAILURE,
        strength=1,
        symbols=case.names(frames[:3]),
        words=telling_words(event.pattern, exception),
        onset=time,
        joins_by_time=True,
        last_resort=True,
    )
