"""The keys and values of JSON and logfmt lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from postmortem.errors import InputError
from postmortem.readers import limits
from postmortem.readers.texts import TOO_DEEP, nests_too_deep

Key = tuple[str, ...]  # a path through nested objects

_VALUE = r'"(?:[^"\\]|\\.)*"|[^\s"]*'
PAIR = rf'[^\s="]+=(?:{_VALUE})'
_ESCAPES = {r"\"": '"', r"\n": "\n", r"\r": "", r"\t": "\t", "\\\\": "\\"}
# What loggers write and JSON lacks: NaN and Infinity, and half of a character that was cut in two.
_MENDS = {
    r'((?:":|[\[,])\s*)-?(?:NaN|Infinity)\b': "${1}null",
    r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..": "$1",
}
_ID = r"[0-9a-f-]*[0-9][0-9a-f-]{3,}"  # keys that differ only in one are as good as the same
_JSON_KEY = r'"[^"]*"[ \t]*:'
_NO_JSON_KEY = r'[^"]*(?:"(?:[^"\\]|\\.)*" *[,\]}][^"]*)*'
_LOGFMT_KEY = r"(?:^| )[A-Za-z_@][A-Za-z0-9_.@-]*="
# A few lines show which keys are usual. That only saves time: the other lines are searched too.
_GLANCE = 50
_LONGEST_USUAL = 200  # keys, so that their pattern stays small


def parse_fields(line: str) -> dict[Key, Any]:
    """Every field of one JSON or logfmt line; none if it is neither."""
    if line.lstrip().startswith("{"):
        try:
            return {} if nests_too_deep(line) else dict(_flatten(json.loads(line, strict=False)))
        except ValueError:
            return {}
    if not re.match(rf"{PAIR} +{PAIR}", line):
        return {}
    pairs = (pair.split("=", 1) for pair in re.findall(PAIR, line))
    return {(key,): value.strip('"').replace('\\"', '"') for key, value in pairs}


def _flatten(record: dict[str, Any], path: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, (*path, name))
        else:
            yield (*path, name), value


def refuse_deep_json(lines: pl.Series, file_name: str) -> None:
    long = lines.filter(lines.str.len_bytes() > limits.JSON_DEPTH)
    for line in long.filter(long.str.count_matches(r"[\[{]") > limits.JSON_DEPTH):
        if nests_too_deep(line):
            raise InputError(f"{file_name}: {TOO_DEEP}")


def json_keys(lines: pl.Series) -> Counter[Key]:
    """Every key, and on how many lines. Of lines that name the same keys, one speaks for all."""
    counts = Counter[Key]()
    for count, first, last in _alike(lines):
        counts.update(dict.fromkeys(parse_fields(first) or parse_fields(last), count))  # if torn
    return counts


def _alike(lines: pl.Series) -> Iterator[tuple[int, str, str]]:
    """For each set of lines that name the same keys: how many they are, the first and the last."""
    glance = lines.gather_every(len(lines) // _GLANCE + 1).str.extract_all(_JSON_KEY)
    for names, count in Counter(map(tuple, glance.drop_nulls().to_list())).most_common():
        if count >= _GLANCE / 10 and len(names) <= _LONGEST_USUAL:
            fits = lines.str.contains(_NO_JSON_KEY.join(["^", *map(re.escape, names), "$"]))
            if len(own := lines.filter(fits)):
                yield len(own), own[0], own[-1]
            lines = lines.filter(~fits)
    line = pl.col("line")
    shape = line.str.extract_all(_JSON_KEY).list.join("").str.replace_all(_ID, "").alias("shape")
    groups = lines.to_frame("line").group_by(shape, maintain_order=True)
    yield from groups.agg(pl.len(), first=line.first(), last=line.last()).drop("shape").rows()


def json_values(lines: pl.Series, keys: Sequence[Key]) -> list[pl.Series]:
    """Each key's value in each line, as text. A line that is not whole JSON gives nulls."""
    if lines.is_empty() or not keys:
        return [lines.clear(len(lines)) for _ in keys]
    schema = _schema(keys)
    table = _decoded(lines, schema)
    if table is None:  # one torn line fails them all
        lines = _whole(lines)
        table = _decoded(lines, schema)
    if table is None:  # and so does one value where others have an object
        table = _decoded(lines, dict.fromkeys(schema, pl.String))
    return [_at(lines, key) if table is None else _within(table, lines, key) for key in keys]


