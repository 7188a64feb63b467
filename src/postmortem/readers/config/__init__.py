"""Configuration and environments, as a row a key."""

import re
from collections.abc import Iterable
from dataclasses import replace

from postmortem.readers.config import secrets, shapes
from postmortem.readers.config.tree import Leaf, Node, UnreadableError, leaves
from postmortem.readers.files import File
from postmortem.readers.tables import Row, Tables

_LARGEST = 16 * 2**20  # characters
_PROCESS_ENVIRONMENT = re.compile(rb"(?:[A-Za-z_][\w.%-]*=[^\0]*\0){2}")


def recognises(file: File) -> bool:
    return bool(_PROCESS_ENVIRONMENT.match(file.head) or shapes.shape_of(file))


def parse(file: File) -> Tables:
    root = Node("", 1)
    lines = (_read_process if _PROCESS_ENVIRONMENT.match(file.head) else _read_text)(root, file)
    found = list(leaves(root))
    return {"config": _rows(secrets.masked(found, lines, file) if file.options.mask else found)}


def _read_text(root: Node, file: File) -> list[str]:
    shape, text = shapes.shape_of(file), file.read_text()
    assert shape, "only a recognised file is parsed"
    if len(text) > _LARGEST:
        raise file.error(f"looks like configuration, but is larger than {_LARGEST >> 20} MiB")
    try:
        shape(shapes.bare(text), root, file)
    except UnreadableError as error:
        file.note(str(error))
    return text.split("\n")


def _read_process(root: Node, file: File) -> list[str]:
    """`/proc/PID/environ`, whose variables end in NULs. A quote shows them run together."""
    file.options = replace(file.options, encoding="utf-8")
    text, line = file.read_bytes().decode(errors="replace"), 1
    for variable in text.split("\0"):
        name, is_set, value = variable.partition("=")
        if is_set:
            root.add(name, line, value, line + value.count("\n"))
        line += variable.count("\n")
    return text.replace("\0", "").split("\n")


def _rows(found: Iterable[Leaf]) -> list[Row]:
    """A key that is set several times has one row, with its values in the file's order."""
    by_key: dict[str, list[Leaf]] = {}
    for leaf in found:
        by_key.setdefault(leaf.key, []).append(leaf)
    return [
        {"key": key, "value": _joined([each.value for each in own]), "line": own[0].node.line}
        for key, own in by_key.items()
    ]


def _joined(values: list[str]) -> str:
    return ", ".join(values) if len(set(values)) > 1 else values[0]
