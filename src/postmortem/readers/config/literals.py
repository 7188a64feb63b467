"""TOML, and the plain assignments of a Python file, which is parsed and never run."""

import ast
import re
import tomllib
import warnings
from collections import defaultdict, deque
from contextlib import suppress
from typing import Any

from postmortem.readers.config.assignments import SECTION
from postmortem.readers.config.tree import Node, UnreadableError
from postmortem.readers.files import File

_KEY = re.compile(r"""((?:[\w-]++|"[^"]*"|'[^']*'|[. ])++)=""")

_Lines = dict[str, deque[list[int]]]  # the first and last line of each time that a key is set


def read_toml(text: str, root: Node, file: File) -> None:
    lines = _lines_of_keys(text)
    try:
        _add_table(tomllib.loads(text), root, "", lines)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        stated = re.search(r"at line (\d+)", str(error))
        firsts = (first for spans in lines.values() for first, _ in spans)
        end = max((first for first in firsts if not stated or first <= int(stated[1])), default=1)
        with suppress(tomllib.TOMLDecodeError, RecursionError):
            _add_table(tomllib.loads("\n".join(text.split("\n")[: end - 1])), root, "", lines)
        raise UnreadableError(end, str(error)) from None


def _lines_of_keys(text: str) -> _Lines:
    """The parser does not say where a key is."""
    found: _Lines = defaultdict(deque)
    table, span, in_string = "", [0, 0], False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not in_string and (header := SECTION.fullmatch(line)):
            table = _dotted(header[1])
        elif not in_string and (key := _KEY.match(line)):
            found[table + _dotted(key[1])].append(span := [number, number])
        elif in_string or line[:1] not in ("", "#"):
            span[1] = number
        in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
    return found


def _dotted(key: str) -> str:
    return "".join("." + part.strip(" \"'") for part in key.split("."))


def _add_table(table: dict[str, Any], parent: Node, path: str, lines: _Lines) -> None:
    for name, value in table.items():
        key = f"{path}.{name}"
        first, last = lines[key].popleft() if lines.get(key) else (parent.line, parent.last_line)
        for member in value if isinstance(value, list) else [value]:
            if isinstance(member, dict):
                _add_table(member, parent.add(name, first, None, last), key, lines)
            else:
                spelt = str(member).lower() if isinstance(member, bool) else str(member)
                parent.add(name, first, spelt, last)


def read_python(text: str, root: Node, file: File) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
        for each in statements:
            if isinstance(each, ast.Assign | ast.AnnAssign) and each.value:
                for target in each.targets if isinstance(each, ast.Assign) else [each.target]:
                    _add_expression(ast.unparse(target), each.value, root)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise UnreadableError(1, f"it is not valid Python ({error})") from None


def _add_expression(name: str, value: ast.expr, parent: Node) -> None:
    if isinstance(value, ast.Dict):
        table = parent.add(name, value.lineno)
        for key, member in zip(value.keys, value.values, strict=True):
            _add_expression(_spelt(key) if key else "**", member, table)
    elif isinstance(value, ast.List | ast.Tuple):
        for member in value.elts:
            _add_expression(name, member, parent)
    else:
        parent.add(name, value.lineno, _spelt(value), value.end_lineno or 0)


def _spelt(value: ast.expr) -> str:
    return str(value.value) if isinstance(value, ast.Constant) else ast.unparse(value)
