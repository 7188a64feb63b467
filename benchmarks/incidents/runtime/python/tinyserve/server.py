"""A loopback HTTP server for requests of the form ``/path?id=N``."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer

from . import logs, signals
from .config import settings

log = logging.getLogger("http")


def serve(routes: Mapping[str, Callable[[int], object]], *, threaded: bool = True) -> None:
    """Serve until killed, with a thread a request or all on the main thread."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, body = _dispatch(routes, self.path)
            with suppress(ConnectionError):  # The client may have timed out.
                self.send_response_only(status)
                self.end_headers()
                self.wfile.write(str(body).encode())

    logs.configure()
    signals.install()
    HTTPServer.request_queue_size = 128
    port = int(settings["port"])
    server = (ThreadingHTTPServer if threaded else HTTPServer)(("127.0.0.1", port), Handler)
    log.info("Release %s listening on port %d", settings.get("release", "1.0.0"), port)
    server.serve_forever()


def _dispatch(routes: Mapping[str, Callable[[int], object]], target: str) -> tuple[int, object]:
    started = time.monotonic()
    path, _, number = target.partition("?id=")
    try:
        status, body = 200, routes[path](int(number))
    except Exception:
        status, body = 500, "error"
        log.exception("Exception on %s [GET]", path)
    if "access_log" not in settings:
        millis = round(1000 * (time.monotonic() - started), 1)
        if settings.get("layout") in ("json", "logfmt"):
            fields = {"path": path, "status": status, "duration_ms": millis}
            log.info("request handled", extra={"fields": fields})
        else:
            log.info("GET %s %d %sms", target, status, millis)
    return status, body
