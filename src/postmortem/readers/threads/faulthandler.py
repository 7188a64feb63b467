"""What Python's faulthandler prints on a crash, a signal or a timeout, also in a log."""

import re

from postmortem.readers.files import File
from postmortem.readers.printed import printed_lines
from postmortem.readers.tables import Tables
from postmortem.readers.threads.model import Rounds, Thread, table

MARKER = re.compile(rb"(?:hread 0x[0-9a-f]+|Stack) (?:\[.{0,40}\] )?\(most recent call first\):")
HINT = ("(most recent call first):",)

_THREAD = re.compile(
    r"(?:(?:Thread|(?P<current>Current thread)) (?P<id>0x[0-9a-f]+)(?: \[(?P<name>.*)\])?|Stack)"
    r" \(most recent call first\):"
)
_FRAME = re.compile(r'File "(?P<path>.*)", line (?P<line>\d+|\?+) in (?P<function>\S+)')
_FATAL = re.compile(r"Fatal Python error: .*|Windows fatal exception: .*")


def parse(file: File) -> Tables:
    rounds, failure = Rounds(), None
    current: Thread | None = None
    for number, line in printed_lines(file, MARKER):
        text = line.strip()
        if (fatal := _FATAL.search(text)) or text.startswith("Timeout ("):
            rounds.next_round()
            failure = fatal[0] if fatal else None
        elif heading := _THREAD.fullmatch(text):
            name = heading["name"] or f"Thread {heading['id'] or 1}"
            current = rounds.add({"thread": name, "thread_id": heading["id"], "line": number})
            if failure and (heading["current"] or not heading["id"]):
                current.row["failure"], failure = failure, None
        elif current and (frame := _FRAME.fullmatch(text)):
            place = f"{frame['path']}:{frame['line']}".rstrip(":?")
            current.frames.append(f"{frame['function']} ({place})")
    return table(rounds.threads, file, "python")
