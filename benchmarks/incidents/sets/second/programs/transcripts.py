"""Call transcripts. Every live caption feed keeps its file open, until none can be opened."""

import logging
import os
import resource
import zlib
from pathlib import Path
from typing import TextIO

from tinyserve import serve

log = logging.getLogger("scribe")
feeds: list[TextIO] = []
GLOSSARY = Path("glossary.txt")


def _attach_captions(call: int) -> str:
    feed = Path(f"captions-{call}.vtt").open("a")  # noqa: SIM115
    feeds.append(feed)
    log.info("Caption feed for call %d attached on fd %d", call, feed.fileno())
    return feed.name


def _read_transcript(call: int) -> object:
    if call % 13 == 0:
        log.error("Speaker of segment %d could not be identified", call)
    return len(zlib.compress(GLOSSARY.read_bytes()))


def _vitals(_: int) -> str:
    log.info("vitals open_fds=%d", len(os.listdir("/proc/self/fd")))
    return "ok"


if __name__ == "__main__":
    # A low limit lets a few seconds stand for days.
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    GLOSSARY.write_text(" ".join(f"term{n * n % 9973}" for n in range(9_000)))
    routes = {"/captions": _attach_captions, "/transcript": _read_transcript, "/vitals": _vitals}
    serve(routes, threaded=False)
