"""A transaction as InnoDB prints it, in its list of them or in its account of a deadlock."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from postmortem.readers.files import Line
from postmortem.readers.tables import Row

_OPENING = re.compile(r"(?:---)?TRANSACTION ([^,]+), (?:ACTIVE (?:\(PREPARED\) )?(\d+) sec)?")
_THREAD = re.compile(
    r"(?:MySQL|MariaDB) thread id (\d+),(?: OS thread handle \w+,)? query id \d+(.*)"
)
_ADDRESS = re.compile(r"[\d.]+|[\da-f]*:[\da-f:.]+")
_WAITED = re.compile(r"-+ TRX HAS BEEN WAITING (\d+) (SEC|us|ns)")
_PER_SECOND = {"SEC": 1, "us": 1e6, "ns": 1e9}
_LOCK = re.compile(
    r"(?:TABLE LOCK|RECORD LOCKS space id (\d+) page no (\d+) .*? of) +table "
    r"(?:`[^`]*`\.`|`[^`/]*/)(?P<table>[^`]+)`.*?"
    r" trx id (?P<owner>\w+) lock[ _]mode (?P<mode>.*?)(?P<waits> waiting)?"
)
_RECORD = re.compile(r"Record lock, heap no (\d+)")
_AFTER_THE_QUERY = ("---", "***", "Trx read view", "Trx #rec", "TABLE LOCK", "RECORD LOCKS", "====")


@dataclass
class Lock:
    line: int
    owner: str  # the id of a transaction
    table: str
    mode: str
    granted: bool
    page: tuple[str, str] | None  # none for a lock on the whole table
    records: set[str] = field(default_factory=set)

    def blocks(self, wanted: "Lock") -> bool:
        """Of locks on rows. One on the gap before a row stops inserts, and nothing else."""
        if "insert intention" in wanted.mode:
            clashes = "not gap" not in self.mode
        else:
            clashes = "gap before" not in self.mode and "X" in self.mode[:1] + wanted.mode[:1]
        return clashes and "insert intention" not in self.mode


@dataclass
class Transaction:
    line: int
    id: str
    open_s: float | None
    session: str | None = None
    account: str = ""  # its host, address, user and what it is doing
    query: list[str] = field(default_factory=list)
    waits: bool = False
    waited_s: float | None = None
    locks: list[Lock] = field(default_factory=list)

    def row(self, blockers: Iterable[str | None]) -> Row:
        host, *rest = self.account.split() or [""]
        client = rest.pop(0) if rest and _ADDRESS.fullmatch(rest[0]) else host
        is_running = self.waits or bool(self.query)
        idle = "idle" if self.open_s is None else "idle in transaction"
        return {
            "session": self.session,
            "user": rest[0] if rest else None,
            "client": client or None,
            "state": "active" if is_running else idle,
            "query": "\n".join(self.query) or None,
            "wait": "lock" if self.waits else None,
            "waiting_for": ",".join(dict.fromkeys(filter(None, blockers))) or None,
            "age_s": self.waited_s,
            "transaction_s": self.open_s,
            "line": self.line,
        }


def transactions(lines: Iterable[Line]) -> list[Transaction]:
    """Those of a client. InnoDB's own, and its spare ones, have no thread."""
    found: list[Transaction] = []
    in_query = False
    for number, text in lines:
        if opening := _OPENING.match(text):
            found.append(Transaction(number, opening[1], float(opening[2]) if opening[2] else None))
            in_query = False
        elif not found:
            continue
        elif in_query := in_query and not text.startswith(_AFTER_THE_QUERY):
            found[-1].query.append(text)
        elif thread := _THREAD.match(text):
            found[-1].session, found[-1].account, in_query = thread[1], thread[2], True
        else:
            _add_to_locks(found[-1], number, text)
    return [each for each in found if each.session]


def _add_to_locks(transaction: Transaction, number: int, text: str) -> None:
    if lock := _LOCK.fullmatch(text):
        page = (lock[1], lock[2]) if lock[1] else None
        stated = lock["owner"], lock["table"], lock["mode"], not lock["waits"]
        transaction.locks.append(Lock(number, *stated, page))
    elif (record := _RECORD.match(text)) and transaction.locks:
        transaction.locks[-1].records.add(record[1])
    elif waited := _WAITED.match(text):
        transaction.waited_s = int(waited[1]) / _PER_SECOND[waited[2]]
    transaction.waits |= text.startswith("LOCK WAIT") or "FOR THIS LOCK TO BE GRANTED" in text


def blockers(every: Sequence[Transaction]) -> list[list[str | None]]:
    """For each, the sessions that hold the row it wants. Held locks are printed only on request."""
    held: dict[object, list[tuple[Transaction, Lock]]] = {}
    for each in every:
        for lock in (lock for lock in each.locks if lock.granted):
            for record in lock.records:
                held.setdefault((lock.page, record), []).append((each, lock))
    return [
        [
            holder.session
            for wanted in each.locks
            if not wanted.granted
            for record in sorted(wanted.records)
            for holder, lock in held.get((wanted.page, record), ())
            if holder is not each and lock.blocks(wanted)
        ]
        for each in every
    ]


def lock_rows(every: Sequence[Transaction]) -> list[Row]:
    """A lock may be printed twice, and under a transaction that it is in the way of."""
    sessions = {each.id: each.session for each in every}
    lines: dict[tuple[str | None, str, str, bool], int] = {}
    for each in every:
        for lock in each.locks:
            if session := sessions.get(lock.owner):
                lines.setdefault((session, lock.table, lock.mode, lock.granted), lock.line)
    columns = ("session", "object", "mode", "granted")
    return [dict(zip(columns, lock, strict=True), line=line) for lock, line in lines.items()]
