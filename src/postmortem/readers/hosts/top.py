"""`top` of procps, BusyBox and macOS. CPU figures are shares of one core, or of the host."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from postmortem.readers.files import File, Line
from postmortem.readers.hosts.top_summary import summary
from postmortem.readers.printed import printed_lines
from postmortem.readers.quantities import DECIMAL, binary_size, decimal
from postmortem.readers.tables import Row, Tables

_BANNER = r"top - \d\d:\d\d|Mem: \d+K used, |Processes: +\d+ total, "
_HEADER = r"(?m:^|[^\w\s])[ \t]*PID[ \t]+\S+[ \t].{0,200}%CPU"  # and not `USER PID`, as of ps
MARKER = re.compile(rf"{_BANNER}|Load Avg: \d|{_HEADER}".encode())
HINT = ("load average: ", "Load Avg: ", "%CPU")
OF_ALL_CORES = "BusyBox gives a process's share of all cores, so it may use more of one"
ONE_SAMPLE = "macOS measures no process's CPU in a first sample; take more with top -l 3"

_OPENS = re.compile(rf"\s*(?:{_BANNER})")
_SUMMARY = re.compile(r"(?i)\s*(?:%?cpu(?:\(s\)| usage)?|load av\w+) *: +\d")
_TERMINAL_CODES = re.compile(r"\x1b(?:\(B|[=>])|\x0f")  # what is left of them without -b
_COMMAND = ("COMMAND", "Command", "ARGS", "CMD", "BEFEHL", "COM.", "ORDEN", "COMANDO")
_RESIDENT = ("RES", "RSS", "MEM", "RSIZE")
_STATE = ("S", "STAT", "STATE")
_STATE_LETTERS = {"stuck": "D", "stopped": "T"}  # macOS's other words begin with their letter


@dataclass
class _Snapshot:
    summary: list[Line] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    rows: list[Line] = field(default_factory=list)


def parse(file: File) -> Tables:
    hosts: list[Row] = []
    processes: list[Row] = []
    unread: list[int] = []
    for number, snapshot in enumerate(_snapshots(printed_lines(file, MARKER)), 1):
        if snapshot.summary:
            lines, texts = zip(*snapshot.summary, strict=True)
            hosts.append(summary(texts) | {"snapshot": number, "line": lines[0]})
        for line, text in snapshot.rows:
            if process := _process(_cells(text, snapshot.columns)):
                processes.append(process | {"snapshot": number, "line": line})
            elif re.match(r"\s*\d+\+?\s+[^\W\d]", text):
                unread.append(line)
        if "%VSZ" in snapshot.columns:
            file.note(OF_ALL_CORES)
    file.skip(unread, "rows that do not fit top's columns")
    if len(hosts) == 1 and "PhysMem:" in file.head_text and {p["cpu"] for p in processes} == {0}:
        file.note(ONE_SAMPLE)
    return {"hosts": hosts, "processes": processes}


def _snapshots(lines: Iterable[Line]) -> Iterable[_Snapshot]:
    current = _Snapshot()
    for number, line in lines:
        text = _TERMINAL_CODES.sub("", line)
        in_summary = bool(current.summary) and not current.columns
        if _OPENS.match(text) or (not in_summary and _SUMMARY.match(text)):
            yield current
            current = _Snapshot([(number, text)])
        elif columns := _header(text, in_summary):
            if not in_summary:
                yield current
                current = _Snapshot()
            current.columns = columns
        elif current.columns:
            current.rows.append((number, text))
        elif in_summary:
            current.summary.append((number, text))
    yield current


def _header(text: str, follows_summary: bool) -> list[str]:
    """`ps aux` has such columns too, but starts with the user."""
    columns = text.replace("[%CPU]", " %CPU").split() if "%CPU" in text else []
    is_top = {"PID", "%CPU"} <= set(columns) and (follows_summary or columns[0] == "PID")
    return columns if is_top else []


def _cells(text: str, columns: Sequence[str]) -> dict[str, str]:
    """Only the command has spaces in it, so the other cells are counted from both ends."""
    if "STAT" in columns:  # BusyBox spaces out a state's flags, and runs large sizes together
        text = re.sub(r"^(.*? [A-Z]) ([<N] )", r"\1\2", text)
        text = re.sub(r"^(\s*(?:\S+\s+){4}[\d.]+[mgt])(?=\d)", r"\1 ", text)
    at = next((n for n, name in enumerate(columns) if name in _COMMAND), len(columns) - 1)
    *before, rest = text.split(None, at) or [""]
    cells = [*before, *rest.rsplit(None, len(columns) - at - 1)]
    if len(cells) != len(columns):
        return {}
    return dict(zip(columns, cells, strict=True)) | {"COMMAND": cells[at]}


def _process(cells: dict[str, str]) -> Row | None:
    def cell(names: Sequence[str]) -> str:
        return next((cells[name] for name in names if name in cells), "")

    pid = re.fullmatch(r"(\d+)[*-]?", cells.get("PID", ""))
    cpu, state = re.fullmatch(rf"({DECIMAL})%?", cells.get("%CPU", "")), cell(_STATE)
    if not pid or not cpu or (state and not state[0].isalpha()):
        return None
    return {
        "pid": int(pid[1]),
        "command": re.sub(r"^[`+]- ", "", cells["COMMAND"].strip()),  # a branch of the tree view
        "state": _STATE_LETTERS.get(state, state[:1].upper()) or None,
        "cpu": decimal(cpu[1]) / 100,
        "resident_bytes": binary_size(cell(_RESIDENT), "k"),
    }
