"""speedscope's JSON, sampled and evented."""

import re
from collections.abc import Iterator
from typing import Any

from postmortem import symbols
from postmortem.readers import limits
from postmortem.readers.files import File
from postmortem.readers.stacks.kinds import profile_of
from postmortem.readers.stacks.tally import SECONDS, Tally
from postmortem.readers.tables import Tables

_TELLING = re.compile(
    r'speedscope\.app/file-format|"shared"\s*:\s*\{\s*"frames"'
    r'|"profiles"\s*:\s*\[\s*\{[^{}]*"(?:unit|samples|events)"\s*:'
)
_JSON_LINES = re.compile(r"\}[ \t]*\n\{")


def recognises(file: File) -> bool:
    start = file.head_text.lstrip()
    return start.startswith("{") and bool(_TELLING.search(start)) and not _JSON_LINES.search(start)


def parse(file: File) -> Tables:
    """Each profile has its own unit. Times are all given in the first one's."""
    document = file.read_json()
    names = [
        symbols.frame_in(str(frame["name"]), frame.get("file") or "")
        for frame in document["shared"]["frames"]
    ]
    times = [profile["unit"] for profile in document["profiles"] if profile["unit"] in SECONDS]
    tally, named = Tally(file), profile_of(file)
    for profile in document["profiles"]:
        unit, factor = profile["unit"], 1.0
        if unit in times:
            unit, factor = times[0], SECONDS[unit] / SECONDS[times[0]]
        kind = "alloc" if unit == "bytes" else "unknown" if named == "alloc" and times else named
        if profile["type"] == "sampled":
            for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
                samples = weight if unit == "none" else 1
                tally.add(tuple(names[at] for at in stack), weight * factor, unit, kind, samples)
        else:
            for stack, weight in _intervals(profile, file):
                tally.add(tuple(names[at] for at in stack), weight * factor, unit, kind)
    return tally.tables(named)


def _intervals(profile: dict[str, Any], file: File) -> Iterator[tuple[list[int], float]]:
    """Exporters misorder events of one instant, so a frame need not be on top when it closes."""
    stack: list[int] = []
    since, expanded = 0.0, 0
    for event in sorted(profile["events"], key=lambda event: event["at"]):
        if stack and event["at"] > since:
            expanded += len(stack)
            if expanded > limits.STACK_FRAMES:
                raise file.error(f"expands to more than {limits.STACK_FRAMES:,} frames")
            yield stack, event["at"] - since
        since, frame = event["at"], event.get("frame")
        if event["type"] == "O":
            stack.append(frame)
        elif stack[-1:] == [frame]:
            stack.pop()
        elif frame in stack:
            del stack[-1 - stack[::-1].index(frame)]
        else:
            file.note("frames that close without having opened were left out")
    if stack and profile.get("endValue", since) > since:
        yield stack, profile["endValue"] - since
