"""`jcmd PID Thread.dump_to_file -format=json`, which lists virtual threads too."""

import re
from typing import Any

from postmortem.readers.files import File
from postmortem.readers.tables import Tables
from postmortem.readers.threads.model import Thread, table


def recognises(file: File) -> bool:
    return bool(re.match(r'\s*\{\s*"threadDump"\s*:', file.head_text))


def parse(file: File) -> Tables:
    dump = file.read_json()["threadDump"]
    entries = [entry for container in dump["threadContainers"] for entry in container["threads"]]
    return table([_thread(entry, dump.get("time")) for entry in entries], file)


def _thread(entry: dict[str, Any], time: str | None) -> Thread:
    row = {"snapshot": 1, "time": time, "thread": entry["name"], "thread_id": str(entry["tid"])}
    thread = Thread(row | {"state": entry.get("state")}, list(entry["stack"]))
    parked = entry.get("parkBlocker") or {}
    thread.wait_for(entry.get("blockedOn") or "", "monitor")
    thread.wait_for(parked.get("object") or "", "park")
    thread.wait_for(entry.get("waitingOn") or "", "notify")
    thread.owner_id = str(parked.get("owner") or "")
    frames = dict(enumerate(thread.frames))  # a monitor that native code took has no frame
    for owned in entry.get("monitorsOwned") or []:
        for lock in filter(None, owned["locks"]):
            thread.hold(lock, frames.get(int(owned["depth"]), ""))
    return thread
