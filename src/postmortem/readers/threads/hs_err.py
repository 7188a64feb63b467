"""`hs_err_pid*.log`, which a JVM writes as it dies. Only the thread at fault has a stack there."""

import re
from itertools import takewhile

from postmortem.readers.files import File
from postmortem.readers.tables import Tables
from postmortem.readers.threads.model import Thread, opens_with, table

_START = re.compile(
    r"# (?:A fatal error has been detected by|There is insufficient memory for) the Java Runtime"
)
_PROCESS = re.compile(r"\bpid=(\d+)")
_TIME = re.compile(r"(?m)^\s*[Tt]ime: (.*?\d{4}(?: \w+)?) +elapsed time")
_THREAD = re.compile(r'Current thread \(\w+\): +\w+(?: "(.*?)")?')
_LISTED = re.compile(r"[jJvVCA] ")
_JAVA = re.compile(r"[jJ] +(?:\d+%? +)?(?:[cC][12] +|jvmci +)? *([\w$.<>/+]+)\(")
_NATIVE = re.compile(r"[CV] +\[(?P<library>[^\]+]+)\+0x\w+\](?: +(?P<function>[^(+]+))?")


def recognises(file: File) -> bool:
    """The same lines open the short notice on standard output, which is a log's."""
    return opens_with(file, _START) and "An error report file" not in file.head_text[:4000]


def parse(file: File) -> Tables:
    text = file.read_text()
    lines = [line.strip() for line in text.split("\n")]
    start = next((at for at, line in enumerate(lines) if _START.match(line)), 0)
    thread, process, time = (each.search(text) for each in (_THREAD, _PROCESS, _TIME))
    row = {
        "snapshot": 1,
        "thread": (thread and thread[1]) or "a native thread",
        "process": process and process[1],
        "time": time and time[1],
        "failure": _failure([line.lstrip("# ") for line in lines[start : start + 10] if line]),
        "line": start + 1,
    }
    native = _frames(lines, "Native frames:") or _frames(lines, "# Problematic frame:")
    java = _frames(lines, "Java frames:")
    # The native list often ends where Java begins.
    frames = [*takewhile(lambda frame: frame not in java[:1], native), *java]
    return table([Thread(row, frames)], file, "jvm")


def _failure(notice: list[str]) -> str:
    if "insufficient memory" in notice[0]:
        return " ".join(notice[:2])
    said = (re.sub(r"(?: \(0x\w+\))?(?: at pc=|, pid=).*", "", line) for line in notice[2:])
    return ": ".join(takewhile(bool, said)) or "a fatal error"


def _frames(lines: list[str], heading: str) -> list[str]:
    start = next((at for at, line in enumerate(lines) if line.startswith(heading)), len(lines))
    below = filter(None, (line.lstrip("# ") for line in lines[start + 1 :]))
    listed = takewhile(_LISTED.match, below)
    return list(filter(None, map(_frame, listed)))


def _frame(line: str) -> str | None:
    if native := _NATIVE.match(line):
        return f"{(native['function'] or '?').strip()} ({native['library']})"
    return java[1] if (java := _JAVA.match(line)) else None
