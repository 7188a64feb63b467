"""Records with the numbers of their lines, from CSV, from JSON at a path, or from lines of text."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from postmortem.readers import limits
from postmortem.readers.texts import nests_too_deep

Record = dict[str, Any]  # flat: a dot in a key is a step into an object
Numbered = Iterator[tuple[int, Record]]
Lines = Iterable[tuple[int, str]]
Damaged = Callable[[int], None]  # is told of each line that holds no whole record

LINES_ON_TOP = 8  # a prompt, a title, or what the tool says of its query
_LINES_ALIGNED = 1000
_COMMON_LABELS = "Common labels:"
_HAS_A_HEADER = re.compile(r' *+(?:\{"|.{0,60}\d:\d\d:\d\d)')
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,:]*")
_OPENS_JSON = re.compile(r'(?m)^[ \t]*(?:\[\s*)*\{\s*"')

# The module refuses a cell over 128 KiB, and a stack trace can be longer.
csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))


def of_csv(lines: Lines, is_header: Callable[[list[str]], bool], damaged: Damaged) -> Numbered:
    numbered = iter(lines)
    splits = (
        (number, separator, next(csv.reader([text.strip()[:20_000]], delimiter=separator)))
        for number, text in islice(numbered, LINES_ON_TOP)
        for separator in ",;\t"
        if separator in text and "\r" not in text
    )
    top, separator, header = next((each for each in splits if is_header(each[2])), (0, ",", []))
    if not header:
        return
    is_spaced = all(name.startswith(" ") for name in header[1:])
    texts = (f"{text}\n" for _, text in numbered)
    rows = csv.reader(texts, delimiter=separator, strict=True, skipinitialspace=is_spaced)
    while True:
        number = top + rows.line_num + 1
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error:
            damaged(number)
            continue
        if len(cells) == len(header) and cells != header and any(cells):
            yield number, dict(zip(header, cells, strict=True))
        elif cells != header and "".join(cells).strip():
            damaged(number)


def of_text(lines: Lines, pattern: re.Pattern[str]) -> Numbered:
    """A line that does not fit goes on from the one before. Labels are padded to the widest."""
    numbered = iter(lines)
    first = list(islice(numbered, _LINES_ALIGNED))
    if not any(pattern.match(text) for _, text in first[:LINES_ON_TOP]):
        return
    width = min(map(_column, filter(None, (pattern.match(text) for _, text in first))))
    common: Record = {}
    written: list[str] = []
    start, record = 0, common
    for number, text in chain(first, numbered):
        if found := pattern.match(text):
            if written:
                yield start, record | {"line": "\n".join(written)}
            start, record, line = number, common | found.groupdict(), found["line"]
            if line.strip():  # the width may change from one page of the answer to the next
                width = _column(found) if _HAS_A_HEADER.match(line) else min(width, _column(found))
            padding = max(width - len(record["labels"]), 0) if "labels" in record else 0
            written = [line[padding:]]
        elif _COMMON_LABELS in text[:40]:
            common = {"tags": text.partition(_COMMON_LABELS)[2].strip()}
        elif written:
            written.append(text)
    yield start, record | {"line": "\n".join(written)}


def _column(found: re.Match[str]) -> int:
    """Where its text begins, counted from its labels."""
    line = found["line"]
    return len(found.groupdict().get("labels", "")) + len(line) - len(line.lstrip(" "))


def json_start(text: str) -> int | None:
    """Where JSON begins, if no more than a prompt or a title stands above it."""
    found = _OPENS_JSON.search(text, 0, 4096)
    return found.start() if found and text.count("\n", 0, found.start()) <= 2 else None


def is_json_lines(head: str) -> bool:
    first, ended, _ = head[json_start(head) or 0 :].partition("\n")
    return bool(ended) and first.strip().startswith("{") and first.rstrip().endswith("}")


def of_json(documents: Lines, at: str, beside: str, damaged: Damaged) -> Numbered:
    """Each text holds one value or several, as pages that were appended do."""
    path = at.split(".") if at else []
    for number, text in documents:
        counted, position = 0, json_start(text) or 0
        try:
            while (position := _past_gap(text, position)) < len(text):
                walk = _Walk(text, beside, position)
                for start, record in walk.records(path, {}):
                    number, counted = number + text.count("\n", counted, start), start
                    yield number, record
                position = walk.position
        except (ValueError, IndexError, RecursionError):
            damaged(number)


def _past_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


class _Walk:
    """Decodes a record at a time, so that its place is known and a cut loses only the last."""

    def __init__(self, text: str, beside: str, position: int) -> None:
        self.text, self.beside, self.position = text, beside, position

    def records(self, path: Sequence[str], shared: Record) -> Iterator[tuple[int, Record]]:
        if self._takes("["):
            while not self._takes("]"):
                yield from self.records(path, shared) if path else self._record(shared)
        elif not path:
            yield from self._record(shared)
        elif self._takes("{"):
            yield from self._members(path, shared)
        else:
            self._value()

    def _members(self, path: Sequence[str], shared: Record) -> Iterator[tuple[int, Record]]:
        """Records that come before the labels beside them wait for those."""
        waiting = []
        while not self._takes("}"):
            if (key := self._value()) == self.beside:
                shared = flat(self._value(), f"{key}.")
            elif key != path[0]:
                self._value()
            elif self.beside and not shared and not path[1:]:
                waiting += list(self.records((), {}))
            else:
                yield from self.records(path[1:], shared)
        yield from ((start, shared | record) for start, record in waiting)

    def _record(self, shared: Record) -> Iterator[tuple[int, Record]]:
        start = _past_gap(self.text, self.position)
        value = self._value()
        if nests_too_deep(self.text[start : self.position]):
            raise ValueError
        if isinstance(value, list) and all(map(_is_a_field, value)):
            value = {str(each["field"]): each["value"] for each in value}
        if isinstance(value, dict | list):
            yield start, shared | flat(value)

    def _takes(self, bracket: str) -> bool:
        self.position = _past_gap(self.text, self.position)
        is_next = self.text[self.position] == bracket
        self.position += is_next
        return is_next

    def _value(self) -> Any:
        value, self.position = _DECODER.raw_decode(self.text, _past_gap(self.text, self.position))
        return value


def _is_a_field(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"field", "value"}


def flat(value: Any, prefix: str = "") -> Record:
    """A list of plain values stays one value."""
    if not isinstance(value, dict | list):
        return {}
    found: Record = {}
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        is_list = isinstance(each, list)
        is_named = is_list and any(isinstance(e, dict) and "value" in e for e in each)
        if isinstance(each, dict) or (
            is_list and not is_named and any(isinstance(e, dict) for e in each)
        ):
            found |= flat(each, f"{prefix}{key}.")
        else:
            found[f"{prefix}{key}"] = each[0] if is_list and len(each) == 1 else each
    return found
