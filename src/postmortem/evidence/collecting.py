"""The files of a folder, an archive or a single path, by their names within the evidence."""

import re
from collections.abc import Iterator
from pathlib import Path

from postmortem import bundled
from postmortem.errors import InputError
from postmortem.evidence.places import is_run
from postmortem.readers import archives
from postmortem.readers.files import File
from postmortem.readers.paths import files_under

_OWN_OUTPUT = re.compile(
    rf'\s*(?:(?:<!doctype html>\s*)?<!-- {bundled.OUTPUT_MARK}|\{{\s*"cells"\s*:|\{{\s*"version":'
    r' \d+,\s*"(?:findings|verdict)")'.encode()
)


def collect(path: Path, scratch: Path) -> tuple[dict[str, Path], list[File]]:
    """The files by name, and the archives that some of them came out of."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    opened: list[File] = []
    if path.is_dir():
        found = {file.relative_to(path).as_posix(): file for file in files_under(path)}
    elif archives.is_archive(top := File(path, str(path))):
        found = dict(_unpacked(top, scratch / "0"))
        opened.append(top)
    else:
        return {path.name: path}, []
    if not found:
        raise InputError(
            f"{path}: {'the folder is empty' if path.is_dir() else 'the archive holds no file'}"
        )

    for name, inner in list(found.items()):
        file = File(inner, name)
        try:
            if archives.is_archive(file):
                opened.append(file)
                members = dict(_unpacked(file, scratch / str(len(opened))))
                stem = re.sub(r"(?i)(?:\.tar)?\.\w+$", "", name)
                found |= {f"{stem}/{member}": each for member, each in _unwrapped(members).items()}
                del found[name]
        except InputError as error:
            file.note(str(error).removeprefix(f"{name}: "))
            if file in opened:
                del found[name]
    return _unwrapped(found) if not path.is_dir() or _has_phases_inside(found) else found, opened


def _unpacked(archive: File, folder: Path) -> Iterator[tuple[str, Path]]:
    folder.mkdir()
    archives.unpack(archive, folder)
    return ((file.relative_to(folder).as_posix(), file) for file in files_under(folder))


def _has_phases_inside(files: dict[str, Path]) -> bool:
    return any(
        name.count("/") > 1 and name.split("/")[1].lower() in ("baseline", "incident")
        for name in files
    )


def _unwrapped(files: dict[str, Path]) -> dict[str, Path]:
    """Without the one folder that an archive's maker put everything in."""
    tops = {name.partition("/")[0] if "/" in name else "" for name in files}
    top = next(iter(tops), "")
    if len(tops) != 1 or not top or (is_run(top) and not top.lower().startswith("incident")):
        return files
    return {name.partition("/")[2]: path for name, path in files.items()}


def is_own_output(file: File) -> bool:
    """A report, a notebook or saved findings. They quote evidence, and would be counted again."""
    return bool(_OWN_OUTPUT.match(file.head))
