"""Recover stacks from the boxes of a drawn flame graph."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from postmortem.readers import limits
from postmortem.readers.files import File
from postmortem.readers.stacks.kinds import profile_of
from postmortem.readers.stacks.tally import Tally
from postmortem.readers.tables import Tables


class Box(NamedTuple):
    depth: int
    left: float
    width: float
    name: str
    weight: float


def to_stacks(boxes: Sequence[Box], unit: str, title: str, file: File) -> Tables:
    """A box's own weight is what its children leave, so boxes too narrow to draw are lost in it."""
    boxes = sorted(boxes)
    places = [(box.depth, box.left) for box in boxes]
    own = [box.weight for box in boxes]
    parents: list[int | None] = []
    for box in boxes:
        below = bisect_right(places, (box.depth - 1, box.left + box.width / 2)) - 1
        parents.append(below if below >= 0 and boxes[below].depth == box.depth - 1 else None)
        if parents[-1] is not None:
            own[below] -= box.weight
    if (
        sum(box.depth for box, weight in zip(boxes, own, strict=True) if weight > 0)
        > limits.STACK_FRAMES
    ):
        raise file.error(f"expands to more than {limits.STACK_FRAMES:,} frames")

    leaves = {box.name for box, weight in zip(boxes, own, strict=True) if weight > 0}
    tally, profile = Tally(file), "alloc" if unit == "bytes" else profile_of(file, leaves, title)
    for index in (index for index, weight in enumerate(own) if weight > 0):
        frames = []
        at: int | None = index
        while at is not None:
            if boxes[at].depth or boxes[at].name not in ("all", "", "root"):
                frames.append(boxes[at].name)
            at = parents[at]
        tally.add(tuple(reversed(frames)), own[index], unit, profile)
    return tally.tables()
