"""Control from outside: SIGHUP reloads the settings, SIGUSR1 and SIGUSR2 bracket a profile."""

import cProfile
import signal
from pathlib import Path

from .config import reload


def install() -> None:
    """Install the handlers."""
    profile = cProfile.Profile()

    def dump(*_: object) -> None:
        profile.dump_stats("profile.tmp")
        profile.clear()
        # Renamed, so that the recorder never sees half a file.
        Path("profile.tmp").rename("profile.out")

    signal.signal(signal.SIGHUP, lambda *_: reload())
    signal.signal(signal.SIGUSR1, lambda *_: profile.enable())
    signal.signal(signal.SIGUSR2, dump)
