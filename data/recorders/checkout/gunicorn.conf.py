"""Settings for gunicorn, which reads them and web.env again on SIGHUP."""

import os
from pathlib import Path

bind = f"{os.environ['INSTANCE']}:8000"
workers = 2
threads = 6
preload_app = True
raw_env = Path("web.env").read_text().splitlines()


def on_reload(server):
    server.log.info("Deployed new settings from web.env")
