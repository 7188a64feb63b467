"""The recording of one case: it owns the services and cuts their logs into phases."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .service import Service
from .window import Job, Window

RUNTIME = Path(__file__).parents[1] / "runtime"
GC_LOG = "-Xlog:gc*:file=logs/gc-%p.log:time,uptime,level,tags"


@dataclass
class Recording:
    """What a case's script works with.

    A service's ``source`` is its subfolder in each phase. Its ``settings`` reach the program;
    the runtime itself reads ``layout``, ``log_file``, ``release`` and ``access_log``.
    """

    folder: Path
    programs: Path
    scratch: Path
    services: list[Service] = field(default_factory=list)
    _saved_bytes: dict[Path, int] = field(default_factory=dict)

    def java(self, program: str, *flags: str, source: str = "", **settings: object) -> Service:
        """Compile and start a one-file Java program."""
        home, code = self._new_home(), self.programs / program
        subprocess.run(["javac", "-d", home, code, *RUNTIME.glob("java/*.java")], check=True)
        package = re.findall(r"^package (.+);", code.read_text(), re.MULTILINE)[0]
        main = f"{package}.{code.stem}"
        java = shutil.which("java") or "java"
        return self._start(Service(java, flags, [main], home, source, settings))

    def python(self, program: str, *flags: str, source: str = "", **settings: object) -> Service:
        """Start a one-file Python program, from a copy so that no frame names this repository."""
        home = self._new_home()
        shutil.copytree(RUNTIME / "python", home, dirs_exist_ok=True)
        shutil.copy(self.programs / program, home)
        return self._start(Service(sys.executable, flags, [program], home, source, settings))

    def observe(self, phase: str, seconds: float, *jobs: Job) -> None:
        """Run jobs side by side, then save all that was logged since the last phase.

        An empty ``phase`` puts the evidence at the top of the case's folder.
        """
        window = Window(self.folder / phase, time.monotonic() + seconds)
        with ThreadPoolExecutor(len(jobs)) as pool:
            list(pool.map(lambda job: job(window), jobs))
        for service in self.services:
            for log in service.logs.iterdir():
                if lines := self._unsaved_lines(log):
                    with window.path(service, log.name).open("ab") as saved:
                        saved.write(lines)

    def _new_home(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="app-", dir=self.scratch))

    def _start(self, service: Service) -> Service:
        service.start()
        self.services.append(service)
        return service

    def _unsaved_lines(self, log: Path) -> bytes:
        start = self._saved_bytes.get(log, 0)
        data = log.read_bytes()[start:]
        # The program is still running, so its last line may be half written.
        lines = data[: data.rfind(b"\n") + 1]
        self._saved_bytes[log] = start + len(lines)
        return lines


@contextmanager
def recording(folder: Path, programs: Path) -> Iterator[Recording]:
    """Open a recording that leaves no process or scratch file behind."""
    with tempfile.TemporaryDirectory() as scratch:
        rec = Recording(folder, programs, Path(scratch))
        try:
            yield rec
        finally:
            for service in rec.services:
                service.stop()
