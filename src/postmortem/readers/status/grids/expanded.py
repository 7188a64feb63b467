r"""Tables with a line for each cell: psql's `\x` and mysql's `\G`."""

import re

from postmortem.readers.status.grids.model import (
    FOOTER,
    Found,
    Grid,
    Lines,
    Record,
    has_number,
    interrupts,
    text_at,
)
from postmortem.readers.status.grids.ruled import BARS, GOES_ON, is_rule

_OPENS = re.compile(r"\s*(?:[-+─-╬]{1,2}\[ RECORD (\d+) \]|\* Record (\d+)|\*{3,} (\d+)\. row \*)")
_BARRED = re.compile(rf"(?P<name>[^{BARS}]*)[{BARS}](?P<value>.*)")
_BOXED = re.compile(rf"\s*[{BARS}]{_BARRED.pattern}[{BARS}]$")
_BARE = re.compile(r"(?P<name>\S*)(?P<value>.*)")
_COLON = re.compile(r"(?P<name> *+[^\s:][^:]{0,63}):(?P<value> .*|$)")

_Field = tuple[str, int, list[str]]  # its name, its line, and the parts of its value


def read(lines: Lines, at: int) -> Found:
    records: list[tuple[int, list[_Field]]] = []
    while opens := _OPENS.match(text_at(lines, at)):
        if records and opens[opens.lastindex or 0] == "1":
            break
        number = lines[at][0]
        fields, at = _of_mysql(lines, at + 1) if opens[3] else _of_psql(lines, at + 1, opens)
        records.append((number, fields))
    if not records:
        return None
    grid = Grid("expanded", records[0][0], tuple(name for name, _, _ in records[0][1]))
    for number, fields in records:
        if fields and tuple(name for name, _, _ in fields) == grid.names:
            cells = tuple("".join(parts).strip() for _, _, parts in fields)
            grid.rows.append(Record(number, cells, tuple(line for _, line, _ in fields)))
        else:
            grid.unread.append(number)
    closes = text_at(lines, at)
    return grid, at + bool(FOOTER.match(closes) or is_rule(closes))


def _of_psql(lines: Lines, at: int, opens: re.Match[str]) -> tuple[list[_Field], int]:
    fields: list[_Field] = []
    is_boxed = opens[0].lstrip().find("[") == 2
    layout = _BOXED if is_boxed else _BARE if opens[2] else _BARRED
    while at < len(lines) and not _OPENS.match(text := lines[at][1]):
        is_header = not is_boxed and is_rule(text_at(lines, at + 1))
        if not (cell := layout.match(text)) or interrupts(text) or is_header:
            break
        value = cell["value"].strip()
        if name := cell["name"].strip():
            fields.append((name, lines[at][0], [value]))
        elif fields:
            parts = fields[-1][2]
            mark = parts[-1][-1:] if parts[-1][-1:] in GOES_ON else ""
            parts[-1:] = [parts[-1].removesuffix(mark).rstrip(), GOES_ON.get(mark, "\n"), value]
        at += 1
    return fields, at


def _of_mysql(lines: Lines, at: int) -> tuple[list[_Field], int]:
    """Colons are in line, which tells a name from a further line of a statement."""
    fields: list[_Field] = []
    colon = text_at(lines, at).find(":")
    while at < len(lines) and not _OPENS.match(text := lines[at][1]):
        if (cell := _COLON.match(text)) and cell.end("name") == colon:
            fields.append((cell["name"].strip(), lines[at][0], [cell["value"]]))
        elif fields and _may_go_on(fields[-1][2][0].strip()) and not _ends_value(text):
            fields[-1][2].append(f"\n{text}")
        else:
            break
        at += 1
    return fields, at


def _may_go_on(value: str) -> bool:
    return value != "NULL" and not has_number([value])


def _ends_value(text: str) -> bool:
    return interrupts(text) or is_rule(text) or "\t" in text.strip()
