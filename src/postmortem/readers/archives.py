"""Unpack a zip or tar of evidence into a scratch folder, and nowhere else."""

import os
import shutil
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from xopen import xopen

from postmortem.errors import InputError
from postmortem.readers import limits
from postmortem.readers.files import CUT_SHORT, File


class _Member(NamedTuple):
    name: str
    size: int
    modified: float
    open: Callable[[], IO[bytes] | None] | None  # None for a link or a device


def is_archive(file: File) -> bool:
    return file.head.startswith(b"PK\3\4") or file.head[257:262] == b"ustar"


def unpack(file: File, scratch: Path) -> None:
    try:
        for member in _within_limits(file, _members(file)):
            parts = PurePosixPath(member.name.replace("\\", "/").lstrip("/")).parts
            target = scratch.joinpath(*parts).resolve()
            stream = member.open() if member.open else None
            if stream is None or scratch.resolve() not in target.parents:
                file.note(f"{member.name} was left out: it is a link or points outside")
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            with stream, target.open("wb") as out:
                shutil.copyfileobj(stream, out)
            os.utime(target, (member.modified, member.modified))
    except (EOFError, tarfile.ReadError):
        file.note(CUT_SHORT)
    except InputError:
        raise
    except Exception as error:  # every codec has an error type of its own
        raise file.error(f"cannot be unpacked ({error})") from error


def _members(file: File) -> Iterator[_Member]:
    if file.head.startswith(b"PK"):
        with zipfile.ZipFile(file.path) as zipped:
            members = [
                _Member(
                    info.filename,
                    info.file_size,
                    time.mktime((*info.date_time, 0, 0, -1)),
                    partial(zipped.open, info),
                )
                for info in zipped.infolist()
                if not info.is_dir()
            ]
            # A zip lists its members up front, so it can be refused before any is written.
            yield from list(_within_limits(file, iter(members)))
        return
    with (
        xopen(file.path, "rb", threads=0) as stream,
        tarfile.open(fileobj=stream, mode="r|") as tar,
    ):
        for entry in tar:
            if not entry.isdir():
                opener = partial(tar.extractfile, entry) if entry.isfile() else None
                yield _Member(entry.name, entry.size, entry.mtime, opener)


def _within_limits(file: File, members: Iterator[_Member]) -> Iterator[_Member]:
    total = 0
    for number, member in enumerate(members, 1):
        total += member.size
        if number > limits.ARCHIVE_MEMBERS:
            raise file.error(f"has more than {limits.ARCHIVE_MEMBERS:,} members")
        if total > limits.UNPACKED_BYTES:
            raise file.error(f"unpacks to more than {limits.UNPACKED_BYTES >> 30} GiB")
        yield member
