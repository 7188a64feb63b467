"""Numbers as tools print them."""

import math
import re

DECIMAL = r"\d+(?:[.,]\d+)?"
_POWERS = {"": 0, "b": 0, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5, "e": 6}
SECONDS = (
    {"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "sec": 1.0}
    | {"m": 60.0, "min": 60.0, "h": 3600.0}
    | dict.fromkeys(("d", "day", "days"), 86400.0)
)

_THOUSANDS = r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"
_GROUPED = re.compile(_THOUSANDS)
_BARE = re.compile(rf"(?!{_THOUSANDS}$)-?{DECIMAL}(?:[eE][+-]\d\d)?")
_PERCENT = re.compile(rf"{DECIMAL} ?%")
_SIZE = re.compile(rf"{DECIMAL} ?(?:[KMGTP]i?B?|kB?|B|bytes)")
_TRUTHS = {"t": 1.0, "f": 0.0, "true": 1.0, "false": 0.0}
# A statement that began after the asking one has an age just below zero.
_INTERVAL = re.compile(r"(-)?(?:(\d+) days?,? )?(\d+):(\d\d):(\d\d(?:\.\d+)?)")
_DURATION = re.compile(rf"({DECIMAL}) ?([^\W\d]+)")


def decimal(text: str) -> float:
    """A number with no grouping, whose decimal mark follows the machine's locale."""
    return float(text.replace(",", "."))


def binary_size(text: str, unit: str = "") -> float:
    """`12.5M` in bytes. `unit` applies to a bare number."""
    parts = re.match(rf"({DECIMAL})\s*([bkmgtpe]?)", text.lower())
    if not parts:
        return float("nan")
    return float(round(decimal(parts[1]) * 1024 ** _POWERS[parts[2] or unit.lower()]))


def number(text: str, unit: float = 1) -> float | None:
    """A count, a percentage, a size in bytes or a truth value. `unit` applies to a bare number."""
    if _BARE.fullmatch(text):
        return _known(decimal(text) * unit)
    if _GROUPED.fullmatch(text):
        return _known(float(text.replace(",", "")) * unit)
    if _PERCENT.fullmatch(text):
        return decimal(text.rstrip(" %"))
    return binary_size(text) if _SIZE.fullmatch(text) else _TRUTHS.get(text)


def seconds(text: str, unit: float = 1) -> float | None:
    """`1 day 02:03:04.5`, `13.2 ms` or a bare number of `unit` seconds."""
    if clock := _INTERVAL.fullmatch(text):
        days, hours, minutes, rest = (float(part or 0) for part in clock.groups()[1:])
        return 0 if clock[1] else ((days * 24 + hours) * 60 + minutes) * 60 + rest
    if (stated := _DURATION.fullmatch(text)) and stated[2] in SECONDS:
        return decimal(stated[1]) * SECONDS[stated[2]]
    return number(text, unit) if _BARE.fullmatch(text) or _GROUPED.fullmatch(text) else None


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None
