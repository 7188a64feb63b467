"""MongoDB's `currentOp` and `serverStatus`, as JSON or as its shells print them."""

import re
from datetime import datetime

from postmortem.readers.config import shapes
from postmortem.readers.config.tree import Node
from postmortem.readers.databases.logged_statements import OF_THE_DRIVER
from postmortem.readers.files import File
from postmortem.readers.metrics import status_documents
from postmortem.readers.tables import Row, Tables
from postmortem.readers.times.clocks import read_times

_OPERATIONS = re.compile(
    r'\s*(?:\{\s*"?inprog"? ?:\s*\[|\[\s*\{(?s:.{0,4000}?)\bcurrentOpTime"? ?:)'
)
_STATUS = re.compile(r"""\s*\{(?s:.{0,2000}?)\bprocess"? ?: ?["'][^"'\n]*mongo[ds]\b""")
_OPENING_CHARACTERS = 8000


def is_operations(file: File) -> bool:
    return bool(_OPERATIONS.match(shapes.bare(file.head_text[:_OPENING_CHARACTERS])))


def is_status(file: File) -> bool:
    opening = shapes.bare(file.head_text[:_OPENING_CHARACTERS])
    return bool(_STATUS.match(opening)) and "uptimeMillis" in opening


def parse_operations(file: File) -> Tables:
    rows: list[Row] = []
    for snapshot, root in enumerate(status_documents.trees_of(file), 1):
        operations = [node for node in root.children if node.name in ("inprog", "")]
        times = _times([each.child("currentOpTime") for each in operations], file)
        moment = {"snapshot": snapshot, "time": max(filter(None, times), default=None)}
        rows += [row | moment for row in map(_session, operations) if row["session"]]
    return {"sessions": rows}


def parse_status(file: File) -> Tables:
    roots = status_documents.trees_of(file)
    times = _times([root.child("localTime") for root in roots], file)
    return {
        "metrics": [
            row | {"time": time}
            for root, time in zip(roots, times, strict=True)
            for row in status_documents.numbers(root, file)
        ]
    }


def _times(nodes: list[Node | None], file: File) -> list[datetime | None]:
    return read_times(map(_plain, nodes), file).to_list()


def _plain(node: Node | None) -> str | None:
    """Extended JSON wraps a value in its type, as in `{"$numberLong": "5"}`."""
    while node and node.children and node.children[0].name.startswith("$"):
        node = node.children[0]
    return node.value if node else None


def _at(node: Node | None, *path: str) -> str | None:
    for name in path:
        node = node and node.child(name)
    return _plain(node)


def _seconds(microseconds: str | None) -> float | None:
    return int(microseconds) / 1e6 if microseconds and microseconds.isdigit() else None


def _session(operation: Node) -> Row:
    """Its id is the one that `killOp` takes, or else that of its connection."""
    open_s = _seconds(_at(operation, "transaction", "timeOpenMicros"))
    idle = "idle in transaction" if operation.child("transaction") else "idle"
    # The server's own threads, and the drivers' long polls for its state, are active for ever.
    is_polling = bool(_at(operation, "command", "maxAwaitTimeMS"))
    client = _at(operation, "client") or _at(operation, "client_s")
    is_active = _at(operation, "active") == "true" and client and not is_polling
    command, namespace = operation.child("command"), _at(operation, "ns") or ""
    return {
        "session": _at(operation, "opid")
        or _at(operation, "connectionId")
        or _at(operation, "desc"),
        "user": _at(operation, "effectiveUsers", "user"),
        "application": _at(operation, "appName") or (None if client else _at(operation, "desc")),
        "client": client,
        "database": namespace.partition(".")[0] or None,
        "state": "active" if is_active else idle,
        "query": f"{namespace} {_spelt(command)}".strip() if command and command.children else None,
        "wait": "lock" if _at(operation, "waitingForLock") == "true" else None,
        "age_s": _seconds(_at(operation, "microsecs_running"))
        or _seconds(_at(operation, "transaction", "timeInactiveMicros")),
        "transaction_s": open_s,
        "line": operation.line,
    }


def _spelt(node: Node) -> str:
    if node.value is not None:
        return f'"{node.value}"' if " " in node.value else node.value
    members = (each for each in node.children if each.name not in OF_THE_DRIVER)
    return "{" + ", ".join(f"{each.name}: {_spelt(each)}" for each in members) + "}"
