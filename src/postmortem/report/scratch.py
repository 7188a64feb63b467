"""Temporary files for a kernel, which may be ended before it can remove its own."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def folder() -> Iterator[tuple[Path, dict[str, str]]]:
    """An empty folder, and an environment whose temporary files are removed along with it.

    Those files include unpacked archives, which are not masked.
    """
    with tempfile.TemporaryDirectory(prefix="postmortem-") as root:
        empty, temporary = Path(root, "own"), Path(root, "tmp")
        empty.mkdir()
        temporary.mkdir()
        yield empty, os.environ | {"TMPDIR": str(temporary)}
