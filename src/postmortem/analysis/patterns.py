"""Log templates: which messages were printed by the same statement.

First every path and every word with a digit in it becomes `<*>`, which leaves few distinct *shapes*. Shapes of
one length are then split, a position at a time, until what still varies looks like a value.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd
import polars as pl

WILDCARD = "<*>"
LONGEST_SHAPE = 600  # characters; what follows is payload

FEW_VALUES = 5  # fewer distinct words in one place are taken for different statements
MANY_VALUES = 30  # this many are values, however little else the messages share

Words = tuple[str, ...]

# ASCII but for spaces, quotes, brackets, commas and "=". Chinese puts no space after a number.
_IN_A_VALUE = r"[!#-'*+\--<>-Z\\^-z|~]"
_VALUES = (
    (r"(for (?:user|tenant|account|customer|host|topic)) [A-Za-z][A-Za-z_.-]*", "${1} 0"),
    (rf"(?-u:\B)/(?:{_IN_A_VALUE}|=)+", "0"),
    (r"(?-u:\b)(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:[A-Z][a-z]{2} +)?[0-9]", "0"),
    (rf"{_IN_A_VALUE}*[0-9]{_IN_A_VALUE}*", WILDCARD),
)
_RUN_OF_VALUES = re.compile(r"<\*>(?:(?:[ ,]+|(?= ))(?:<\*>|[KMGT]i?B\b|B\b))+")


def log_patterns(messages: Iterable[str]) -> pd.Series:
    """Each message's template, such as `Failed to load avatar for user <*>`."""
    texts = messages if isinstance(messages, pd.Series) else pd.Series(list(messages), dtype="str")
    found = patterns_of(pl.from_pandas(texts.astype("str")).cast(pl.String))
    return found.to_pandas().astype("str").set_axis(texts.index).rename("pattern")


def patterns_of(messages: pl.Series) -> pl.Series:
    shapes = shapes_of(messages)
    distinct = shapes.drop_nulls().unique().to_list()
    if not distinct:
        return shapes
    return shapes.replace_strict(templates(distinct), default=None, return_dtype=pl.String)


def shapes_of(messages: pl.Series) -> pl.Series:
    shape = pl.col("message").str.head(LONGEST_SHAPE)
    for value, replacement in _VALUES:
        shape = shape.str.replace_all(value, replacement)
    return messages.to_frame("message").lazy().select(shape).collect(engine="streaming").to_series()


def templates(shapes: Iterable[str]) -> dict[str, str]:
    """The template of each shape. Templates are shapes too, so chunks' results can be merged."""
    words_of = {shape: tuple(_tidy(shape).split()) for shape in shapes}
    by_length: dict[int, list[Words]] = defaultdict(list)
    for words in set(words_of.values()):
        by_length[len(words)].append(words)
    template_of: dict[Words, str] = {}
    for same_length in by_length.values():
        for group in _statements(same_length):
            template_of |= dict.fromkeys(
                group, _tidy(" ".join(map(_general, zip(*group, strict=True))))
            )
    return {shape: template_of[words] for shape, words in words_of.items()}


def _tidy(shape: str) -> str:
    """A list of values, or a value and its unit, is one value."""
    return _RUN_OF_VALUES.sub(WILDCARD, shape.replace(" ()", f" ({WILDCARD})"))


def _statements(shapes: list[Words]) -> Iterator[list[Words]]:
    pending = [shapes]
    while pending:
        group = pending.pop()
        if len(group) == 1:
            yield group
            continue
        columns = [set(column) for column in zip(*group, strict=True)]
        fixed = sum(len(words) == 1 and _is_literal(next(iter(words))) for words in columns)
        varying = [place for place, words in enumerate(columns) if len(words) > 1]
        telling = [
            place for place in varying if not _holds_values(columns[place], fixed, len(varying))
        ]
        if not telling:
            yield group
            continue
        place = min(telling, key=lambda place: len(columns[place]))
        parts: dict[str, list[Words]] = defaultdict(list)
        for words in group:
            parts[words[place]].append(words)
        pending += parts.values()


def _is_literal(word: str) -> bool:
    return any(map(str.isalpha, word))


def _holds_values(words: set[str], fixed: int, varying: int) -> bool:
    if len(words) >= MANY_VALUES:
        return fixed > 0
    if fixed < max(2, 2 * varying - 1):
        return False
    # A word that stands where other messages have a value is a value too.
    return len(words) >= FEW_VALUES or _general(list(words)) in words


def _general(words: Sequence[str]) -> str:
    if len(set(words)) == 1:
        return words[0]
    key, assigns, _ = words[0].partition("=")
    return (
        f"{key}={WILDCARD}"
        if assigns and all(word.startswith(f"{key}=") for word in words)
        else WILDCARD
    )
