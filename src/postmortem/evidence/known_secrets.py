"""A secret that one file's settings gave away is hidden in all the others."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

import polars as pl

from postmortem.evidence.reading import Reading
from postmortem.masking import known
from postmortem.readers.files import File


def share(readings: Sequence[Reading]) -> None:
    """Files that were read before it was known, and hold it, are left to be read again."""
    names = " ".join(each.file.name for each in readings)  # a service's may be its password too
    configured = set[str]().union(*(each.file.configured for each in readings))
    secrets = [each for each in configured if each not in names]
    if not (patterns := known.patterns(secrets)):
        return
    for reading in readings:
        file = reading.file
        for each in (file, file.origin.export) if file.origin else (file,):
            every = dict.fromkeys([*patterns, *each.options.mask_patterns])
            each.options = replace(each.options, mask_patterns=tuple(every))
        was_read = reading.tables or reading.untimed is not None
        if was_read and not reading.problem and _holds(file, secrets):
            reading.afresh()


def _holds(file: File, secrets: list[str]) -> bool:
    if not file.encoding:  # a heap dump does, but its strings are never read
        return False
    pieces = (piece.decode(file.encoding, "replace") for piece in file.pieces())
    # A secret may lie across two pieces.
    texts = (pl.Series([a[-known.LONGEST :] + b]) for a, b in pairwise(chain([""], pieces)))
    return any(text.str.contains_any(secrets).item() for text in texts)
