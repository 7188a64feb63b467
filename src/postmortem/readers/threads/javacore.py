"""The javacore of OpenJ9 and IBM's JDK. Each line starts with a tag that says what it holds."""

import re
from dataclasses import dataclass, field

from postmortem import symbols
from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.printed import printed_lines
from postmortem.readers.quantities import DECIMAL, decimal
from postmortem.readers.tables import Row, Tables
from postmortem.readers.threads.model import Thread, table

MARKER = re.compile(rb"3XMTHREADINFO |0SECTION +TITLE")
HINT = ("3XMTHREADINFO",)

_START = re.compile(r"\s*(?:NULL\b.*\s+)*+(?:0SECTION|[1-3](?:TI|XM|LK)[A-Z]+) ")
_TAGGED = re.compile(r"\s*(\d[A-Z]{4,}\d?)\s+(.*)")
_NAMED = re.compile(r'"(?P<name>.*)" \(?(?:J9VMThread:|TID:)?(?P<address>0x[0-9A-Fa-f]+)')
_DATE = re.compile(r"(\d{4})/(\d\d)/(\d\d) at (\d\d:\d\d:\d\d)(?::(\d{3}))?")
_STATES = {
    "R": "RUNNABLE",
    "B": "BLOCKED",
    "MW": "BLOCKED",
    "CW": "WAITING",
    "P": "WAITING",
    "Z": "TERMINATED",
}
_WAITS = {"Blocked": "monitor", "Parked": "park", "Waiting": "notify"}
_WITH_A_TIMEOUT = re.compile(r"Thread\.sleep|LockSupport\.park(?:Nanos|Until)")
_FIGURES = (
    ("thread_id", re.compile(r"getId:(0x[0-9A-Fa-f]+)"), lambda text: str(int(text, 16))),
    ("native_id", re.compile(r"native (?:thread )?ID:(0x[0-9A-Fa-f]+)"), lambda t: int(t, 16)),
    ("cpu_s", re.compile(rf"CPU usage total: ({DECIMAL}) secs"), decimal),
)


def recognises(file: File) -> bool:
    return bool(_START.match(file.head_text))


def parse(file: File) -> Tables:
    cores = [_Core(1)]
    for number, line in printed_lines(file, MARKER):
        if "END OF DUMP" in line:
            cores[-1].is_open = False
        elif tagged := _TAGGED.match(line):
            if tagged[1] == "0SECTION" and tagged[2].startswith("TITLE"):
                cores.append(_Core(len(cores) + 1, is_open=True))
            cores[-1].read(number, tagged[1], tagged[2].rstrip())
    if any(core.is_open and not core.is_past_threads for core in cores):
        file.note(f"its list of threads may be {CUT_SHORT}")
    return table([thread for core in cores for thread in core.finished()], file)


@dataclass
class _Core:
    """Its sections refer to a thread by the address of the VM's own record of it."""

    snapshot: int
    is_open: bool = False
    is_past_threads: bool = False
    time: str | None = None
    threads: dict[str, Thread] = field(default_factory=dict)
    current: Thread | None = None
    monitor: str = ""  # the one whose waiters are being listed
    owners: list[tuple[str, str]] = field(default_factory=list)  # address and lock
    waiters: list[tuple[str, str, str]] = field(default_factory=list)  # and the kind of wait
    behind: dict[Thread, str] = field(default_factory=dict)  # the owner's address

    def read(self, number: int, tag: str, text: str) -> None:
        if tag.startswith("1TIDATETIME") and (date := _DATE.search(text)):
            zone = "Z" if "UTC" in tag + text else ""
            stated = "{}-{}-{}T{}.{}".format(*date.groups("000")) + zone
            self.time = stated if zone or not self.time else self.time
        elif tag == "3XMTHREADINFO":
            self._begin(number, text)
        elif tag.startswith("3LK"):
            self._read_monitor(tag, text)
        elif tag == "2LKREGMON":  # one of the VM's own, which is no object
            self.monitor = ""
        elif tag in ("0SECTION", "1XMTHDSUMMARY"):
            self.current, self.is_past_threads = None, bool(self.threads)
        elif self.current:
            self._read_thread(self.current, tag, text)

    def _begin(self, number: int, text: str) -> None:
        """An anonymous native thread is not the JVM's. The current thread may be listed twice."""
        self.current = None
        if named := _NAMED.match(text):
            state = re.search(r"state:(\w+)", text[named.end() :])
            row: Row = {"snapshot": self.snapshot, "time": self.time, "line": number}
            row |= {"thread": named["name"], "thread_id": named["address"]}
            self.current = Thread(row | {"state": _STATES.get(state[1]) if state else None})
            self.threads[named["address"]] = self.current
            self._read_thread(self.current, "", text[named.end() :])

    def _read_thread(self, thread: Thread, tag: str, text: str) -> None:
        if tag == "4XESTACKTRACE" and text.startswith("at "):
            thread.frames.append(_frame(text.removeprefix("at ")))
        elif tag == "5XESTACKTRACE":
            thread.hold(text, thread.frames[-1] if thread.frames else "")
        elif tag == "3XMTHREADBLOCK":
            lock, _, owner = text.partition(" Owned by: ")
            thread.wait_for(lock, _WAITS.get(lock.partition(" ")[0], "notify"))
            if named := _NAMED.match(owner):
                thread.row["lock_owner"], self.behind[thread] = named["name"], named["address"]
        else:
            for column, pattern, convert in _FIGURES:
                if found := pattern.search(text):
                    thread.row[column] = convert(found[1])

    def _read_monitor(self, tag: str, text: str) -> None:
        """Older JVMs say who holds and awaits a monitor only in the section on locks."""
        named = _NAMED.search(text)
        if tag == "3LKMONOBJECT":
            self.monitor = text.partition(": ")[0]
            self.owners += [(named["address"], self.monitor)] if named else []
        elif named and self.monitor and tag in ("3LKWAITER", "3LKWAITNOTIFY"):
            wait = "monitor" if tag == "3LKWAITER" else "notify"
            self.waiters.append((named["address"], self.monitor, wait))

    def finished(self) -> list[Thread]:
        holders = {lock: address for address, lock in self.owners}
        for address, lock in self.owners:
            if holder := self.threads.get(address):
                holder.hold(lock)
        for address, lock, wait in self.waiters:
            if (waiter := self.threads.get(address)) and "wait" not in waiter.row:
                waiter.wait_for(lock, wait)
                self.behind[waiter] = holders.get(lock, "")
        for waiter, address in self.behind.items():
            if owner := self.threads.get(address):
                waiter.wait_behind(owner)
        for thread in self.threads.values():
            innermost = " ".join(thread.frames[:3])
            if thread.row["state"] == "WAITING" and _WITH_A_TIMEOUT.search(innermost):
                thread.row["state"] = "TIMED_WAITING"
        return list(self.threads.values())


def _frame(text: str) -> str:
    """As HotSpot spells it, so that one set of rules knows both."""
    method, _, place = text.replace("(Compiled Code)", "").partition("(")
    place = re.sub(r"Bytecode PC:\d+", "Unknown Source", place)
    return f"{symbols.class_name(method)}({place or 'Unknown Source)'}"
