"""The changes that a click makes to `incident.toml`."""

from collections.abc import Mapping
from typing import Any

from postmortem.evidence.settings.store import Change


def put(*keys: str, value: Any) -> Change:
    """Set a key, in the tables that the earlier keys name. An empty value removes it."""

    def change(table: Any, keys: tuple[str, ...] = keys) -> None:
        key, *rest = keys
        if rest:
            change(table.setdefault(key, {}), tuple(rest))
        elif value:
            table[key] = value
        if not (table[key] if rest else value):
            table.pop(key, None)

    return change


def append(name: str, row: Mapping[str, Any]) -> Change:
    """Add to `[[name]]`, leaving out the row's empty values."""

    def change(document: Any) -> None:
        filled = {key: value for key, value in row.items() if value}
        if name in document:
            document[name].append(filled)
        else:
            document[name] = [filled]

    return change


def remove(name: str, index: int) -> Change:
    def change(document: Any) -> None:
        del document[name][index]
        if not document[name]:
            del document[name]

    return change
