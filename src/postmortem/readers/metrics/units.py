"""The units that dashboards print after a number, and that headers state."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple


class Unit(NamedTuple):
    base: str  # empty for a plain count
    scale: float = 1
    period_s: float = 1  # of a rate


def _spelled(scales: Mapping[str, float]) -> dict[str, float]:
    return {word: scale for words, scale in scales.items() for word in words.split()}


SECONDS = _spelled({
    "ns nanosecond nanoseconds": 1e-9, "μs us microsecond microseconds": 1e-6,
    "ms msec millis millisecond milliseconds": 1e-3, "s sec secs second seconds": 1,
    "min mins minute minutes": 60, "h hr hrs hour hours": 3600, "d day days": 86_400,
    "week weeks": 604_800, "month months": 2_592_000, "year years": 31_536_000,
})  # fmt: skip
SPANS = SECONDS | {"m": 60}  # where nothing but a time can be meant
COUNTS = _spelled({
    "K k": 1e3, "M Mil": 1e6, "B Bil": 1e9, "T Tri": 1e12, "Quadr": 1e15, "Quint": 1e18,
    "Sext": 1e21, "Sept": 1e24,
})  # fmt: skip
_PREFIXES = {
    **{letter: 1e-3**power for power, letter in enumerate("mμnpf", 1)},
    **{letter: 1e3**power for power, letter in enumerate("kMGTPEZY", 1)},
    **{f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTPEZY", 1)},
    "K": 1e3,
}
_BASES = """B b p % FLOPS W VA VAr Wh Wh/kg W-Min Ah J eV A V dBm Ω F H Lm Nm N g m bar Pa psi Bq Ci
    Gy rad Sv rem C/kg R Hz L °C °F ° kr đ ₺""".split()
_ALIASES = {"bytes": "B", "byte": "B", "bits": "b", "bit": "b", "bps": "b/s", "Bps": "B/s"}
_KNOWN = {
    **{p + base: Unit(base, scale) for p, scale in _PREFIXES.items() for base in _BASES},
    **{prefix: Unit("", scale) for prefix, scale in _PREFIXES.items() if scale > 1},
    **{word: Unit("", scale) for word, scale in COUNTS.items()},
    **{base: Unit(base) for base in _BASES},
    **{word: Unit("s", scale) for word, scale in SECONDS.items()},
    "": Unit(""),
    "mb": Unit("B", 1e6),  # typed by hand, as nobody counts millibits
    "gb": Unit("B", 1e9),
    "ksi": Unit("psi", 1e3),
}
_IN_ANY_CASE = {
    word.lower(): word for word in (*SECONDS, *"bytes kB MB GB TB KiB MiB GiB TiB".split())
}
# At the end of a name these are more often a statistic, a region, a period or a replica.
_ORDINARY_WORDS = re.compile(r"mins?|minute|hour|day|week|month|year|us|.")


def known(text: str) -> Unit | None:
    text = re.sub("(?:{})(?=$|/)".format("|".join(_ALIASES)), lambda m: _ALIASES[m[0]], text)
    what, _, period = text.rpartition("/")
    if period not in SPANS or "/" not in text:
        return _KNOWN.get(text)
    # Of `K req/s` or `req/s`, only a size or a packet takes a prefix.
    counted = _KNOWN.get(what, Unit(what))
    return Unit(f"{counted.base}/s", counted.scale, SPANS[period])


def in_name(name: str) -> Unit | None:
    """The unit that ends a series' name, as in `wait (ms)` or `heap_mb{pod="a"}`."""
    name = re.sub(r"\{.*\}", "", name).replace("µ", "μ").strip()
    if stated := re.search(r"[(\[]([^()\[\]]+)[)\]]$|_(us|s)$", name):
        word = (stated[1] or stated[2]).strip()
    elif _ORDINARY_WORDS.fullmatch(
        (word := re.split(r"[\s_.,-]|(?<=[a-z]{2})(?=[A-Z])", name)[-1]).lower()
    ):
        return None
    # A name's case is its owner's habit: `MS` and `mb` are milliseconds and megabytes.
    return known(_IN_ANY_CASE.get(word.lower(), word)) if word else None


def factors(
    name: str, counts: Mapping[str, int], sizes: Mapping[str, float], named: Unit | None
) -> dict[str, float]:
    """What brings each of a series' units to the `named` one, or else to its base.

    `counts` says how often each is written, and `sizes` after what number as a rule.
    A unit that measures something else than most of the series does is left out.
    """
    units = {text: _among(text, sizes, name) for text in counts}
    bases = Counter[str]()
    for text, unit in units.items():
        bases[unit.base] += counts[text] * bool(unit.base)
    base = bases.most_common(1)[0][0]
    # `Mi` and `K` count whatever the series does, and `Mb` may head bytes or bits.
    if named and (named.base == base or (base, named.base) in (("B", ""), ("b", "B"))):
        target = named
    else:
        target = next(Unit(base, 1, unit.period_s) for unit in units.values() if unit.base == base)
    fitting = {base, ""}
    if target is not named and any(unit.base == "s" and unit.scale != 1 for unit in units.values()):
        fitting = {"" if counts.get("", 0) > bases[base] else base}  # is `12` in s, or in ms?
    return {
        text: unit.scale / target.scale * target.period_s / unit.period_s if text else 1.0
        for text, unit in units.items()
        if unit.base in fitting
    }


def _is_billions(sizes: Mapping[str, float]) -> bool:
    """Whether `B` beside `K` or `M` is not bytes: the reading nearer to its neighbours is taken."""
    others = sizes.keys() - {"B", ""}
    if "B" not in sizes or not others or not others <= COUNTS.keys():
        return False

    def distance(size: float) -> float:
        return min(abs(math.log(size / sizes[text] / COUNTS[text])) for text in others)

    return "" in sizes or distance(sizes["B"] * COUNTS["B"]) < distance(sizes["B"])


def _among(text: str, others: Mapping[str, float], name: str) -> Unit:
    """Some units are only told by their company."""
    if text == "m" and not name.endswith("(m)"):
        if not SECONDS.keys().isdisjoint(others):
            return Unit("s", SPANS[text])
        if "" in others or re.search("(?i)cpu|core", name):
            return Unit("", _PREFIXES[text])
    if text == "B" and _is_billions(others):
        return Unit("", COUNTS[text])
    unit = known(text)
    for prefix, scale in _PREFIXES.items():
        rest = text.removeprefix(prefix)
        # A dashboard can put a prefix on a unit of its owner's making.
        akin = {rest, *(other + rest for other in _PREFIXES)} - {text}
        if rest != text and rest and text not in _KNOWN and not akin.isdisjoint(others):
            plain = known(rest) or Unit(rest)
            return plain._replace(scale=plain.scale * scale)
    return unit or Unit(text)
