"""A job that logs a great deal, to a file that it opens once and never again."""

import time
from contextlib import suppress

with open("media/thumbnailer.log", "ab", buffering=0) as log:
    for _ in range(3000):
        with suppress(OSError):
            log.write(b"DEBUG nothing to do\n" * 10_000)
        time.sleep(0.02)
