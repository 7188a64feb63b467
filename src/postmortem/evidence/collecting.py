"""Every file of a folder, an archive or a single path, by its name within the evidence."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from postmortem import bundled
from postmortem.errors import InputError
from postmortem.evidence.places import is_run, log_name
from postmortem.evidence.settings.location import FILE_NAME
from postmortem.readers import archives, limits
from postmortem.readers.archives import Scratch
from postmortem.readers.files import File
from postmortem.readers.paths import Found, natural_key, walk

_OWN_OUTPUT = re.compile(
    rf'\s*(?:(?:<!doctype html>\s*)?<!-- {bundled.OUTPUT_MARK}|\{{\s*"cells"\s*:|\{{\s*"version":'
    r' \d+,\s*"(?:findings|verdict)")'.encode()
)
_TOO_DEEP = f"an archive inside {limits.ARCHIVE_DEPTH} others, which is the limit"


def collect(path: Path, folder: Path) -> list[Found]:
    """Archives are unpacked into `folder`, and listed too. Two files may have one name."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    scratch = Scratch(folder)
    if path.is_dir():
        if not (listed := walk(path)):
            raise InputError(f"{path}: the folder is empty")
        found = [each for entry in listed for each in _opened(entry, scratch, depth=0)]
        return _unwrapped(found) if _is_only_a_wrapper(found, listed) else found
    if not archives.is_archive(top := File(path, str(path))):
        return [Found(path.name, path)]
    if not (members := _in_order(list(archives.unpack(top, scratch)))):
        raise InputError(f"{path}: the archive holds no file")
    found = [each for member in members for each in _opened(member, scratch, depth=1)]
    return [*_unwrapped(found), Found(path.name, path, "; ".join(top.notes) or None, True)]


def _in_order(members: list[Found]) -> list[Found]:
    return sorted(members, key=lambda member: natural_key(member.name))


def _opened(entry: Found, scratch: Scratch, depth: int) -> Iterator[Found]:
    """The entry, and before it all that it holds."""
    file, members = File(entry.path, entry.name), []
    try:
        if entry.problem or not archives.is_archive(file):
            yield entry
            return
        entry = entry._replace(is_archive=True)
        if depth >= limits.ARCHIVE_DEPTH:
            raise file.error(_TOO_DEEP)
        for member in archives.unpack(file, scratch):  # those before a fault are kept
            members.append(member)
    except InputError as error:
        file.note(str(error).removeprefix(f"{entry.name}: "))
    for member in _in_its_place(entry.name, _in_order(members)):
        yield from _opened(member, scratch, depth + 1)
    yield entry._replace(problem="; ".join(file.notes) or None)


def _in_its_place(archive: str, members: Sequence[Found]) -> list[Found]:
    """An archive stands for a folder, or for the log that it is named after, as a rotation is."""
    stem = re.sub(r"(?i)(?:\.tar|\.zip)?\.\w+$", "", archive)
    inside = _unwrapped(members)
    # One folder of plain files under another name than the archive's is a service's, and stays.
    tops = {each.name.partition("/")[0] for each in members}
    if any(top in stem or PurePosixPath(stem).name in top for top in tops) or any(
        "/" in each.name for each in inside
    ):
        members = inside
    is_one_log = len(members) == 1 and log_name(members[0].name) == log_name(stem)
    folder = PurePosixPath(stem).parent if is_one_log else PurePosixPath(stem)
    return [each._replace(name=str(folder / each.name)) for each in members]


def _is_only_a_wrapper(found: Sequence[Found], listed: Sequence[Found]) -> bool:
    """The folder holds one archive, or one folder with the phases in it."""
    has_phases = any(re.match(r"(?i)[^/]+/(?:baseline|incident)/", each.name) for each in found)
    names = {each.name for each in listed if not each.problem and each.name != FILE_NAME}
    return has_phases or any(each.is_archive and {each.name} == names for each in found)


def _unwrapped(found: Sequence[Found]) -> list[Found]:
    """Without the one folder that an archive's maker put everything in."""
    evidence = (e.name for e in found if not (e.problem or e.is_archive or e.name == FILE_NAME))
    top, *others = {name.partition("/")[0] if "/" in name else "" for name in evidence} or {""}
    if others or not top or (is_run(top) and not top.lower().startswith("incident")):
        return list(found)
    return [each._replace(name=each.name.removeprefix(f"{top}/")) for each in found]


def is_own_output(file: File) -> bool:
    """A report, a notebook or saved findings. They quote evidence, and would be counted again."""
    return bool(_OWN_OUTPUT.match(file.head))
