"""Which files a path, a folder, a glob or a list of them names."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from postmortem.errors import InputError

ROLLING_FOLDER = "eventlog_v2_"  # opens the name of a folder that holds one Spark event log
Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
HIDDEN = "hidden; rename it to have it read"
SPECIAL = "a pipe, a socket or a device"
CIRCULAR = "a link to a folder that holds it, or that another link leads to"


class Found(NamedTuple):
    name: str  # its path within the folder or the archive
    path: Path
    problem: str | None = None  # why it cannot be read
    is_archive: bool = False


def natural_key(name: object) -> list[tuple[int, str]]:
    """Sorts `run-2` before `run-10`."""
    parts = re.findall(r"(\d+)|(\D+)", str(name))
    return [(int(digits), "") if digits else (-1, text) for digits, text in parts]


def is_hidden(name: str) -> bool:
    """Such files are mostly the droppings of tools."""
    return name.startswith(".") or name == "__MACOSX"


def walk(root: Path) -> list[Found]:
    """Everything under a folder, through links too, in natural order."""
    found, pending, followed = [], [root], set[Path]()
    for folder in pending:
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            paths = []
            found.append(Found(_within(root, folder), folder, str(error.strerror).lower()))
        for path in paths:
            problem = _why_not(path, followed)
            if problem or not path.is_dir():
                found.append(Found(_within(root, path), path, problem))
            else:
                pending.append(path)
                followed |= {path.resolve()} if path.is_symlink() else set()
    return sorted(found, key=lambda each: natural_key(each.name))


def _within(root: Path, path: Path) -> str:
    return path.relative_to(root).as_posix()


def _why_not(path: Path, followed: set[Path]) -> str | None:
    if is_hidden(path.name):
        return HIDDEN
    if not os.path.exists(path):
        return "a link that leads nowhere" if os.path.islink(path) else "cannot be opened"
    if not path.is_dir():
        return None if path.is_file() else SPECIAL
    if not path.is_symlink():
        return None
    target = path.resolve()
    leads_up = any(parent.resolve().is_relative_to(target) for parent in path.absolute().parents)
    return CIRCULAR if leads_up or target in followed else None


def _files_under(folder: Path) -> list[Path]:
    return [each.path for each in walk(folder) if not each.problem]


def expand(source: Source) -> list[Path]:
    if not isinstance(source, str | os.PathLike):
        return list(dict.fromkeys(path for item in source for path in expand(item)))
    path = Path(source).expanduser()
    matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))
    found = [
        file
        for match in sorted(matches, key=natural_key)
        for file in (_files_under(match) if match.is_dir() else [match])
    ]
    if not found:
        raise InputError(f"{source}: {'the folder is empty' if path.is_dir() else 'no such file'}")
    return found
