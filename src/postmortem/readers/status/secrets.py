"""Secrets that only a key, a column or a whole cell gives away. Quotes must lose them too."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from postmortem.masking import MASK, mask_all, mask_values
from postmortem.readers.files import File
from postmortem.readers.status.fields import fits
from postmortem.readers.status.grids import Grid
from postmortem.readers.tables import Row

_SHORTEST = 4  # a shorter one would be hidden all over the lines that are quoted
_KEYS, _VALUES = r"(\w+_)?(name|key)|variable|parameter", r"(\w+_)?value|setting"


def among(grids: Sequence[Grid], found: Mapping[str, list[Row]], file: File) -> dict[str, str]:
    """Each as it is written, and as it may be shown."""
    named = {pair for grid in grids for pair in _settings(grid)}
    named.update(label for row in found["metrics"] for label in row["labels"].items())
    keys, values = [key for key, _ in named], [value for _, value in named]
    cells = {cell for grid in grids for row in grid.rows for cell in row.cells if "\n" in cell}
    settings = list(zip(keys, values, mask_values(keys, values), strict=True))
    pairs = [
        *((value, shown) for _, value, shown in settings),
        *_line_by_line(list(cells)),
        *_with_their_keys([(k, v) for k, v, shown in settings if shown == MASK and v], file),
    ]
    return {text: shown for text, shown in pairs if text != shown and len(text) >= _SHORTEST}


def _with_their_keys(secrets: Sequence[tuple[str, str]], file: File) -> Iterator[tuple[str, str]]:
    """One that is too short to be sought by itself is sought after its key."""
    for key, value in secrets:
        after_key = rf"({re.escape(key)}\W+?){re.escape(value)}(?!\w)"
        for found in re.finditer(after_key, file.read_text()) if len(value) < _SHORTEST else ():
            yield found[0], found[1] + MASK


def _settings(grid: Grid) -> Iterable[tuple[str, str]]:
    keys, values = (
        [at for at, name in enumerate(grid.names) if fits(each, name)] for each in (_KEYS, _VALUES)
    )
    return ((row.cells[a], row.cells[b]) for a in keys[:1] for b in values for row in grid.rows)


def _line_by_line(cells: Sequence[str]) -> Iterator[tuple[str, str]]:
    """In the file, other columns stand between the lines of a statement."""
    for cell, masked in zip(cells, mask_all(cells), strict=True):
        shown = masked.split("\n")
        for at, line in enumerate(cell.split("\n") if masked != cell else ()):
            yield line.strip(), shown[at].strip() if at < len(shown) else MASK
