"""Profiles of a running Python service."""

import signal
import subprocess
import time

from .service import Service
from .window import Job, Window


def py_spy(service: Service, *options: str, name: str = "py-spy.txt") -> Job:
    """Sample the window into folded stacks; ``--idle`` makes it a wall-clock profile."""

    def job(window: Window) -> None:
        command = ["py-spy", "record", "--format", "raw", "--nonblocking", *options]
        command += ["--pid", str(service.process.pid), "--duration", f"{window.remaining_s:.0f}"]
        command += ["--output", str(window.path(service, name))]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=60)

    return job


def cprofile(service: Service, name: str = "app.prof") -> Job:
    """Profile the main thread, which is all that cProfile sees, for the window."""

    def job(window: Window) -> None:
        service.process.send_signal(signal.SIGUSR1)
        time.sleep(window.remaining_s)
        service.process.send_signal(signal.SIGUSR2)
        dump = service.home / "profile.out"
        for _ in range(100):
            if dump.exists():
                break
            time.sleep(0.1)
        window.path(service, name).write_bytes(dump.read_bytes())
        dump.unlink()

    return job
