"""Order events. One that cannot be decoded is retried for ever, and all the rest wait behind it."""

import hashlib
import itertools
import logging
import threading
import time
from collections import deque

from tinyserve import serve

log = logging.getLogger("intake")
consumer_log = logging.getLogger("consumer")
offsets = itertools.count(88_000)
topic: deque[tuple[int, bytes]] = deque()


def _publish(order: int, encoding: str) -> object:
    if order % 9 == 0:
        log.error("VAT number on order %d was not confirmed by the registry", order)
    topic.append((next(offsets), f"{order};Käse".encode(encoding)))
    return _sign_receipt(order)


def _sign_receipt(order: int) -> str:
    digest = str(order).encode()
    for _ in range(6_000):
        digest = hashlib.sha256(digest).digest()
    return digest.hex()


def _decode_order(payload: bytes) -> list[str]:
    return payload.decode().split(";")


def _consume() -> None:
    while True:
        time.sleep(0.15)
        while topic:
            offset, payload = topic[0]
            try:
                _decode_order(payload)
            except ValueError as error:
                consumer_log.warning("Seeking back to offset %d: %s", offset, error)
                break
            topic.popleft()
            consumer_log.info("Committed offset %d", offset)


def _report_lag() -> None:
    while True:
        time.sleep(1)
        consumer_log.info("Group packing has lag=%d", len(topic))


if __name__ == "__main__":
    for task in _consume, _report_lag:
        threading.Thread(target=task).start()
    serve({"/order": lambda n: _publish(n, "utf-8"), "/edi": lambda n: _publish(n, "cp1252")})
