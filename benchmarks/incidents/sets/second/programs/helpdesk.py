"""Support tickets. A merge that meets a closed ticket never gives its connection back."""

import difflib
import logging
import queue
import sqlite3

from tinyserve import serve

log = logging.getLogger("desk.views")
pool_log = logging.getLogger("desk.pool")
POOL_SIZE = 6
idle: queue.Queue[sqlite3.Connection] = queue.Queue()


def _checkout() -> sqlite3.Connection:
    try:
        return idle.get(timeout=0.5)
    except queue.Empty:
        raise TimeoutError(f"pool limit of size {POOL_SIZE} reached, timeout 0.5") from None


def _merge_tickets(ticket: int) -> object:
    connection = _checkout()
    (closed,) = connection.execute("select ? % 4 > 0", (ticket,)).fetchone()
    if closed:
        log.warning("Merge of ticket %d abandoned: target is closed", ticket)
        return "unchanged"
    idle.put(connection)
    return "merged"


def _similar_subjects(ticket: int) -> list[str]:
    return difflib.get_close_matches(f"printer {ticket}", [f"print job {n}" for n in range(150)])


def _show_ticket(ticket: int) -> object:
    if ticket % 12 == 0:
        log.error("Avatar of requester %d could not be fetched", ticket)
    connection = _checkout()
    try:
        row = connection.execute("select ?", (ticket,)).fetchone()
    finally:
        idle.put(connection)
    return row, _similar_subjects(ticket)


def _health(_: int) -> str:
    pool_log.info("Pool status: size=%d checked_out=%d", POOL_SIZE, POOL_SIZE - idle.qsize())
    return "up"


if __name__ == "__main__":
    for _ in range(POOL_SIZE):
        idle.put(sqlite3.connect(":memory:", check_same_thread=False))
    serve({"/ticket": _show_ticket, "/merge": _merge_tickets, "/health": _health})
