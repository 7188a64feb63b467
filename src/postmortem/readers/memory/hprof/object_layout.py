"""How the JVM that wrote a dump laid out its objects, which decides their sizes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from postmortem.readers.memory.hprof.kernels import Array
from postmortem.readers.memory.hprof.records import ClassDump, Index

_UNSAFE = ("jdk.internal.misc.Unsafe", "sun.misc.Unsafe")
_COMPRESSED_REACH = 32 * 2**30  # by default, a heap within this span has four-byte references
_WIDEST_ALIGNMENT = 256
# By where a byte array's elements start: after the header, the length, and in old JDKs, padding.
_HEADERS = {12: 8, 16: 12, 20: 16, 24: 16}


class ObjectLayout(NamedTuple):
    reference: int
    header: int
    array_header: int
    alignment: int = 8


def of(index: Index, classes: Iterable[ClassDump], ids: Array) -> ObjectLayout:
    """As the constants of `Unsafe` state it; a dump without them gets HotSpot's default."""
    for definition in classes:
        name = index.class_names.get(definition.id)
        if name == "java.lang.Object" and definition.fields:  # Android lists the header as fields
            return ObjectLayout(4, 0, 12)
        reference = definition.constants.get("ARRAY_OBJECT_INDEX_SCALE")
        start = definition.constants.get("ARRAY_BYTE_BASE_OFFSET", 0)
        if name in _UNSAFE and reference in (4, 8) and start in _HEADERS:
            return ObjectLayout(reference, _HEADERS[start], start, _alignment(ids))
    if index.id_size == 4:
        return ObjectLayout(4, 8, 12)
    is_compressed = not len(ids) or int(ids.max()) - int(ids.min()) < _COMPRESSED_REACH
    return ObjectLayout(4 if is_compressed else 8, 12, 16)


def _alignment(ids: Array) -> int:
    """Ids are addresses, so the lowest bit that any of them sets."""
    bits = int(np.bitwise_or.reduce(ids))
    lowest = bits & -bits
    return lowest if 8 <= lowest <= _WIDEST_ALIGNMENT else 8
