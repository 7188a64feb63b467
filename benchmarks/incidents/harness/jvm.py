"""Captures made with the JDK's own tools."""

import json
import subprocess
import time
from collections import Counter
from pathlib import Path

from .service import Service
from .window import Job, Window

# For each profile: its JFR event, and the field that weighs an event if they are not all equal.
PROFILES = {
    "cpu": ("jdk.ExecutionSample", None),
    "alloc": ("jdk.ObjectAllocationSample", "weight"),
}


def thread_dumps(service: Service, count: int = 3, name: str = "jstack-{}.txt") -> Job:
    """Take a series of ``jstack -l`` dumps."""
    return _series(service, count, name, "jstack", "-l", "{pid}")


def histograms(service: Service, count: int = 4, name: str = "histo-{}.txt") -> Job:
    """Take a series of class histograms. Each one forces a full collection."""
    return _series(service, count, name, "jcmd", "{pid}", "GC.class_histogram")


def heap_dump(service: Service, name: str = "heap.hprof") -> Job:
    """Dump the live heap as the window ends."""

    def job(window: Window) -> None:
        time.sleep(window.remaining_s)
        _jcmd(service, "GC.heap_dump", str(window.path(service, name)))

    return job


def flight_recording(service: Service, name: str = "recording.jfr") -> Job:
    """Record the window with JFR."""
    return lambda window: _record(service, window, window.path(service, name))


def collapsed_stacks(service: Service, *profiles: str) -> Job:
    """Record the window with JFR, but keep only the folded stacks of the named ``PROFILES``."""

    def job(window: Window) -> None:
        jfr = service.home / "folding.jfr"
        _record(service, window, jfr)
        for profile in profiles:
            window.path(service, f"{profile}.collapsed").write_text(_fold(jfr, *PROFILES[profile]))

    return job


def _series(service: Service, count: int, name: str, *command: str) -> Job:
    def job(window: Window) -> None:
        # Half a step late, so that the first snapshot already shows the service under load.
        time.sleep(window.remaining_s / count / 2)
        for number in window.ticks(window.remaining_s / (count - 0.25)):
            output = _run(*(word.format(pid=service.process.pid) for word in command))
            window.path(service, name.format(number)).write_text(output)

    return job


def _record(service: Service, window: Window, jfr: Path) -> None:
    _jcmd(service, "JFR.start", "name=capture", "settings=profile")
    time.sleep(window.remaining_s)
    _jcmd(service, "JFR.stop", "name=capture", f"filename={jfr}")


def _fold(jfr: Path, event: str, weight: str | None) -> str:
    printed = _run("jfr", "print", "--json", "--stack-depth", "64", "--events", event, str(jfr))
    stacks: Counter[str] = Counter()
    for sample in json.loads(printed)["recording"]["events"]:
        values = sample["values"]
        if trace := values["stackTrace"]:
            methods = [frame["method"] for frame in reversed(trace["frames"])]
            stack = ";".join(f"{method['type']['name']}.{method['name']}" for method in methods)
            stacks[stack] += values[weight] if weight else 1
    return "".join(f"{stack} {total}\n" for stack, total in stacks.items())


def _jcmd(service: Service, *words: str) -> None:
    _run("jcmd", str(service.process.pid), *words)


def _run(*command: str) -> str:
    return subprocess.check_output(command, text=True, timeout=60)
