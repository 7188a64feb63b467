"""Columns whose cell is a tuple of (key, text), for tables of millions of rows.

A reader holds them packed, as lists of numbered pairs. Each distinct pair is then masked once,
and is one object however many rows have it.
"""

import json
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from postmortem import masking
from postmortem.readers.files import File

Pairs = tuple[tuple[str, str], ...]

_BETWEEN = "\x1f"
_ROWS_AT_ONCE = 50_000
_SHORTEST_REPEATED = 8  # characters, with its quotes; a shorter one is found by chance
_STATEMENT = r"(?i)statement|query|command|cmd"
_LOGIN = r"(?im)((?:^|; ?)(?:hello \d )?auth )\S+(?: \S+)?"  # one of a pipeline, too
_RANDOM = r"[A-Za-z0-9]{16}"


def packed(rows: pl.Series, keys: pl.Series, texts: pl.Series, height: int) -> pl.Series:
    """From each pair's row number, in order."""
    joined = (keys + _BETWEEN + texts).cast(pl.Categorical)
    lists = pl.DataFrame({"row": rows, "pairs": joined}).group_by("row", maintain_order=True).all()
    every = pl.int_range(height, dtype=pl.UInt32, eager=True).to_frame("row")
    return every.join(lists, "row", "left", maintain_order="left")["pairs"].fill_null([])


def pack(cells: Iterable[Pairs | None]) -> pl.Series:
    joined = [[f"{key}{_BETWEEN}{text}" for key, text in cell or ()] for cell in cells]
    return pl.Series(joined, dtype=pl.List(pl.String)).cast(pl.List(pl.Categorical))


def unpack(cells: pl.Series, file: File) -> list[Pairs]:
    distinct = cells.explode().drop_nulls().unique()
    keys, texts = distinct.cast(pl.String).str.splitn(_BETWEEN, 2).struct.unnest()
    if file.options.mask:
        extra, plain = file.options.mask_patterns, texts
        keys, texts = masking.mask(keys, extra), _masked(keys, texts, extra)
        file.secrets |= _as_written(plain.filter(texts != masking.mask(plain, extra)))
    names = {key: key for key in keys.unique()}
    numbers = distinct.to_physical().to_numpy()
    by_number = np.empty(numbers.max(initial=0) + 1, object)
    each = zip(map(names.get, keys), texts, strict=True)
    by_number[numbers] = np.fromiter(each, object, len(numbers))
    shared: dict[bytes, Pairs] = {}
    found: list[Pairs] = []
    for some in cells.fill_null([]).to_frame().iter_slices(_ROWS_AT_ONCE):
        lists = some.to_series()
        flat = lists.explode().drop_nulls().to_physical().to_numpy()
        pairs, spelt, ends = tuple(by_number[flat]), flat.tobytes(), lists.list.len().cum_sum()
        found += [
            shared.setdefault(spelt[start * flat.itemsize : end * flat.itemsize], pairs[start:end])
            for start, end in zip(ends.shift(fill_value=0), ends, strict=True)
        ]
        shared = shared if len(shared) < _ROWS_AT_ONCE else {}
    return found


def without_their_secrets(texts: pl.Series, file: File) -> pl.Series:
    """An error may repeat a value that only its key gave away."""
    known = [json.loads(each) for each in file.secrets if len(each) >= _SHORTEST_REPEATED]
    longest_first = dict.fromkeys(sorted(known, key=len, reverse=True), masking.MASK)
    return texts.str.replace_many(longest_first, leftmost=True) if known else texts


def _masked(keys: pl.Series, texts: pl.Series, extra: Sequence[str]) -> pl.Series:
    """As settings are, by key and by shape. Only the suspects are looked at one by one."""
    is_mixed = texts.str.contains("[A-Z]") & texts.str.contains(_RANDOM)
    is_suspect = masking.may_hold_secret(keys + "=x") | is_mixed | texts.str.contains("@")
    names, values = (each.filter(is_suspect).to_list() for each in (keys, texts))
    hidden = pl.Series(masking.mask_values(names, values, extra), dtype=pl.String)
    masked = masking.mask(texts, extra).clone().scatter(is_suspect.arg_true(), hidden)
    is_sent = keys.str.contains(_STATEMENT) | texts.str.contains("^(?:AUTH|HELLO) ")
    return masked.str.replace_all(_LOGIN, "${1}" + masking.MASK).zip_with(is_sent, masked)


def _as_written(secrets: Iterable[str]) -> dict[str, str]:
    """For quotes of the file, where a value is far from its key. It may be an item of a list."""
    parts = {part for secret in secrets for part in (secret, *secret.split(", ")) if part}
    spelt = (json.dumps(part, ensure_ascii=plain) for part in parts for plain in (True, False))
    return dict.fromkeys(spelt, f'"{masking.MASK}"')
