"""Go's goroutines: pprof at debug=1 and 2, SIGQUIT, and a panic or fatal error, also in a log."""

import re
from dataclasses import dataclass, field

from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.printed import printed_lines
from postmortem.readers.tables import Tables
from postmortem.readers.threads.model import Thread, opens_with, table

MOST_GOROUTINES = 200_000  # in one file; a line at debug=1 may state any number

_HEADING = r"goroutine (?P<id>\d+) (?:gp=\S+ m=\S+ (?:mp=\S+ )?)?\[(?P<status>[^\]\n]+)\].{0,200}:"
_PROFILE = "goroutine profile: total "
# A lone running goroutine under no failure is a trace that the program logged, and survived.
MARKER = re.compile(
    rf"goroutine \d+ (?:gp=\S+ m=\S+ (?:mp=\S+ )?)?\[(?!running)[a-zA-Z]|{_PROFILE}"
    r"|(?:panic|fatal error): .{0,2000}(?:\n.{0,2000}){0,12}?goroutine \d+ [\[g]".encode()
)
HINT = ("[running", "[chan receive", "[IO wait", "[select", _PROFILE)

_START = re.compile(rf"{_HEADING}$|{_PROFILE}\d")
_GOROUTINE = re.compile(_HEADING)
_FAILURE = re.compile(r"panic: .*|fatal error: .*|SIG(?:SEGV|BUS|ILL|FPE|ABRT): .*")
_OF_A_LOG = re.compile(r"(?m)^(?:panic|fatal error): |(?:^(?:\{|\S.{0,40}?\d\d:\d\d:\d\d).*\n){3}")
_CALL = re.compile(r"(?P<function>[^\s(]\S*)\((?P<arguments>[^()]*)\)")
_PLACE = re.compile(r"(?P<place>\S.*\.(?:go|s|c):\d+)(?: .*)?")
_GROUP = re.compile(r"(\d{1,9}) @(?: 0x[0-9a-f]+)+")
_GROUP_FRAME = re.compile(r"#\s+0x[0-9a-f]+\s+(?P<function>\S+?)\+0x[0-9a-f]+\s+(?P<place>\S.*)")
_MINUTES = re.compile(r", (\d{1,9}) minutes")
_MUTEX = re.compile(r"sync\.\(\*((?:RW)?Mutex)\)\.R?Lock ")
_SLOW_LOCK = re.compile(r"sync\.\(\*Mutex\)\.lockSlow$")
_ADDRESS = re.compile(r"0x[0-9a-f]+")  # the runtime puts a `?` after one that it is unsure of
# Only some ways of dumping show these.
_SCHEDULER = re.compile(
    r"runtime\.(?:goexit|main|gopark\w*|chan(?:recv|send)\d?|selectgo|semacquire1|netpollblock) "
)
_FAILURE_REACH = 200  # lines; a stack overflow prints the runtime's own stack first


def recognises(file: File) -> bool:
    """A process's own output is a log, though it opens with a panic or in the midst of a dump."""
    return opens_with(file, _START) and not _OF_A_LOG.search(file.head_text)


def parse(file: File) -> Tables:
    dumps = _Dumps(file)
    for number, line in printed_lines(file, MARKER):
        if text := line.strip():
            dumps.read(number, text)
    dumps.end_dump()
    return table(dumps.finished, file, "go")


@dataclass
class _Dumps:
    file: File
    finished: list[Thread] = field(default_factory=list)
    snapshot: int = 1
    threads: list[Thread] = field(default_factory=list)  # of this snapshot, as is all below
    ids: set[str] = field(default_factory=set)
    stated: int = 0  # how many goroutines the profile says that it lists
    failure: tuple[int, str] | None = None
    is_announced: bool = False  # by a signal or a failure
    current: Thread | None = None
    function: str = ""  # its place is on the next line

    def read(self, number: int, line: str) -> None:
        function, self.function = self.function, ""
        if heading := _GOROUTINE.fullmatch(line):
            self._begin(number, heading["id"], heading["status"])
        elif line.startswith(_PROFILE):
            self.end_dump()
            self.stated = int(re.sub(r"\D.*", "", line.removeprefix(_PROFILE))[:9] or 0)
        elif group := _GROUP.fullmatch(line):
            self._begin_group(number, int(group[1]))
        elif _FAILURE.fullmatch(line) or line.startswith("SIGQUIT"):
            self._announce(number, line)
        elif line.startswith("created by "):
            self.current = None
        elif self.current:
            self._read_frame(self.current, line, function)

    def _announce(self, number: int, line: str) -> None:
        """A panic may set off others, and the first is the one that counts."""
        if not self.failure or number - self.failure[0] > _FAILURE_REACH:
            self.end_dump()
            self.failure = None if line.startswith("SIGQUIT") else (number, line)
            self.is_announced = True

    def _begin(self, number: int, name: str, status: str) -> None:
        state = status.partition(",")[0]
        # The goroutine that writes a dump comes first, and stops the rest. A signal does not.
        is_first = state == "running" and self.threads and not self.is_announced
        if name in self.ids or is_first:
            self.end_dump()
        row = {"snapshot": self.snapshot, "thread": f"goroutine {name}", "thread_id": name}
        minutes = _MINUTES.search(status)
        waited = 60 * int(minutes[1]) if minutes else None
        self.current = Thread(row | {"state": state, "waited_s": waited, "line": number})
        if self.failure and name != "0":  # which is the scheduler's stack
            (line, text), self.failure = self.failure, None
            if number - line <= _FAILURE_REACH:
                self.current.row |= {"failure": text, "line": line}
        self.threads.append(self.current)
        self.ids.add(name)

    def _begin_group(self, number: int, count: int) -> None:
        room = max(MOST_GOROUTINES - len(self.finished) - len(self.threads), 1)
        if count > room:
            self.file.note(f"past {MOST_GOROUTINES:,} goroutines, each stack is counted once")
            self.stated = 0
        self.current = Thread({"snapshot": self.snapshot, "thread": "goroutine", "line": number})
        self.threads += [self.current] * min(count, room)

    def _read_frame(self, thread: Thread, line: str, function: str) -> None:
        if found := _GROUP_FRAME.fullmatch(line) or (function and _PLACE.fullmatch(line)):
            frame = f"{found.groupdict().get('function', function)} ({found['place']})"
            thread.frames += [] if _SCHEDULER.match(frame) else [frame]
            if mutex := _MUTEX.match(frame):
                thread.row["lock_class"] = f"sync.{mutex[1]}"
        elif call := _CALL.fullmatch(line):
            self.function = call["function"]
            if _SLOW_LOCK.search(self.function) and _ADDRESS.fullmatch(call["arguments"]):
                thread.row["waiting_on"] = call["arguments"]

    def end_dump(self) -> None:
        if len(self.threads) < self.stated:
            self.file.note(CUT_SHORT)
        if self.threads and not _was_survived(self.threads):
            self.finished += self.threads
            self.snapshot += 1
        self.threads, self.ids, self.stated, self.current = [], set(), 0, None
        self.is_announced = False


def _was_survived(threads: list[Thread]) -> bool:
    """Whether it is only the trace of a panic that was recovered and logged."""
    first, *others = threads
    is_logged = any(frame.startswith("runtime/debug.Stack") for frame in first.frames)
    is_plain = first.row.get("state") == "running" and "failure" not in first.row
    return not others and (is_logged or is_plain)
