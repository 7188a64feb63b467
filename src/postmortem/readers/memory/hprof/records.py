"""HPROF's top-level records, and the class definitions inside a heap dump."""

import mmap
import struct
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from postmortem import symbols
from postmortem.readers.files import CUT_SHORT, File

REFERENCE = 2
PRIMITIVES = {
    4: "boolean",
    5: "char",
    6: "float",
    7: "double",
    8: "byte",
    9: "short",
    10: "int",
    11: "long",
}

_STRING, _LOAD_CLASS, _HEAP_DUMP, _SEGMENT, _END = 0x01, 0x02, 0x0C, 0x1C, 0x2C
_KNOWN_TAGS = {*range(0x01, 0x0F), _SEGMENT, _END}
_LONGEST_NAME = 65_535  # that a class file can hold
_RECORD = struct.Struct(">BII")


class Dump(NamedTuple):
    time: datetime
    segments: list[tuple[int, int]]  # each ends where it says it does, even if the file is shorter


@dataclass
class Index:
    id_size: int
    strings: dict[int, str] = field(default_factory=dict)
    class_names: dict[int, str] = field(default_factory=dict)
    dumps: list[Dump] = field(default_factory=list)

    @property
    def widths(self) -> list[int]:
        """The bytes that a value takes in the file, by its type code; 0 for no such type."""
        return [0, 0, self.id_size, 0, 1, 2, 4, 8, 1, 2, 4, 8]


class ClassDump(NamedTuple):
    id: int
    parent: int
    references: list[tuple[str, int]]  # its static fields, its loader and the like
    fields: list[tuple[str, int]]  # name and type code, without the inherited ones
    constants: dict[str, int]  # its static fields that are not references


def index(data: mmap.mmap, file: File) -> Index:
    at = data.find(b"\0", 0, 32) + 1
    id_size, epoch_ms = int.from_bytes(data[at : at + 4]), int.from_bytes(data[at + 4 : at + 12])
    if id_size not in (4, 8):
        raise file.error(f"corrupt heap dump at byte {at}: ids of {id_size} bytes")
    found, at, in_dump = Index(id_size), at + 12, False
    start = datetime.fromtimestamp(min(epoch_ms, 2**42) / 1000, UTC)
    while at + _RECORD.size <= len(data):
        tag, microseconds, length = _RECORD.unpack_from(data, at)
        body, at = at + _RECORD.size, at + _RECORD.size + length
        if tag not in _KNOWN_TAGS:
            raise file.error(
                f"corrupt heap dump at byte {body - _RECORD.size:,}: no record has tag {tag}"
            )
        if tag == _STRING:
            text = data[body + id_size : min(at, body + id_size + _LONGEST_NAME)].decode(
                "utf-8", "replace"
            )
            found.strings[int.from_bytes(data[body : body + id_size])] = text
        elif tag == _LOAD_CLASS:
            name = found.strings.get(int.from_bytes(data[at - id_size : at]), "(unnamed)")
            found.class_names[int.from_bytes(data[body + 4 : body + 4 + id_size])] = (
                symbols.class_name(name)
            )
        elif tag in (_HEAP_DUMP, _SEGMENT):
            if not in_dump:
                found.dumps.append(Dump(start + timedelta(microseconds=microseconds), []))
            found.dumps[-1].segments.append((body, at))
        in_dump = tag == _SEGMENT or (in_dump and tag != _END)
    if at != len(data) or in_dump:
        file.note(CUT_SHORT)
    return found


def class_dump(data: mmap.mmap, at: int, found: Index) -> ClassDump:
    """Read the definition at `at`, whose extent the scan has already checked."""

    def take(size: int) -> int:
        nonlocal at
        at += size
        return int.from_bytes(data[at - size : at])

    def name() -> str:
        return found.strings.get(take(found.id_size), "?")

    id_size, widths = found.id_size, found.widths
    own_id, _serial, parent = take(id_size), take(4), take(id_size)
    references = [(f"<{role}>", take(id_size)) for role in ("loader", "signers", "domain")]
    take(2 * id_size + 4)
    for _ in range(take(2)):
        take(2)
        take(widths[take(1)])
    constants = {}
    for _ in range(take(2)):
        static, kind = name(), take(1)
        value = take(widths[kind])
        if kind == REFERENCE:
            references.append((static, value))
        else:
            constants[static] = value
    fields = [(name(), take(1)) for _ in range(take(2))]
    return ClassDump(own_id, parent, references, fields, constants)
