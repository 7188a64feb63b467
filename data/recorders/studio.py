"""What the recorders share: a neutral place to run in, and processes that always stop."""

import gzip
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SAMPLES = HERE.parent / "samples"

# Profiles and dumps hold the environment and the working folder, so both are kept bare.
BARE_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC"}

# Execution samples alone: the stock settings also record the host and its processes.
JFR_SAMPLES = "settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=10ms"
PRECISE_FRAMES = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="recording-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def run(*command: object, env: dict[str, str] | None = None, **options: Any) -> str:
    return subprocess.run(
        [str(word) for word in command],
        env=BARE_ENVIRONMENT | (env or {}),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        **options,
    ).stdout


@contextmanager
def running(
    *command: object, env: dict[str, str] | None = None, **options: Any
) -> Iterator[subprocess.Popen[str]]:
    words = [str(word) for word in command]
    environment = BARE_ENVIRONMENT | (env or {})
    with subprocess.Popen(words, env=environment, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def await_port(port: int, seconds: int = 180) -> None:
    for _ in range(seconds * 5):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    raise TimeoutError(f"nothing listens on port {port} after {seconds} s")


def compress(path: Path) -> None:
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
    path.unlink()


def publish(recording: Path, case: str) -> None:
    """Replace the case's recorded phases, keeping its note and its incident.toml."""
    for phase in recording.iterdir():
        target = SAMPLES / case / phase.name
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(phase, target)
