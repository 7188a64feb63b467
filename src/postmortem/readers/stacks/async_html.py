"""async-profiler's HTML flame graphs. The page's calls are parsed, never executed."""

import re

from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.stacks.boxes import Box, to_stacks
from postmortem.readers.tables import Tables

_STRING = r"'((?:[^'\\\n]|\\.)*)'"
_NAMED_CALL = re.compile(rf"(?m)^f\((\d+),(\d+),(\d+),\d+,{_STRING}")
_PACKED_CALL = re.compile(r"(?m)^(?:d=-?\d+;)?([fun])\((\d[-\d,]*)\)")


def recognises(file: File) -> bool:
    page = file.head_text
    return page.lstrip().startswith("<") and "<canvas" in page and "function f(" in page


def parse(file: File) -> Tables:
    page = file.read_text()
    if "</html>" not in page[-200:]:
        file.note(CUT_SHORT)
    boxes = _packed(page) if "const cpool = [" in page else _named(page)
    title = re.search(r"<h1>([^<]*)", page)
    return to_stacks(boxes, "samples", title[1] if title else "", file)


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _named(page: str) -> list[Box]:
    return [
        Box(int(depth), int(left), int(width), _unescape(name), int(width))
        for depth, left, width, name in _NAMED_CALL.findall(page)
    ]


def _packed(page: str) -> list[Box]:
    """Version 3 and later: a name shares a prefix with the one before, and a place is a delta."""
    pool = page.partition("const cpool = [")[2].partition("\n];")[0]
    names: list[str] = []
    for packed in map(_unescape, re.findall(_STRING, pool)):
        names.append(names[-1][: ord(packed[0]) - 32] + packed[1:] if names else packed)
    boxes, depth, left, width = [], 0, 0, 0
    for call, arguments in _PACKED_CALL.findall(page):
        key, *rest = map(int, arguments.split(","))
        if call == "f":
            depth, left, rest = rest[0], left + rest[1], rest[2:]
        elif call == "u":
            depth += 1
        else:
            left += width
        width = rest[0] if rest and rest[0] else width
        boxes.append(Box(depth, left, width, names[key >> 3], width))
    return boxes
