"""Sessions: how long each has been as it is, and one row for each in a snapshot."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from postmortem.readers.status.fields import Fields
from postmortem.readers.tables import Row

# The fields that hold times: the server's own, and when the state, transaction and session began.
TIMES = ("now", "since", "began", "connected")
_AGES = {"age_s": "since", "transaction_s": "began"}


def timed(
    rows: Sequence[Row], fields: Sequence[Fields], times: Mapping[str, datetime]
) -> Iterator[Row]:
    """Ages count from the server's stated time, or else from the latest that it printed."""

    def printed(names: Iterable[str]) -> list[datetime]:
        texts = (each.texts.get(name, "") for each in fields for name in names)
        return [times[text] for text in texts if text in times]

    now = max(printed(["now"]) or printed(TIMES), default=None)
    for row, each in zip(rows, fields, strict=True):
        ages = {
            age: max((now - start).total_seconds(), 0)
            for age, name in _AGES.items()
            if now and row.get(age) is None and (start := times.get(each.texts.get(name, "")))
        }
        yield row | ages | {"time": now or row["time"]}


def merged(rows: Iterable[Row]) -> list[Row]:
    """A session is printed once for each that blocks it, and again by each command that is run."""
    sessions: dict[object, Row] = {}
    blockers: dict[object, dict[str, None]] = {}
    for row in rows:
        key = (row["snapshot"], row.get("session") or row["line"])
        known = sessions.setdefault(key, {})
        known |= {name: value for name, value in row.items() if known.get(name) is None}
        if known.get("state") == "idle" and row.get("state") == "idle in transaction":
            known["state"] = row["state"]
        if _is_for_a_lock(row) and not _is_for_a_lock(known):
            known["wait"] = row["wait"]
        ids = re.findall(r"\b[1-9]\d*", row.get("waiting_for") or "")
        blockers.setdefault(key, {}).update({n: None for n in ids if n != row.get("session")})
    return [_waiting(session, ",".join(blockers[key])) for key, session in sessions.items()]


def _is_for_a_lock(row: Row) -> bool:
    return (row.get("wait") or "").startswith("lock")


def _waiting(session: Row, blockers: str) -> Row:
    wait = "lock" if blockers and not _is_for_a_lock(session) else session.get("wait")
    return session | {"waiting_for": blockers or None, "wait": wait}
