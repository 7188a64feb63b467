"""HotSpot GC logs, unified (JDK 9 and later) and older. A row is a stop-the-world pause."""

import re
from itertools import chain

from postmortem.readers.files import File
from postmortem.readers.memory.gc.bracketed import BracketedLog
from postmortem.readers.memory.gc.unified import BANNER, UnifiedLog
from postmortem.readers.printed import printed_lines
from postmortem.readers.tables import Tables

MARKER = re.compile(
    rb"GC\(\d+\) (?:(?:[YOyo]: )?Pause|(?:Garbage|Major|Minor) Collection)"
    rb"|\[(?:Full )?GC(?: \(| pause| remark| cleanup| ?\[|--| ?\d)"
    rb"|\[Pause (?:Init|Final|Full|Degen)|\] " + BANNER.pattern.encode()
)
HINT = (") Pause ", ": Pause ", "[GC", "[Full GC", "[Pause ", " Collection (")


def parse(file: File) -> Tables:
    """One file can hold both styles, if the JDK was upgraded between two starts."""
    unified, bracketed = UnifiedLog(file), BracketedLog(file)
    for number, line in printed_lines(file, MARKER):
        if not unified.read(number, line):
            bracketed.read(number, line)
    return {"gc": sorted(chain(unified.rows(), bracketed.rows()), key=lambda row: row["line"])}
