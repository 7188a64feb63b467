"""`py-spy dump`, as text or JSON. A file may hold many processes, and each of them many times."""

import json
import re
from collections.abc import Iterator
from typing import Any

from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.printed import printed_lines
from postmortem.readers.tables import Tables
from postmortem.readers.texts import TOO_DEEP, nests_too_deep
from postmortem.readers.threads.model import Rounds, Thread, opens_with, table

MARKER = re.compile(rb"Thread (?:0x)?[0-9A-Fa-f]+ \((?:idle|active|gil)[+)]")
HINT = (" (idle)", " (active)", " (active+gil)")

_PROCESS = re.compile(r"Process (\d+): .*")
_THREAD = re.compile(
    r'Thread (?P<id>(?:0x)?[0-9A-Fa-f]+) \((?P<state>idle|active|gil)[^)]*\)(?:: "(?P<name>.*)")?'
)
_FRAME = re.compile(
    r"[^\s:]+(?:::\S+)* \([^\"']*\)"
)  # a local variable's name has a colon after it
_JSON = re.compile(r'(?:[^\n{]{0,200}\n){0,4}?\s*\[\s*\{\s*"pid"\s*:\s*\d+,\s*"thread_id"')
_LIST = re.compile(r'\[\s*\{\s*"pid"')


def recognises(file: File) -> bool:
    return opens_with(file, _PROCESS) and bool(MARKER.search(file.head_text.encode()))


def parse(file: File) -> Tables:
    rounds, process = Rounds(), None
    current: Thread | None = None
    for number, line in printed_lines(file, MARKER):
        text = line.strip()
        if heading := _PROCESS.fullmatch(text):
            current, process = None, heading[1]
        elif heading := _THREAD.fullmatch(text):
            row = {"thread": heading["name"] or f"Thread {heading['id']}", "line": number}
            row |= {"thread_id": heading["id"], "state": heading["state"], "process": process}
            native = int(heading["id"]) if heading["id"].isdigit() else None
            current = rounds.add(row | {"native_id": native})
        elif current and line[:1].isspace() and _FRAME.fullmatch(text):
            current.frames.append(text)
    return table(rounds.threads, file, "python")


def is_json(file: File) -> bool:
    return bool(_JSON.match(file.head_text))


def parse_json(file: File) -> Tables:
    rounds = Rounds()
    for entry in _entries(file):
        row = {
            "thread": entry.get("thread_name") or f"Thread {entry['thread_id']:#x}",
            "thread_id": str(entry["thread_id"]),
            "native_id": entry.get("os_thread_id"),
            "process": str(entry["pid"]),
            "state": "active" if entry["active"] else "idle",
        }
        rounds.add(row).frames += map("{name} ({filename}:{line})".format_map, entry["frames"])
    return table(rounds.threads, file, "python")


def _entries(file: File) -> Iterator[dict[str, Any]]:
    """A loop over the workers appends a list for each."""
    text, end = file.read_text(), 0
    if nests_too_deep(text):
        raise file.error(TOO_DEEP)
    while start := _LIST.search(text, end):
        try:
            entries, stop = json.JSONDecoder().raw_decode(text, start.start())
        except json.JSONDecodeError:
            if not end:
                raise
            file.note(CUT_SHORT)
            return
        end = stop
        yield from entries
