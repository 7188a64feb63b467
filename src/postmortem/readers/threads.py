"""Thread dumps: jstack, jcmd (text and JSON), JMX and VisualVM styles, and kill -3 in a log."""

import re
from dataclasses import dataclass, field
from typing import Any

from postmortem.readers.files import File
from postmortem.readers.logs.layout import bare_lines
from postmortem.readers.quantities import DECIMAL, decimal
from postmortem.readers.tables import Row, Tables
from postmortem.readers.times.clocks import read_times

_IDENTIFIED = (
    r"(?:(?:daemon |#\d+ |\[\d+\] |virtual )*(?:os_)?prio="
    r"|(?:daemon )?[Ii]d=\d|- Thread t@|#\d+ |tid=|cpu=)"
)
MARKER = re.compile(rf'(?m)" {_IDENTIFIED}|^#\d+ "'.encode())
HINT = ("Full thread dump", " nid=", "java.lang.Thread.State")

_HEADER = re.compile(
    rf'\s*(?:"(?P<name>.*?)"\s+(?={_IDENTIFIED})|#(?P<number>\d+) "(?P<plain>.*)")(?P<rest>.*)'
)
_STATE = re.compile(r"\b(NEW|RUNNABLE|BLOCKED|TIMED_WAITING|WAITING|TERMINATED)\b")
_FRAME = re.compile(r"\s*(?:at )?([^\s(]+\.[^\s(]+ ?\(.*\))\s*")
_LOCK = re.compile(
    r"<(?P<id>(?:0x)?[0-9a-f]+)>(?: \(a (?P<type>[^)]*)\))?"
    r"|(?P<class>[\w.$\[;]+)@(?P<hash>[0-9a-f]+)"
)
_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\S*)\s*")
# "monitor" and "park" wait for whoever holds the lock; "notify" has let go of it.
_WAITS = {
    "waiting to lock": "monitor",
    "waiting to re-lock": "monitor",
    "blocked on": "monitor",
    "parking to wait for": "park",
    "waiting on": "notify",
}


@dataclass
class _Thread:
    row: Row
    frames: list[str] = field(default_factory=list)  # innermost first
    held: dict[str, str] = field(default_factory=dict)  # lock -> the frame that took it, if known

    def wait_for(self, text: str, wait: str) -> None:
        if (lock := _LOCK.search(text)) and not self.row.get("waiting_on"):
            kind = (lock["type"] or lock["class"] or "").removeprefix("java.lang.Class for ")
            self.row |= {"waiting_on": lock["id"] or lock["hash"], "lock_class": kind, "wait": wait}
        if owner := re.search(r'owned by "(.*)"|owned by (.*?)(?: [Ii]d=\d+)?$', text):
            self.row["lock_owner"] = owner[1] or owner[2]

    def hold(self, text: str, frame: str = "") -> None:
        if lock := _LOCK.search(text):
            self.held[lock["id"] or lock["hash"]] = frame

    def read(self, line: str) -> None:
        text = line.strip()
        if text.startswith("java.lang.Thread.State:"):
            self.state_from(text)
        elif text.startswith("-"):
            text = text.lstrip("- \t")
            if wait := next(
                (kind for words, kind in _WAITS.items() if text.startswith(words)), None
            ):
                self.wait_for(text, wait)
            elif not text.startswith("eliminated"):
                in_frame = text.startswith("locked") and self.frames
                self.hold(text, self.frames[-1] if in_frame else "")
        elif text.startswith("owned by"):
            self.wait_for(text, "monitor")
        elif (frame := _FRAME.fullmatch(line)) and (line[0] in " \t" or text.startswith("at ")):
            self.frames.append(frame[1])

    def state_from(self, text: str) -> None:
        if state := _STATE.search(text):
            self.row["state"] = state[1]
            self.wait_for(text[state.end() :], "notify")

    def finished(self) -> Row:
        row = self.row
        if row.get("wait") == "notify":  # JMX says "waiting on" for all three
            parked = bool(self.frames) and "Unsafe.park" in self.frames[0]
            row["wait"] = (
                "monitor" if row.get("state") == "BLOCKED" else "park" if parked else "notify"
            )
        if row.get("wait") != "park":  # Object.wait lists the monitor that it gave up as locked
            self.held.pop(row.get("waiting_on", ""), None)
        stack = tuple(reversed(self.frames))
        return row | {
            "stack": stack,
            "holds": tuple(self.held),
            "held_in": tuple(self.held.values()),
        }


