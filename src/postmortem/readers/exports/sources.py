"""Which entry of `knowledge/exports.toml` a file is, and its records."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from itertools import islice
from typing import Any

from postmortem.readers.exports import shapes
from postmortem.readers.exports.shapes import Damaged, Lines, Numbered, Record
from postmortem.readers.files import File

KNOWN = tomllib.loads(
    files("postmortem.knowledge").joinpath("exports.toml").read_text(encoding="utf-8")
)
NO_RECORD = "no whole record"
_SAMPLE_RECORDS = 20
# Kibana writes a dash for a missing field.
_NOTHING: tuple[object, ...] = (None, "", "-", " - ", "(empty)", [])


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    shape: str
    marks: str
    at: Sequence[str] = ("",)
    beside: str = ""
    holds: str = ""  # a pattern that the file's start must have
    only: str = ""  # and one that every key must begin with
    prefix: str = ""
    time: str = ""
    zone: str | None = None
    line: str = ""
    level: str = ""
    payload: str = ""  # a prefix of the application's own keys, which are no labels
    verbatim: bool = False
    kind: str = ""
    times: dict[str, str] = field(default_factory=dict)
    who: str = ""
    title: str = ""
    text: str = ""

    def fits(self, keys: Collection[str]) -> bool:
        names = {_named(self.prefix, key).lower() for key in keys}
        is_marked = all(names.intersection(mark.split("|")) for mark in self.marks.split())
        return is_marked and all(re.match(self.only, key, re.IGNORECASE) for key in keys)


PLATFORMS = [Source(**entry) for entry in KNOWN["platform"]]
NOTICES = [Source(**entry) for entry in KNOWN["notice"]]


@dataclass(frozen=True)
class Export:
    file: File
    source: Source
    at: str

    def sample(self) -> list[Record]:
        head = self.file.head_text
        texts: Lines = [(1, head)] if self.source.shape == "json" else _numbered(head)
        records = self._records(texts, lambda line: None)
        return [record for _, record in islice(records, _SAMPLE_RECORDS)]

    def records(self) -> Numbered:
        """Without prefixes and empty values. Records that share a line are counted on from it."""
        file, last, first_damaged, damaged = self.file, 0, 0, 0

        def count(line: int) -> None:
            nonlocal first_damaged, damaged
            first_damaged, damaged = first_damaged or line, damaged + 1

        is_whole = self.source.shape == "json" and not shapes.is_json_lines(file.head_text)
        texts: Lines = [(1, file.read_text())] if is_whole else file.lines()
        for number, record in self._records(texts, count):
            if number <= last:
                file.note("records share a line, so each is cited by its place among them")
            yield (last := max(number, last + 1)), self.plain(record)
        if damaged:
            file.count_skipped(damaged, first_damaged, NO_RECORD)

    def plain(self, record: Record) -> Record:
        prefix = self.source.prefix
        return {_named(prefix, k): value for k, value in record.items() if value not in _NOTHING}

    def _records(self, texts: Lines, damaged: Damaged) -> Numbered:
        if self.source.shape == "csv":
            return shapes.of_csv(texts, self.source.fits, damaged)
        if self.source.shape == "json":
            return shapes.of_json(texts, self.at, self.source.beside, damaged)
        return shapes.of_text(texts, re.compile(self.source.shape))


def _numbered(text: str) -> Iterator[tuple[int, str]]:
    return enumerate((line[0] for line in re.finditer(r"(?m)^.*", text)), 1)


@lru_cache(maxsize=2**12)
def _named(prefix: str, key: str) -> str:
    return re.sub(f"(?i)^(?:{prefix})", "", key.strip())


def exports_of(file: File, sources: Iterable[Source]) -> Iterator[Export]:
    """Those of the sources that the file's first record fits."""
    head = file.head_text
    is_json = shapes.json_start(head) is not None
    lowered = head.lower() if is_json else "\n".join(head[:50_000].lower().split("\n")[:20])
    for source in sources:
        if (source.shape == "json" and not is_json) or not _may_be(source, lowered):
            continue
        for at in source.at:
            if all(f'"{step}"' in head for step in at.split(".") if step):
                export = Export(file, source, at)
                if any(map(source.fits, export.sample()[:1])) and re.search(source.holds, head):
                    yield export


def _may_be(source: Source, head: str) -> bool:
    """A search for the marks' words is far cheaper than a parse."""
    if source.shape not in ("csv", "json"):
        return bool(re.search(f"(?im)^{source.shape}", head))
    return all(
        any(key.rpartition(".")[2] in head for key in mark.split("|"))
        for mark in source.marks.split()
    )


def lowered(record: Record) -> Record:
    return {key.lower(): value for key, value in record.items()}


def first(record: Mapping[str, Any], keys: str) -> str:
    """The value of the first of these keys that a lowered record has."""
    return next((str(record[key]) for key in _split(keys) if key in record), "")


@lru_cache
def _split(keys: str) -> list[str]:
    return keys.split()
