"""A name and its value to a line: environments, `.properties` and INI files."""

import re
from collections.abc import Iterable, Iterator

from postmortem.readers.config.tree import Node
from postmortem.readers.files import File

VARIABLE = re.compile(r"(?:export |declare -\w+ )?([A-Za-z_][\w.%-]*)=(.*)")
SECTION = re.compile(r"\[\[?([^\[\]=]+)\]\]?\s*(?:[#;].*)?")
SETTING = re.compile(r"([\w.*/@$\\\"'\[\]-]++(?: [\w.-]++){0,3}?)[ \t]*(?:=|:(?!//))[ \t]*(.*)")
FLAG = re.compile(r"(!?[A-Za-z][\w.-]*)(?:[ \t]+(\S.*))?")  # `skip-name-resolve`, `!include x`

_QUOTED = re.compile(r"""(?s)(?:"((?:[^"\\]|\\.)*+)"|'((?:[^']|'')*+)')\s*(?:[#;].*)?""")
_COMMENT, _SHELL_COMMENT = re.compile(r"(?:^|[ \t])[#;][ \t].*|[ \t][#;].*"), re.compile(r" #.*")
_LONGEST_VALUE = 300  # lines; a quote that is still open then was never meant as one


def read_environment(text: str, root: Node, file: File) -> None:
    """`env` prints a value's further lines as they are, so a line that sets nothing is one."""
    parts: list[tuple[Node, list[str]]] = []
    for number, line in enumerate(text.split("\n"), 1):
        is_open = bool(parts) and _is_open(parts[-1][1])
        if not is_open and (variable := VARIABLE.fullmatch(line.strip())):
            parts.append((root.add(variable[1], number), [variable[2]]))
        elif parts and (is_open or line.strip()[:1] not in ("", "#")):
            parts[-1][0].last_line = number
            parts[-1][1].append(line)
    for node, lines in parts:
        node.value = _unquoted("\n".join(lines), _SHELL_COMMENT)


def read_ini(text: str, root: Node, file: File) -> None:
    section, others = root, []
    for first, last, line in joined(text.split("\n"), indented=True):
        if header := SECTION.fullmatch(line):
            section = root.add(header[1].strip(), first)
        elif setting := SETTING.fullmatch(line) or FLAG.fullmatch(line):
            section.add(setting[1], first, _unquoted(setting[2] or "", _COMMENT), last)
        else:
            others.append(first)
    file.skip(others, "no setting")


def _is_open(value: list[str]) -> bool:
    """Within quotes or a key, where base64 that ends in `=` is no variable."""
    first, last = value[0], value[-1].rstrip()
    if len(value) > _LONGEST_VALUE:
        return False
    if first[:1] in ('"', "'"):
        return first[0] not in (first[1:] if len(value) == 1 else last[-1:])
    return first.startswith("-----BEGIN") and "-----END" not in last


def joined(lines: Iterable[str], indented: bool) -> Iterator[tuple[int, int, str]]:
    """Each setting's first and last line, and its text. It goes on after `\\`, or `indented`."""
    parts: list[str] = []
    first = last = margin = 0
    for number, written in enumerate(lines, 1):
        if (line := written.strip())[:1] in ("", "#", ";"):
            continue
        indent = len(written) - len(written.lstrip())
        if parts and parts[-1].endswith("\\"):
            parts[-1] = parts[-1][:-1].rstrip()
        elif not (parts and indented and indent > margin and _goes_on(parts, line)):
            if parts:
                yield first, last, " ".join(parts)
            parts, first, margin = [], number, indent
        parts.append(line)
        last = number
    if parts:
        yield first, last, " ".join(parts)


def _goes_on(parts: list[str], line: str) -> bool:
    """People also indent settings of their own, under a section or by accident."""
    if SECTION.fullmatch(parts[0]) or SECTION.fullmatch(line):
        return False
    return len(parts) > 1 or parts[0].endswith(("=", ",", ":")) or not SETTING.match(line)


def _unquoted(value: str, comment: re.Pattern[str]) -> str:
    if quoted := _QUOTED.fullmatch(value):
        return quoted[1] or quoted[2] or ""
    return comment.sub("", value).strip()
