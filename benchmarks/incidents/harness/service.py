"""One program, listening on a loopback port that it keeps across restarts."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

HOST = "127.0.0.1"
STARTUP_S = 30


class Response(NamedTuple):
    """A request as its client saw it."""

    status: int
    duration_s: float


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@dataclass
class Service:
    """Runs ``executable *flags *arguments`` in ``home``; all of ``home/logs`` is evidence."""

    executable: str
    flags: Sequence[str]
    arguments: Sequence[str]
    home: Path
    source: str
    settings: dict[str, object]
    port: int = field(default_factory=_free_port)
    responses: list[Response] = field(default_factory=list)
    process: subprocess.Popen[bytes] = field(init=False)

    @property
    def logs(self) -> Path:
        """The folder that the program logs to."""
        return self.home / "logs"

    def start(self) -> None:
        """Start the program and wait until it listens."""
        self.logs.mkdir(exist_ok=True)
        self._write_settings()
        with (self.logs / "console.log").open("ab") as console:
            self.process = subprocess.Popen(
                [self.executable, *self.flags, *self.arguments],
                cwd=self.home,
                # JFR saves the environment, so the recorder's own must not be inherited.
                env={"PATH": os.defpath, "LANG": "C.UTF-8", "TZ": "UTC"},
                stdout=console,
                stderr=console,
            )
        deadline = time.monotonic() + STARTUP_S
        while not self._listens():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                output = (self.logs / "console.log").read_text()
                raise RuntimeError(f"{self.arguments[-1]} did not start:\n{output}")
            time.sleep(0.05)

    def stop(self) -> None:
        """Kill the program. Logs are flushed a line at a time, so none are lost."""
        self.process.kill()
        self.process.wait()

    def deploy(self, flags: Sequence[str] | None = None, **settings: object) -> None:
        """Restart with changed settings and, if given, other interpreter flags."""
        self.stop()
        self.flags = self.flags if flags is None else flags
        self.settings.update(settings)
        self.start()

    def reload(self, **settings: object) -> None:
        """Change the settings of a running Python program."""
        self.settings.update(settings)
        self._write_settings()
        self.process.send_signal(signal.SIGHUP)

    def _write_settings(self) -> None:
        settings = {**self.settings, "port": self.port}
        lines = [f"{key}={value}\n" for key, value in settings.items()]
        (self.home / "app.properties").write_text("".join(lines))

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0
