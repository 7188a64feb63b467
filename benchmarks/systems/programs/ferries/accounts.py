"""Sessions and profiles, kept in Redis."""

import hashlib
import os
import threading
import time
from pathlib import Path

import redis
from common import app, log, work

KEYS = {0: "k-north", 1: "k-south", 2: "k-east"}
UNMIGRATED = range(20, 201, 20)
store = redis.Redis("redis", socket_timeout=3)


@app.get("/sessions/<int:user>")
def session(user):
    work(0.006)
    if user % 3 not in KEYS:
        return {"error": "invalid session"}, 401
    return {"user": user, "visits": store.incr(f"visits:{user}")}


@app.get("/profiles/<int:user>")
def profile(user):
    work(0.015)
    if user in UNMIGRATED:
        raise LookupError(f"customer {user} has no loyalty record")
    return {"user": user, "visits": int(store.get(f"visits:{user}") or 0)}


def rehash():
    """A batch job that waits to be asked. It runs at a low priority, and outside the GIL."""
    os.nice(10)
    while not Path("rehash").exists():
        time.sleep(1)
    log.info("Rehashing stored passwords")
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        hashlib.pbkdf2_hmac("sha256", b"example", b"salt", 200_000)


os.register_at_fork(after_in_child=lambda: threading.Thread(target=rehash, daemon=True).start())
