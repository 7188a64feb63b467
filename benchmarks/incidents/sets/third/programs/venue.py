"""One tier of a concert hall's arrival desk: it asks the tier behind it, and passes failure on."""

import logging
from http.client import HTTPConnection

from tinyserve import serve, settings

log = logging.getLogger(settings["tier"])


def _ask_next_tier(guest: int) -> bytes:
    connection = HTTPConnection("127.0.0.1", int(settings["next_port"]), timeout=1.5)
    try:
        connection.request("GET", f"{settings['next_path']}?id={guest}")
        response = connection.getresponse()
        if response.status != 200:
            log.warning("%s answered %d", settings["next_name"], response.status)
            raise ConnectionError(f"no answer for guest {guest}")
        return response.read()
    finally:
        connection.close()


def _best_door(guest: int) -> int:
    return min((guest + seat) % 613 for seat in range(12_000))


def _arrive(guest: int) -> object:
    if (guest + len(log.name)) % 9 == 0:
        log.error("Programme for guest %d is not in their language", guest)
    if (guest + len(log.name)) % 73 == 1:
        log.warning("Hearing loop requested by guest %d", guest)
    return _best_door(guest), _ask_next_tier(guest)


if __name__ == "__main__":
    serve({"/arrive": _arrive})
