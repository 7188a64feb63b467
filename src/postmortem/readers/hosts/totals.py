"""A host's memory and CPU, from `free`, /proc/meminfo, `vmstat` and `iostat`."""

import math
import re
from collections.abc import Iterator, Mapping

from postmortem.readers.files import File
from postmortem.readers.quantities import binary_size, number
from postmortem.readers.status.grids import Grid
from postmortem.readers.tables import Row

_ASKED_UNIT = re.compile(r"\bfree +-\w*?([bkmg])")
_MOST_GIB, _MOST_MIB = 200, 400_000  # beyond these, a total is likelier in the next smaller unit
_COARSEST_TOTAL = 20  # with fewer units than this, what is available may be rounded to nothing


def free(grid: Grid, file: File) -> Iterator[Row]:
    rows = {row.cells[0]: row for row in grid.rows}
    # The rows' titles stand under no name, unless a row that is cut has slid to the left.
    if not (first := rows.get("Mem:")) or not all(first.cells) or grid.names[0]:
        file.skip([grid.line], "memory figures that are cut or in another language")
        return
    memory = dict(zip(grid.names, first.cells, strict=True))
    swap = dict(zip(grid.names, rows["Swap:"].cells, strict=True)) if "Swap:" in rows else {}
    unit = _unit(memory, file)
    parts = ["available"] if "available" in memory else ["free", "buffers", "cached"]
    is_coarse = memory["total"].isdecimal() and int(memory["total"]) < _COARSEST_TOTAL
    available = sum(binary_size(memory.get(part, ""), unit) for part in parts)
    yield {
        "memory_bytes": binary_size(memory["total"], unit),
        "available_bytes": None if is_coarse else available,
        "swap_bytes": binary_size(swap.get("used", ""), unit),
        "line": first.line,
    }


def _unit(memory: Mapping[str, str], file: File) -> str:
    """free prints none, so it comes from the command if that was saved, or else from the sizes."""
    if asked := _ASKED_UNIT.search(file.head_text):
        return asked[1]
    if not memory["total"].isdecimal():
        return "b"
    if (total := int(memory["total"])) >= _MOST_MIB:
        is_in_pages = all(int(cell) % 1024 == 0 for cell in memory.values() if cell.isdecimal())
        return "b" if is_in_pages else "k"
    unit = "g" if total < _MOST_GIB else "m"
    file.note(f"free states no unit; going by the total, it is {unit.upper()}iB")
    return unit


def meminfo(grid: Grid, file: File) -> Iterator[Row]:
    for line, cells in grid.named():
        total, available, swap, unused = (
            binary_size(cell) if (cell := cells.get(name, "")).endswith("kB") else math.nan
            for name in ("MemTotal", "MemAvailable", "SwapTotal", "SwapFree")
        )
        sizes = {"memory_bytes": total, "available_bytes": available, "swap_bytes": swap - unused}
        yield sizes | {"line": line}


def vmstat(grid: Grid, file: File) -> Iterator[Row]:
    for line, cells in grid.named():
        yield from _shares(line, *(cells.get(name, "") for name in ("id", "wa", "st")))


def iostat(grid: Grid, file: File) -> Iterator[Row]:
    for line, cells in grid.named():
        yield from _shares(line, *(cells.get(name, "") for name in ("%idle", "%iowait", "%steal")))


def _shares(line: int, *percentages: str) -> Iterator[Row]:
    idle, waiting, stolen = (number(text, 0.01) for text in percentages)
    if idle is not None and waiting is not None:
        busy = max(1 - idle - waiting, 0)
        yield {"cpu_busy": busy, "io_wait": waiting, "steal": stolen, "line": line}
