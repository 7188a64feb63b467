"""The last of three ticketing services: it reads seats from a database file."""

import logging
import sqlite3
from contextlib import closing

from tinyserve import serve

log = logging.getLogger("seatmap.store")


def _free_seats(show: int) -> object:
    if show % 33 == 0:
        log.warning("Venue %d has no accessibility plan", show % 70)
    with closing(sqlite3.connect("seats.db", timeout=0.1)) as db:
        sold = db.execute("select count(*) from sold where show = ?", (show,)).fetchone()[0]
    return sum(seat % 7 > 0 for seat in range(15_000)) - sold


if __name__ == "__main__":
    with closing(sqlite3.connect("seats.db")) as setup:
        setup.execute("create table sold (show integer)")
    serve({"/seats": _free_seats})
