"""What the host does around a service: monitoring, a memory limit and log rotation."""

import csv
import gzip
import os
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from .service import Service
from .window import Job, Window

METRICS = ("timestamp", "cpu_percent", "rss_mb", "threads", "requests", "errors", "latency_max_ms")


class Usage(NamedTuple):
    """What a process has used. CPU time is a running total."""

    cpu_s: float
    rss_mb: int
    threads: int


def metrics(service: Service, name: str = "metrics.csv", interval_s: float = 0.5) -> Job:
    """Sample the process, and what its clients saw, into a CSV file."""

    def job(window: Window) -> None:
        with window.path(service, name).open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(METRICS)
            ticks = window.ticks(interval_s)
            next(ticks)  # Rates need a reading to start from.
            before, seen = _usage(service), len(service.responses)
            for _ in ticks:
                now, responses = _usage(service), service.responses[seen:]
                stamp = datetime.now(UTC).isoformat(timespec="milliseconds")
                cpu = round(100 * max(0, now.cpu_s - before.cpu_s) / interval_s)
                errors = sum(response.status >= 500 for response in responses)
                worst_ms = max((round(1000 * each.duration_s) for each in responses), default="")
                rows.writerow(
                    [stamp, cpu, now.rss_mb, now.threads, len(responses), errors, worst_ms]
                )
                before, seen = now, seen + len(responses)

    return job


def top(service: Service, name: str = "top.txt") -> Job:
    """Run ``top -b -H`` on the service, a table every two seconds."""

    def job(window: Window) -> None:
        command = ["top", "-b", "-H", "-w", "120", "-d", "2", "-p", str(service.process.pid)]
        command += ["-n", str(int(window.remaining_s // 2) + 1)]
        window.path(service, name).write_bytes(subprocess.check_output(command, timeout=60))

    return job


def memory_limit(service: Service, limit_mb: int) -> Job:
    """Kill and restart the service when it outgrows the limit, as a container runtime would."""

    def log(message: str) -> None:
        with (service.logs / "messages").open("a") as file:
            file.write(f"{datetime.now(UTC):%b %e %H:%M:%S} node-3 supervisor[{os.getpid()}]: ")
            file.write(f"{message}\n")

    def job(window: Window) -> None:
        for _ in window.ticks(0.1):
            if (rss_mb := _usage(service).rss_mb) > limit_mb:
                service.stop()
                pid = service.process.pid
                log(f"Out of memory: Killed process {pid}, rss {rss_mb}MB, limit {limit_mb}MB")
                service.start()
                log(f"Restarted {service.arguments[-1]} as process {service.process.pid}")

    return job


def rotate(log: Path, parts: int) -> None:
    """Split a log of one-line events as logrotate would: ``log``, ``log.1``, ``log.2.gz``..."""
    lines = log.read_bytes().splitlines(keepends=True)
    for age in range(parts):
        start, end = (len(lines) * (parts - age - step) // parts for step in (1, 0))
        data = b"".join(lines[start:end])
        if age < 2:
            Path(f"{log}.1" if age else log).write_bytes(data)
        else:
            Path(f"{log}.{age}.gz").write_bytes(gzip.compress(data))


def _usage(service: Service) -> Usage:
    try:
        fields = Path(f"/proc/{service.process.pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:  # It is between a kill and the restart.
        return Usage(0, 0, 0)
    return Usage(
        cpu_s=(int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"),
        rss_mb=int(fields[21]) * os.sysconf("SC_PAGE_SIZE") // 2**20,
        threads=int(fields[17]),
    )
