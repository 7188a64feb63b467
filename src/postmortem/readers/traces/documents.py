"""An export's spans, and the objects that say whose they are, decoded a batch at a time."""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from postmortem.readers import limits
from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.texts import split_lines, tidy

# A prompt, a title or a date may come first, but no log's worth of lines.
_START = re.compile(r'(?:.*\n){0,5}?[ \t]*(?=(?:\[\s*){0,2}\{\s*")')
_HEAD_CHARACTERS = 32_000
_PIECE_BYTES = 4 * 2**20
_AT_ONCE = 2  # batches being decoded, each of which takes ten times its size meanwhile

Shape = pl.Struct | pl.Map
Batch = list[tuple[bytes, pl.DataFrame]]


class Part(NamedTuple):
    """The objects under a key, and what becomes of a batch of them.

    Rows come with their `line`, and a number for the objects around: `parent` and `grandparent`.
    """

    key: str
    shape: Shape
    tidy: Callable[[pl.DataFrame], pl.DataFrame]


def head(file: File) -> str:
    """The start of the JSON, or nothing if the file is not JSON."""
    text = file.head_text[:_HEAD_CHARACTERS]
    return text[found.end() :] if (found := _START.match(text)) else ""


def read(file: File, *parts: Part) -> list[pl.DataFrame]:
    """A table for the spans, and one for their owners if they do not say that themselves."""
    damaged: list[int] = []
    work: list[Future[list[pl.DataFrame]]] = []
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for batch in _batches(file, parts[0].key, parts[-1].key, damaged):
            wait(work[-_AT_ONCE : 1 - _AT_ONCE])
            work.append(pool.submit(_tables, parts, batch, damaged))
    file.skip(sorted(set(damaged)), "damaged JSON")
    return [pl.concat(tables) for tables in zip(*(each.result() for each in work), strict=True)]


def _batches(file: File, span_key: str, owner_key: str, damaged: list[int]) -> Iterator[Batch]:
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
        return file.pieces(_PIECE_BYTES)
    return map(
        str.encode, codecs.iterdecode(file.pieces(_PIECE_BYTES), str(file.encoding), "replace")
    )


def _tables(parts: Sequence[Part], batch: Batch, damaged: list[int]) -> list[pl.DataFrame]:
    return [
        part.tidy(_decoded(lines, places, part.shape, damaged))
        for part, (lines, places) in zip(parts, batch, strict=False)
    ]


def _decoded(lines: bytes, places: pl.DataFrame, shape: Shape, damaged: list[int]) -> pl.DataFrame:
    try:
        decoded = split_lines(lines)["text"].str.json_decode(shape)
    except pl.exceptions.PolarsError:
        texts = pl.Series(
            [_mended(line, shape) for line in lines.split(b"\n")[:-1]], dtype=pl.String
        )
        damaged += places["line"].filter(texts.is_null()).to_list()
        decoded, places = (
            texts.drop_nulls().str.json_decode(shape),
            places.filter(texts.is_not_null()),
        )
    rows = decoded.struct.unnest() if isinstance(shape, pl.Struct) else decoded.to_frame("map")
    return rows.hstack(places)


def _mended(line: bytes, shape: Shape) -> str | None:
    """Python's reader takes NaN and broken characters. Nothing is left of what it cannot take."""
    try:
        decoded = json.loads(line.decode(errors="replace"), parse_constant=str, parse_int=str)
    except ValueError:
        return None
    return json.dumps(_fitted(decoded, shape), ensure_ascii=False).encode(errors="replace").decode()


def _fitted(value: Any, shape: Any) -> Any:
    """A list or an object where a text belongs becomes one. Other misfits are left out."""
    if isinstance(shape, pl.Struct) and isinstance(value, dict):
        return {name: _fitted(value.get(name), inner) for name, inner in shape}
    if isinstance(shape, pl.Map) and isinstance(value, dict):
        return {key: _fitted(each, shape.value) for key, each in value.items()}
    if isinstance(shape, pl.List) and isinstance(value, list):
        return [_fitted(each, shape.inner) for each in value]
    if shape == pl.String:
        return json.dumps(value) if isinstance(value, dict | list) else value
    return None
