"""A status output's numbers as metrics, and its telling words as settings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from postmortem.knowledge.status import Meaning
from postmortem.readers.quantities import number, seconds
from postmortem.readers.selectors import spelt
from postmortem.readers.status.fields import Fields, Picked, fits
from postmortem.readers.status.grids.model import WHEN
from postmortem.readers.tables import Row

_CLOCK = re.compile(r"\d\d?:\d\d:\d\d")
_SIZE = re.compile(r"[\d.]+[kmgtp]?b")  # in small letters, as Elasticsearch has them
_BLANKS = ("", "-", "N/A", "n/a", "NaN", "unlimited")
_IDS = r"(.*[_ -])?id|pid|port|partition|shard|version"  # numbers that name, and measure nothing
_LONGEST_LABEL = 120


def stamps(row: Fields) -> list[str]:
    """The time of a row of numbers, where a column such as `now` states it."""
    return [
        text for name, text in row.texts.items() if WHEN.fullmatch(name) and _CLOCK.search(text)
    ]


def samples(
    picked: Picked, meaning: Meaning, times: Mapping[str, datetime]
) -> Iterator[tuple[str, Row]]:
    """Rows, each with the name of its table."""
    names = [
        n for n in (picked.rows[0].texts if picked.rows else ()) if not fits(meaning.ignore, n)
    ]
    settings = [name for name in names if fits(meaning.settings, name)]
    labels = [name for name in names if name != "metric" and _is_label(name, picked.rows, meaning)]
    is_long = {"metric", "value"} <= set(names)
    measures = ["value"] if is_long else [name for name in names if name not in labels]
    for row in picked.rows:
        stated = {name: row.texts[name][:_LONGEST_LABEL] for name in labels if row.texts[name]}
        selector = spelt("", stated)
        when = next(({"time": times[text]} for text in stamps(row) if text in times), {})
        for name in measures:
            if (value := _measure(row.texts[name], picked.units.get(name, 1))) is not None:
                metric = (row.texts["metric"] if is_long else name) + selector
                sample = {"metric": metric, "labels": stated, "value": value, **when}
                yield "metrics", sample | {"line": _line(row, name)}
        for name in settings:
            if text := row.texts[name]:
                yield "config", {"key": name + selector, "value": text, "line": _line(row, name)}


def _measure(text: str, unit: float) -> float | None:
    value = number(text.upper() if _SIZE.fullmatch(text) else text, unit)
    return seconds(text, unit) if value is None else value


def _line(row: Fields, name: str) -> int:
    return row.lines.get(name, row.line)


def _is_label(name: str, rows: Sequence[Fields], meaning: Meaning) -> bool:
    if meaning.labels is not None:
        return bool(fits(meaning.labels, name))
    cells = [row.texts[name] for row in rows if row.texts[name] not in _BLANKS]
    return bool(fits(_IDS, name)) or any(
        _measure(cell, 1) is None and not _CLOCK.search(cell) for cell in cells
    )
