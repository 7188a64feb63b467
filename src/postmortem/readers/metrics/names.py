"""The names of series. A query's result has none, and is known by the file it was saved in."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePath

UNNAMED = "value"
# Extensions, what Grafana adds to a panel's title, dates, copies' numbers and phases.
_NOT_THE_TOPIC = re.compile(
    r"(?i)(?:\.[a-z]{2,4}2?)+$|-data-(?:as-\w+-)?\d.*|\d{4}-?\d\d-?\d\d[\dT_:. Z-]*| ?\(\d+\)"
    r"|(?<![a-z])(?:baseline|incident|fixed|before|during|after)(?![a-z])"
)


def topic(file_name: str) -> str:
    return _NOT_THE_TOPIC.sub("", PurePath(file_name).name).strip("-_. ")


def titled(name: str, file_name: str) -> str:
    """`name`, or the file's topic where that is empty, `Value` or only labels."""
    if name.lower() in ("", UNNAMED) or name.startswith("{"):
        return (topic(file_name) or UNNAMED) + (name if name.startswith("{") else "")
    return name


def lookalikes(names: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs that differ only as a name does when it is typed again."""
    first: dict[str, str] = {}
    pairs = []
    for name in sorted(set(names)):
        plain = re.sub(r"\.(?= |$)", "", unicodedata.normalize("NFKC", name).casefold())
        if first.setdefault(plain, name) != name:
            pairs.append((first[plain], name))
    return pairs
