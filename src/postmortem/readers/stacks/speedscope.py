"""speedscope's JSON, sampled and evented."""

from collections.abc import Iterator
from typing import Any

from postmortem import symbols
from postmortem.readers import limits
from postmortem.readers.files import File
from postmortem.readers.stacks.tally import Tally, profile_of
from postmortem.readers.tables import Tables


def recognises(file: File) -> bool:
    start = file.head_text.lstrip()
    telling = "speedscope.app/file-format" in start or (
        '"frames"' in start[:200] and '"shared"' in start[:200]
    )
    return start.startswith("{") and (
        telling or ('"profiles"' in start[:200] and '"unit"' in start)
    )


def parse(file: File) -> Tables:
    document = file.read_json()
    names = [_name(frame) for frame in document["shared"]["frames"]]
    tally = Tally(file)
    for profile in document["profiles"]:
        unit = profile["unit"]
        if profile["type"] == "sampled":
            for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
                tally.add(tuple(names[index] for index in stack), weight, unit, samples=1)
        else:
            for frames, weight in _intervals(profile["events"], names, file):
                tally.add(frames, weight, unit)
    return tally.tables(profile_of(file, ()))


def _name(frame: dict[str, Any]) -> str:
    """A Python function is told from its namesakes, and from a library's, by its file."""
    name, path = str(frame["name"]), frame.get("file") or ""
    return symbols.python_frame(name, path) if path.endswith(".py") else name


def _intervals(
    events: list[dict[str, Any]], names: list[str], file: File
) -> Iterator[tuple[tuple[str, ...], float]]:
    stack: list[str] = []
    since, expanded = 0.0, 0
    for event in events:
        if stack and event["at"] > since:
            expanded += len(stack)
            if expanded > limits.STACK_FRAMES:
                raise file.error(f"expands to more than {limits.STACK_FRAMES:,} frames")
            yield tuple(stack), event["at"] - since
        since = event["at"]
        if event["type"] == "O":
            stack.append(names[event["frame"]])
        else:
            stack.pop()
