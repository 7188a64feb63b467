"""Tables that only spaces hold in line, as kubectl, df, ps and lsof print them."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from postmortem.readers.files import Line
from postmortem.readers.status.grids.model import (
    Found,
    Grid,
    Lines,
    Record,
    are_names,
    interrupts,
    text_at,
)
from postmortem.readers.status.grids.ruled import is_rule

_WORD = re.compile(r"Mounted on|\S+")
_PHRASE = re.compile(r"\S+(?: \S+)*")
_PAIR = re.compile(rf"[^:]*: +{_PHRASE.pattern}")
_OPENS_ANOTHER = re.compile(r".{0,15}-----|\s*top - \d")  # the banners of vmstat and top
_WORDS_IN_A_NAME = 3
_WIDEST_HEADER = 1000

_Cut = tuple[list[str], list[list[str]]]  # the names, and each row's cells


def read(lines: Lines, at: int) -> Found:
    number, header = lines[at]
    if not _is_header(header):
        return None
    body, after = _body(lines, at)
    if not body:
        return None
    header, texts = header.expandtabs(), [text.expandtabs() for _, text in body]
    cuts = (cut(header, texts) for cut in (_by_count, _by_phrases, _by_gutters))
    names, rows = next(filter(None, cuts), None) or _by_words(header, texts)
    grid = Grid("aligned", number, tuple(names))
    for (line, _), cells in zip(body, rows, strict=True):
        if len(cells) == len(names):
            grid.rows.append(Record(line, tuple(cell.strip() for cell in cells)))
        else:
            grid.unread.append(line)
    return grid, after


def _is_header(text: str) -> bool:
    if len(text) > _WIDEST_HEADER or "--" in text or interrupts(text):
        return False
    words = text.split()
    is_spaced = "  " in text.strip() or (len(words) > 2 and (text.isupper() or "%" in text))
    return is_spaced and are_names(words) and not _PAIR.fullmatch(text)


def _body(lines: Lines, at: int) -> tuple[list[Line], int]:
    body: list[Line] = []
    header, starts = lines[at][1].split(), _starts(lines[at][1])
    is_double_spaced = at + 1 < len(lines) and lines[at + 1][0] > lines[at][0] + 1
    while (at := at + 1) < len(lines):
        number, text = lines[at]
        words, below = text.split(), text_at(lines, at + 1)
        follows_gap = number > lines[at - 1][0] + 1 + is_double_spaced
        if words == header or interrupts(text) or is_rule(text) or _OPENS_ANOTHER.match(text):
            break
        looks_new = text.isupper() or follows_gap or (body and _only_words_after(body[-1][1], text))
        if looks_new and _is_header(text) and (follows_gap or not _starts(text) <= starts):
            break
        if len(words) == 1 and below.startswith(" " * 8) and len(below.split()) > 2:
            text, at = text + below, at + 1  # df gives a long device a line of its own
        elif (len(words) == 1 and below) or (follows_gap and len(words) < len(header) - 1):
            break
        body.append((number, text))
    return body, at


def _starts(text: str) -> set[int]:
    return {phrase.start() for phrase in _PHRASE.finditer(text)}


def _only_words_after(row: str, text: str) -> bool:
    return bool(re.search(r"\s\d", row)) and not re.search(r"\d", text)


def _by_count(header: str, texts: Sequence[str]) -> _Cut | None:
    """Every row has a word for each word of the header, and no name has two."""
    names, rows = _WORD.findall(header), [text.split() for text in texts]
    is_whole = all(len(row) == len(names) for row in rows)
    return (names, rows) if is_whole and not _by_starts(header, texts) else None


def _by_phrases(header: str, texts: Sequence[str]) -> _Cut | None:
    """Columns are two spaces apart or more, so that names and cells may hold single ones."""
    names, rows = _PHRASE.findall(header), [_PHRASE.findall(text) for text in texts]
    if any(name.count(" ") >= _WORDS_IN_A_NAME for name in names):
        return None
    is_whole = all(len(row) == len(names) for row in rows)
    is_parted = is_whole and not (header.isupper() and _are_crowded(names, rows))
    return _by_starts(header, texts) or ((names, rows) if is_parted else None)


def _are_crowded(names: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """A phrase is really several columns, as `TIME CMD` is, if its cells all have as many words."""
    return any(
        " " in name and all(row[at].count(" ") >= name.count(" ") for row in rows)
        for at, name in enumerate(names)
    )


def _by_starts(header: str, texts: Sequence[str]) -> _Cut | None:
    """Every cell starts below the start of its name."""
    phrases = list(_PHRASE.finditer(header))
    edges = list(pairwise([0, *(phrase.start() for phrase in phrases[1:]), None]))
    if len(phrases) < 2 or any(phrase[0].count(" ") >= _WORDS_IN_A_NAME for phrase in phrases):
        return None
    for text in texts:
        for start, stop in edges[1:]:
            assert start is not None
            cell = text[start:stop]
            if text[start - 2 : start].strip() or (cell.startswith(" ") and cell.strip()):
                return None
    return [phrase[0] for phrase in phrases], [[text[a:b] for a, b in edges] for text in texts]


def _by_gutters(header: str, texts: Sequence[str]) -> _Cut | None:
    """Columns are parted by spaces that run through every line, so a cell may be empty."""
    words = list(_WORD.finditer(header))
    width, inked = words[-1].end(), bytearray(b" " * words[-1].end())
    for start, stop in {
        w.span() for text in (header, *texts) for w in _WORD.finditer(text[:width])
    }:
        inked[start:stop] = b"x" * (stop - start)
    blocks = [block.span() for block in re.finditer(b"x+", inked)]
    starts = [start for start, _ in blocks]
    owners = [bisect_right(starts, word.start()) - 1 for word in words]
    if len(set(owners)) < len(owners):
        return None
    # A block below no name, such as the weekday of a date, goes with the nearer neighbour.
    edges = [
        starts[max(range(left + 1, right + 1), key=lambda n: (starts[n] - blocks[n - 1][1], n))]
        for left, right in pairwise(owners)
    ]
    names = [word[0] for word in words]
    if owners[0] and starts[owners[0]] - blocks[owners[0] - 1][1] > 1:
        names, edges = ["", *names], [starts[owners[0]], *edges]
    return names, [[text[a:b] for a, b in pairwise([0, *edges, None])] for text in texts]


def _by_words(header: str, texts: Sequence[str]) -> _Cut:
    """A wide value has pushed the rest of its row aside. The last column takes what is left."""
    names = _WORD.findall(header)
    return names, [text.split(None, len(names) - 1) for text in texts]