def parse_text(file: File) -> Tables:
    threads: list[_Thread] = []
    current, snapshot, seen = None, 1, set[object]()
    date = time = None
    for number, line in bare_lines(file, MARKER):
        if header := _HEADER.match(line):
            row = _from_header(header) | {"line": number}
            if row["thread_id"] in seen:  # the next dump, pasted without its banner
                snapshot, seen = snapshot + 1, set()
            time, date = (time, date) if seen else (date, None)
            seen.add(row["thread_id"] or f"line {number}")
            threads.append(current := _Thread(row | {"snapshot": snapshot, "time": time}))
            current.state_from(header["rest"])
        elif "Full thread dump" in line:
            current, snapshot, seen = None, snapshot + 1, set()
        elif stated := _DATE.fullmatch(line):
            current, date = None, stated[1]
        elif re.match(
            r"\s*(?:Found \w+ Java-level|JNI global|[\w.$]+(?:Exception|Error)\b(?![.$]))", line
        ):
            current = None  # what follows is the JVM's own summary, or a trace in the log
        elif current:
            current.read(line)
    return _timed(threads, file)


def _from_header(header: re.Match[str]) -> Row:
    def stated(pattern: str) -> str | None:
        found = re.search(pattern, header["rest"])
        return found[1] if found else None

    native = stated(r"\bnid=(0x[0-9a-f]+|\d+)")
    cpu_ms, elapsed = stated(rf"\bcpu=({DECIMAL})ms"), stated(rf"\belapsed=({DECIMAL})s")
    java_id = header["number"] or stated(r"(?:^#|\b[Ii]d=|\bt@)(\d+)")
    return {
        "thread": header["name"] if header["number"] is None else header["plain"],
        "thread_id": java_id or stated(r"\btid=(\w+)"),
        "native_id": int(native, 16 if "x" in native else 10) if native else None,
        "cpu_s": decimal(cpu_ms) / 1000 if cpu_ms else None,
        "elapsed_s": decimal(elapsed) if elapsed else None,
    }


def is_json(file: File) -> bool:
    return bool(re.match(r'\s*\{\s*"threadDump"\s*:', file.head_text))


def parse_json(file: File) -> Tables:
    dump = file.read_json()["threadDump"]
    entries = [entry for container in dump["threadContainers"] for entry in container["threads"]]
    return _timed([_from_json(entry, dump.get("time")) for entry in entries], file)


def _from_json(entry: dict[str, Any], time: str | None) -> _Thread:
    row = {"snapshot": 1, "time": time, "thread": entry["name"], "thread_id": str(entry["tid"])}
    thread = _Thread(row | {"state": entry.get("state")}, list(entry["stack"]))
    thread.wait_for(entry.get("blockedOn", ""), "monitor")
    thread.wait_for(entry.get("parkBlocker", {}).get("object", ""), "park")
    thread.wait_for(entry.get("waitingOn", ""), "notify")
    for owned in entry.get("monitorsOwned", []):
        for lock in filter(None, owned["locks"]):
            thread.hold(lock, thread.frames[int(owned["depth"])])
    return thread


def _timed(threads: list[_Thread], file: File) -> Tables:
    rows = [thread.finished() for thread in threads]
    times = read_times((row["time"] for row in rows), file)
    return {"threads": [row | {"time": time} for row, time in zip(rows, times, strict=True)]}
