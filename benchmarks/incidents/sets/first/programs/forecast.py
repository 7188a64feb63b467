"""Weather forecasts. Nearly all of the CPU goes to one function, at any rate of traffic."""

import logging
import math
import time

from tinyserve import serve

log = logging.getLogger("forecast.api")


def _read_station(station: int) -> float:
    time.sleep(0.01)
    if station % 13 == 0:
        log.error("Station %d reported no humidity", station % 500)
    return station % 30


def _interpolate_grid(temperature: float) -> float:
    return sum(temperature * math.exp(-cell / 9000) for cell in range(30_000))


def _outlook(station: int) -> object:
    return _interpolate_grid(_read_station(station))


if __name__ == "__main__":
    serve({"/outlook": _outlook})
