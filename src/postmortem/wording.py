"""Numbers as a colleague would write them."""

import math
from collections.abc import Iterable
from datetime import datetime

import humanize

_TIME_UNITS = ((172_800, 86_400, "days"), (7200, 3600, "h"), (120, 60, "min"), (1, 1, "s"))
_SMALL_UNITS = ((1e-3, 1e-3, "ms"), (1e-6, 1e-6, "µs"), (0, 1e-9, "ns"))


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def count(value: float, noun: str, plural: str = "") -> str:
    return f"{value:,.0f} {noun if value == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    if 0 < abs(share) < 0.001:
        return "under 0.1%"
    return f"{share:.1%}" if 0 < abs(share) < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2f}".rstrip("0").rstrip(".") + "×"


def duration(seconds: float) -> str:
    if math.isinf(seconds):
        return "without end"
    for least, unit, name in _TIME_UNITS + _SMALL_UNITS:
        if abs(seconds) >= least and seconds:
            return f"{number(seconds / unit)} {name}"
    return "0 s"


def size(n_bytes: float) -> str:
    return humanize.naturalsize(n_bytes).replace("Bytes", "bytes")


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def clock(time: datetime) -> str:
    return f"{time:%H:%M:%S} UTC"


def listing(items: Iterable[str], most: int = 4) -> str:
    words = list(items)
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def clip(text: str, most: int = 110) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def gain(before_s: float, after_s: float) -> str:
    """Both ways of saying it, since 50% of the time saved is 100% more speed."""
    if after_s > before_s:
        return f"{percent(after_s / before_s - 1)} more time"
    return (
        f"{percent(1 - after_s / before_s)} of the time saved, or"
        f" {times(before_s / after_s)} the speed"
    )
