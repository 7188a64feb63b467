"""The values of `incident.toml`, checked."""

import difflib
import re
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

from postmortem.errors import InputError
from postmortem.readers.files import File, Options
from postmortem.readers.times.clocks import read_times

Kinds = Mapping[str, tuple[type, ...]]  # what each key may hold; a message names the first
TIMES = (str, datetime, date)

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_AMOUNT = r"(\d{1,5}(?:\.\d+)?) ?([smhd]|(?:sec|second|min|minute|hour|day)s?)(?![a-z]) ?"
_CALLED = {str: "text in quotes", int: "a number", list: "a list", dict: "a table"}


def check(stated: Mapping[str, Any], kinds: Kinds) -> None:
    for key, value in stated.items():
        if key not in kinds:
            close = difflib.get_close_matches(key.lower(), list(kinds), 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(kinds)}"
            raise InputError(f"unknown key {key!r}; {hint}")
        if not isinstance(value, kinds[key]):
            raise InputError(f"{key} should be {_CALLED[kinds[key][0]]}, not {value!r}")


def texts(value: Any) -> tuple[str, ...]:
    """One for each item of a list or a table."""
    if isinstance(value, dict):
        return tuple(f"{key}: {_words(item)}" for key, item in value.items())
    return tuple(map(_words, value)) if isinstance(value, list | tuple) else (_words(value),)


def _words(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        return ("; " if isinstance(value, dict) else ", ").join(texts(value))
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)


def span(value: object) -> timedelta | None:
    """Such as `15m` or `1h30m`, as kubectl and Prometheus spell them."""
    text = str(value).strip().lower().removeprefix("-").removesuffix("ago")
    if not re.fullmatch(rf"(?:{_AMOUNT})+", text):
        return None
    parts = re.findall(_AMOUNT, text)
    return timedelta(seconds=sum(float(amount) * _SECONDS[unit[0]] for amount, unit in parts))


def time(key: str, value: str | date, tz: str | None) -> datetime:
    """A time with no zone of its own is in the `tz` setting's."""
    dated = re.search(r"\d{4}", str(value))
    found: datetime | None = (
        read_times([str(value).strip()], File(Path(), key, Options(tz)))[0] if dated else None
    )
    if found is None:
        raise InputError(f"{key}: {value!r} is not a time such as 2026-03-04T09:15:00Z")
    return found
