"""What set it off? A change counts only if something besides time ties it to the fault."""

import re
from dataclasses import replace
from enum import IntEnum, auto
from typing import NamedTuple

from postmortem import wording
from postmortem.analysis.traces.steps import TRACE_IDS
from postmortem.diagnosis import events
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine.causes import Observations, Story
from postmortem.diagnosis.engine.kinds import Standing
from postmortem.diagnosis.observations import Observation
from postmortem.masking import MASK

MOST_SIGNS = 12  # of a fault, in which a change's names are looked for
# A setting, a table, a flag or a port: a name that two lines do not share by chance.
_NAME = re.compile(
    r"(?<![\w/.])(?:[A-Za-z]\w*(?:_\w+)+|[a-z]+(?:[A-Z][a-z0-9]+)+|[a-z]\w+(?:\.[a-z]\w+)+)(?![\w/])"
    r"|(?<=[a-z\d]:)\d{4,5}\b|(?<=port[ =])\d{4,5}\b"
)
_SETS_A_VALUE = re.compile(r"(?i)=|->|→|\b(?:set|changed|switched) to\b|abled\b|\b(?:on|off)$")
_ADDRESSES = re.compile(r"(?<![\w.-])[\w.-]+:\d{2,5}\b|(?<=[/@])[a-z]\w*[.-][\w.-]+")
_TELLING_VALUE = re.compile(r"[\w/:-]*[._/:-][\w./:-]{3,}")
_REFUSED = re.compile(r"(?i)invalid|\bbad\b|wrong|incorrect|reject|mismatch|denied|auth\w* fail")
_SIGNING_KEY = re.compile(r"(?i)sign|jwt|hmac|crypt|secret.?key|session.?secret")
_NOT_SIGNED = re.compile(r"(?i)signature|decrypt|\bh?mac\b")
_OF_AN_ANSWER = re.compile(r"(?i)(?!.*(?:keep.?alive|idle|graceful|shutdown)).*timeout")
_PATHS = re.compile(r"/\S+")


class Firmness(IntEnum):
    TURN = auto()  # the harmed instance had just had its turn in a rollout
    HINT = auto()
    WORDS = auto()
    NAME = auto()


class _Tie(NamedTuple):
    firmness: Firmness
    because: str


def with_trigger(case: Case, story: Story, observations: Observations) -> Story:
    """A tied change sets off a mechanism. Where none is known, the change is what to undo."""
    signs = [each for each in _signs(story) if each.table != "config"]  # none is tied to itself
    reach = (*story.trail.blames, *story.trail.doubted)
    changes = [e for e in observations if e.standing is Standing.CHANGE and e.service in reach]
    changes = [each for each in changes if not _is_routine(case, each)]
    changes.sort(key=lambda each: (not each.tentative, bool(each.onset), each.onset), reverse=True)
    tied = [
        (tie, c, sign) for c in changes for sign in signs if (tie := _tie(case, story, c, sign))
    ]
    if story.rivals or not tied:
        return story
    tie, change, sign = max(tied, key=lambda each: each[0].firmness)
    cause = story.cause
    is_words = cause and cause.standing in (Standing.WORDS, Standing.POINTER)
    least = Firmness.HINT if is_words else Firmness.WORDS
    if not cause or (not cause.is_mechanism and tie.firmness >= least):
        return replace(story, cause=_as_cause(change, sign, tie), tied_by=tie.because)
    # What a team must undo belongs in the sentence that it reads first.
    is_untold = change.table == "config" and "usual" not in cause.figures
    if tie.firmness >= Firmness.WORDS and (cause.objects or is_untold):
        cause = replace(cause, title=_after(cause.title.partition(": “")[0], change))
    return replace(story, cause=cause, trigger=change, tied_by=tie.because)


def _is_routine(case: Case, change: Observation) -> bool:
    """What a request logs in the baseline too, and differs only by its trace's ids."""
    is_of_a_request = TRACE_IDS.search(change.quote)
    usual = case.baseline.activity["pattern"]
    return bool(is_of_a_request and (usual == change.where.get("pattern")).any())


def _signs(story: Story) -> Observations:
    """A fault that speaks for itself is tied through itself alone."""
    cause = story.cause
    if cause and (cause.is_mechanism or cause.locates or cause.standing is Standing.WORDS):
        return [cause]
    return [*filter(None, [cause]), *story.fitting, *story.harms][:MOST_SIGNS]


