"""Writing the few files that we make."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path

from postmortem.errors import InputError


def write_whole(files: Mapping[Path, str | bytes]) -> None:
    """Replace the files only once all are written, so that a full disk leaves the earlier ones."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in files}
    try:
        for path, data in files.items():
            try:
                _draft(drafts[path], data, path)
            except OSError as error:
                raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _draft(draft: Path, data: str | bytes, replaced: Path) -> None:
    draft.parent.mkdir(exist_ok=True)
    draft.touch()
    if replaced.exists():
        draft.chmod(replaced.stat().st_mode | 0o200)
    draft.write_bytes(data if isinstance(data, bytes) else data.encode("utf-8", "replace"))


def numbered(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    """`stem.suffix`, `stem-2.suffix` and so on, with a stem that any file system takes."""
    stem = re.sub(r"[^\w.-]+", "-", stem).strip(".")
    return (folder / f"{stem}{f'-{n}' if n > 1 else ''}.{suffix}" for n in count(1))
