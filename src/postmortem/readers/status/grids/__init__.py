"""The tables in a text, whichever way each was drawn."""

from collections.abc import Iterable, Iterator

from postmortem.readers.files import Line
from postmortem.readers.status.grids import aligned, expanded, ruled, separated
from postmortem.readers.status.grids.model import Grid, Record

__all__ = ["Grid", "Record", "grids", "grids_and_rest"]

_SHAPES = (expanded.read, ruled.read, separated.read, aligned.read)


def grids(lines: Iterable[Line]) -> Iterator[Grid]:
    """Every table among numbered lines, such as `File.lines()`. A repeated header starts another.

    Any line of words above another can pass for a table, so go by a grid's names.
    """
    return (part for part in grids_and_rest(lines) if isinstance(part, Grid))


def grids_and_rest(lines: Iterable[Line]) -> Iterator[Grid | Line]:
    """The tables, and between them the lines that are in none and are not blank."""
    filled = [(number, text.rstrip(" ")) for number, text in lines if text.strip()]
    at = 0
    while at < len(filled):
        found = next(filter(None, (read(filled, at) for read in _SHAPES)), None)
        part, at = found or (filled[at], at + 1)
        yield part