def _tie(case: Case, story: Story, change: Observation, sign: Observation) -> _Tie | None:
    onset = sign.onset or next((each.onset for each in story.harms if each.onset), None)
    lead = onset - change.onset if onset and change.onset else None
    is_near = lead is not None and lead <= case.harm.just_before
    if lead is not None and lead < -case.harm.lag:
        return None
    # A line that announces nothing must come strictly first, or it is one more word of the fault's.
    if change.tentative and not (is_near and lead and lead.total_seconds() > 0):
        return None
    text = f"{TRACE_IDS.sub('', sign.quote)} {sign.subject if sign.is_mechanism else ''}"
    is_a_setting = change.table == "config"
    if name := _shared_name(
        change.quote.partition(" = ")[0] if is_a_setting else change.quote, text
    ):
        return _Tie(Firmness.NAME, f"it names {name}")
    if (table := _indexed(change.quote, sign.objects)) and change.service == sign.service:
        return _Tie(Firmness.NAME, f"it changes an index of {table}")
    if is_a_setting:
        return _tie_of_a_setting(change, sign)
    is_own = change.service == sign.service
    words = sorted(_words(change.quote) & _words(text))
    fewest = 1 if is_near and is_own and _SETS_A_VALUE.search(change.quote) else 2
    if len(words) >= fewest and (is_near or is_own) and not change.tentative:
        quoted = wording.listing(f"“{word}”" for word in words[:2])
        return _Tie(Firmness.WORDS if words[1:] else Firmness.HINT, f"both mention {quoted}")
    if is_own and change.symbols & sign.symbols:
        return _Tie(Firmness.HINT, f"only {change.instance} was changed, and only it is harmed")
    if is_near and change.instance in sign.symbols and not change.tentative:
        return _Tie(Firmness.TURN, f"the harm is on that instance, {change.instance}, alone")
    return None


def _tie_of_a_setting(change: Observation, sign: Observation) -> _Tie | None:
    """It has no time to tie it, and a release changes dozens, so one common word is not enough."""
    key, _, value = change.quote.partition(" = ")
    words = sorted(_words(key) & _words(f"{sign.quote} {sign.subject}"))
    for part in filter(None, [value, *_ADDRESSES.findall(value)]):
        is_named = re.search(rf"(?<![\w.]){re.escape(part)}(?![\d_])", sign.quote)
        if is_named and (_TELLING_VALUE.fullmatch(part) or words or f":{part}" in sign.quote):
            return _Tie(Firmness.NAME, f"the error names its value, {part}")
    if change.service != sign.service:
        return None
    value_now, usual = (change.figures.get(name, 0) for name in ("value", "usual"))
    cut_s = sign.figures.get("cut_after_s", 0)
    if _OF_AN_ANSWER.match(key) and value_now <= usual and _lasts(value, cut_s):
        return _Tie(Firmness.NAME, f"requests are cut off after {wording.duration(cut_s)}")
    is_its_use = words or (_SIGNING_KEY.search(key) and _NOT_SIGNED.search(sign.quote))
    if MASK in value and is_its_use and _REFUSED.search(sign.quote):
        return _Tie(Firmness.WORDS, "it is a secret, and the error is that one does not fit")
    if change.symbols & sign.symbols:
        return _Tie(Firmness.WORDS, f"only {change.instance} has it, and only it is harmed")
    is_shorter = "timeout" in words and value_now < usual
    if words[1:] or is_shorter or (words and sign.is_mechanism and change.figures):
        quoted = wording.listing(f"“{word}”" for word in words[:2])
        return _Tie(Firmness.WORDS, f"both mention {quoted}")
    return None


def _lasts(value: str, seconds: float) -> bool:
    """Whether a timeout is about that long. A bare number is in seconds or in milliseconds."""
    if not (stated := re.fullmatch(r"(\d+(?:\.\d+)?) ?(ms|s)?", value)):
        return False
    units = {"ms": [1e-3], "s": [1.0], None: [1e-3, 1.0]}[stated[2]]
    return any(0 < 0.8 * seconds <= float(stated[1]) * unit <= 1.1 * seconds for unit in units)


def _indexed(change: str, tables: frozenset[str]) -> str:
    """The table whose index a statement makes or drops. An index is named after its table."""
    of_an_index = re.search(r"(?i)\b(?:drop|create|alter)\b.*\b(?:index|key)\b.*", change)
    named = (t for t in sorted(tables) if re.search(rf"(?i)(?<![a-z]){t}(?![a-z])", change))
    return next(named, "") if of_an_index else ""


def _shared_name(change: str, fault: str) -> str:
    """An index or a constraint is named after its table."""
    changed, failing = ({name.lower() for name in _NAME.findall(text)} for text in (change, fault))
    shared = [
        name
        for name in sorted(failing)
        if any(each == name or ("_" in name and each.startswith(f"{name}_")) for each in changed)
    ]
    return max(shared, key=len, default="")


def _words(text: str) -> frozenset[str]:
    return events.telling_words(_PATHS.sub(" ", text))


def _after(said: str, change: Observation) -> str:
    if change.table == "config":
        return f"{said}, where {change.title}"
    return f"{said}, after “{wording.clip(change.quote or change.subject, 150)}”"


def _as_cause(change: Observation, sign: Observation, tie: _Tie) -> Observation:
    said = sign.title.partition(", logged as")[0]
    is_announced = change.table != "config" and _SETS_A_VALUE.search(change.quote)
    least = Firmness.WORDS if is_announced else Firmness.NAME
    return replace(
        change,
        title=f"{change.title}: {said}" if change.table == "config" else _after(said, change),
        evidence=[*change.evidence, *sign.evidence[:1]],
        tentative=change.tentative or tie.firmness < least,
        symbols=change.symbols | sign.symbols,
    )
