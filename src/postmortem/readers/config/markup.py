"""XML, in which an attribute and an element that holds text are settings alike."""

import re
from xml.parsers import expat

from postmortem.readers.config.tree import Node, UnreadableError, descend
from postmortem.readers.files import File

_ROOT = re.compile(
    r"\s*(?:(?:<\?[^>]*>|<!--.*?-->|<!(?!--)[^>]*>|\]>)\s*)*+<([\w:.-]+)[\s>]", re.DOTALL
)
_ATTRIBUTE = re.compile(rb"""\s+([^\s=>/]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_TAG = re.compile(rb"<[^\s>/]+")


def root_of(text: str) -> str | None:
    return found[1] if (found := _ROOT.match(text)) else None


def read_xml(text: str, root: Node, file: File) -> None:
    above = text.count("\n", 0, len(text) - len(text.lstrip()))  # its declaration must come first
    data, parser = text.lstrip().encode(), expat.ParserCreate("utf-8")
    path: list[Node] = [root]
    texts: list[str] = []

    def line() -> int:
        return above + parser.CurrentLineNumber

    def start(name: str, attributes: dict[str, str]) -> None:
        descend(path, element := path[-1].add(name, line()))
        for key, first, last in _attribute_lines(data, parser.CurrentByteIndex, line()):
            element.add(key, first, attributes[key], last)
        texts.clear()

    def end(name: str) -> None:
        element, value = path.pop(), "".join(texts).strip()
        if value or not element.children:
            element.value, element.last_line = value, line()
        texts.clear()

    def refuse(*declared: object) -> None:
        raise UnreadableError(line(), "it declares entities, which are never expanded")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = texts.append, refuse
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise UnreadableError(above + error.lineno, expat.ErrorString(error.code)) from None


def _attribute_lines(data: bytes, at: int, line: int) -> list[tuple[str, int, int]]:
    """The first and last line of each, since the parser tells only where their tag begins."""
    found, match = [], _TAG.match(data, at)
    while match and (match := _ATTRIBUTE.match(data, match.end())):
        first = line + data.count(b"\n", match.start(), match.start(1))
        line += match[0].count(b"\n")
        found.append((match[1].decode(), first, line))
    return found
