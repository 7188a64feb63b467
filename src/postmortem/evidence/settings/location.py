"""Which file holds an incident's settings, and takes what people decide."""

import os
import tomllib
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from postmortem import bundled, writing
from postmortem.errors import InputError
from postmortem.readers.files import File

FILE_NAME = "incident.toml"
WHOSE = "evidence"  # the key by which a file beside a workbook names its evidence


def to_write(root: Path, stated: Path | None) -> Path:
    """The evidence's own file. Or, where that cannot or could not be written, one beside it.

    `stated` is the file that the evidence holds, if any. It may have come out of an archive.
    """
    # Two archives may have one name, and must not have one cause.
    beside = next(
        path
        for path in _beside_the_workbook(root)
        if not path.exists() or _evidence_of(path) == root.resolve()
    )
    own = stated or root / FILE_NAME
    was_read = stated or not own.exists()
    return own if not beside.exists() and was_read and _can_take(root, own) else beside


def strays(root: Path) -> list[Path]:
    """Files by this evidence's name whose own evidence is nowhere: it may have been moved."""
    there = takewhile(Path.exists, _beside_the_workbook(root))
    return [path for path in there if not ((named := _evidence_of(path)) and named.exists())]


def _can_take(root: Path, own: Path) -> bool:
    if root.resolve().is_relative_to(bundled.SAMPLES_FOLDER) or own.is_symlink():
        return False
    is_in_place = root.is_dir() and own.resolve().is_relative_to(root.resolve())
    return is_in_place and all(map(_is_writable, filter(Path.exists, [own.parent, own])))


def _is_writable(path: Path) -> bool:
    """The superuser may write anywhere, and should not."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _beside_the_workbook(root: Path) -> Iterator[Path]:
    folder = Path(os.environ.get(bundled.WORKBOOK_FOLDER) or Path.cwd())
    return writing.numbered(folder, root.resolve().name, FILE_NAME)


def _evidence_of(path: Path) -> Path | None:
    try:
        named = tomllib.loads(File(path, path.name).read_text()).get(WHOSE)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None
    return (path.parent / str(named)).resolve() if named else None
