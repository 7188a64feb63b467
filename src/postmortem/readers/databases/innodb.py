"""`SHOW ENGINE INNODB STATUS`: the transactions, the last deadlock, and a few numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from postmortem.knowledge.status import built_in
from postmortem.readers.databases.innodb_transactions import (
    Transaction,
    blockers,
    lock_rows,
    transactions,
)
from postmortem.readers.files import CUT_SHORT, File, Line
from postmortem.readers.printed import printed_lines
from postmortem.readers.status import rows
from postmortem.readers.status.outputs import outputs
from postmortem.readers.tables import Row, Tables
from postmortem.readers.times.clocks import read_times

TABLES = ("sessions", "locks", "metrics", "config", "queries")
HINT = ("INNODB MONITOR OUTPUT",)
MARKER = re.compile(rb"\w INNODB MONITOR OUTPUT")

_OPENING_LINES = 12  # a prompt, and the client's own headings
_TITLE = re.compile(r"(.{0,60}) INNODB MONITOR OUTPUT")
_END, _DEADLOCK, _TRANSACTIONS = "END OF", "LATEST DETECTED DEADLOCK", "TRANSACTIONS"
_HEADING = re.compile(r"[A-Z][A-Z /]+")
_TIME = re.compile(r"\d{4}-\d\d-\d\d [\d:]{8}|\d{6} +[\d:]{7,8}")
_LOGGED = re.compile(r"\[(?:Note|System|Warning|ERROR)\]")
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}
_NUMBERS = re.compile(
    r"History list length (?P<history_list_length>\d+)$"
    r"|Buffer pool size +(?P<buffer_pool_pages>\d+)$"
    r"|Free buffers +(?P<free_buffers>\d+)$"
    r"|Modified db pages +(?P<modified_pages>\d+)$"
    r"|Pending reads +(?P<pending_reads>\d+)$"
    r"|Buffer pool hit rate (?P<buffer_pool_hits_per_thousand>\d+) /"
    r"|\d+ queries inside InnoDB, (?P<queries_in_queue>\d+) "
)

Sections = dict[str, list[Line]]


def recognises(file: File) -> bool:
    """An error log may hold the same output, but further down."""
    opening = enumerate(file.head_text.split("\n", 4 * _OPENING_LINES)[: 4 * _OPENING_LINES], 1)
    texts = [text for _, text in _lines(opening)][:_OPENING_LINES]
    start = next((at for at, text in enumerate(texts) if _opens(text)), None)
    return start is not None and not any(_LOGGED.search(t) for t in texts[:start])


def parse(file: File) -> Tables:
    statuses = list(_statuses(_lines(printed_lines(file, MARKER))))
    if not statuses[-1].get(f"{_END} INNODB MONITOR OUTPUT"):
        file.note(CUT_SHORT)
    if any(
        text == "... truncated..." for each in statuses for _, text in each.get(_TRANSACTIONS, ())
    ):
        file.note("the server left out some of the transactions")
    stamps = [_stamp(each.get(name, ())) for each in statuses for name in (_DEADLOCK, "")]
    times = read_times(stamps, file).to_list()
    tables = _beside_it(file)
    earlier = max((row["snapshot"] for row in tables["sessions"]), default=0)
    for number, (time, found, sessions) in enumerate(_snapshots(statuses, times), earlier + 1):
        tables["sessions"] += [row | {"snapshot": number, "time": time} for row in sessions]
        tables["locks"] += [row | {"snapshot": number} for row in lock_rows(found)]
    for status, time in zip(statuses, times[1::2], strict=True):
        tables["metrics"] += [row | {"time": time} for row in _numbers(status)]
    return tables


def _beside_it(file: File) -> dict[str, list[Row]]:
    """What else one call of the client printed, such as the process list."""
    around, is_inside = [], False
    for number, text in () if _LOGGED.search(file.head_text) else file.lines():
        if HINT[0] in text:
            is_inside = f"{_END} {HINT[0]}" not in text
        elif not is_inside:
            around.append((number, text))
    printed, _ = outputs(around, [built_in()["mysql"]])
    return rows.tables([each for each in printed if each.status], file)


def _lines(numbered: Iterable[Line]) -> Iterator[Line]:
    """In a pipe, the client writes it all on one line."""
    for number, line in numbered:
        if "INNODB MONITOR OUTPUT\\n" in line:
            line = re.sub(r"\\([nt\\])", lambda escape: _ESCAPES[escape[1]], line)
        yield from ((number, text) for text in map(str.strip, line.split("\n")) if text)


def _opens(text: str) -> bool:
    return bool(_TITLE.fullmatch(text)) and not text.startswith(_END)


def _statuses(lines: Iterable[Line]) -> Iterator[Sections]:
    """Each capture's lines by their heading. Its title comes under none."""
    sections: Sections = {}
    section: list[Line] = []
    above = ""
    for number, text in lines:
        if _opens(text):
            yield from filter(None, [sections])
            sections = {"": (section := [])}
        elif sections and not above.strip("-") and _HEADING.fullmatch(text):
            section = sections.setdefault(text, [])
        section.append((number, text))
        above = text
    yield sections


def _stamp(section: Sequence[Line]) -> str | None:
    return next((found[0] for _, text in section[:3] if (found := _TIME.match(text))), None)


def _snapshots(
    statuses: Sequence[Sections], times: Sequence[datetime | None]
) -> Iterator[tuple[datetime | None, list[Transaction], list[Row]]]:
    """A deadlock stays in every capture until there is another."""
    seen = set()
    for status, deadlocked, now in zip(statuses, times[::2], times[1::2], strict=True):
        cycle = transactions(status.get(_DEADLOCK, ()))
        if len(cycle) > 1 and (known := (deadlocked, cycle[0].id)) not in seen:
            seen.add(known)
            following = zip(cycle, [*cycle[1:], cycle[0]], strict=True)
            rows = [each.row([holder.session]) for each, holder in following]
            yield deadlocked, cycle, [row | {"state": "deadlocked", "wait": "lock"} for row in rows]
        if found := transactions(status.get(_TRANSACTIONS, ())):
            yield now, found, list(map(Transaction.row, found, blockers(found)))


def _numbers(status: Sections) -> list[Row]:
    """The totals come first, and then the same for each buffer pool."""
    rows: dict[str | None, Row] = {}
    for number, text in (line for section in status.values() for line in section):
        if (found := _NUMBERS.match(text)) and (name := found.lastgroup):
            row = {"metric": f"innodb_{name}", "value": float(found[name]), "line": number}
            rows.setdefault(name, row)
    return list(rows.values())
