"""An export's spans, and the objects that say whose they are, decoded a batch at a time."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from postmortem.readers import limits
from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.texts import tidy

# A prompt, a title or a date may come first, but no log's worth of lines.
_START = re.compile(r'(?:.*\n){0,5}?[ \t]*(?=(?:\[\s*){0,2}\{\s*")')
_HEAD_CHARACTERS = 32_000


class Part(NamedTuple):
    """The objects under a key, and what becomes of a batch of them.

    Rows come with their `line`, and a number for the objects around: `parent` and `grandparent`.
    """

    key: str
    schema: pl.Schema | pl.Map
    tidy: Callable[[pl.DataFrame], pl.DataFrame]


def head(file: File) -> str:
    """The start of the JSON, or nothing if the file is not JSON."""
    text = file.head_text[:_HEAD_CHARACTERS]
    return text[found.end() :] if (found := _START.match(text)) else ""


def read(file: File, *parts: Part) -> list[pl.DataFrame]:
    """A table for the spans, and one for their owners if they do not say that themselves."""
    tables: list[list[pl.DataFrame]] = [[] for _ in parts]
    damaged: list[int] = []
    for batch in _batches(file, parts[0].key, parts[-1].key, damaged):
        for part, table, (lines, places) in zip(parts, tables, batch, strict=False):
            table.append(part.tidy(_decoded(file, lines, places, part.schema, damaged)))
    file.skip(sorted(set(damaged)), "damaged JSON")
    return [pl.concat(table) for table in tables]


def _batches(
    file: File, span_key: str, owner_key: str, damaged: list[int]
) -> Iterator[list[tuple[bytes, pl.DataFrame]]]:
    from postmortem.readers.traces import scanning  # Numba takes a while to import

    opening = b'"'.join(head(file).encode().split(b'"')[:2])  # up to the end of the first key
    words = [np.frombuffer(w, np.uint8) for w in (owner_key.encode(), span_key.encode(), opening)]
    state, around = np.array([1, 0, 0, 0]), np.zeros(limits.JSON_DEPTH, np.int64)
    data = np.empty(0, np.uint8)
    for piece in _in_utf8(file):
        data = np.concatenate([data, np.frombuffer(tidy(piece), np.uint8)])
        found, done = scanning.scan(data, state, around, *words)
        damaged += found[found[:, 0] == scanning.BROKEN, 3].tolist()
        yield [
            (
                scanning.as_lines(data, rows[:, 1], rows[:, 2]).tobytes(),
                pl.DataFrame(rows[:, 3:], ["line", "parent", "grandparent"], orient="row"),
            )
            for rows in (found[found[:, 0] == what] for what in (scanning.SPAN, scanning.OWNER))
        ]
        if len(data := data[done:]) > limits.LINE_BYTES:
            raise file.error(f"has a span longer than {limits.LINE_BYTES >> 20} MiB")
    if len(data) or state[scanning.DEPTH] > 0:
        file.note(CUT_SHORT)


def _in_utf8(file: File) -> Iterator[bytes]:
    if file.encoding in (None, "utf-8"):
        return file.pieces()
    return map(str.encode, codecs.iterdecode(file.pieces(), str(file.encoding), "replace"))


def _decoded(
    file: File, lines: bytes, places: pl.DataFrame, schema: pl.Schema | pl.Map, damaged: list[int]
) -> pl.DataFrame:
    try:
        return _table(lines, schema).hstack(places)
    except pl.exceptions.PolarsError:
        mended = [_mended(line) for line in lines.split(b"\n")[:-1]]
    is_whole = pl.Series([bool(line) for line in mended])
    damaged += places["line"].filter(~is_whole).to_list()
    try:
        return _table(b"".join(mended), schema).hstack(places.filter(is_whole))
    except pl.exceptions.PolarsError:
        raise file.error("holds spans of a shape that is not known") from None


def _table(lines: bytes, schema: pl.Schema | pl.Map) -> pl.DataFrame:
    if isinstance(schema, pl.Map):  # its keys are data, so it is one column
        lines = b"".join(b'{"map":%b}\n' % line for line in lines.split(b"\n")[:-1])
        schema = pl.Schema({"map": schema})
    return pl.read_ndjson(lines, schema=schema) if lines else schema.to_frame()


def _mended(line: bytes) -> bytes:
    """Python writes NaN, which is not JSON. Nothing is left of a line that it cannot read."""
    try:
        decoded = json.loads(line.decode(errors="replace"), parse_constant=str)
    except ValueError:
        return b""
    return json.dumps(decoded, ensure_ascii=False).encode(errors="replace") + b"\n"
