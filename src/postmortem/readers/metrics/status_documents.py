"""The numbers of a status page in JSON, whatever the software, under dotted names."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from postmortem.masking import MASK, mask_values
from postmortem.readers.config import documents, shapes
from postmortem.readers.config.tree import Node, UnreadableError
from postmortem.readers.files import HEAD_BYTES, File
from postmortem.readers.selectors import spelt
from postmortem.readers.tables import Row, Tables

_FEWEST_NUMBERS = 3
_MOST_MEMBERS = 256  # of a list of workers, pools or nodes; a longer one is data
_MOST_CAPTURES = 200
_NEXT_DOCUMENT = re.compile(r"(?<=[}\]]\n)(?=\n*+[{\[])")
_OPENING = re.compile(r'(?:\s|#.*)*+\{\s*(?:"[^"\n]{1,80}"|\w+) ?:')
_NUMBER = re.compile(r"-?\d{1,20}(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_NAMED = re.compile(r"(?<![a-z])(?:status|stats|health|metrics|varz|vars)(?![a-z])|serverstatus")
# What a server says of itself, and neither its settings nor a record would.
_OF_THE_MOMENT = re.compile(
    r"(?i)uptime|backlog|running|busy|idle|active|pending|queue|requests|connections|unassigned"
    r"|waiting|used|free|current|available|rejected"
)
_OF_A_LIMIT = re.compile(r"(?i)max|min|limit|timeout|size|interval")
_OF_AN_EVENT = re.compile(r"(?i)msg|level|severity|trace_?id|span_?id|@timestamp|apiVersion|stack")
_IDENTITIES = ("name", "id", "index", "pid")
_NO_MEASURE = re.compile(
    r"(?i)(?:^|[._])(?:p?pid|[ug]?id|port|version|index)$|\$(?:date|timestamp)"
)


def recognises(file: File) -> bool:
    text = shapes.bare(file.head_text[:2000])
    if not _OPENING.match(text):
        return False
    root = Node("", 1)
    with suppress(UnreadableError):
        documents.read_json(shapes.bare(file.head_text[: HEAD_BYTES // 8]), root, file)
    if any(_OF_AN_EVENT.fullmatch(node.name) for node in root.children) or _is_a_log(root, file):
        return False
    values = list(_values(root))
    names = [name for name, _, node in values if _is_a_measure(name, node)]
    if len(names) < max(_FEWEST_NUMBERS, len(values) / 3):
        return False
    if max(Counter(name for name, _, _ in values).values()) > _MOST_MEMBERS:
        return False
    lasts = {name.rpartition(".")[2] for name in names}
    momentary = [
        name for name in lasts if _OF_THE_MOMENT.search(name) and not _OF_A_LIMIT.search(name)
    ]
    return len(momentary) >= (1 if _NAMED.search(file.path.name.lower()) else _FEWEST_NUMBERS)


def parse(file: File) -> Tables:
    return {"metrics": [row for root in trees_of(file) for row in numbers(root, file)]}


def trees_of(file: File) -> list[Node]:
    """One for each capture that was appended to the file."""
    texts = _NEXT_DOCUMENT.split(shapes.bare(file.read_text()), _MOST_CAPTURES)
    roots, above = [Node("", 1) for _ in texts], ""
    for text, root in zip(texts, roots, strict=True):
        try:
            documents.read_json(above + text, root, file)
        except UnreadableError as error:
            file.note(str(error))
        above += "\n" * text.count("\n")
    return roots


def numbers(root: Node, file: File) -> list[Row]:
    found = [each for each in _values(root) if _is_a_measure(each[0], each[2])]
    # A PIN is a number too. Counts of tokens and the like are short, and are kept.
    shown = mask_values([name for name, _, _ in found], [str(node.value) for *_, node in found])
    return [
        {"metric": spelt(name, labels), "value": float(str(node.value)), "line": node.line}
        for (name, labels, node), text in zip(found, shown, strict=True)
        if text != MASK or not file.options.mask
    ]


def _is_a_log(first: Node, file: File) -> bool:
    """Records that follow each other are captures only if they are so named, and are no events."""
    is_timed = any(
        re.search(r"(?i)^(?:ts?|time\w*|date\w*)$", node.name) for node in first.children
    )
    is_named = _NAMED.search(file.path.name.lower())
    return bool(_NEXT_DOCUMENT.search(file.head_text)) and (is_timed or not is_named)


def _is_a_measure(name: str, node: Node) -> bool:
    return bool(_NUMBER.fullmatch(node.value or "")) and not _NO_MEASURE.search(name)


def _values(root: Node) -> Iterator[tuple[str, dict[str, str], Node]]:
    """The members of a list share their names, and are told apart by a label."""
    pending: list[tuple[str, dict[str, str], Node]] = [("", {}, root)]
    while pending:
        name, labels, node = pending.pop()
        if node.value is not None:
            yield name, labels, node
        for child in reversed(node.children):
            label = {} if child.position is None else {child.name: _identity(child)}
            is_a_wrapper = child.name.startswith("$number")  # as in {"$numberLong": "5"}
            dotted = name if is_a_wrapper else f"{name}.{child.name}".removeprefix(".")
            pending.append((dotted, labels | label, child))


def _identity(member: Node) -> str:
    known = member.child(*_IDENTITIES)
    return known.value if known and known.value else str(member.position)