def _schema(keys: Sequence[Key]) -> dict[str, Any]:
    return {
        name: pl.String if () in rests else pl.Struct(_schema(rests))
        for name, rests in _by_first(keys).items()
    }


def _by_first(keys: Sequence[Key]) -> dict[str, list[Key]]:
    groups: dict[str, list[Key]] = {}
    for key in keys:
        groups.setdefault(key[0], []).append(key[1:])
    return groups


def _decoded(lines: pl.Series, schema: dict[str, Any]) -> pl.DataFrame | None:
    try:
        table = pl.read_ndjson(lines.str.join("\n").cast(pl.Binary)[0], schema=schema)
    except pl.exceptions.PolarsError:
        return None
    return table if len(table) == len(lines) else None


def _whole(lines: pl.Series) -> pl.Series:
    """Each line as valid JSON: mended if that is all it needs, or else an empty object."""
    lines = lines.fill_null("").str.replace_many(["\n", "\t"], [" "])
    rows = (~_is_object(lines)).arg_true()
    mended = lines.gather(rows)
    for lax, valid in _MENDS.items():
        mended = mended.str.replace_all(lax, valid)
    return lines.scatter(rows, mended.set(~_is_object(mended), "{}"))


def _is_object(lines: pl.Series) -> pl.Series:
    return lines.str.json_path_match("$").str.starts_with("{").fill_null(False)


def _within(table: pl.DataFrame, lines: pl.Series, key: Key) -> pl.Series:
    column = table[key[0]]
    for name in key[1:]:
        if column.dtype == pl.String:  # the objects among these were not taken apart
            rows = column.str.starts_with("{").arg_true()
            return column.clear(len(column)).scatter(rows, _at(lines.gather(rows), key))
        column = column.struct.field(name)
    return column


def _at(lines: pl.Series, key: Key) -> pl.Series:
    """The slow way, which parses each line again for each key."""
    return lines.str.json_path_match("$" + "".join(f"['{part}']" for part in key))


def logfmt_keys(lines: pl.Series) -> list[Key]:
    """Every key, and perhaps some words that only look like one inside a quoted value."""
    usual = _logfmt_names(lines.gather_every(len(lines) // _GLANCE + 1))[:_LONGEST_USUAL]
    only_those = rf"^(?:(?:{'|'.join(map(re.escape, usual))})=(?:{_VALUE})(?: +|$))*$"
    others = _logfmt_names(lines.filter(~lines.str.contains(only_those)))
    return [(name,) for name in dict.fromkeys(usual + others)]


def _logfmt_names(lines: pl.Series) -> list[str]:
    names = lines.str.extract_all(_LOGFMT_KEY).explode().drop_nulls()
    return names.unique(maintain_order=True).str.strip_chars(" =").to_list()


def logfmt_values(lines: pl.Series, keys: Sequence[Key]) -> list[pl.Series]:
    values = []
    for (key,) in keys:
        # Whole pairs are stepped over, so that a key is never found inside a quoted value.
        pattern = rf'^(?:[^\s="]+(?:=(?:{_VALUE}))? +)*?{re.escape(key)}=({_VALUE})'
        present = lines.set(~lines.str.contains(f"{key}=", literal=True), None)  # far quicker
        values.append(unquoted(present.str.extract(pattern)))
    return values


def unquoted(texts: pl.Series) -> pl.Series:
    return texts.str.strip_prefix('"').str.strip_suffix('"').str.replace_many(_ESCAPES)
