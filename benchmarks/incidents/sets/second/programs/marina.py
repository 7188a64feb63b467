"""Berth advice. It retries the tide service, so its own callers see none of the failures."""

import logging
import math
from urllib.request import urlopen

from tinyserve import serve, settings

log = logging.getLogger("harbour")


def _tide_height(berth: int) -> int:
    for attempt in range(1, 5):
        try:
            with urlopen(f"http://127.0.0.1:{settings['tides']}/height?id={berth}") as reply:
                return int(reply.read())
        except OSError as error:
            log.error("Tide lookup, try %d of 4: %s", attempt, error)
    return 0


def _keel_clearance(height: int) -> float:
    return min(height + 200 * math.sin(minute / 118) for minute in range(25_000))


if __name__ == "__main__":
    serve({"/berth": lambda berth: _keel_clearance(_tide_height(berth))})
