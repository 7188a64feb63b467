"""Where a file belongs, from its path: its phase, its run and its source."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from postmortem.readers.spark import ROLLING_FOLDER

PHASES = ("baseline", "incident", "fixed")
_RUN = re.compile(r"(?i)(baseline|incident|fixed)(?:[-_ .].*|\d+)?")
_ROTATION = re.compile(
    r"(?:\.(?:gz|bz2|xz|zst|zstd|current))+$|[._-]\d{4}-?\d\d-?\d\d(?:[._T-]\d+)*|\.\d+(?=$|\.)"
)


class Place(NamedTuple):
    phase: str
    run: str
    source: str
    service: str = ""  # these two are settled once every file has been read
    instance: str = ""


def place_of(name: str) -> Place:
    folders = [
        part for part in PurePosixPath(name).parent.parts if not part.startswith(ROLLING_FOLDER)
    ]
    for depth, folder in enumerate(folders):
        # Further down, only the bare word is a phase: `fixed-income-api` may be a service.
        if (run := _RUN.fullmatch(folder)) and (depth == 0 or folder.lower() in PHASES):
            return Place(run[1].lower(), folder, "/".join(folders[:depth] + folders[depth + 1 :]))
    return Place("incident", "incident", "/".join(folders))


def is_run(folder: str) -> bool:
    return bool(_RUN.fullmatch(folder))


def log_name(name: str) -> str:
    """What rotations share: `app.log.2.gz` and `app-2026-03-04.log` are both `app.log`."""
    return _ROTATION.sub("", PurePosixPath(name).name)
