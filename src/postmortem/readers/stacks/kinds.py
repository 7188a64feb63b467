"""Which kind of profile an event, a title or a file's name speaks of."""

import re
from collections.abc import Collection
from itertools import pairwise

from postmortem.readers.files import File

PROFILES = ("cpu", "wall", "alloc", "lock", "unknown")

_EVENTS = {
    "cpu": r"cpu|[ic]timer|(?:cpu|task)-clock|(?:cpu[-_]|ref-)?cycles|instructions",
    "wall": r"wall|offcpu-time",
}
_WORDS = {
    "cpu": r"(?:on)?cpu|cycles|instructions|[ic]timer",
    "wall": r"wall|offcpu",
    "alloc": r"m?allocs?|allocations?|nativemem|inuse",
    "lock": r"locks?",
}
# Services are called these too, so they tell only at the end of a name.
_LAST_WORDS = {"alloc": r"heap|mem|memory", "lock": r"contentions?|mutex|delay", "wall": r"idle"}
_ENDING = r"(?:prof|profile|time|clock)?"
_FILLER = re.compile(
    r"prof(?:iles?)?|flame|(?:flame)?graph|stacks?|samples|time|clock|space|objects|size|usage"
    r"|baseline|incident|before|after|folded|collapsed|speedscope|pprof|perf|raw|out|txt|json|svg"
    r"|html|pb|gz|bz|xz|zst|[tz]"
)
_SERVICE = re.compile(r"(?i)(?:lock|wall|allocation)s?[-_. ]?(?:manager|service|svc)")
# In `before-lock-fix`, the word is what was worked on, and not what was recorded.
_WORK = re.compile(r"fix(?:e[sd])?|patch(?:ed)?|bug|change[sd]?|removed|free|rewrite|refactor")
_LOCKING = re.compile(r"(?i)(?<!b|c)lock|mutex|futex|monitor|park|sema")
# async-profiler ends allocation and lock stacks with a class, where others have a method.
_CLASS = re.compile(r"(?:(?:[a-z]\w*[./])+[A-Z][\w$]*|[\w./$]+(?:\[\])+)(?:_\[[ik]\])?")
_OF_THE_JVM = re.compile(r"^java[./]|\]$")  # Go's exported functions look like classes


def profile_of_event(event: str) -> str:
    """For what perf or async-profiler was told to count. Cache misses are not CPU time."""
    return _matching(_EVENTS, event) or "unknown"


def profile_named(*names: str) -> str:
    """The kind that the first telling name speaks of, by its last word or else its first."""
    for name in names:
        if profile := _told_by(_words(name)):
            return profile
    return "unknown"


def profile_of(file: File, leaves: Collection[str] = (), title: str = "") -> str:
    """For formats that do not state it: the user's word, else the names', else the frames'."""
    are_classes = all(map(_CLASS.fullmatch, leaves)) and any(map(_OF_THE_JVM.search, leaves))
    shows_locks = are_classes or 2 * sum(bool(_LOCKING.search(f)) for f in leaves) > len(leaves)
    named = _told_by(_words(title)) or _told_by(_of_the_recording(file.path.name, shows_locks))
    shown = "alloc" if len(leaves) > 2 and are_classes else "unknown"
    return file.options.profile or named or shown


def _of_the_recording(name: str, shows_locks: bool) -> list[str]:
    """A name's words, less those about the program. Locks often are, so their place counts."""
    words = _words(name)
    last = len(words) - 1
    ends = (last,) if re.match(r"(?i)before|after", name) else (0, last)

    def tells(at: int, word: str, following: str) -> bool:
        is_worked_on = bool(_WORK.fullmatch(following))
        if _matching(_WORDS, word) != "lock":
            return not is_worked_on
        return shows_locks or (at in ends and not is_worked_on)

    pairs = enumerate(pairwise([*words, ""]))
    return [word for at, (word, following) in pairs if tells(at, word, following)]


def _told_by(words: list[str]) -> str | None:
    told = [profile for word in words if (profile := _matching(_WORDS, word))]
    last = words[-1] if words else ""
    return _matching(_WORDS, last) or next(iter(told), _matching(_LAST_WORDS, last))


def _words(name: str) -> list[str]:
    name = re.sub(r"(?i)off.?cpu", " offcpu ", _SERVICE.sub("service", name)).replace(
        "--idle", "wall"
    )
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return [word for word in words if not _FILLER.fullmatch(word)]


def _matching(patterns: dict[str, str], word: str) -> str | None:
    matches = (
        kind for kind, each in patterns.items() if re.fullmatch(f"(?:{each}){_ENDING}", word)
    )
    return next(matches, None)
