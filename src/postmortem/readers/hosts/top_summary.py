"""The lines above top's table: load, CPU and memory, as procps, BusyBox and macOS print them."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean

from postmortem.readers.quantities import DECIMAL, binary_size, decimal
from postmortem.readers.tables import Row

_LOAD = re.compile(rf"(?m)(?:^top - .*: |Load [Aa]v\w+: )({DECIMAL}),? +\d")
_CPU_LINE = re.compile(r"(?i)%?cpu(?P<core> ?\d+)?(?:\(s\)| usage)? *:((?:(?!%?cpu).)*)")
_MEMORY_LINE = re.compile(
    r"(?m)(?:(?P<unit>[KMGTPE])i[Bo] [^\s:]+ *|^\s*(?:Phys)?Mem|^\s*Swap):"
    r"(?P<figures>(?:(?![KMGTPE]i[Bo] ).)*)"
)
_FIGURE = re.compile(
    r"(?<!\d)(?P<number>\d+(?:[.,]\d*)?)(?P<suffix>[BkKMGT](?= )|[%+])? *(?P<label>[^\W\d]+)"
)
# procps translates its labels, but keeps their order.
_CPU_ORDER = ("us", "sy", "ni", "id", "wa", "hi", "si", "st")
_MEMORY_ORDER = ("total", "free", "used", "rest")  # the rest is the cache, or by swap, available
_SPELLING = {"idle": "id", "io": "wa", "unused": "free", "buff": "rest", "avail": "rest"}
_DIGITS_CUT = (1, 2, 3)


def summary(lines: Sequence[str]) -> Row:
    text = "\n".join(lines)
    load = _LOAD.search(text)
    return {"load": decimal(load[1]) if load else None} | _cpu(text) | _memory(text)


def _cpu(text: str) -> Row:
    """The whole host's line, or else the mean of its cores'."""
    found = [(line["core"], _shares(line[2])) for line in _CPU_LINE.finditer(text)]
    cores = [shares for core, shares in found if "id" in shares]
    cores = [shares for core, shares in found if "id" in shares and not core] or cores
    if not cores:
        return {}
    idle, waiting, stolen = (
        fmean(shares.get(name, 0) for shares in cores) for name in ("id", "wa", "st")
    )
    io_wait = waiting if "wa" in cores[0] else None
    return {"cpu_busy": max(1 - idle - waiting, 0), "io_wait": io_wait, "steal": stolen}


def _shares(text: str) -> dict[str, float]:
    figures = list(_FIGURE.finditer(text))
    labels: Sequence[str] = [_SPELLING.get(each["label"], each["label"]) for each in figures]
    if "id" not in labels and len(labels) == len(_CPU_ORDER):
        labels = _CPU_ORDER
    shares = (decimal(each["number"]) / 100 for each in figures)
    return dict(zip(labels, shares, strict=True))


def _memory(text: str) -> Row:
    """What BusyBox and macOS call free leaves out the cache, so it is not what is available."""
    if re.search(r"[TPE]iB Mem *: +0[.,]\d ", text):  # rounded to nothing, in too large a unit
        return {}
    lines = map(_sizes, _MEMORY_LINE.finditer(text))
    memory, swap = next(lines, {}), next(lines, {})
    available = swap.pop("rest", [math.nan])
    sizes = _adding_up(memory)
    reclaimable = sizes.get("free", math.nan) + sizes.get("rest", math.nan)
    if len(available) > 1:
        available = [size for size in available if reclaimable / 5 < size < reclaimable * 2]
    parts = sizes.get("used", math.nan) + sizes.get("free", math.nan)
    return {
        "memory_bytes": sizes.get("total", parts),
        "available_bytes": next(iter(available), None),
        "swap_bytes": _adding_up(swap).get("used"),
    }


def _sizes(line: re.Match[str]) -> dict[str, list[float]]:
    """For each label, the sizes that its figure can stand for."""
    figures = list(_FIGURE.finditer(line["figures"].replace(" + ", " used, ")))  # macOS's swap
    labels: Sequence[str] = [_SPELLING.get(each["label"], each["label"]) for each in figures]
    if line["unit"] and "used" not in labels:
        labels = _MEMORY_ORDER
    return {
        label: list(_readings(figure, line["unit"] or "k"))
        for label, figure in zip(labels, figures, strict=False)
        if label in _MEMORY_ORDER
    }


def _readings(figure: re.Match[str], unit: str) -> Iterator[float]:
    """A `+` says that digits were cut off, but not how many."""
    number, suffix = figure["number"], figure["suffix"] or ""
    size = binary_size(number, suffix if suffix.isalpha() else unit)
    is_cut = suffix == "+" and number.isdigit()
    return (size * 10**digits for digits in (_DIGITS_CUT if is_cut else (0,)))


def _adding_up(readings: dict[str, list[float]]) -> dict[str, float]:
    """The least sizes whose parts make their total; failing that, those that were not cut."""
    for choice in product(*readings.values()):
        sizes = dict(zip(readings, choice, strict=True))
        total = sizes.get("total", math.nan)
        if math.isclose(sum(choice) - total, total, rel_tol=0.05):
            return sizes
    return {label: sizes[0] if len(sizes) == 1 else math.nan for label, sizes in readings.items()}
