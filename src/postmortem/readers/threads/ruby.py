"""The backtraces that Sidekiq logs on TTIN, and Puma on INFO or `pumactl thread-backtraces`."""

import re

from postmortem.readers.files import File
from postmortem.readers.printed import printed_lines
from postmortem.readers.tables import Tables
from postmortem.readers.threads.model import Rounds, Thread, table
from postmortem.symbols import origin

MARKER = re.compile(rb"Thread:? TID-[0-9a-z]+")
HINT = ("Thread TID-", "Thread: TID-")

_THREAD = re.compile(r"Thread:? TID-(?P<id>[0-9a-z]+)(?: (?P<name>.+))?$")
_PROCESS = re.compile(r"pid=(\d+)|^\[(\d+)\]")
_FRAME = re.compile(r"(?<!\S)(?P<place>\S+:\d+):in [`'](?P<function>.*)'$")


def parse(file: File) -> Tables:
    rounds = Rounds()
    current: Thread | None = None
    for number, line in printed_lines(file, MARKER):
        if heading := _THREAD.search(line.strip()):
            process = _PROCESS.search(line)
            row = {"thread": heading["name"] or "thread", "thread_id": heading["id"]}
            row |= {"process": process and (process[1] or process[2]), "line": number}
            current = rounds.add(row)
        elif current and (frame := _FRAME.search(line.strip())):
            current.frames.append(f"{frame['function']} ({frame['place']})")
        else:  # what follows may be an exception's backtrace
            current = None
    for thread in rounds.threads:
        thread.frames = list(map(_unplaced, thread.frames, [*thread.frames[1:], ""]))
    return table(rounds.threads, file, "ruby")


def _unplaced(frame: str, caller: str) -> str:
    """A method that is written in C is listed at its caller's line, which does not make it ours."""
    function, _, place = frame.rpartition(" (")
    is_built_in = caller.endswith(f" ({place}") and " in " not in function
    return function if is_built_in and origin(frame) == "application" else frame
