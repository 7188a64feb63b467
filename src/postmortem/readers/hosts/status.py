"""The tables that a host's tools print, one or many to a file."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from postmortem.readers.files import File
from postmortem.readers.hosts import disks, totals
from postmortem.readers.printed import printed_lines
from postmortem.readers.status import rows
from postmortem.readers.status.grids import Grid
from postmortem.readers.status.outputs import Printed, outputs
from postmortem.readers.status.recognising import HOST, is_a_hosts, own_outputs
from postmortem.readers.tables import Tables

TABLES = ("metrics", "hosts", "processes", "open_files", "paths", "config")
MARKER = re.compile(
    rb"% +Mounted on|total +used +free +shared|swpd +free|SIZE/OFF +NODE|avg-cpu: "
    rb"|USER +PID +%CPU|UID +PID +PPID"
    rb"|(?m:^[\d.,]+(?:[KM]\t[/.]|[GT]\t[^\t\n]+$)|^4[.,]0K\t|^\d+\t[\w.@-]*/[^\t\n]*$)"  # du
    rb"|(?m:^ ?[\d:]{5,8} +up .{1,40}load average)"
)
HINT = ("Mounted on", "buff/cache", " swpd ", "SIZE/OFF", "avg-cpu: ", "load average")
SINCE_BOOT = "its only report is an average since boot; give the command an interval, such as 1 5"

_READERS = {
    "df": ("metrics", disks.df),
    "ls -l": ("paths", disks.ls),
    "free": ("hosts", totals.free),
    "/proc/meminfo": ("hosts", totals.meminfo),
    "vmstat": ("hosts", totals.vmstat),
    "iostat's CPU": ("hosts", totals.iostat),
}


def parse(file: File) -> Tables:
    if is_a_hosts(file):
        printed = own_outputs(HOST, file)
    else:  # the rest of the file is other formats' to account for
        printed = outputs(list(printed_lines(file, MARKER)), [HOST])[0]
    printed = list(_measured(printed, file))
    found = rows.tables(printed, file)
    times = rows.times_of((each.date for each in printed), file)
    for each in printed:
        if each.name in _READERS:
            table, read = _READERS[each.name]
            found[table] += [
                r | {"time": times.get(each.date or "")} for r in read(each.grid, file)
            ]
    found["hosts"] = [row | {"snapshot": number} for number, row in enumerate(found["hosts"], 1)]
    return found


def _measured(printed: Sequence[Printed], file: File) -> Iterator[Printed]:
    """Without the first reports of vmstat and iostat, which are averages since boot."""
    reports, seen = Counter(each.name for each in printed), set[str]()
    for each in printed:
        if each.name == "vmstat":
            is_alone = len(each.grid.rows) == 1
            yield replace(each, grid=replace(each.grid, rows=each.grid.rows[1:]))
        elif each.name.startswith("iostat"):
            is_alone = reports[each.name] == 1
            if each.name in seen or (is_alone and each.name not in _READERS):
                yield replace(each, grid=_by_device(each.grid))
        else:
            is_alone = False
            yield replace(each, grid=_without_threads(each.grid))
        seen.add(each.name)
        if is_alone:
            file.note(SINCE_BOOT)


def _by_device(grid: Grid) -> Grid:
    return replace(grid, names=tuple(re.sub("^Device:?", "device", name) for name in grid.names))


def _without_threads(grid: Grid) -> Grid:
    """lsof lists a process's descriptors again for each of its threads."""
    if "TID" not in grid.names or "FD" not in grid.names:
        return grid
    return replace(grid, rows=[row for row in grid.rows if not row.cells[grid.names.index("TID")]])
