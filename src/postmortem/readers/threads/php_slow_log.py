"""PHP-FPM's slow log: the stack of each request that outlasted `request_slowlog_timeout`."""

import re

from postmortem.readers.files import File
from postmortem.readers.printed import printed_lines
from postmortem.readers.tables import Tables
from postmortem.readers.threads.model import Rounds, Thread, opens_with, table

MARKER = re.compile(rb"\[0x[0-9a-f]{8,16}\] \S+\(\) ")
HINT = ("script_filename = ",)

_REQUEST = re.compile(r"\[(?P<time>\d\d-\w{3}-\d{4} [\d:.]+)\] +\[pool (?P<pool>.+)\] pid (\d+)")
_CALL = re.compile(r"\[0x[0-9a-f]+\] (?P<function>.+?)\(\) (?P<place>.+:\d+)")
_SCRIPT = "{main}"


def recognises(file: File) -> bool:
    """Unless it shares its file with the error log, as in a container."""
    is_shared = re.search(r"\] (?:NOTICE|WARNING|ERROR): ", file.head_text)
    return opens_with(file, _REQUEST) and not is_shared


def parse(file: File) -> Tables:
    rounds, minute = Rounds(), ""
    current: Thread | None = None
    for number, line in printed_lines(file, MARKER):
        if request := _REQUEST.fullmatch(line.strip()):
            if minute != (minute := request["time"].rpartition(":")[0]):
                rounds.next_round()
            row = {"thread": request["pool"], "process": request[3], "time": request["time"]}
            current = rounds.add(row | {"line": number})
        elif current and (call := _CALL.fullmatch(line.strip())):
            _add_call(current.frames, call["function"], call["place"])
    return table(rounds.threads, file, "php")


def _add_call(frames: list[str], function: str, place: str) -> None:
    """A line gives the place that a function was called from, which lies in the next one."""
    inside = frames.pop().removeprefix(_SCRIPT) if frames else ""
    frames += [function + inside, f"{_SCRIPT} ({place})"]
