"""The statistics that Python's tracemalloc prints: memory that is held, by where it was taken."""

import re
from dataclasses import dataclass, field

from postmortem.readers.files import File
from postmortem.readers.printed import printed_lines
from postmortem.readers.stacks.tally import Tally
from postmortem.readers.tables import Tables
from postmortem.symbols import python_frame

_SIZE = r"(?P<size>\d+(?:\.\d+)?) (?P<unit>[KMGT]i|)B"
MARKER = re.compile(rb":\d+: size=[\d.]+ \w{0,2}B(?: \(\S+ \w+\))?, count=| memory blocks: \d")
HINT = ("B, count=", "B), count=", " memory blocks: ")

_STATISTIC = re.compile(
    rf"(?<!\S)(?P<path><frozen \S+|\S+):(?P<line>\d+): size={_SIZE}(?: \(\S+ \w+\))?, count="
)
_BLOCKS = re.compile(rf" memory blocks: {_SIZE}")
_FRAME = re.compile(r'\s*File "(?P<path>.*)", line (?P<line>\d+)\s*')
_UNITS = ("", "Ki", "Mi", "Gi", "Ti")


@dataclass
class _Statistic:
    line: int
    size: float
    frames: list[str] = field(default_factory=list)


def parse(file: File) -> Tables:
    """Sizes are totals so far, so a place that is listed again has its last one."""
    found: list[_Statistic] = []
    is_open = False
    for number, line in printed_lines(file, MARKER):
        if stated := _STATISTIC.search(line) or _BLOCKS.search(line):
            is_open = stated.re is _BLOCKS
            size = float(stated["size"]) * 1024 ** _UNITS.index(stated["unit"])
            found.append(_Statistic(number, size, [] if is_open else [_frame(stated)]))
        elif is_open and (frame := _FRAME.fullmatch(line)):
            found[-1].frames.append(_frame(frame))
    latest = {tuple(each.frames): each for each in found}
    if len(latest) < len(found):
        file.note("lists some places more than once, and the last size of each was kept")
    tally = Tally(file)
    for stack, each in latest.items():
        tally.add(stack, each.size, "bytes", "alloc", line=each.line)
    return tally.tables()


def _frame(place: re.Match[str]) -> str:
    """It records no function's name."""
    return python_frame(f"line {place['line']}", place["path"])
