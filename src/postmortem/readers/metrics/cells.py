"""A cell as a number and its unit, however a dashboard or a spreadsheet formatted it."""

import re
import unicodedata
from typing import NamedTuple

from postmortem.readers.metrics import units

ABSENT = frozenset({"", "no data", *"- -- – — nan null none nil undefined n/a na #n/a".split()})
INFINITE = r"(?i)^'?[-+−]?(?:inf|infinity|∞)(?:$|[ %])"
SPREADSHEET_ERROR = r"^(?:#[A-Z/0]+[!?]|#+|Err:\d+)$"

_STATES = {"true": 1, "false": 0, "yes": 1, "no": 0, "on": 1, "off": 0, "up": 1, "down": 0}
_CURRENCY = r"(?:[$£€¥₽₴฿₹₩₪]|R[$p]?|czk|CHF|PLN|PHP|RM|[mμ]BTC) ?"
# An apostrophe keeps a spreadsheet from taking a minus sign for a formula.
_NUMBER = re.compile(
    rf"'?[↑↓]?(?P<sign>[-+]?)(?P<currency>{_CURRENCY})?(?P<inner>-?)"
    r"(?P<digits>\d+(?:[.,]\d+|[' ]\d{3}(?!\d))*\.?|[.,]\d+)(?P<exponent>[eE][-+]?\d+)?"
    rf"(?:(?P<count>[KMBT]| (?:K|Mil|Bil))(?= \S|kr|[đ₺]))?"
    r"(?P<gap> ?)(?P<unit>(?:[^\d\s.,:+-]\S*|[a-z]+(?: [a-z]+){1,2})?)"
)
_NEGATED = re.compile(r"\((.+)\)|(.+)-|(.+) ago")
_HEXADECIMAL = re.compile(r"-?0x[0-9A-Fa-f]{1,16}")
_CLOCK = re.compile(r"(?:(\d+) d )?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?([a-zμ]+)")
_SPANS = re.compile(rf"{_SPAN.pattern}(?:(?:, |[: ])?{_SPAN.pattern})+")
_WHOLE = re.compile(r"\d*|[1-9]\d{0,2}(?:([.,' ])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}")


class Quantity(NamedTuple):
    """A cell's value if its decimal mark is a point, and if a comma. `1,234` has both."""

    by_point: float | None
    by_comma: float | None
    unit: str = ""


def quantity(cell: str) -> Quantity | None:
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")
    if not (negated := _NEGATED.fullmatch(text)):
        return _worded(text) or _number(text)
    inner = negated[negated.lastindex or 0]
    if not (found := _worded(inner) or _number(inner)):
        return None
    return Quantity(
        found.by_point and -found.by_point, found.by_comma and -found.by_comma, found.unit
    )


def _worded(text: str) -> Quantity | None:
    """What is not one decimal number: a state, `0x1F`, `01:30:00` or `1 minute, 30 seconds`."""
    value: float
    if text.lower() in _STATES:
        value, unit = _STATES[text.lower()], ""
    elif _HEXADECIMAL.fullmatch(text):
        value, unit = int(text, 16), ""
    elif clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        value, unit = ((days * 24 + hours) * 60 + minutes) * 60 + seconds, "s"
    elif _SPANS.fullmatch(text) and all(word in units.SPANS for _, word in _SPAN.findall(text)):
        value, unit = sum(float(n) * units.SPANS[word] for n, word in _SPAN.findall(text)), "s"
    else:
        return None
    return Quantity(float(value), float(value), unit)


def _number(text: str) -> Quantity | None:
    if not (parts := _NUMBER.fullmatch(text)):
        return None
    count, unit = (parts["count"] or "").strip(), parts["unit"]
    if parts["currency"] and unit in units.COUNTS:
        count, unit = unit, ""
    if not parts["gap"] and not units.known(unit):
        return None  # `5xx` and `1a` are names
    scale = units.COUNTS.get(count, 1) * (-1 if "-" in (parts["sign"], parts["inner"]) else 1)

    def value(mark: str) -> float | None:
        whole, _, fraction = parts["digits"].partition(mark)
        if not _WHOLE.fullmatch(whole) or not (fraction or "0").isdecimal():
            return None
        return scale * float(re.sub(r"\D", "", whole) + f".{fraction}0{parts['exponent'] or ''}")

    found = Quantity(value("."), value(","), unit)
    return None if found.by_point is None and found.by_comma is None else found
