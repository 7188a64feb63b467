"""Secrets that settings gave away, to be hidden wherever else they are printed with no name."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import polars as pl

from postmortem.masking.names import PASSWORD
from postmortem.masking.syntax import MASK, OPAQUE

_NAMES_A_PASSWORD = re.compile(rf"(?i)(?:{PASSWORD}|^pass)$")
_ISSUED = re.compile(rf"{OPAQUE}|[0-9A-Fa-f]{{20}}")
_WORDS = re.compile(r"[A-Za-z_. -]+|[a-z-]+-\d{1,2}")
_PLACEHOLDER = re.compile(r"\$\{.*\}|\$[A-Z_]+|[<{(\[]+[A-Za-z_. -]+[>})\]]+")
_PLACE = re.compile(r"[a-z0-9_.-]+:(?:\d+|/.*)|/[a-z]+/.*")  # an address or a path
_SHORTEST, LONGEST = 6, 200  # characters; longer ones are keys and files, with shapes of their own
_SHORTEST_IN_WORDS = 14  # `postgres` and `elasticsearch` are passwords too, and must stay in logs
_IN_A_PATTERN = 200  # secrets, so that it stays within the matcher's limit of size


def hidden_in(key: str, value: str, shown: str) -> Iterator[str]:
    """What masking took from a setting, if no ordinary text would hold the same by chance."""
    for part in _taken(value, shown):
        # The part of a URL that is hidden is a password, whatever the key.
        is_chosen = part != value or _NAMES_A_PASSWORD.search(key)
        is_telling = (is_chosen and re.search("[A-Za-z]", part)) or _ISSUED.search(part)
        if is_telling and _is_distinct(part) and part not in shown:
            yield from filter(_is_distinct, {part, unquote(part)})


def _is_distinct(text: str) -> bool:
    shortest = _SHORTEST_IN_WORDS if _WORDS.fullmatch(text) else _SHORTEST
    is_no_secret = _PLACEHOLDER.fullmatch(text) or _PLACE.fullmatch(text)
    return shortest <= len(text) <= LONGEST and not is_no_secret


def fingerprint(value: str, shown: str) -> int | None:
    """The same for the same secrets, in one process. None if none was there to be hidden."""
    parts = tuple(_taken(value, shown))
    return None if all(map(_PLACEHOLDER.fullmatch, parts)) else hash(parts)


def _taken(value: str, shown: str) -> Iterator[str]:
    first, *others = shown.split(MASK)
    rest = value.removeprefix(first)
    for kept in others if value != shown else ():
        part, _, rest = rest.partition(kept) if kept else (rest, "", "")
        yield part


def patterns(secrets: Iterable[str]) -> tuple[str, ...]:
    """The longest first, since one may begin with another."""
    literals = [pl.escape_regex(each) for each in sorted(secrets, key=lambda s: (-len(s), s))]
    starts = range(0, len(literals), _IN_A_PATTERN)
    return tuple("|".join(literals[at : at + _IN_A_PATTERN]) for at in starts)
