"""The drug register behind a pharmacy. Its data licence runs out while it is serving."""

import functools
import logging
import time

from tinyserve import serve

log = logging.getLogger("register")


@functools.cache
def _licence_end() -> float:
    # Counted from the first request, because the other services take a while to start.
    return time.time() + 6


def _interactions(drug: int) -> object:
    if drug % 23 == 0:
        log.warning("ATC code of product %d is deprecated", drug)
    if time.time() > _licence_end():
        raise PermissionError("interaction data licence has expired")
    return sum(drug * other % 89 == 1 for other in range(20_000))


if __name__ == "__main__":
    serve({"/interactions": _interactions})
