"""A layout that the user states: a log4j or logback pattern, or a regular expression."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from postmortem.knowledge import check_pattern
from postmortem.readers.files import File
from postmortem.readers.logs.dialect import heads
from postmortem.readers.times.clocks import Clock, clock_of
from postmortem.readers.times.stamps import Stamp, for_polars

_CONVERSION = re.compile(r"%[-.\d]*([a-zA-Z]+)((?:\{[^}]*\})*)")
_ROLES = {
    **dict.fromkeys(["p", "le", "level"], "level"),
    **dict.fromkeys(["c", "lo", "logger"], "logger"),
    **dict.fromkeys(["t", "thread", "tn"], "thread"),
}
_DATE_PARTS = {
    "y": "year",
    "M": "month",
    "d": "day",
    "H": "hour",
    "h": "hour",
    "m": "minute",
    "s": "second",
}


@dataclass(frozen=True)
class DeclaredDialect:
    clock: Clock
    start: str

    def parse(self, lines: pl.Series) -> pl.DataFrame:
        parts = lines.str.extract_groups(self.start).struct.unnest()
        if "message" not in parts.columns:
            parts = parts.with_columns(message=lines.str.replace(self.start, ""))
        return heads(parts.select(pl.all().str.strip_chars()), self.clock.read(parts["time"]))


def is_whole_layout(layout: str | None) -> bool:
    """As opposed to `dd/MM/yyyy`, which only settles the order of a date."""
    return layout is not None and not re.fullmatch(r"[dMy]+\W[dMy]+\W[dMy]+", layout)


def declare(layout: str, sample: Sequence[str], file: File) -> DeclaredDialect | None:
    """None if no line of the sample has a time where the layout puts it."""
    pattern, stamp = (layout, None) if "(?P<" in layout else _translate(layout)
    if "(?P<time>" not in pattern:
        raise file.error(f"layout {layout!r} has no %d and no (?P<time>...) group")
    check_pattern(pattern := f"^(?:{pattern})")
    parts = pl.Series(sample, dtype=pl.String).str.extract_groups(pattern)
    times = parts.struct.field("time").drop_nulls()
    clock = Clock.of(stamp, times, file) if stamp else clock_of(times, file)
    return DeclaredDialect(clock, pattern) if clock and len(times) else None


def _translate(layout: str) -> tuple[str, Stamp | None]:
    pattern, stamp, position = "", None, 0
    for conversion in _CONVERSION.finditer(layout):
        pattern += r"\s*".join(map(re.escape, layout[position : conversion.start()].split(" ")))
        word, position = conversion[1], conversion.end()
        if word in ("m", "msg", "message"):
            return pattern + "(?P<message>.*)", stamp
        if word in ("d", "date"):
            stamp = _stamp(conversion[2][1:].partition("}")[0])
            spelled = re.sub(r"\?P<\w+>", "?:", stamp.pattern())
            pattern += f"(?P<time>{for_polars(spelled)})"
        else:
            role = _ROLES.get(word)
            bracketed = layout[position : position + 1] in ("]", ")")
            value = ".*?" if bracketed else r"\S+" if role else r"\S*"
            pattern += rf"\s*(?P<{role}>{value})\s*" if role else value
    return pattern, stamp


def _stamp(date_format: str) -> Stamp:
    """The spelling that a `SimpleDateFormat` writes."""
    if "ss" not in date_format:  # no format, or a named one such as ISO8601
        date_format = "yyyy-MM-dd HH:mm:ss,SSS"
    seconds = ""
    for run in re.finditer(r"'[^']*'|([a-zA-Z])\1*|.", date_format[: date_format.index("ss") + 2]):
        text = run[0]
        if text[0] in _DATE_PARTS:
            digits = "[0-9]{4}" if text[0] == "y" and len(text) != 2 else "[0-9]{1,2}"
            seconds += f"(?P<{_DATE_PARTS[text[0]]}>{'[A-Za-z]+' if 'MMM' in text else digits})"
        else:
            seconds += (
                "[A-Za-z]+"
                if text[0] == "E"
                else "[ T]+"
                if text == " "
                else re.escape(text.strip("'"))
            )
    return Stamp(
        seconds, fraction=r"(?:[.,: ]?(?P<fraction>[0-9]{1,9}))?" if "S" in date_format else ""
    )
