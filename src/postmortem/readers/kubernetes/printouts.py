"""What `kubectl` prints for people: listings and descriptions, alone or one after another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from postmortem.readers.files import File, Line
from postmortem.readers.kubernetes import describe, listings, objects
from postmortem.readers.status.grids import grids
from postmortem.readers.status.grids.model import interrupts
from postmortem.readers.tables import Row

TABLES = (*objects.TABLES, "metrics")
FIRST_LINES = 12  # among which it must begin, after a prompt, a title or a date

_HEADER = re.compile(r"\s*(?:NAMESPACE\s+)?(?:NAME|POD|LAST SEEN)\s+[A-Z][A-Z(%) \t/a-z-]*$")
_OF_ANOTHER_KIND = re.compile(r"\sCLUSTER-IP\s|\sSCHEDULE\s+(?:TIMEZONE|SUSPEND)\s")
_DESCRIBED = re.compile(r"\s*Name:\s+[a-z0-9]\S*\s*\n\s*(?:Namespace|Roles|Labels|Node):\s")
_EVENTS_ALONE = re.compile(r"\s*Events:\s*\n\s*Type\s+Reason\s+Age\s")
_COMMAND = re.compile(r"\s*(?:\S{0,80}[$#>%❯] +)?kubectl \w|```")


def recognises(file: File) -> bool:
    texts = list(filter(str.strip, file.head_text[:8000].split("\n")))[: FIRST_LINES + 1]
    return any(
        _opens_a_description(text, below)
        or (_HEADER.match(text) and (_is_known(text) or _OF_ANOTHER_KIND.search(text)))
        for text, below in pairwise(texts)
    )


def _opens_a_description(text: str, below: str) -> bool:
    pair = f"{text}\n{below} "
    return bool(_DESCRIBED.match(pair) or _EVENTS_ALONE.match(pair))


def _is_known(header: str) -> bool:
    """Other tools print NAME, READY and STATUS too, but not a pod's or an event's columns."""
    has_age = re.search(r"\bAGE\b|LAST SEEN|\(cores\)|RESTARTS", header)
    return bool(has_age and _reader_of(header))


def _reader_of(header: str) -> listings.Reader | None:
    spaced = f" {' '.join(header.split())} "
    fitting = (r for names, r in listings.READERS.items() if all(f" {n} " in spaced for n in names))
    return next(fitting, None)


def parse(file: File) -> dict[str, list[Row]]:
    listed: dict[str, list[Row]] = defaultdict(list)
    described, unread = [], list[int]()
    for part in _parts([line for line in file.lines() if line[1].strip()]):
        if _HEADER.match(part[0][1]):
            for number, text in part[1:]:
                rows = _rows(part[0][1], text)
                unread += [] if rows else [number]
                for table, row in rows:
                    listed[table].append(row | {"line": number})
        elif part[1:] and _opens_a_description(part[0][1], part[1][1]):
            described.append(describe.object_in(part))
        else:
            unread += [n for n, text in part if not (interrupts(text) or _COMMAND.match(text))]
    file.skip(unread, "no row of a listing that is read")
    return objects.tables(described, file, listed)


def _parts(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """Each listing and description, and what lies between them."""
    start, margin, is_described = 0, 0, False
    for at, (_, text) in enumerate(lines):
        below = lines[at + 1][1] if at + 1 < len(lines) else ""
        indent = len(text) - len(text.lstrip())
        if is_described and indent > margin:
            continue
        opens = bool(_DESCRIBED.match(f"{text}\n{below} "))
        opens |= not is_described and _opens_a_description(text, below)
        ends = _COMMAND.match(text) or (not is_described and interrupts(text))
        if opens or ends or _HEADER.match(text):
            if at:
                yield lines[start:at]
            start, margin, is_described = at, indent, opens
    if lines:
        yield lines[start:]


def _rows(header: str, text: str) -> list[tuple[str, Row]]:
    """Each is cut by itself, since `--watch` and a message of two lines spoil the alignment."""
    read, cells = _reader_of(header), _cells(header, text)
    is_whole = any(r is read and cells.keys() >= set(n) for n, r in listings.READERS.items())
    return list(read(cells)) if read and is_whole else []


def _cells(header: str, text: str) -> dict[str, str]:
    return next(
        (cells for grid in grids([(1, header), (2, text)]) for _, cells in grid.named()), {}
    )
