"""The secrets among settings: hidden in all other files, and told apart without being shown."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

import pandas as pd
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


def told_apart(readings: Sequence[Reading], *configs: pd.DataFrame) -> list[pd.DataFrame]:
    """Masked secrets look alike. Each that is not its key's commonest gets a number, from 2."""
    hashes = {(r.file.name, key): of for r in readings for key, of in r.file.hidden.items()}
    rows = pd.concat(configs, keys=range(len(configs)))
    places = zip(rows["file"], rows["key"], strict=True)
    rows["secret"] = pd.array(list(map(hashes.get, places)), "Int64")
    counts = rows.groupby(["service", "key", "secret"], sort=False).size()
    numbers = counts.groupby(["service", "key"]).rank(method="first", ascending=False)
    number = rows.join(numbers.rename("number"), ["service", "key", "secret"])["number"]
    marked = rows["value"] + " (secret " + number.astype("Int64").astype("str") + ")"
    values = rows["value"].mask(number > 1, marked)
    return [each.assign(value=values[at]) if len(each) else each for at, each in enumerate(configs)]
