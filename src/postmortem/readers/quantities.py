"""Numbers as tools print them."""

import re

DECIMAL = r"\d+(?:[.,]\d+)?"
_POWERS = {"": 0, "b": 0, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5, "e": 6}


def decimal(text: str) -> float:
    """A number with no grouping, whose decimal mark follows the machine's locale."""
    return float(text.replace(",", "."))


def binary_size(text: str, unit: str = "") -> float:
    """`12.5M` in bytes. `unit` applies to a bare number."""
    parts = re.match(rf"({DECIMAL})\s*([bkmgtpe]?)", text.lower())
    if not parts:
        return float("nan")
    return float(round(decimal(parts[1]) * 1024 ** _POWERS[parts[2] or unit.lower()]))
