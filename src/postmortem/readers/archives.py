"""Unpack a zip, a tar or a cluster's dump into a scratch folder, and nowhere else."""

import os
import re
import shutil
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from xopen import xopen

from postmortem.errors import InputError
from postmortem.readers import limits
from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.kubernetes import dumps
from postmortem.readers.paths import HIDDEN, Found, is_hidden

LINK = "a link or a device, which is not unpacked"

_FOREIGN = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07")
# A jar or a spreadsheet is a zip too, and what it holds is no evidence.
_ONE_DOCUMENT = re.compile(rb"(?s).{30}(?:META-INF/|\[Content_Types\]|_rels/|docProps/|mimetype)")
_LONGEST_NAME = 60  # characters, in the scratch folder


class _Member(NamedTuple):
    name: str
    size: int
    modified: float
    open: Callable[[], Any]
    problem: str | None = None


@dataclass
class Scratch:
    """Where members go. All archives share the limits, or nesting would multiply them."""

    folder: Path
    members: int = 0
    size: int = 0

    def check(self, file: File, members: int, size: int) -> None:
        if self.members + members > limits.ARCHIVE_MEMBERS:
            raise file.error(f"has more than {limits.ARCHIVE_MEMBERS:,} members")
        if self.size + size > limits.UNPACKED_BYTES:
            raise file.error(f"unpacks to more than {limits.UNPACKED_BYTES >> 30} GiB")

    def room_for(self, name: str, size: int) -> Path:
        """A folder of its own, since two members may have one name. Readers go by its end."""
        self.members, self.size = self.members + 1, self.size + size
        ending = (re.sub("[:\0]", "_", part)[-_LONGEST_NAME:] for part in name.split("/")[-2:])
        return self.folder.joinpath(str(self.members), *ending)


def is_archive(file: File) -> bool:
    return _is_packed(file) or dumps.is_dump(file)


def _is_packed(file: File) -> bool:
    is_zip = file.head.startswith(b"PK\3\4") and not _ONE_DOCUMENT.match(file.head)
    return is_zip or file.head[257:262] == b"ustar" or file.head.startswith(_FOREIGN)


def unpack(file: File, scratch: Scratch) -> Iterator[Found]:
    """Each member, as far as the archive can be read."""
    if file.head.startswith(_FOREIGN):
        raise file.error("a 7-Zip or RAR archive; unpack it first")
    if not _is_packed(file):
        yield from _split(file, scratch)
        return
    try:
        for member in _zipped(file, scratch) if file.head.startswith(b"PK") else _tarred(file):
            scratch.check(file, 1, member.size)
            yield _written(member, scratch, file)
    except (EOFError, tarfile.ReadError):
        file.note(CUT_SHORT)
    except zipfile.BadZipFile:
        raise file.error("cannot be unpacked, as it is cut short or damaged") from None
    except InputError:
        raise
    except Exception as error:  # every codec has an error type of its own
        raise file.error(f"cannot be unpacked ({error})") from None


def _split(file: File, scratch: Scratch) -> list[Found]:
    """A dump comes back to its state after each log, so a member grows piece by piece."""
    members: dict[str, Found] = {}
    for stated, piece in dumps.pieces(file):
        name = _safe(stated)
        scratch.check(file, name not in members, len(piece))
        scratch.size += len(piece)
        if name not in members and piece.strip():
            members[name] = Found(name, scratch.room_for(name, 0))
            members[name].path.parent.mkdir(parents=True)
        if name in members:
            with members[name].path.open("ab") as out:
                out.write(piece)
    return list(members.values())


def _safe(name: str) -> str:
    return "/".join(part for part in re.split(r"[/\\]", name) if part.strip(". ")) or "_"


def _written(member: _Member, scratch: Scratch, archive: File) -> Found:
    name = _safe(member.name)
    target = scratch.room_for(name, member.size)
    if problem := HIDDEN if any(map(is_hidden, name.split("/"))) else member.problem:
        return Found(name, target, problem)
    target.parent.mkdir(parents=True)
    try:
        with target.open("wb") as out, member.open() as stream:
            shutil.copyfileobj(stream, out)
    except (EOFError, tarfile.ReadError):
        archive.note(CUT_SHORT)
    except Exception as error:  # a damaged or encrypted member must not cost the others
        return Found(name, target, f"cannot be unpacked ({error})")
    with suppress(OverflowError, OSError, ValueError):  # no time that a file can have
        os.utime(target, (member.modified, member.modified))
    return Found(name, target)


def _zipped(file: File, scratch: Scratch) -> Iterator[_Member]:
    with xopen(file.path, "rb", threads=0) as stream, zipfile.ZipFile(stream) as zipped:
        listed = [info for info in zipped.infolist() if not info.is_dir()]
        # A zip lists its members up front, so it can be refused before any is written.
        scratch.check(file, len(listed), sum(info.file_size for info in listed))
        for info in listed:
            modified = time.mktime((*info.date_time, 0, 0, -1))
            locked = "encrypted; unpack the archive first" if info.flag_bits & 1 else None
            yield _Member(
                info.filename, info.file_size, modified, partial(zipped.open, info), locked
            )


def _tarred(file: File) -> Iterator[_Member]:
    with (
        xopen(file.path, "rb", threads=0) as stream,
        tarfile.open(fileobj=stream, mode="r|", ignore_zeros=True) as tar,  # tars may be joined
    ):
        for entry in tar:
            if not entry.isdir():
                problem = None if entry.isfile() else LINK
                opener = partial(tar.extractfile, entry)
                yield _Member(entry.name, entry.size, entry.mtime, opener, problem)
