"""A stretch of time in which jobs run side by side: load, captures and changes."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .service import Service


@dataclass(frozen=True)
class Window:
    """Where a job saves its evidence, and when it must end."""

    folder: Path
    deadline: float

    @property
    def remaining_s(self) -> float:
        """The time that is left."""
        return max(0.0, self.deadline - time.monotonic())

    def path(self, service: Service, name: str) -> Path:
        """Give the place for one of the service's files."""
        folder = self.folder / service.source
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def ticks(self, interval_s: float) -> Iterator[int]:
        """Count from 1 at a steady pace until the window ends."""
        started = time.monotonic()
        for tick in range(round(self.remaining_s / interval_s)):
            time.sleep(max(0.0, started + tick * interval_s - time.monotonic()))
            yield tick + 1


Job = Callable[[Window], object]


def after(delay_s: float, job: Job) -> Job:
    """Start a job part of the way through the window."""

    def delayed(window: Window) -> None:
        time.sleep(delay_s)
        job(window)

    return delayed
