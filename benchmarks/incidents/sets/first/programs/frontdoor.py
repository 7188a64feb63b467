"""The first ticketing service: it retries, so it logs more errors than the one that fails."""

import logging
from urllib.request import urlopen

from tinyserve import serve, settings

log = logging.getLogger("frontdoor")


def _show_page(show: int) -> object:
    if show % 17 == 0:
        log.error("Consent cookie of visitor %d could not be parsed", show)
    for attempt in (1, 2, 3):
        try:
            with urlopen(f"http://127.0.0.1:{settings['upstream']}/offer?id={show}") as reply:
                offer = reply.read().decode()
        except OSError as error:
            log.error("Offer call failed on attempt %d: %s", attempt, error)
        else:
            return len("".join(f"<li>{row}: {offer}</li>" for row in range(5000)))
    raise RuntimeError("page could not be rendered")


if __name__ == "__main__":
    serve({"/show": _show_page})
