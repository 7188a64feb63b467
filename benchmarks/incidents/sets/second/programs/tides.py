"""Tide heights. A steady share of gauge readings fails."""

import random
import time

from tinyserve import serve


def _read_gauge(gauge: int) -> object:
    time.sleep(0.04)
    if random.random() < 0.1:
        raise ConnectionResetError(f"modem of gauge {gauge} dropped the call")
    return gauge % 500


if __name__ == "__main__":
    serve({"/height": _read_gauge})
