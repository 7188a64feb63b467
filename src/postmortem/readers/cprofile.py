"""cProfile: binary pstats dumps, and the tables that pstats prints."""

import re
from typing import Any, NamedTuple

from postmortem.masking import mask_all
from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.marshal import Unmarshaller
from postmortem.readers.quantities import DECIMAL, decimal
from postmortem.readers.tables import Row, Tables

MARKER = re.compile(rb"ncalls\s+tottime")
HINT = ("ncalls ",)

_DUMP = re.compile(rb"[{\xfb](?:[)\xa9]\x03|[(\xa8]\x03\0\0\0)")
_CALLS = r"(?P<calls>\d+)(?:/(?P<primitive>\d+))?"
_ROW = re.compile(
    rf"\s*{_CALLS}\s+(?P<self>{DECIMAL})\s+(?:{DECIMAL}\s+)?(?P<total>{DECIMAL})\s+(?:{DECIMAL}\s+)?(?P<name>\S.*?)\s*"
)
_EDGE = re.compile(
    rf"(?P<left>.*?)\s*(?P<arrow><-|->)?\s+{_CALLS}\s+(?P<self>{DECIMAL})\s+(?P<total>{DECIMAL})\s+(?P<name>\S.*?)\s*"
)
_PLACE = re.compile(r"(?P<path>.*):(?P<lineno>\d+)\((?P<function>.*)\)")


class Caller(NamedTuple):
    """One edge into a function: who called it, how often, and the time spent on that behalf."""

    function: str
    path: str
    lineno: int
    calls: int
    self_s: float
    total_s: float


def is_dump(file: File) -> bool:
    return bool(_DUMP.match(file.head))


def parse_dump(file: File) -> Tables:
    stream = Unmarshaller(file.read_bytes())
    entries: dict[Any, Any] = {}
    try:
        try:
            stream.top_level_dict(entries)
        except EOFError:
            file.note(CUT_SHORT)
        return _masked_callers([_from_entry(*entry) for entry in entries.items()], file)
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        raise file.error(f"corrupt pstats dump at byte {stream.position:,} ({error})") from None


def _from_entry(key: tuple[str, int, str], stats: tuple[Any, ...]) -> Row:
    primitive, calls, self_s, total_s, callers = stats
    edges = []
    for (path, lineno, function), edge in callers.items():
        # The pure-Python profiler records a bare count, so its time is shared out by calls.
        if isinstance(edge, int):
            edge = (edge, edge, self_s * edge / max(calls, 1), total_s * edge / max(calls, 1))
        count, _, own, total = edge
        edges.append(
            Caller(str(function), str(path), int(lineno), int(count), float(own), float(total))
        )
    return {
        "snapshot": 1,
        "function": str(key[2]),
        "path": str(key[0]),
        "lineno": key[1],
        "calls": calls,
        "primitive_calls": primitive,
        "self_s": self_s,
        "total_s": total_s,
        "callers": edges,
    }


def parse_printed(file: File) -> Tables:
    rows: list[Row] = []
    table: dict[tuple[str, str, int], Row] = {}
    snapshot, section, subject, calling = 0, "", ("", "", 0), False
    for number, line in file.lines(MARKER):
        if re.match(r"\s*ncalls\s+tottime\s+percall", line):
            snapshot, section, table = snapshot + 1, "table", {}
        elif heading := re.match(r"\s*Function\s+(was called by|called)\.\.\.", line):
            section, calling = "edges", heading[1] == "called"
        elif section == "table" and (row := _ROW.fullmatch(line)):
            place = _place(row["name"])
            table[place] = dict(zip(("function", "path", "lineno"), place, strict=True)) | {
                "snapshot": snapshot,
                "calls": int(row["calls"]),
                "primitive_calls": int(row["primitive"] or row["calls"]),
                "self_s": decimal(row["self"]),
                "total_s": decimal(row["total"]),
                "callers": [],
                "line": number,
            }
            rows.append(table[place])
        elif section == "edges" and (edge := _EDGE.fullmatch(" ".join(["", *line.split()]))):
            subject = _place(edge["left"].strip()) if edge["arrow"] else subject
            callee, caller = (
                (_place(edge["name"]), subject) if calling else (subject, _place(edge["name"]))
            )
            stats = Caller(
                *caller, int(edge["calls"]), decimal(edge["self"]), decimal(edge["total"])
            )
            if callee in table and stats not in table[callee]["callers"]:
                table[callee]["callers"].append(stats)
        elif "List reduced from" in line:
            file.note(line.strip().lower())
    return _masked_callers(rows, file)


def _place(name: str) -> tuple[str, str, int]:
    """(function, path, line), with built-ins spelled as a dump spells them."""
    if place := _PLACE.fullmatch(name):
        return place["function"], place["path"], int(place["lineno"])
    return re.sub(r"^\{(.*)\}$", r"<\1>", name), "~", 0


def _masked_callers(rows: list[Row], file: File) -> Tables:
    names = list({name for row in rows for caller in row["callers"] for name in caller[:2]})
    shown = mask_all(names, file.options.mask_patterns) if file.options.mask else names
    masked = dict(zip(names, shown, strict=True))
    for row in rows:
        row["callers"] = tuple(
            caller._replace(function=masked[caller.function], path=masked[caller.path])
            for caller in row["callers"]
        )
    return {"cprofile": rows}
