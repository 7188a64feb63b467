"""Class histograms from jmap, jcmd and -XX:+PrintClassHistogram."""

import re

from postmortem import symbols
from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.printed import printed_lines
from postmortem.readers.tables import Row, Tables
from postmortem.readers.times.clocks import read_times

MARKER = re.compile(
    rb"#instances|object count\s+total size"
    rb"|(?m:^[ \t]*(?:\d+:[ \t]+)?\d+[ \t]+\d+[ \t]+(?:\[[BCI]|java\.lang\.String)\b)"
    rb"|(?m:^[ \t]*\d+:[ \t]+\d+[ \t]+\d+[ \t]+[\w.$]+\.[A-Z][\w$]*$)"
)
HINT = ("#instances", "object count")

_ROW = re.compile(
    r"\s*(?:(?P<rank>\d+):?\s+)?(?P<instances>\d[\d,]*)\s+(?P<bytes>\d[\d,]*)\s+"
    r"(?P<name><[^>]+>|[^\s\d]\S*)(?: \([^)]*\)?)?\s*"
)
_IN_A_GC_LOG = re.compile(r"(?:\[[^\]]*\])+ GC\(\d+\) ")  # -Xlog:gc+classhisto*=trace
_HEADER = re.compile(r"(?i)#instances|object count\s+total size")
_TOTAL = re.compile(r"(?i)\s*Total\s+(\d+)\s+(\d+)")
_DATE = re.compile(r"\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\S*|\w{3} \w{3} +\d+ [\d:]{8} \w+ \d{4}")


def parse(file: File) -> Tables:
    rows: list[Row] = []
    snapshot, rank, date, in_table, listed = 0, 0, None, False, 0
    for number, line in printed_lines(file, MARKER):
        if line.startswith("[") and (logged := _IN_A_GC_LOG.match(line)):
            opening = _DATE.match(line) if "#instances" in line else None
            line, date = line[logged.end() :], opening[0].partition("]")[0] if opening else date
        if row := _ROW.fullmatch(line):
            if not in_table or (row["rank"] and int(row["rank"]) <= rank):
                snapshot, in_table, listed = snapshot + 1, True, 0
            rank, size = int(row["rank"] or 0), int(row["bytes"].replace(",", ""))
            listed += size
            rows.append(
                {
                    "snapshot": snapshot,
                    "time": date,
                    "class_name": symbols.class_name(row["name"]),
                    "instances": int(row["instances"].replace(",", "")),
                    "bytes": size,
                    "line": number,
                }
            )
        elif _HEADER.search(line):
            in_table = False
        elif total := _TOTAL.match(line):
            in_table, date = False, None
            if listed < int(total[2]):
                file.note(
                    f"the table above line {number} lists {listed / int(total[2]):.0%} of its total"
                    " bytes"
                )
        elif not in_table and (stated := _DATE.match(line)):
            date = stated[0]
    if in_table:
        file.note(f"no Total line, so it may be {CUT_SHORT}")
    times = read_times((row["time"] for row in rows), file)
    return {"histograms": [row | {"time": time} for row, time in zip(rows, times, strict=True)]}
