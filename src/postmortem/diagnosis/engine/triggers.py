"""What set it off? A change counts only if something besides time ties it to the fault."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from postmortem import wording
from postmortem.diagnosis import events
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine.causes import Story
from postmortem.diagnosis.engine.kinds import Standing
from postmortem.diagnosis.observations import Observation

# A setting, a table, a flag or a port: a name that two lines do not share by chance.
_NAME = re.compile(
    r"(?<![\w/.])(?:[A-Za-z]\w*(?:_\w+)+|[a-z]+(?:[A-Z][a-z0-9]+)+|[a-z]\w+(?:\.[a-z]\w+){1,})(?![\w/])"
    r"|(?<=[a-z\d]:)\d{4,5}\b|(?<=port[ =])\d{4,5}\b"
)
_SETS = re.compile(r"(?i)=|->|→|\b(?:set|changed|switched) to\b|abled\b|\b(?:on|off)$")
_NO_NAME = re.compile(r"/\S+|\b\d+(?:\.\d+){3}\b")


class Tied(NamedTuple):
    firmness: int
    change: Observation
    fault: Observation
    because: str


def _names(text: str) -> set[str]:
    return {name.lower() for name in _NAME.findall(text)}


def _words(case: Case, text: str) -> frozenset[str]:
    return events.telling_words(_NO_NAME.sub(" ", text))


def _tie(case: Case, change: Observation, fault: Observation, story: Story) -> Tied | None:
    onset = fault.onset or next((each.onset for each in story.harms if each.onset), None)
    if onset and change.onset and change.onset > onset + case.harm.lag:
        return None
    is_near = bool(onset and change.onset and onset - change.onset <= case.harm.just_before)
    if change.tentative and not is_near:
        return None
    if change.service == fault.service and (alone := change.symbols & fault.symbols):
        return Tied(1, change, fault, f"the harm is on the changed instance, {min(alone)}, alone")
    text = f"{fault.quote} {fault.subject if fault.is_mechanism else ''}"
    shared = [
        a
        for a in _names(change.quote)
        for b in _names(text)
        if a == b or ("_" in b and a.startswith(f"{b}_"))
    ]
    if shared:
        return Tied(
            3, change, fault, f"it names {min(shared, key=lambda name: (-len(name), name))}"
        )
    words = sorted(_words(case, change.quote) & _words(case, text))
    is_own, sets_a_value = change.service == fault.service, bool(_SETS.search(change.quote))
    least = 1 if is_near and is_own and sets_a_value else 2
    if len(words) >= least and (is_near or is_own) and not change.tentative:
        quoted = wording.listing(f"“{word}”" for word in words[:2])
        return Tied(min(len(words), 2), change, fault, f"both mention {quoted}")
    return None


def best_tie(case: Case, story: Story, observations: Sequence[Observation]) -> Tied | None:
    """The firmest, and of those the latest. A mechanism is tied through itself alone."""
    cause = story.cause
    faults = (
        [cause]
        if cause and (cause.is_mechanism or cause.standing is Standing.WORDS)
        else [*filter(None, [cause]), *story.fitting, *story.harms]
    )
    reach = (*story.trail.blames, *story.trail.doubted)
    ties = [
        tie
        for change in observations
        if change.standing is Standing.CHANGE and change.service in reach
        for fault in faults[:12]
        if (tie := _tie(case, change, fault, story))
    ]
    return max(
        reversed(ties),
        key=lambda tie: (
            tie.firmness,
            not tie.change.tentative,
            tie.change.onset or 0,
            -faults.index(tie.fault),
        ),
        default=None,
    )


def as_cause(tie: Tied) -> Observation:
    """Where no mechanism is known, the change that is tied to the fault is what to undo."""
    change, fault = tie.change, tie.fault
    return replace(
        change,
        title=f"{fault.title.partition(', logged as')[0]}, after “{wording.clip(change.quote or change.subject, 150)}”",
        evidence=[*change.evidence, *fault.evidence[:1]],
        tentative=tie.firmness < 2 or change.tentative,
        symbols=change.symbols | fault.symbols,
    )
