"""Node's diagnostic report: the main thread, and each worker thread."""

import re
from datetime import UTC, datetime
from typing import Any

from postmortem.readers.files import File
from postmortem.readers.tables import Tables
from postmortem.readers.threads.model import Thread, table

_START = re.compile(r'\s*\{\s*"header"\s*:\s*\{\s*"(?:reportVersion|event)"')
_FRAME = re.compile(
    r"(?:at )?(?:async )?(?:(?P<function>.*?)(?: \[as \S+\])? \()?(?P<place>.*?)\)?"
)
_FATAL = ("Exception", "FatalError", "OOMError")


def recognises(file: File) -> bool:
    return bool(_START.match(file.head_text)) and '"dumpEventTime' in file.head_text


def parse(file: File) -> Tables:
    report = file.read_json()
    return table([_thread(each) for each in (report, *report.get("workers", ()))], file, "node")


def _thread(report: dict[str, Any]) -> Thread:
    header, script = report["header"], report.get("javascriptStack") or {}
    number, is_thrown = header.get("threadId"), header["trigger"] == "Exception"
    failure = script.get("message") if is_thrown else header["event"]
    row = {
        "snapshot": 1,
        # `dumpEventTime` is local time, though it ends in Z.
        "time": datetime.fromtimestamp(int(header["dumpEventTimeStamp"]) // 1000, UTC).isoformat(),
        "thread": f"worker {number}" if number else "main",
        "thread_id": str(number or 0),
        "process": str(header["processId"]),
        "failure": failure if header["trigger"] in _FATAL else None,
    }
    calls = (_FRAME.fullmatch(text.strip()) for text in script.get("stack", ()) if ":" in text)
    frames = [f"{call['function'] or '(anonymous)'} ({call['place']})" for call in calls if call]
    return Thread(row, [frame.replace("(file://", "(") for frame in frames])
