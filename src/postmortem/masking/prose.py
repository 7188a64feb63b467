"""Masking what people write, whose Markdown would hide a secret from the rules, or be cut up."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from postmortem.masking import MASK, mask_all, mask_patterns

Stretch = tuple[int, int]

_PIECES = re.compile(
    r"(?P<picture>!\[[^\]\n]*\]\((?:attachment|data):[^)\n]*\))"
    r"|(?P<emphasis>(?<![\w*])\*{1,3}(?=[^\s*])|(?<=[^\s*])\*{1,3}(?![\w*])|`+)"
    r"|(?s:.)"
)
_BORDER = re.compile(r"\|(?=\s|$)|(?<=\s)\||\]\([^)\s]*\)")  # it ends a cell or a link


def mask_prose(text: str, extra: Sequence[str] = ()) -> str:
    """The rules see it twice: as it was typed, for a pasted command, and as it will be read."""
    text = str(mask_patterns(pl.Series([text]), extra).item())
    pieces = [each for each in _PIECES.finditer(text) if not each["picture"]]
    typed = [(at, text[at]) for each in pieces for at in range(*each.span())]
    borders = {each.end() - 1 for each in _BORDER.finditer(text)}
    read = [(e.start(), " " if e.start() in borders else e[0]) for e in pieces if not e["emphasis"]]
    try:
        as_read, as_typed = dict(_hidden(read)), list(_hidden(typed))
    except ValueError:  # the rules rewrote more than they hid
        return mask_all([text])[0]
    # Where both find it on one line, the reader's view knows better where it ends.
    more = [
        (start, end)
        for start, end in as_typed
        if text[start:end].strip("*`|") and (start not in as_read or "\n" in text[start:end])
    ]
    return _without(text, sorted([*as_read.items(), *more]))


def _hidden(letters: Sequence[tuple[int, str]]) -> Iterator[Stretch]:
    """What the rules hide of these letters, each given with its place in the text."""
    plain = "".join(letter for _, letter in letters)
    first, *kept = mask_all([plain])[0].split(MASK)
    if not (plain.startswith(first) and plain.endswith([first, *kept][-1])):
        raise ValueError("the masked text is not a part of the plain one")
    start = len(first)
    for place, part in enumerate(kept, 1):
        end = len(plain) - len(part) if place == len(kept) else plain.index(part, start + 1)
        if end <= start:
            raise ValueError("a mask stands for nothing")
        yield letters[start][0], letters[end - 1][0] + 1
        start = end + len(part)


def _without(text: str, stretches: Sequence[Stretch]) -> str:
    parts, done = [], 0
    for start, end in stretches:
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])
