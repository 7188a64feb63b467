"""Find the objects under two keys in a stream of JSON, without decoding the rest.

Exports come as one document of any size, indented or not, or as a document a line, and some
tools wrap them in more. Spans taken out one by one are the same in all, and survive a cut.
"""

import numpy as np
from numpy.typing import NDArray

from postmortem.readers.limits import JSON_DEPTH
from postmortem.readers.memory.hprof.kernels import compiled

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int64]

OTHER, SPAN, OWNER, BROKEN = range(4)  # what an object is
LINE, DEPTH, KEY, OPENED = range(4)  # the places of `state`
_QUOTE, _ESCAPE, _NEWLINE, _SPACE = b'"\\\n '
_OPEN, _CLOSE, _OPEN_LIST, _CLOSE_LIST = b"{}[]"
_IS_SIGN = np.isin(np.arange(256), list(b"{}[]\\\n"))  # few bytes are, so the branch is foreseen
_UNFINISHED = -1


@compiled
def scan(
    data: Bytes, state: Numbers, around: Numbers, owner_key: Bytes, span_key: Bytes, opening: Bytes
) -> tuple[Numbers, int]:
    """A row an object: what it is, its start, end and line, and the two objects around it. Then
    where to go on from, with more data.

    With no `span_key`, every outermost object is a span. A line that starts with `opening` starts
    a document, whatever was left open. Line ends within an object are blanked in `data`.
    """
    found = np.empty((2 * (data == _OPEN).sum(), 6), np.int64)
    count = at = 0
    while at < len(data):
        byte, depth = data[at], state[DEPTH]
        if byte == _QUOTE:
            end = _string_end(data, at)
            if end == len(data):
                break
            is_span = end - at - 1 == len(span_key) and _starts(data, at + 1, span_key)
            is_owner = end - at - 1 == len(owner_key) and _starts(data, at + 1, owner_key)
            state[KEY] = SPAN if is_span else OWNER if is_owner else OTHER
            at = end - (data[end] == _NEWLINE)
        elif byte == _OPEN and (state[KEY] != OTHER or not len(span_key)):
            end, lines, is_whole = _object_end(data, at, opening)
            if end == _UNFINISHED:
                break
            row = found[count]
            row[0] = BROKEN if not is_whole else state[KEY] if len(span_key) else SPAN
            row[1], row[2], row[3] = at, end, state[LINE]
            row[4], row[5] = around[depth % JSON_DEPTH], around[(depth - 1) % JSON_DEPTH]
            for inside in range(at, end if lines else at):
                data[inside] = _SPACE if data[inside] == _NEWLINE else data[inside]
            state[LINE] += lines
            count, at = count + 1, end - 1
        elif byte == _OPEN:
            state[DEPTH] += 1
            state[OPENED] += 1
            around[state[DEPTH] % JSON_DEPTH] = state[OPENED]
        elif byte in (_CLOSE, _CLOSE_LIST):
            state[DEPTH] -= byte == _CLOSE
            state[KEY] = OTHER
        elif byte == _NEWLINE:
            state[LINE] += 1
            if depth and _starts(data, at + 1, opening):
                row = found[count]
                row[0], row[1], row[2], row[3] = BROKEN, at, at, state[LINE] - 1
                count, state[DEPTH], state[KEY] = count + 1, 0, OTHER
        at += 1
    return found[:count].copy(), at


@compiled
def as_lines(data: Bytes, starts: Numbers, ends: Numbers) -> Bytes:
    lines, at = np.empty((ends - starts + 1).sum(), np.uint8), 0
    for row in range(len(starts)):
        start, size = starts[row], ends[row] - starts[row]
        for offset in range(size):  # unsigned places let this become a plain copy
            lines[np.uint64(at + offset)] = data[np.uint64(start + offset)]
        at += size
        lines[at] = _NEWLINE
        at += 1
    return lines


@compiled
def _object_end(data: Bytes, at: int, opening: Bytes) -> tuple[int, int, bool]:
    """Past its last byte, the line ends within it, and whether it is whole and fit to decode."""
    depth = deepest = lines = 0
    is_quoted = False
    while at < len(data):
        byte = data[np.uint64(at)]  # unsigned, so that it is not checked for counting from the end
        is_quoted ^= byte == _QUOTE
        if not _IS_SIGN[byte]:
            pass
        elif is_quoted:
            if byte == _NEWLINE:
                return at, lines, False
            at += byte == _ESCAPE
        elif byte in (_OPEN, _OPEN_LIST):
            depth += 1
            deepest = max(depth, deepest)
        elif byte in (_CLOSE, _CLOSE_LIST):
            depth -= 1
            if not depth:
                return at + 1, lines, deepest <= JSON_DEPTH
        elif byte == _NEWLINE:
            if _starts(data, at + 1, opening):
                return at, lines, False
            lines += 1
        at += 1
    return _UNFINISHED, lines, False


@compiled
def _string_end(data: Bytes, at: int) -> int:
    """Its closing quote, or else the end of the line or of the data."""
    at += 1
    while at < len(data):
        byte = data[np.uint64(at)]
        if byte in (_QUOTE, _NEWLINE):
            return at
        at += 2 if byte == _ESCAPE else 1
    return len(data)


@compiled
def _starts(data: Bytes, at: int, text: Bytes) -> bool:
    same = 0
    while same < len(text) and at + same < len(data) and data[at + same] == text[same]:
        same += 1
    return same == len(text)
