"""`dotnet-stack report`: the managed frames of each thread, with no names, states or lines."""

import re

from postmortem.readers.files import File
from postmortem.readers.printed import printed_lines
from postmortem.readers.tables import Tables
from postmortem.readers.threads.model import Rounds, Thread, table

MARKER = re.compile(rb"Thread \(0x[0-9A-Fa-f]+\):")
HINT = ("Thread (0x",)

_THREAD = re.compile(r"Thread \((0x[0-9A-Fa-f]{1,15})\):")
_FRAME = re.compile(r"[\w.?-]+!(?P<method>[^\s(]+)")
_TYPE_ARGUMENTS = re.compile(r"`\d+(?:\[[^()]*\])?")


def parse(file: File) -> Tables:
    rounds = Rounds()
    current: Thread | None = None
    for number, line in printed_lines(file, MARKER):
        if heading := _THREAD.fullmatch(text := line.strip()):
            row = {"thread": f"Thread {heading[1]}", "thread_id": heading[1], "line": number}
            current = rounds.add(row | {"native_id": int(heading[1], 16)})
        elif current and (frame := _FRAME.match(text)):
            # A nested class is spelled as the JVM does, so that its methods are told alike.
            current.frames.append(_TYPE_ARGUMENTS.sub("", frame["method"]).replace("+", "$"))
    return table(rounds.threads, file, "dotnet")
