"""A library's loans. One of its migrations renames a column that the running code still reads."""

import logging
import sqlite3

from tinyserve import serve

log = logging.getLogger("circulation")
schema_log = logging.getLogger("schema")
db = sqlite3.connect(":memory:")
migrations = iter(
    {
        "0041_branch_index": "create index by_branch on loan (branch)",
        "0042_loan_dates": "alter table loan rename column due to due_on",
    }.items()
)


def _migrate(_: int) -> str:
    name, statement = next(migrations)
    db.execute(statement)
    schema_log.info("Applying %s... OK", name)
    return name


def _shelf_order(title: int) -> str:
    return min(f"{title * copy % 997:03}.{copy}" for copy in range(6_000))


def _search(title: int) -> object:
    if title % 7 == 0:
        log.error("MARC record %d has a malformed 008 field", title)
    return _shelf_order(title)


def _renew(loan: int) -> object:
    return db.execute("select due + 21 from loan where id = ?", (loan % 500,)).fetchone()


if __name__ == "__main__":
    db.execute("create table loan (id integer primary key, branch integer, due integer)")
    db.executemany("insert into loan values (?, ?, ?)", ((n, n % 9, n) for n in range(500)))
    serve({"/search": _search, "/renew": _renew, "/admin/migrate": _migrate}, threaded=False)
