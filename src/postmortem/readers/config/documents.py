"""YAML and JSON, from the parser's events: those state lines, and survive a cut."""

import json
import re
from dataclasses import dataclass, replace

import yaml

from postmortem.readers.config.tree import DEEPEST, Node, UnreadableError
from postmortem.readers.files import File

_MOST_ALIASED = 100_000  # values, as a few lines of aliases can stand for billions
_DOUBLE, _SINGLE = r'"(?:[^"\\\n]|\\.)*+"', r"'(?:[^'\\\n]|\\.)*+'"
# What JSON for people, and a JavaScript shell, add to JSON.
_BEYOND_JSON = re.compile(
    rf"(?P<kept>{_DOUBLE}?)|(?P<single>{_SINGLE})|//.*|/\*(?:[^*]|\*(?!/))*+(?:\*/|\Z)|\t"
    rf"|\+\n *{_SINGLE}"  # the further lines of a long string
    rf"|\b(?:new )?[A-Z][\w.]{{1,30}}\((?P<argument>(?:{_DOUBLE}|{_SINGLE}|[^()\"'\n]){{0,200}}+)\)"
)


@dataclass
class _Open:
    """A mapping or a list whose end is still to come."""

    parent: Node  # that its members are added to
    is_list: bool
    anchor: str | None
    start: int  # how many children the parent had before it
    key: tuple[str, int] | None = None  # and the line of the key


def read_json(text: str, root: Node, file: File) -> None:
    """A cut may have taken the last digits of a number, so what follows the last comma goes."""
    plain = _BEYOND_JSON.sub(_as_yaml, text).rstrip()
    read_yaml(plain if plain.endswith(("}", "]")) else plain[: plain.rfind(",") + 1], root, file)


def read_yaml(text: str, root: Node, file: File) -> None:
    builder = _Builder(root)
    try:
        for event in yaml.parse(text, yaml.CSafeLoader):
            builder.take(event)
    except yaml.YAMLError as error:
        reason = getattr(error, "problem", None) or "it holds a control character"
        raise UnreadableError(builder.line, reason) from None


def _as_yaml(token: re.Match[str]) -> str:
    if token["kept"]:  # the parser knows no surrogate pairs
        return re.sub(r"(?i)\\ud[89a-f]\w\w", "?", token[0])
    if (text := token["single"] or token["argument"]) is None:
        return " " + "\n" * token[0].count("\n")
    return json.dumps(text.strip("'\"").replace("\\'", "'"), ensure_ascii=False)


class _Builder:
    def __init__(self, root: Node) -> None:
        self.root, self.line, self.aliased = root, 1, 0
        self.open: list[_Open] = []
        self.anchors: dict[str, list[Node]] = {}

    def take(self, event: yaml.Event) -> None:
        self.line = event.start_mark.line + 1
        if isinstance(event, yaml.CollectionStartEvent):
            self._begin(isinstance(event, yaml.SequenceStartEvent), event.anchor)
        elif isinstance(event, yaml.CollectionEndEvent):
            ended = self.open.pop()
            if ended.anchor:
                members = ended.parent.children[ended.start :]
                self.anchors[ended.anchor] = members if ended.is_list else [ended.parent]
        elif isinstance(event, yaml.AliasEvent) and self.open:
            self._repeat(self.anchors.get(event.anchor, []))
        elif isinstance(event, yaml.ScalarEvent) and self.open:
            self._scalar(event)

    def _place(self) -> tuple[Node, str, int]:
        """The parent, name and line of the value that comes next."""
        if not self.open:
            return self.root, "", self.line
        inner = self.open[-1]
        name, line = inner.key or ("", self.line)
        inner.key = inner.key if inner.is_list else None
        return inner.parent, name, self.line if inner.is_list else line

    def _add(self, parent: Node, node: Node) -> Node:
        if (inner := self.open[-1]).is_list:
            node.position = len(parent.children) - inner.start
        parent.children.append(node)
        return node

    def _begin(self, is_list: bool, anchor: str | None) -> None:
        if len(self.open) > DEEPEST:
            raise UnreadableError(self.line, f"it is nested more than {DEEPEST} deep")
        parent, name, line = self._place()
        if self.open and not is_list:
            parent = self._add(parent, Node(name, line))
        key = (name, line) if is_list else None
        self.open.append(_Open(parent, is_list, anchor, len(parent.children), key))

    def _scalar(self, event: yaml.ScalarEvent) -> None:
        inner = self.open[-1]
        if not inner.is_list and not inner.key:
            inner.key = event.value, self.line
            return
        parent, name, line = self._place()
        last_line = event.end_mark.line + bool(event.end_mark.column)
        value = event.value.rstrip("\n")
        node = self._add(parent, Node(name, line, value, last_line, anchor=event.anchor))
        if event.anchor:
            self.anchors[event.anchor] = [node]

    def _repeat(self, nodes: list[Node]) -> None:
        level, depth = nodes, len(self.open)
        while level:
            self.aliased += len(level)
            level, depth = [child for node in level for child in node.children], depth + 1
            if self.aliased > _MOST_ALIASED or depth > DEEPEST:
                raise UnreadableError(self.line, "its aliases stand for too many values")
        parent, name, _ = self._place()
        parent.children += [replace(node, name=name) for node in nodes]
