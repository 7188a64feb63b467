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
_TIME = rf"-?{DECIMAL}"  # threads and calibration can make one negative
_CALLS = r"(?P<calls>\d+)(?:/(?P<primitive>\d+))?"
_ROW = re.compile(
    rf"\s*{_CALLS}\s+(?P<self>{_TIME})\s+(?:{_TIME}\s+)?(?P<total>{_TIME})\s+(?:{_TIME}\s+)?"
    rf"(?P<name>(?!{_TIME}(?!\S))\S.*?)\s*"
)
_EDGE = re.compile(
    rf"(?P<left>.*?)\s*(?P<arrow><-|->)?\s+{_CALLS}\s+(?P<self>{DECIMAL})\s+(?P<total>{DECIMAL})\s+(?P<name>\S.*?)\s*"
)
_PLACE = re.compile(r"(?P<path>.*):(?P<lineno>\d+)\((?P<function>.*)\)")
_LIKE_A_ROW = re.compile(r"\s*\d[\d/,]*\s+\d+[.,]\d{3}")
_HEADER = re.compile(r"(?<!\S)ncalls\s+tottime\s+percall")
_HEADING = re.compile(r"\s*Function\s+(was called by|called)\.\.\.")
_SUMMARY = re.compile(r"(?<!\d)\d+ function calls.{0,40} in \S+ (?:CPU )?seconds")
_REDUCED = re.compile(r"List reduced from \d+ to \d+.*\S")

Place = tuple[str, str, int]  # function, path and line


class _Run(NamedTuple):
    summary: str | None
    rows: dict[Place, Row]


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
    runs: list[_Run] = []
    section, subject, calling, prefix = "", ("", "", 0), False, 0
    summary, is_reduced, unreadable = None, False, []
    for number, whole in file.lines(MARKER):
        if header := _HEADER.search(whole):
            section, prefix = "table", len(whole[: header.start()].split())
            # Printing the top few by one order and then by another gives two parts of one run.
            if not (is_reduced and runs and summary and runs[-1].summary == summary):
                runs.append(_Run(summary, {}))
            summary, is_reduced = None, False
            continue
        line = " ".join(["", *whole.split()[prefix:]]) if prefix else whole
        if found := _SUMMARY.search(whole):
            section, summary = "", found[0]
        elif found := _REDUCED.search(whole):
            file.note(found[0].lower())
            is_reduced = True
        elif runs and (heading := _HEADING.match(line)):
            section, calling = "edges", heading[1] == "called"
        elif section == "table" and (row := _ROW.fullmatch(line)):
            runs[-1].rows.setdefault(_place(row["name"]), _from_row(row, len(runs), number))
        elif section == "table" and _LIKE_A_ROW.match(line):
            unreadable.append(number)
        elif section == "edges" and (edge := _EDGE.fullmatch(" ".join(["", *line.split()]))):
            subject = _place(edge["left"].strip()) if edge["arrow"] else subject
            other = _place(edge["name"])
            _add_edge(runs[-1], *((subject, other) if calling else (other, subject)), edge)
    file.skip(unreadable, "no whole row of the table")
    return _masked_callers([row for run in runs for row in run.rows.values()], file)


def _from_row(row: re.Match[str], snapshot: int, line: int) -> Row:
    return dict(zip(("function", "path", "lineno"), _place(row["name"]), strict=True)) | {
        "snapshot": snapshot,
        "calls": int(row["calls"]),
        "primitive_calls": int(row["primitive"] or row["calls"]),
        "self_s": decimal(row["self"]),
        "total_s": decimal(row["total"]),
        "callers": [],
        "line": line,
    }


def _add_edge(run: _Run, caller: Place, callee: Place, edge: re.Match[str]) -> None:
    stats = Caller(*caller, int(edge["calls"]), decimal(edge["self"]), decimal(edge["total"]))
    if callee in run.rows and stats not in run.rows[callee]["callers"]:
        run.rows[callee]["callers"].append(stats)


def _place(name: str) -> Place:
    """Built-ins are spelled as a dump spells them."""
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
