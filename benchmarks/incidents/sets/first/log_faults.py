"""Faults for which logs are the only evidence."""

import sqlite3
import time
from contextlib import closing

from ...harness.case import fault
from ...harness.host import rotate
from ...harness.load import traffic
from ...harness.recording import Recording
from ...harness.window import Window, after


@fault(
    "A settings reload cut clock_skew_s from 30 to 3, so most assertions are rejected as stale.",
    culprit=["clock_skew_s"],
    decoys=["Wrong password", "legacy cipher", "banner"],
)
def signin(rec: Recording) -> None:
    """Record a bad change of settings that follows a harmless one."""
    app = rec.python("signin.py", layout="syslog", log_file="auth.log", clock_skew_s=30, banner="a")
    harmless = after(2.5, lambda _: app.reload(banner="b"))
    harmful = after(7, lambda _: app.reload(clock_skew_s=3))
    rec.observe("", 12, traffic(app, "/login", 40), harmless, harmful)


@fault(
    "The periodic index compaction holds the index lock, and every query waits until it ends.",
    culprit=["(?i)compaction", "compact_index"],
    decoys=["usage counters", "Spelling dictionary"],
)
def suggest(rec: Recording) -> None:
    """Record a periodic job that stalls requests, in a rotated log."""
    app = rec.python("suggest.py", layout="json", log_file="suggest.jsonl")
    rec.observe("", 12, traffic(app, "/complete", 35))
    rotate(rec.folder / "suggest.jsonl", 4)


@fault(
    "The seatmap service's database is locked by another process; boxoffice and frontdoor fail "
    "after it.",
    culprit=["database is locked", "seatmap", "free_seats", "/seats"],
    decoys=["Offer call failed", "could not be rendered", "Consent cookie", "Promotion code"],
)
def tickets(rec: Recording) -> None:
    """Record three services, of which the one furthest from the user fails first."""
    seats = rec.python("seatmap.py", source="seatmap", layout="python")
    office = rec.python("boxoffice.py", source="boxoffice", layout="logfmt", upstream=seats.port)
    door = rec.python(
        "frontdoor.py", source="frontdoor", layout="json", upstream=office.port, access_log=True
    )

    def lock_database(window: Window) -> None:
        with closing(sqlite3.connect(seats.home / "seats.db")) as db:
            db.execute("begin exclusive")
            time.sleep(window.remaining_s)

    rec.observe("baseline", 5, traffic(door, "/show", 20))
    rec.observe("incident", 9, traffic(door, "/show", 14), after(3, lock_database))
