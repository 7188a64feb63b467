"""The middle ticketing service: it hides a failing upstream until its last answer is too old."""

import logging
import time
from dataclasses import dataclass
from urllib.request import urlopen

from tinyserve import serve, settings

log = logging.getLogger("boxoffice")


@dataclass
class _Availability:
    seats: int = 0
    fetched: float = 0

    def offer(self, show: int) -> object:
        if show % 20 == 0:
            log.error("Promotion code %d has expired", show)
        try:
            with urlopen(f"http://127.0.0.1:{settings['upstream']}/seats?id={show}") as reply:
                self.seats, self.fetched = int(reply.read()), time.monotonic()
        except OSError:
            if time.monotonic() - self.fetched > 1.5:
                raise
        return max(price * show % 97 for price in range(self.seats))


if __name__ == "__main__":
    serve({"/offer": _Availability().offer})
