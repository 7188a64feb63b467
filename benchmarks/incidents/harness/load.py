"""HTTP load, and the access log that a proxy in front of the service would write."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException

from .service import HOST, Response, Service
from .window import Job, Window

MAX_IN_FLIGHT = 64


def traffic(service: Service, path: str, rate: float, timeout_s: float = 2) -> Job:
    """Request ``path?id=N`` at ``rate`` a second, however slowly the answers come."""

    def job(window: Window) -> None:
        pool = ThreadPoolExecutor(MAX_IN_FLIGHT)
        for _ in window.ticks(1 / rate):
            pool.submit(_request, service, f"{path}?id={random.randrange(100_000)}", timeout_s)
        # Requests still queued when the window ends are dropped, so a hung service cannot hold it.
        time.sleep(window.remaining_s)
        pool.shutdown(cancel_futures=True)

    return job


def _request(service: Service, target: str, timeout_s: float) -> None:
    started = time.monotonic()
    status, size = _get(service.port, target, timeout_s)
    duration_s = time.monotonic() - started
    service.responses.append(Response(status, duration_s))
    if service.settings.get("access_log"):
        with (service.logs / "access.log").open("a") as log:
            log.write(
                f'{HOST} - - [{datetime.now(UTC):%d/%b/%Y:%H:%M:%S %z}] "GET {target} HTTP/1.1" '
                f'{status} {size} "-" "http.client" {duration_s:.3f}\n'
            )


def _get(port: int, target: str, timeout_s: float) -> tuple[int, int]:
    try:
        with closing(HTTPConnection(HOST, port, timeout=timeout_s)) as connection:
            connection.request("GET", target)
            response = connection.getresponse()
            return response.status, len(response.read())
    except TimeoutError:
        return 504, 0
    except (OSError, HTTPException):
        return 502, 0
