"""Search suggestions. A periodic compaction holds the lock that every query needs."""

import logging
import random
import threading
import time
from collections.abc import Callable

from tinyserve import serve

log = logging.getLogger("suggest")
jobs = logging.getLogger("suggest.jobs")
index_lock = threading.Lock()
terms = [f"term{random.randrange(10**6)}" for _ in range(20_000)]


def _compact_index() -> None:
    jobs.info("Index compaction started")
    with index_lock:
        for _ in range(70):
            random.shuffle(terms)
            terms.sort()
    jobs.info("Index compaction finished")


def _flush_counters() -> None:
    jobs.info("Flushed usage counters")


def _every(interval_s: float, job: Callable[[], None]) -> None:
    while True:
        time.sleep(interval_s)
        job()


def _complete(query: int) -> object:
    if query % 22 == 0:
        log.error("Spelling dictionary has no entry for locale %d", query % 90)
    prefix = f"term{query % 100}"
    with index_lock:
        return sum(term.startswith(prefix) for term in terms)


if __name__ == "__main__":
    threading.Thread(target=_every, args=(2.4, _compact_index)).start()
    threading.Thread(target=_every, args=(1.3, _flush_counters)).start()
    serve({"/complete": _complete})
