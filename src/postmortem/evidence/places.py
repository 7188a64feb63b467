"""Where a file belongs, from its path: its phase, its run and its source."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from postmortem.readers.paths import ROLLING_FOLDER

PHASES = ("baseline", "incident", "fixed")
_RUN = re.compile(r"(?i)(baseline|incident|fixed)(?:[-_ .].*|\d+)?")
# Further down, a phase has no more than a short number: `fixed-income-api` may be a service.
_INNER_RUN = re.compile(r"(?i)(baseline|incident$|fixed)(?:[-_ ]?\d\d?)?")
_FIXED_SOMETHING = re.compile(r"(?i)fixed[-_ .](?!after|with|by|roll|final|run|v\d)[a-z]")
# Words that say what kind of folder it is, and not whose.
KIND_OF_FOLDER = re.compile(
    r"(?i)(?:(?:access|error|app|gc|heap|thread|container|pod|event)[-_ ]?)?"
    r"(?:logs?|dumps?|metrics|scrapes?|traces|spans|histograms?)|threads|jstacks?|gc|heap|profiling|evidence"
    r"|var|tmp|files|raw|exports?|outputs?|pods|containers|hosts|nodes|services|[\d_T:.-]{8,}"
    r"|(?:export|download|backup|bundle|archive|copy|old|part)s?(?:[-_ ]?\d+)?"
)
# What compressing, downloading or copying a file adds to its name, and the number of an export.
_OF_A_COPY = re.compile(
    r"(?i)(?:\.(?:gz|bz2|xz|zst|zstd|current|bak|orig)|~\d*)+$|^copy of "
    r"|(?: ?\(\d+\)|[-_ ]+copy(?: \d+)?)(?=$|[.~])"
    r"|(?:(?<=export)|(?<=part)|(?<=page))[-_ ]?\d+(?=$|[.~])"
)
_ROTATION = re.compile(r"[._-](?:19|20)\d\d-?\d\d-?\d\d(?:\d\d){0,3}(?:[._T-]\d+)*|\.\d+(?=$|\.)")


class Place(NamedTuple):
    phase: str
    run: str
    source: str
    service: str = ""  # these two are settled once every file has been read
    instance: str = ""


def places_of(names: Sequence[str]) -> list[Place]:
    services = _services_named_like_a_fix(names)
    return [_place_of(name, name.partition("/")[0] in services) for name in names]


def _services_named_like_a_fix(names: Sequence[str]) -> set[str]:
    """`fixed-income` is a service among other services, and a run if it repeats their folders."""
    paths = [PurePosixPath(name).parent.parts for name in names]
    tops = {path[0] for path in paths if path}
    doubtful = {top for top in tops if _FIXED_SOMETHING.match(top)}
    others = {top for top in tops - doubtful if not KIND_OF_FOLDER.fullmatch(top)}
    if not others or any(map(is_run, others)):
        return set()
    return doubtful - {path[0] for path in paths if others.intersection(path[1:])}


def _place_of(name: str, opens_with_a_service: bool) -> Place:
    folders = [
        part for part in PurePosixPath(name).parent.parts if not part.startswith(ROLLING_FOLDER)
    ]
    if (
        len(folders) > 1
        and folders[0].lower().startswith("incident")
        and folders[1].lower() in PHASES
    ):
        del folders[0]  # the name of the whole, as in `incident-4711/baseline`
    for depth, folder in enumerate(folders):
        if run := (_INNER_RUN if depth or opens_with_a_service else _RUN).fullmatch(folder):
            return Place(run[1].lower(), folder, "/".join(folders[:depth] + folders[depth + 1 :]))
    return Place("incident", "incident", "/".join(folders))


def is_run(folder: str) -> bool:
    return bool(_RUN.fullmatch(folder))


def is_worded_run(folder: str) -> bool:
    """As `baseline-monday` is, and so could be a service's name too."""
    return bool(re.fullmatch(r"(?i)(?:baseline|fixed)[-_ .][a-z].*", folder))


def own_name(name: str) -> str:
    """What copies share: `app (1).log` and `app.log.gz` are both `app.log`."""
    return _OF_A_COPY.sub("", PurePosixPath(name).name)


def log_name(name: str) -> str:
    """What rotations share: `app.log.2.gz` and `app-2026-03-04.log` are both `app.log`."""
    return _ROTATION.sub("", own_name(name))
