"""Tables of software that nothing is known of. Their numbers are still metrics."""

from dataclasses import replace

from postmortem.knowledge.status import Meaning, Output
from postmortem.readers.quantities import number
from postmortem.readers.status.grids import Grid
from postmortem.readers.status.outputs import Printed

_LIST = Output("a list of numbers", "", [Meaning("metrics", labels="")])
_TABLE = Output("a table of numbers", "", [Meaning("metrics")])

_FEWEST_PAIRS, _NUMBERS_AMONG_PAIRS = 5, 0.6


def as_numbers(printed: Printed) -> Printed:
    """With a meaning, if it had none and is unmistakably a table of numbers."""
    grid = printed.grid
    if printed.output or not grid.rows or grid.unread:
        return printed
    if grid.shape in ("key: value", "key value", "STAT"):
        return replace(printed, output=_LIST) if _is_a_list(grid) else printed
    is_long = grid.shape == "expanded" and len(grid.rows) == 1
    return replace(printed, output=_LIST if is_long else _TABLE) if _is_a_table(grid) else printed


def _is_a_list(grid: Grid) -> bool:
    cells = grid.rows[0].cells
    numbers = sum(number(cell) is not None and cell[0] not in "tf" for cell in cells)
    # Stacks with their counts look the same, but a count is never zero.
    is_stacks = grid.shape == "key value" and "0" not in cells
    is_nested = "" in cells  # as YAML is
    enough = max(_FEWEST_PAIRS, _NUMBERS_AMONG_PAIRS * len(cells))
    return numbers >= enough and not is_stacks and not is_nested


def _is_a_table(grid: Grid) -> bool:
    """Commas and `=` part all manner of data, and rows that start with a time are a log."""
    columns = list(zip(*(row.cells for row in grid.rows), strict=True))
    is_drawn = grid.shape in ("ruled", "expanded")
    is_spaced = grid.shape in ("aligned", "tabbed") and len(columns) > 2 and len(grid.rows) > 1
    return (is_drawn or is_spaced) and not grid.is_timed and any(map(_holds_numbers, columns))


def _holds_numbers(cells: tuple[str, ...]) -> bool:
    filled = [cell for cell in cells if cell not in ("", "-", "NULL")]
    return 2 * len(filled) > len(cells) and all(number(cell) is not None for cell in filled)
