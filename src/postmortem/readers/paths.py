"""Which files a path, a folder, a glob or a list of them names."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from postmortem.errors import InputError

Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def natural_key(name: object) -> list[tuple[int, str]]:
    """Sorts `run-2` before `run-10`."""
    parts = re.findall(r"(\d+)|(\D+)", str(name))
    return [(int(digits), "") if digits else (-1, text) for digits, text in parts]


def files_under(folder: Path) -> list[Path]:
    """Regular files in natural order. Hidden ones are the droppings of tools, not evidence."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "__MACOSX"]
        found += [Path(parent, name) for name in names if name[0] != "."]
    return sorted((path for path in found if path.is_file()), key=natural_key)


def expand(source: Source) -> list[Path]:
    if not isinstance(source, str | os.PathLike):
        return list(dict.fromkeys(path for item in source for path in expand(item)))
    path = Path(source).expanduser()
    matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))
    found = [
        file
        for match in sorted(matches, key=natural_key)
        for file in (files_under(match) if match.is_dir() else [match])
    ]
    if not found:
        raise InputError(f"{source}: {'the folder is empty' if path.is_dir() else 'no such file'}")
    return found
