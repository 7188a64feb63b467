"""What is known of access logs, from `knowledge/access_logs.toml`."""

import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files
from string import Template
from typing import NamedTuple

_KNOWN = tomllib.loads(
    files("postmortem.knowledge").joinpath("access_logs.toml").read_text(encoding="utf-8")
)


class Format(NamedTuple):
    name: str
    pattern: str
    below: str | None  # searched for in the event's continuation lines
    is_loose: bool  # it also fits lines that are not about a request


def expand(pattern: str) -> str:
    """Spell out each `$TERM`."""
    return Template(pattern).safe_substitute(_KNOWN["terms"])


def plain(key: str) -> str:
    """A key without what differs from one habit of spelling to the next."""
    return re.sub(r"[._-]", "", ENVELOPE.sub("", key).lower())


def _plain_keys(keys: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(plain, keys)))


ENVELOPE = re.compile(_KNOWN["extras"]["envelope"], re.IGNORECASE)
DULL = re.compile("|".join(_KNOWN["extras"]["dull"]), re.IGNORECASE)
AMBIGUOUS = _plain_keys(_KNOWN["extras"]["ambiguous"])
HINTS = [expand(hint) for hint in _KNOWN["hints"]]
NOT_ANSWERED = "|".join(f"(?:{pattern})" for pattern in _KNOWN["not_answered"])
KEYS = {role: _plain_keys(keys.split()) for role, keys in _KNOWN["keys"].items()}
DURATIONS: dict[str, dict[str, str]] = {
    column: {plain(key): unit for key, unit in units.items()}
    for column, units in _KNOWN["durations"].items()
}
UNIT_BESIDE: dict[str, str] = {plain(key): unit for key, unit in _KNOWN["unit_beside"].items()}
FORMATS = [
    Format(
        each["name"],
        expand("".join(each["pattern"])),
        expand(each.get("below", "")) or None,
        each.get("loose", False),
    )
    for each in _KNOWN["format"]
]
