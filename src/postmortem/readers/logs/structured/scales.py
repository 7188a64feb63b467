"""The level of a structured event. What a number means depends on the library that wrote it."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from postmortem.readers.logs import levels
from postmortem.readers.logs.structured.roles import KNOWN, ROLES, Fields, names


class _Scale(NamedTuple):
    keys: list[str]
    marks: list[str]  # patterns, each of which the line must hold
    numbers: Mapping[int, str]
    implied: str | None

    @classmethod
    def of(cls, stated: Mapping[str, Any]) -> "_Scale":
        spans = KNOWN["numbers"][stated["numbers"]] if "numbers" in stated else {}
        return cls(
            names(stated["keys"]),
            [re.sub(r"<(.+?)>", r'(?:"(?:\1)" ?:|(?:^| )(?:\1)=)', m) for m in stated["marks"]],
            {n: level for level, (low, high) in spans.items() for n in range(low, high + 1)},
            stated.get("implied"),
        )

    def meaning(self, value: str) -> str | None:
        if number := re.fullmatch(r"(-?[0-9]{1,6})(?:\.0)?", value):
            return self.numbers.get(int(number[1]))
        return levels.named(value)


_SCALES = [_Scale.of(stated) for stated in KNOWN["scale"]]


def level(fields: Fields) -> pl.Series:
    """A word if the line has one, else a number on the first scale that the line has marks of."""
    words = fields.each(ROLES["level"])
    found = fields.first_of(levels.normalise(column).cast(pl.String) for column in words)
    unstated = fields.first_of(words).is_null()
    for scale in _SCALES:
        for values in fields.each(scale.keys):
            open_ = found.is_null() & unstated if scale.implied else found.is_null()
            rows = (open_ & values.is_not_null()).arg_true()
            if len(rows):
                read = _on_scale(values.gather(rows), fields.lines.gather(rows), scale)
                found = found.scatter(rows, read)
    return found


def _on_scale(values: pl.Series, lines: pl.Series, scale: _Scale) -> pl.Series:
    if scale.implied:
        found = pl.repeat(scale.implied, len(values), eager=True)
    else:
        meanings = {value: scale.meaning(value) for value in values.unique()}
        found = values.replace_strict(meanings, return_dtype=pl.String)
    for mark in scale.marks:
        if found.count():
            found = found.set(~lines.str.contains(mark), None)
    return found
