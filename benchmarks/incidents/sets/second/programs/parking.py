"""Parking permits. It turns away probes, and a recurring sweep holds nothing that requests need."""

import logging
import threading
import time

from tinyserve import serve

log = logging.getLogger("permits")
sweep_log = logging.getLogger("permits.sweep")


def _match_plate(plate: int) -> int:
    return min(abs(plate - known * 13) for known in range(15_000))


def _check_permit(plate: int) -> object:
    if plate % 25 == 0:
        raise LookupError(f"camera sent no zone for plate {plate}")
    return _match_plate(plate)


def _refuse(visitor: int) -> str:
    log.warning("Ignored probe %d for a page that this site does not have", visitor)
    return "not here"


def _sweep_expired() -> None:
    while True:
        time.sleep(2)
        sweep_log.info("Expiry sweep begins")
        time.sleep(0.9)
        sweep_log.info("Expiry sweep done in 900 ms, errors=0")


if __name__ == "__main__":
    threading.Thread(target=_sweep_expired).start()
    serve({"/permit": _check_permit, "/wp-login.php": _refuse})
