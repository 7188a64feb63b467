"""A word and its arguments: in braces as nginx has them, or a line each as most others do."""

import re
from collections.abc import Iterable, Iterator

from postmortem.readers.config import vocabulary
from postmortem.readers.config.assignments import SECTION, joined
from postmortem.readers.config.tree import Node, UnreadableError, descend
from postmortem.readers.files import File

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_PLACEHOLDER = r"\{[\w.$?:,-]{1,80}\}"  # `${host}`, and `{2,3}` in a pattern
_TOKEN = re.compile(rf"(?s)(?:#|//\s)[^\n]*|{_STRING}|(?:{_PLACEHOLDER}|[^\s{{}};])++|[{{}};\n]")
_WORD = re.compile(rf"#.*|{_STRING}|\S+")


def first_words(lines: Iterable[str]) -> set[str]:
    return {words[0] for line in lines if (words := line.split(None, 1))}


def read_braces(text: str, root: Node, file: File) -> None:
    keyed = vocabulary.directives_of(first_words(re.split("[\n{;]", text))).keyed
    path = [root]
    for words, first, last, end in _statements(text):
        if end == "{":
            descend(path, path[-1].add(" ".join(words).rstrip(" =:"), first))
        elif words and not end:
            raise UnreadableError(first, "it ends in the middle of a directive")
        elif words:
            _set(path[-1], words, keyed, first, last)
        if end == "}" and path[1:]:
            path.pop()
    if path[1:]:
        raise UnreadableError(text.count("\n"), "a block is not closed")


def read_lines(text: str, root: Node, file: File) -> None:
    lines = text.split("\n")
    known, path = vocabulary.directives_of(first_words(lines)), [root]
    for first, last, line in joined(lines, indented=False):
        words = [word for word in _WORD.findall(line) if not word.startswith("#")]
        if line.startswith("</"):
            path = path[:-1] or path
        elif line.startswith("<"):
            descend(path, path[-1].add(" ".join(map(_unquoted, line.strip("<>").split())), first))
        elif words[0] in known.sections or SECTION.fullmatch(line):
            path = [root, root.add(" ".join(words).strip("[]"), first)]
        else:
            _set(path[-1], words, known.keyed, first, last)


def _statements(text: str) -> Iterator[tuple[list[str], int, int, str]]:
    """The words, first line and last line of each, and what ended it."""
    ends = {"{", "}", ";"} | (set() if re.search(r"(?m);[ \t]*(?:$|[#}])", text) else {"\n"})
    words: list[str] = []
    first = line = 1
    for token in _TOKEN.findall(text):
        if token in ends:
            yield words, first, line, token
            words = []
        elif not re.match(r"#|//\s|\n", token):
            first = first if words else line
            words.append(token)
        line += token.count("\n")
    yield words, first, line, ""


def _set(parent: Node, words: list[str], keyed: frozenset[str], first: int, last: int) -> None:
    if len(words) > 1 and words[1] in ("=", ":"):
        words = [words[0], *words[2:]]
    elif "=" in words[0]:
        words = [*words[0].split("=", 1), *words[1:]]
    count = 2 if words[0] in keyed and words[1:] else 1
    name, rest = " ".join(words[:count]).rstrip(":"), words[count:]
    parent.add(name, first, _unquoted(rest[0]) if len(rest) == 1 else " ".join(rest), last)


def _unquoted(word: str) -> str:
    return word[1:-1] if re.fullmatch(_STRING, word) else word
