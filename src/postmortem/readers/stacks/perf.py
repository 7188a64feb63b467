"""The text of `perf script`."""

import re
import sys
from collections.abc import Iterator

from postmortem.readers.files import File
from postmortem.readers.stacks.tally import Tally, profile_named
from postmortem.readers.tables import Tables

_SAMPLE = re.compile(
    r"\s*(?P<command>\S.{0,40}?)\s+-?\d+(?:/-?\d+)?\s+(?:\[\d+\]\s+)?(?:\d+\.\d+:\s+)?"
    r"(?:(?P<period>\d+)\s+)?(?P<event>[a-zA-Z][\w./=,:-]*):(?:\s+(?P<rest>.*))?$"
)
_FRAME = re.compile(
    r"\s*[0-9a-f]+ (?P<symbol>.+?)(?:\+0x[0-9a-f]+)? \((?P<module>[^()]*(?:\(deleted\))?)\)\s*"
)


def recognises(file: File) -> bool:
    lines = [
        line for line in file.head_text.split("\n", 2000)[:2000] if line.strip() and line[0] != "#"
    ]
    first = _SAMPLE.match(lines[0]) if lines else None
    return bool(
        first and any(_FRAME.fullmatch(text or "") for text in [first["rest"], *lines[1:6]])
    )


def parse(file: File) -> Tables:
    tally, events = Tally(file), dict[str, str]()
    for number, sample, frames in _samples(file):
        profile = profile_named(sample["event"])
        if events.setdefault(profile, sample["event"]) != sample["event"]:
            file.note(
                f"{sample['event']} events were left out: they do not add to {events[profile]}"
            )
            continue
        unit = sample["event"].partition(":")[0] if sample["period"] else "samples"
        stack = (sample["command"], *reversed(frames))
        tally.add(stack, int(sample["period"] or 1), unit, profile, samples=1, line=number)
    return tally.tables()


def _samples(file: File) -> Iterator[tuple[int, re.Match[str], list[str]]]:
    current: tuple[int, re.Match[str], list[str]] | None = None
    unreadable = []
    for number, line in file.lines():
        if not line.strip() or line[0] == "#":
            continue
        if sample := None if line[0] == "\t" else _SAMPLE.match(line):
            if current:
                yield current
            inline = _FRAME.fullmatch(sample["rest"] or "")  # recorded without call graphs
            current = number, sample, [_name(inline)] if inline else []
        elif current and (frame := _FRAME.fullmatch(line)):
            current[2].append(_name(frame))
        else:
            unreadable.append(number)
    if current:
        yield current
    file.skip(unreadable, "neither a sample nor a frame")


def _name(frame: re.Match[str]) -> str:
    """An unresolved frame is named after its module, which is the most that is known of it."""
    module = frame["module"].rpartition("/")[2].strip("[]")
    return sys.intern(f"[{module}]" if frame["symbol"] == "[unknown]" else frame["symbol"])
