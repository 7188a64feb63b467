"""JSON objects and `key=value` pairs as tables of text, with a column a key."""

import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

from postmortem.readers.logs.requests.catalogue import expand
from postmortem.readers.logs.structured import Key, json_values, parse_fields

_MOST_KEYS = 100
_SAMPLE_LINES = 60
_NAME = r"[A-Za-z_@][A-Za-z0-9_.@/-]{0,60}"
# nginx lists the servers that it tried, and their times, with no quotes around the list.
_VALUE = expand(r'"$QUOTED"|(?:[0-9][^ "]*(?:,| :) )+[0-9][^ "=]*|[^ "]*')
# Quoted text is stepped over, so that no pair is found inside it.
_PAIR_OR_QUOTE = expand(rf'(?:^|[ (\[]){_NAME}=(?:{_VALUE})|"$QUOTED"')


def of_pairs(texts: pl.Series) -> list[pl.Series]:
    """The value of each key in each text."""
    found = texts.str.extract_all(_PAIR_OR_QUOTE).alias("pair").to_frame().with_row_index("row")
    pair = pl.col("pair").str.strip_chars_start(" ([").str.splitn("=", 2)
    pairs = (
        found.explode("pair")
        .filter(~pl.col("pair").str.starts_with('"'))
        .select("row", key=pair.struct[0], value=_unquoted(pair.struct[1]))
    )
    counts = pairs.group_by("key", maintain_order=True).len()
    commonest = counts.sort("len", descending=True, maintain_order=True)["key"].head(_MOST_KEYS)
    by_key = pairs.filter(pl.col("key").is_in(commonest.implode())).partition_by("key")
    return [
        texts.clear(len(texts)).scatter(own["row"], own["value"]).alias(own["key"][0])
        for own in by_key
    ]


def _unquoted(value: pl.Expr) -> pl.Expr:
    return value.str.strip_chars_end(",;").str.strip_prefix('"').str.strip_suffix('"')


def of_json(lines: pl.Series) -> list[pl.Series]:
    """The value of each scalar in each line, under its dotted name. A list gives its first."""
    lines = lines.str.strip_suffix(",")
    records = [parse_fields(line) for line in _varied(lines)]
    keys = _leaves(key for record in records for key, value in record.items() if value is not None)
    lists = {key for record in records for key, value in record.items() if isinstance(value, list)}
    columns = {
        ".".join(key): value.str.extract(r'^\[\s*"?([^"\]{]*)') if key in lists else value
        for key, value in zip(keys, json_values(lines, keys) if keys else [], strict=True)
    }
    return [column.alias(name) for name, column in columns.items()]


def _varied(lines: pl.Series) -> pl.Series:
    """Lines from all over, and one for each number of keys, since rare lines have rare keys."""
    shapes = lines.str.count_matches('":', literal=True).arg_unique().head(_SAMPLE_LINES)
    return pl.concat([lines.gather_every(len(lines) // _SAMPLE_LINES + 1), lines.gather(shapes)])


def _leaves(keys: Iterable[Key]) -> list[Key]:
    """The commonest keys, less any that holds an object in another line."""
    counts = Counter(key for key in keys if all(re.fullmatch(_NAME, part) for part in key))
    parents = {key[:end] for key in counts for end in range(1, len(key))}
    return [key for key, _ in counts.most_common(_MOST_KEYS) if key not in parents]
