"""JSON and YAML as trees of text that know their lines, however many there are or however cut."""

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import Any

import yaml

from postmortem.readers import limits
from postmortem.readers.files import CUT_SHORT, File

MOST_REPEATED = 100_000  # values that aliases may stand for in all

_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}"]++(?=[\s,\]}])|".*|\n')
_JSON_OPENS = re.compile(r'(?m)^[ \t]*(?:\[\s*)?\{\s*"')
_YAML_OPENS = re.compile(
    r"(?m)^([ \t]*)(?:- )?(?:apiVersion|kind|items|action|metadata|app_version):"
)
_YAML_BREAK = r"(?m)^{0}(?:---.*|\S*[$#>%] +(?:kubectl|k|oc) .*)$"


class Fields(dict[str, Any]):
    """A mapping in which what is missing, or of another shape, is empty."""

    line = 0

    def at(self, *path: str) -> "Fields":
        found: Any = self
        for key in path:
            found = found.get(key) if isinstance(found, Fields) else None
        return found if isinstance(found, Fields) else Fields()

    def text(self, *path: str) -> str:
        found = self.at(*path[:-1]).get(path[-1])
        return found if isinstance(found, str) else ""

    def each(self, *path: str) -> list["Fields"]:
        return [item for item in self._listed(path) if isinstance(item, Fields)]

    def texts(self, *path: str) -> list[str]:
        return [item for item in self._listed(path) if isinstance(item, str)]

    def _listed(self, path: tuple[str, ...]) -> list[Any]:
        found = self.at(*path[:-1]).get(path[-1])
        return found if isinstance(found, list) else []


def fields(line: int = 0, /, **values: Any) -> Fields:
    made = Fields(values)
    made.line = line
    return made


class _Step(Enum):
    OPEN = auto()
    VALUE = auto()
    CLOSE = auto()
    ALIAS = auto()


_Token = tuple[_Step, Any, str | None]  # with a value, and the anchor that names it


def read(file: File) -> list[Fields]:
    """Each document, or each item of one that is a list."""
    text = file.read_text()
    as_json, as_yaml = _JSON_OPENS.search(text), _YAML_OPENS.search(text)
    if as_json and not (as_yaml and as_yaml.start() < as_json.start()):
        trees = _built(_json_tokens(text, as_json.start()), file)
    else:
        parts = _yaml_documents(text, as_yaml[1] if as_yaml else "")
        trees = [tree for part in parts for tree in _built(_yaml_tokens(*part, file), file)]
    listed = (item for tree in trees for item in (tree if isinstance(tree, list) else [tree]))
    return [item for item in listed if isinstance(item, Fields)]


def _json_tokens(text: str, start: int) -> Iterator[_Token]:
    line = text.count("\n", 0, start) + 1
    for found in _JSON_TOKEN.finditer(text, start):
        token = found[0]
        if token == "\n":
            line += 1
        elif token in "{[":
            yield _Step.OPEN, fields(line) if token == "{" else [], None
        elif token in "}]":
            yield _Step.CLOSE, None, None
        else:
            yield _Step.VALUE, _json_value(token), None


def _json_value(token: str) -> str | None:
    if not token.startswith('"'):
        return None if token == "null" else token
    if "\\" not in token and token.count('"') == 2:
        return token[1:-1]
    try:
        return str(json.loads(token, strict=False)).encode(errors="replace").decode()
    except ValueError:  # the file ends within it
        return None


def _yaml_documents(text: str, indent: str) -> Iterator[tuple[str, int]]:
    """Each with its first line. Outputs that were appended have no `---` between them."""
    line = 1
    for part in re.split(_YAML_BREAK.format(indent), text):
        opening = _YAML_OPENS.search(part)
        starts = [each.start() for each in re.finditer(f"(?m)^{indent}apiVersion:", part)]
        cuts = [opening.start() if opening else len(part), *starts[1:], len(part)]
        line += part.count("\n", 0, cuts[0])
        for start, stop in pairwise(cuts):
            yield part[start:stop], line
            line += part.count("\n", start, stop)


def _yaml_tokens(text: str, first: int, file: File) -> Iterator[_Token]:
    """From the parser's events, so no tag is ever constructed."""
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.ScalarEvent):
                is_null = not event.style and event.value in ("null", "~", "")
                yield _Step.VALUE, None if is_null else event.value, event.anchor
            elif isinstance(event, yaml.MappingStartEvent):
                yield _Step.OPEN, fields(first + event.start_mark.line), event.anchor
            elif isinstance(event, yaml.SequenceStartEvent):
                yield _Step.OPEN, [], event.anchor
            elif isinstance(event, yaml.CollectionEndEvent):
                yield _Step.CLOSE, None, None
            elif isinstance(event, yaml.AliasEvent):
                yield _Step.ALIAS, None, event.anchor
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        file.note(f"the YAML is damaged from line {first + (mark.line if mark else 0)} on")


def _built(tokens: Iterator[_Token], file: File) -> list[Any]:
    trees: list[Any] = []
    # Each open collection, with its members so far, its anchor, and the values before it.
    opened: list[tuple[Any, list[Any], str | None, int]] = []
    anchored: dict[str | None, tuple[Any, int]] = {}
    count = repeated = 0
    for step, value, anchor in tokens:
        size = 1
        if step is _Step.ALIAS:
            value, size = anchored.get(anchor, (None, 1))
            repeated += size
        if repeated > MOST_REPEATED or len(opened) > limits.JSON_DEPTH:
            raise file.error("is nested too deep, or repeats too much through aliases")
        if step is not _Step.CLOSE:
            (opened[-1][1] if opened else trees).append(value)
            count += size
        if step is _Step.OPEN:
            opened.append((value, [], anchor, count))
        elif step is _Step.CLOSE and opened:
            value, members, anchor, before = opened.pop()
            _fill(value, members)
            anchored[anchor] = value, count - before + 1
        elif step is _Step.VALUE and anchor:
            anchored[anchor] = value, 1
    for value, members, *_ in opened:
        file.note(CUT_SHORT)
        _fill(value, members)
    return trees


def _fill(collection: Any, members: list[Any]) -> None:
    if isinstance(collection, list):
        collection += members
        return
    pairs = zip(members[::2], members[1::2], strict=False)
    stated = {key: value for key, value in pairs if isinstance(key, str)}
    merged = stated.pop("<<", None)
    collection |= (merged if isinstance(merged, Fields) else {}) | stated
