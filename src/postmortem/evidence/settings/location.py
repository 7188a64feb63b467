"""Which file holds an incident's settings, and takes what people decide."""

import os
import re
import tomllib
from itertools import count
from pathlib import Path

from postmortem import bundled
from postmortem.errors import InputError
from postmortem.readers.files import File

FILE_NAME = "incident.toml"
WHOSE = "evidence"  # the key by which a file beside a workbook names its evidence


def to_write(root: Path, stated: Path | None) -> Path:
    """The evidence's own file. Or, where that cannot or could not be written, one beside it.

    `stated` is the file that the evidence holds, if any. It may have come out of an archive.
    """
    beside, own = _beside_the_workbook(root), stated or root / FILE_NAME
    is_in_place = root.is_dir() and own.resolve().is_relative_to(root.resolve())
    is_a_sample = root.resolve().is_relative_to(bundled.SAMPLES_FOLDER)
    is_ours = is_in_place and not is_a_sample and not own.is_symlink()
    is_free = _is_writable(own) if stated else not own.exists()
    return (
        own if is_ours and is_free and _is_writable(own.parent) and not beside.exists() else beside
    )


def _is_writable(path: Path) -> bool:
    """The superuser may write anywhere, and should not."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _beside_the_workbook(root: Path) -> Path:
    """Two archives may have one name, and must not have one cause."""
    folder = Path(os.environ.get(bundled.WORKBOOK_FOLDER) or Path.cwd())
    stem = re.sub(r"[^\w.-]+", "-", root.resolve().name).strip(".")
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.{FILE_NAME}" for n in count(1))
    return next(path for path in paths if not path.exists() or _is_for(path, root))


def _is_for(path: Path, root: Path) -> bool:
    try:
        named = tomllib.loads(File(path, path.name).read_text()).get(WHOSE)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None
    return named is None or (path.parent / str(named)).resolve() == root.resolve()
