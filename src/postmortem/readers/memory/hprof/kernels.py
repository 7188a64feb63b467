"""The loops over every object and reference, compiled by Numba.

Nothing here checks array bounds, so `scan` proves each record whole before any other reads it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])

CLASS, INSTANCE, OBJECT_ARRAY, PRIMITIVE_ARRAY = 0x20, 0x21, 0x22, 0x23
_HEAP_INFO, _UNREACHABLE = 0xFE, 0x90  # Android's, as are the roots from 0x89 to 0x8E


def compiled(function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True)(function))


@compiled
def number(data: Array, at: int, size: int) -> int:
    value = 0
    for byte in range(size):
        value = value << 8 | data[at + byte]
    return value


@compiled
def _width(widths: Array, code: int) -> int:
    """An unknown type is wider than any segment, so that its record cannot fit."""
    return widths[code] if code < len(widths) and widths[code] else 1 << 30


@compiled
def _record_end(data: Array, at: int, end: int, size: int, widths: Array) -> int:
    """Where the record at `at` ends: past `end` if it does not fit, and 0 if its tag is unknown."""
    tag, body = data[at], at + 1
    if tag == INSTANCE:
        body += 2 * size + 8
        return body + number(data, body - 4, 4) if body <= end else body
    if tag == OBJECT_ARRAY:
        body += 2 * size + 8
        return body + number(data, body - size - 4, 4) * size if body <= end else body
    if tag == PRIMITIVE_ARRAY:
        body += size + 9
        return (
            body + number(data, body - 5, 4) * _width(widths, data[body - 1])
            if body <= end
            else body
        )
    if tag == CLASS:
        body += 7 * size + 8
        for label, has_value in (
            (2, True),
            (size, True),
            (size, False),
        ):  # constants, statics, fields
            body += 2
            for _ in range(number(data, body - 2, 2) if body <= end else 0):
                body += label + 1
                if body > end:
                    break
                width = _width(widths, data[body - 1])
                if has_value or width > 8:  # a field of no known type is corrupt too
                    body += width
        return body
    if tag == 0x01:
        return body + 2 * size
    if tag in (0x02, 0x03, 0x08, 0x8E):
        return body + size + 8
    if tag in (0x04, 0x06, _HEAP_INFO):
        return body + size + 4
    return body + size if tag in (0x05, 0x07, 0xFF, _UNREACHABLE) or 0x89 <= tag <= 0x8D else 0


@compiled
def scan(
    data: Array, segments: Array, size: int, widths: Array, objects: Array, roots: Array
) -> tuple[int, int, int]:
    """Count objects and roots, storing as many as fit. The third result is a corrupt byte, or 0."""
    n_objects = n_roots = 0
    for segment in range(len(segments)):
        at, stated_end = segments[segment, 0], segments[segment, 1]
        end = min(stated_end, len(data))
        while at < end:
            after = _record_end(data, at, end, size, widths)
            if after == 0 or after > end:
                return n_objects, n_roots, 0 if after and stated_end > end else at
            if CLASS <= data[at] <= PRIMITIVE_ARRAY:
                if n_objects < len(objects):
                    objects[n_objects] = at
                n_objects += 1
            elif data[at] not in (_HEAP_INFO, _UNREACHABLE):
                if n_roots < len(roots):
                    roots[n_roots] = number(data, at + 1, size)
                n_roots += 1
            at = after
    return n_objects, n_roots, 0


@compiled
def _slot(key: int, slots: int) -> int:
    return ((key >> 3) * 0x2545F4914F6CDD1D >> 20 & 0x7FFFFFFFFFF) % slots


@compiled
def build_lookup(data: Array, offsets: Array, size: int) -> tuple[Array, Array]:
    """Each object's id, and an open-addressed table from ids to object numbers."""
    ids = np.empty(len(offsets), np.int64)
    table = np.full(2 * len(offsets) + 1, -1, np.int32)
    for index in range(len(offsets)):
        ids[index] = number(data, offsets[index] + 1, size)
        slot = _slot(ids[index], len(table))
        while table[slot] >= 0 and ids[table[slot]] != ids[index]:
            slot = (slot + 1) % len(table)
        table[slot] = index
    return ids, table


@compiled
def find(ids: Array, table: Array, key: int) -> int:
    """The number of the object with this id, or -1."""
    if key == 0:
        return -1
    slot = _slot(key, len(table))
    while table[slot] >= 0 and ids[table[slot]] != key:
        slot = (slot + 1) % len(table)
    return int(table[slot])


@compiled
def classify(data: Array, offsets: Array, size: int, class_ids: Array) -> tuple[Array, Array]:
    """Each object's type and array length. Types are the classes, then the primitive codes."""
    types, lengths = np.empty(len(offsets), np.int32), np.zeros(len(offsets), np.uint32)
    for index in range(len(offsets)):
        tag, body = data[offsets[index]], offsets[index] + size + 5
        types[index] = len(class_ids)  # code 0 stands for class objects and unknown classes
        if tag in (OBJECT_ARRAY, PRIMITIVE_ARRAY):
            lengths[index] = number(data, body, 4)
        if tag == PRIMITIVE_ARRAY:
            types[index] += min(data[body + 4], 11)
        elif tag != CLASS:
            key = number(data, body + (4 if tag == OBJECT_ARRAY else 0), size)
            place = np.searchsorted(class_ids, key)
            if place < len(class_ids) and class_ids[place] == key:
                types[index] = place
    return types, lengths


@compiled
def references(
    data: Array, offsets: Array, size: int, types: Array, field_starts: Array, field_offsets: Array,
    extra_from: Array, extra_to: Array, ids: Array, table: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """The graph in compressed rows, with one more node after the objects: the root.

    `extra_from` (sorted) and `extra_to` (ids) give the edges of classes and of that root.
    """
    count = len(offsets)
    starts = np.zeros(count + 2, np.int64)
    targets = np.empty(count + len(extra_to) + 16, np.int32)
    edges = extra = 0
    for index in range(count + 1):
        tag = data[offsets[index]] if index < count else CLASS
        body = offsets[index] + 2 * size + 9 if index < count else 0
        first, slots, length = extra, 0, 0
        if tag == INSTANCE:
            first, length = field_starts[types[index]], number(data, body - 4, 4)
            slots = field_starts[types[index] + 1] - first
        elif tag == OBJECT_ARRAY:
            slots = number(data, body - size - 4, 4)
        while tag == CLASS and extra < len(extra_from) and extra_from[extra] == index:
            extra, slots = extra + 1, slots + 1
        for slot in range(slots):
            if tag == CLASS:
                key = extra_to[first + slot]
            elif tag == OBJECT_ARRAY:
                key = number(data, body + slot * size, size)
            else:
                offset = field_offsets[first + slot]
                key = number(data, body + offset, size) if offset + size <= length else 0
            target = find(ids, table, key)
            if target >= 0:
                if edges == len(targets):
                    grown = np.empty(2 * edges, np.int32)
                    for edge in range(edges):
                        grown[edge] = targets[edge]
                    targets = grown
                targets[edges] = target
                edges += 1
        starts[index + 1] = edges
    return starts, targets[:edges]
