"""A risk score that takes about as long as `risk.seconds` says."""

import random
import time
from pathlib import Path


def application(environ, respond):
    time.sleep(float(Path("risk.seconds").read_text()) * random.uniform(0.8, 1.2))
    respond("200 OK", [("Content-Length", "4")])
    return [b"0.02"]
