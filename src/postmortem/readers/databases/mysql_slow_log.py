"""The slow query log of MySQL, MariaDB and Percona Server."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from postmortem.readers.files import CUT_SHORT, File, Line
from postmortem.readers.printed import printed_lines
from postmortem.readers.tables import Row, Tables
from postmortem.readers.times.clocks import read_times

HINT = ("# Query_time: ",)
MARKER = re.compile(rb"# Query_time: [\d.]+ +Lock_time: ")

_OPENING_LINES = 8  # in which a prompt or the tail of an entry may stand
_BANNER = re.compile(
    r"\S.*, Version: .* started with:|Tcp port: \d+ .*|Time\s+Id Command\s+Argument"
)
_HEADER = re.compile(r"# (Time|User@Host|Query_time): ")
_ORDER = ("Time", "User@Host", "Query_time")
_FIGURE = re.compile(r"\b(\w+): +(\d+(?:\.\d+)?)(?!\S)")
_ACCOUNT = re.compile(r"# User@Host: [^\[]*\[([^\]]*)\] @ +([^\s\[]*) *\[([^\]]*)\]")
_CONTEXT = re.compile(r"use \S+;|SET (?:\w+=\d+,)*timestamp=(\d+(?:\.\d+)?);")


@dataclass
class _Entry:
    line: int
    stated_time: str | None  # given only when it has changed since the last entry
    headers: list[str] = field(default_factory=list)
    timestamp: float | None = None
    statement: list[Line] = field(default_factory=list)

    def add(self, number: int, text: str) -> None:
        if self.statement:
            self.statement.append((number, text))
        elif context := _CONTEXT.fullmatch(text):
            self.timestamp = float(context[1]) if context[1] else self.timestamp
        elif text.startswith("#") and not text.startswith("# administrator command"):
            self.headers.append(text)
        elif text:
            self.statement.append((number, text.removeprefix("# ")))


def recognises(file: File) -> bool:
    """The general log has the same banner, and other lines under it."""
    lines = list(filter(None, map(str.strip, file.head_text.split("\n", 100)[:100])))
    others = [line for line in lines if not _BANNER.fullmatch(line)]
    if len(others) < len(lines) and all(line.startswith(("$", "#")) for line in others):
        return True
    headers = sum(bool(_HEADER.match(line)) for line in others)
    opens = any(map(_HEADER.match, others[:_OPENING_LINES]))
    return opens and headers > 1 and bool(MARKER.search(file.head_text.encode()))


def parse(file: File) -> Tables:
    entries = list(_entries(printed_lines(file, MARKER)))
    stated = read_times((None if each.timestamp else each.stated_time for each in entries), file)
    rows = [_row(entry, time) for entry, time in zip(entries, stated, strict=True)]
    partial = [entry.line for entry, row in zip(entries, rows, strict=True) if not row]
    file.skip(partial, "an entry without its timing or its statement")
    if rows and rows[-1] and not any(text.endswith(";") for _, text in entries[-1].statement):
        file.note(CUT_SHORT)
    return {"queries": list(filter(None, rows))}


def _entries(lines: Iterable[Line]) -> Iterator[_Entry]:
    entry, time, rank = None, None, len(_ORDER)
    for number, written in lines:
        text = written.strip()
        if header := _HEADER.match(text):
            time = text[header.end() :] if header[1] == "Time" else time
            if _ORDER.index(header[1]) <= rank:
                yield from filter(None, [entry])
                entry = _Entry(number, time)
            rank = _ORDER.index(header[1])
        if entry and not _BANNER.fullmatch(text):
            entry.add(number, text)
    yield from filter(None, [entry])


def _row(entry: _Entry, stated: datetime | None) -> Row | None:
    headers = "\n".join(entry.headers)
    figures, account = dict(_FIGURE.findall(headers)), _ACCOUNT.search(headers)
    if "Query_time" not in figures or not entry.statement:
        return None
    texts = [text for _, text in entry.statement if text]
    # In a container's output, other lines may follow the statement's last.
    end = max((at + 1 for at, text in enumerate(texts) if text.endswith(";")), default=None)
    columns = {"rows": "Rows_sent", "rows_examined": "Rows_examined", "lock_s": "Lock_time"}
    return {
        "time": datetime.fromtimestamp(entry.timestamp, UTC) if entry.timestamp else stated,
        "query": "\n".join(texts[:end]).removesuffix(";"),
        "calls": 1,
        "total_s": float(figures["Query_time"]),
        **{column: float(figures[name]) for column, name in columns.items() if name in figures},
        "session": figures.get("Thread_id") or figures.get("Id"),
        "user": (account and account[1]) or None,
        "client": (account and (account[3] or account[2])) or None,
        "line": entry.statement[0][0],
    }
