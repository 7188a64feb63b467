"""Hive scales. A long export runs again and again, beside the requests and not in their way."""

import logging
import math
import threading
import time

from tinyserve import serve

log = logging.getLogger("apiary")


def _export_season() -> None:
    for batch in range(100):
        time.sleep(1.6)
        log.info("Season export %d started", batch)
        time.sleep(1.2)
        log.info("Season export %d done in 1200 ms", batch)


def _hum_pitch(hive: int) -> float:
    return sum(math.sin(hive + sample / 40) for sample in range(15_000))


def _weigh(hive: int) -> object:
    if hive % 10 == 0:
        log.error("Scale under hive %d timed out, last weight kept", hive % 200)
    if hive % 79 == 1:
        log.warning("Hive %d may be about to swarm", hive % 200)
    if hive % 103 == 2:
        log.info("Super added to hive %d", hive % 200)
    return _hum_pitch(hive)


if __name__ == "__main__":
    threading.Thread(target=_export_season, daemon=True).start()
    serve({"/weigh": _weigh})
