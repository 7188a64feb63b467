"""Settings for gunicorn, which reads them and the replica's environment again on SIGHUP."""

import os
from pathlib import Path

bind = f"{os.environ['INSTANCE']}:8000"
pidfile = f"{os.environ['INSTANCE']}.pid"
threads = 10
timeout = 90
preload_app = True
raw_env = Path(f"{os.environ['INSTANCE']}.env").read_text().splitlines()
