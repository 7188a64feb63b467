"""Builders of status output. Times are seconds from `writing.START`, as in the logs."""

import csv
import io
from datetime import timedelta
from typing import NamedTuple

from tests.writing import START

NOW = 58


class Session(NamedTuple):
    pid: int
    application: str = "api"
    state: str = "active"
    age_s: float = 0
    query: str = "SELECT 1"
    wait: str = ""
    blocked_by: str = ""


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header.split(), *rows])
    return text.getvalue()


def stamp(at):
    return f"{START + timedelta(seconds=at):%Y-%m-%d %H:%M:%S.%f}+00"


def activity(*sessions, folder="postgres"):
    header = """now pid application_name state wait_event_type wait_event xact_start query_start
    blocked_by query"""
    rows = (
        [
            *(stamp(NOW), each.pid, each.application, each.state, *each.wait.partition(" ")[::2]),
            *("" if each.state == "idle" else stamp(NOW - each.age_s), stamp(NOW - each.age_s)),
            *(f"{{{each.blocked_by}}}", each.query),
        ]
        for each in sessions
    )
    return {f"{folder}/activity.csv": as_csv(header, rows)}


IMPORT = Session(7, "import", "idle in transaction", 30, "UPDATE stock SET n = 0")


def waiters(count, age_s, behind="7", query="UPDATE stock SET n = n - 1 WHERE id = 3"):
    return [Session(100 + n, "api", "active", age_s, query, "Lock", behind) for n in range(count)]


def left_open(count, age_s):
    query = "SELECT rate FROM taxes WHERE id = 4"
    return [Session(100 + n, "api", "idle in transaction", age_s, query) for n in range(count)]


HISTORY = "SELECT * FROM orders WHERE buyer = $1"


def totals(history_ms=1, others_ms=1, history_calls=200, query=HISTORY):
    """Totals that run on from the baseline's, in which every call took a millisecond."""

    def listed(*gained):
        others = (f"SELECT * FROM {name}" for name in ("carts", "users", "prices"))
        rows = [(query, 5000 + gained[0], 5000 + gained[1])]
        rows += [(other, 5000 + gained[2], 5000 + gained[3]) for other in others]
        return as_csv("query calls total_exec_time", [*rows, ("ANALYZE", 1, 310.52)])

    now = listed(history_calls, history_calls * history_ms, 50, 50 * others_ms)
    return {"baseline/postgres/top.csv": listed(0, 0, 0, 0), "postgres/top.csv": now}


def slowlog(*calls):
    """From (when it ended, seconds, command)."""
    entries = (
        f"{number}) 1) (integer) {number}\n   2) (integer) {int(START.timestamp() + at)}\n"
        f"   3) (integer) {int(1e6 * seconds)}\n   4) "
        + "      ".join(f'{n}) "{word}"\n' for n, word in enumerate(command.split(), 1))
        + '   5) "10.0.0.2:5000"\n   6) ""\n'
        for number, (at, seconds, command) in enumerate(calls, 1)
    )
    return {"redis/slowlog.txt": "".join(entries)}


def descriptors(count, name, kind="IPv4", limit=256):
    """`name` is lsof's last two columns, with `{}` for a number."""
    names = ["TCP *:8000 (LISTEN)", *(name.format(40000 + n) for n in range(count))]
    cells = ((fd, kind if fd else "IPv4", *each.split(" ", 1)) for fd, each in enumerate(names))
    rows = (
        f"api       41  app {c[0]:>4}u {c[1]:>5}    0,9      0t0 {c[2]:>5} {c[3]}\n" for c in cells
    )
    return {
        "api/lsof.txt": "COMMAND  PID USER    FD  TYPE DEVICE SIZE/OFF  NODE NAME\n"
        + "".join(rows),
        "api/metrics.txt": f"# TYPE process_max_fds gauge\nprocess_max_fds {limit}\n",
    }


def environment(**changed):
    usual = {"PORT": 8000, "TAX_TABLE": "eu_2030", "DB_POOL_SIZE": 20, "THEME": "dark"}
    return "".join(f"{key}={value}\n" for key, value in (usual | changed).items())


def environments(**changed):
    return {"baseline/api/api.env": environment(), "api/api.env": environment(**changed)}


def disks(*rows):
    """From (device, percent used, mount)."""
    lines = (
        f"{d:<12} 1000000 {10000 * p:>8} {10000 * (100 - p):>9} {p:>3}% {m}\n" for d, p, m in rows
    )
    return "Filesystem 1K-blocks     Used Available Use% Mounted on\n" + "".join(lines)


def committing(age_s, wait="IPC SyncRep"):
    return [Session(100 + n, age_s=age_s, query="COMMIT", wait=wait) for n in range(6)]


def lookups(hits, misses):
    """Counters that ran on from the baseline's."""
    info = "redis_version:7.0.15\nkeyspace_hits:{}\nkeyspace_misses:{}\n"
    return {
        "baseline/redis/info.txt": info.format(900_000, 40_000),
        "redis/info.txt": info.format(900_000 + hits, 40_000 + misses),
    }
