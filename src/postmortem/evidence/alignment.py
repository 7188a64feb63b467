"""Find the zone of a file that states none, from when the other files were written."""

from collections.abc import Sequence
from datetime import datetime, timedelta

Span = tuple[datetime, datetime]

_WHOLE_HOURS = [hours * 3600 for hours in range(-12, 15)]
_ODD_ZONES = [int(hours * 3600) for hours in (-3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)]
_TOUCHING = timedelta(minutes=2)  # a dump may be taken just after a log was copied
_LINED_UP = timedelta(minutes=5)  # well under the half hour between neighbouring zones


def offset_for(span: Span, anchors: Sequence[Span]) -> int | None:
    """The seconds by which a file's clock is ahead of the anchors', or None if nothing says."""

    def shifted(offset: int) -> Span:
        return span[0] - timedelta(seconds=offset), span[1] - timedelta(seconds=offset)

    def overlaps(offset: int) -> bool:
        start, end = shifted(offset)
        return any(
            start <= last + _TOUCHING and first <= end + _TOUCHING for first, last in anchors
        )

    def lines_up(offset: int) -> bool:
        start, end = shifted(offset)
        return any(max(abs(start - first), abs(end - last)) <= _LINED_UP for first, last in anchors)

    overlapping = [offset for offset in _WHOLE_HOURS + _ODD_ZONES if overlaps(offset)]
    lined_up = list(filter(lines_up, overlapping))
    whole = [offset for offset in overlapping if offset in _WHOLE_HOURS]
    for candidates in (lined_up, overlapping, whole):
        if 0 in candidates:
            return 0
        if len(candidates) == 1:
            return candidates[0]
    return None
