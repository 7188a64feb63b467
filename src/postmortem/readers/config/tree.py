"""Every shape of settings is read into one tree, which gives each value a dotted key."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from postmortem.readers.config.vocabulary import IDENTITIES

DEEPEST = 50
_LONGEST_NAME = 200  # it is repeated in the key of everything under it


@dataclass(slots=True)
class Node:
    name: str  # the members of a list all have the list's
    line: int
    value: str | None = None
    last_line: int = 0  # of a value that runs over several
    position: int | None = None  # among the members of a list
    anchor: str | None = None  # by which YAML repeats the value elsewhere
    children: list["Node"] = field(default_factory=list)

    def add(self, name: str, line: int, value: str | None = None, last_line: int = 0) -> "Node":
        self.children.append(child := Node(name, line, value, last_line))
        return child

    def child(self, *names: str) -> "Node | None":
        """The one that has the first of these names."""
        return next((each for name in names for each in self.children if each.name == name), None)


class Leaf(NamedTuple):
    key: str
    value: str
    node: Node


class UnreadableError(ValueError):
    """The rest cannot be read. What came before is in the tree."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"read as far as line {line}: {reason}")


def descend(path: list[Node], node: Node) -> None:
    if len(path) > DEEPEST:
        raise UnreadableError(node.line, f"it is nested more than {DEEPEST} deep")
    path.append(node)


def leaves(root: Node) -> Iterator[Leaf]:
    """In the file's order. No key holds a position, so that an added line changes no other key."""
    pending = [(root, "")]
    while pending:
        node, key = pending.pop()
        if node.value is not None:
            yield Leaf(key, node.value, node)
        children = [_as_a_pair(child) or child for child in _merged(node.children)]
        for child, name in zip(children[::-1], _names(children)[::-1], strict=True):
            pending.append((child, f"{key}.{name}" if key else name))


def _merged(siblings: Sequence[Node]) -> list[Node]:
    """With what YAML's `<<` brings in, unless it is overridden."""
    own = [node for node in siblings if node.name != "<<"]
    taken = {node.name for node in own}
    inherited = (each for node in siblings if node.name == "<<" for each in _merged(node.children))
    return [*(node for node in inherited if node.name not in taken), *own]


def _names(siblings: Sequence[Node]) -> list[str]:
    blocks = Counter(node.name for node in siblings if node.children)
    identities = (blocks[node.name] > 1 and node.child(*IDENTITIES) for node in siblings)
    return [
        (f"{node.name} {known.value}" if known and known.value else node.name)[:_LONGEST_NAME]
        for node, known in zip(siblings, identities, strict=True)
    ]


def _as_a_pair(node: Node) -> Node | None:
    """Such as `<property name="timeout" value="5"/>`, whose key is its name."""
    name = node.child("name", "key", "param-name", "env-entry-name")
    value = node.child("value", "param-value", "env-entry-value") or node
    if not name or not name.value or value.value is None:
        return None
    others = [each for each in node.children if each is not name and each is not value]
    return replace(value, name=f"{node.name}.{name.value}", children=others)
