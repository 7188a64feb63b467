"""`top -b`, with or without `-H`. CPU figures are shares: 1.0 is one core, or the whole host."""

import re

from postmortem.readers.files import File
from postmortem.readers.quantities import DECIMAL, binary_size, decimal
from postmortem.readers.tables import Row, Tables

MARKER = re.compile(rb"(?m)^top - \d.*load average|^\s*PID +USER .*%CPU")
HINT = ("load average: ", "%CPU")


def parse(file: File) -> Tables:
    hosts: list[Row] = []
    processes: list[Row] = []
    columns: list[str] = []
    snapshot, summarised = 0, False
    for number, line in file.lines(MARKER):
        words = line.split(None, max(len(columns) - 1, 1))
        if load := re.match(rf"top - .*load average: ({DECIMAL})", line):
            snapshot, columns, summarised = snapshot + 1, [], True
            hosts.append({"snapshot": snapshot, "load": decimal(load[1]), "line": number})
        elif words[:1] == ["PID"] and "%CPU" in line:
            snapshot, columns, summarised = snapshot + (not summarised), line.split(), False
        elif columns and len(words) == len(columns) and words[0].isdigit():
            cells = dict(zip(columns, words, strict=True))
            if re.fullmatch(DECIMAL, cells.get("%CPU", "")):
                processes.append(_process(cells) | {"snapshot": snapshot, "line": number})
        elif summarised:
            hosts[-1] |= _summary(line)
    return {"hosts": hosts, "processes": processes}


def _process(cells: dict[str, str]) -> Row:
    return {
        "pid": int(cells["PID"]),
        "command": cells.get("COMMAND", "").strip(),
        "state": cells.get("S"),
        "cpu": decimal(cells["%CPU"]) / 100,
        "resident_bytes": binary_size(cells.get("RES", ""), "k"),
    }


def _summary(line: str) -> Row:
    figures = {name: value for value, name in re.findall(rf"({DECIMAL})[%k+]? ?([a-z]+)", line)}
    if re.match(r"%?Cpu\(s\)", line) and {"id", "wa"} <= figures.keys():
        idle, waiting, stolen = (
            decimal(figures.get(name, "0")) / 100 for name in ("id", "wa", "st")
        )
        return {"cpu_busy": 1 - idle - waiting, "io_wait": waiting, "steal": stolen}
    if not (memory := re.match(r"(?:([KMGT])iB )?(Mem|Swap)", line)):
        return {}
    wanted = (
        {"total": "memory_bytes"}
        if memory[2] == "Mem"
        else {"used": "swap_bytes", "avail": "available_bytes"}
    )
    return {
        column: binary_size(figures[name], memory[1] or "k")
        for name, column in wanted.items()
        if name in figures
    }
