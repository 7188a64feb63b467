"""The names that files are shown by: no two alike, and with no secret in them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count

from postmortem import masking
from postmortem.evidence.settings import Settings

# Kept out of the masking, or `getty@tty1.log` would pass for an e-mail address.
_SUFFIXES = re.compile(r"(?:\.(?:log|out|txt|jsonl?|csv|gz|zip|tar|\d+))*$")


def shown(names: Sequence[str], settings: Settings) -> list[str]:
    parts = sorted({part for name in names for part in name.split("/")})
    # Two folders whose names are masked alike are still two.
    spelt = dict(zip(parts, _distinct(masked(parts, settings)), strict=True))
    return list(_distinct("/".join(spelt[part] for part in name.split("/")) for name in names))


def masked(parts: Sequence[str], settings: Settings) -> list[str]:
    """Names of files or folders. Bytes that are no text become U+FFFD."""
    parts = [part.encode(errors="surrogateescape").decode(errors="replace") for part in parts]
    if not settings.masked:
        return parts
    stems = [_SUFFIXES.sub("", part) for part in parts]
    hidden = masking.mask_all(stems, settings.mask)
    return [new + part[len(old) :] for part, old, new in zip(parts, stems, hidden, strict=True)]


def _distinct(names: Iterable[str]) -> Iterator[str]:
    taken: set[str] = set()
    for name in names:
        numbered = (f"{name}~{number}" for number in count(2))
        taken.add(free := next(each for each in chain([name], numbered) if each not in taken))
        yield free
