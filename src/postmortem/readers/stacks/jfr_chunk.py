"""The self-describing container of a JDK Flight Recorder chunk: types, constants and events."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

MAGIC = b"FLR\0"
HEADER = struct.Struct(">4sHHqqqqqqqi")

_METADATA, _CONSTANTS = 0, 1
_DEEPEST = 32
_FIXED_WIDTH = {"boolean": 1, "byte": 1, "float": 4, "double": 8}
_INTEGERS = {"char", "short", "int", "long"}


class _Element(NamedTuple):
    name: str
    attributes: dict[str, str]
    children: list["_Element"]


class _Field(NamedTuple):
    name: str
    type: int
    pooled: bool
    repeated: bool


class Chunk:
    """A field that refers to a constant pool is left as its key: look it up in `pool`."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        header = HEADER.unpack_from(data)
        self.ticks_per_second: int = header[9]
        self.at: int = header[5]
        self.names: dict[int, str] = {}
        self.fields: dict[int, list[_Field]] = {}
        self.pool: dict[str, dict[int, Any]] = defaultdict(dict)
        self._read_metadata()
        for _ in self._records({_CONSTANTS}):
            self._read_constants()

    def events(self, names: Collection[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        kinds = {kind for kind, name in self.names.items() if name in names}
        for kind in self._records(kinds) if kinds else ():
            yield self.names[kind], self._value(kind)

    def text(self, value: Any) -> str:
        """A string, which may be wrapped in a type of one field, or be the key of a pooled one."""
        value = next(iter(value.values())) if isinstance(value, dict) else value
        return str(self.pool["java.lang.String"].get(value, value))

    def _records(self, kinds: Collection[int]) -> Iterator[int]:
        start = HEADER.size
        while start < len(self.data):
            self.at = start
            size, kind = self._integer(), self._integer()
            if size <= 0:
                raise ValueError("a record of no length")
            if kind in kinds:
                yield kind
            start += size

    def _read_metadata(self) -> None:
        _size, kind, _start, _duration, _id = (self._integer() for _ in range(5))
        if kind != _METADATA:
            raise ValueError("no metadata where the header puts it")
        strings = [self._string() for _ in range(self._count())]
        for section in self._element(strings).children:
            for declared in (child for child in section.children if child.name == "class"):
                kind = int(declared.attributes["id"])
                self.names[kind] = declared.attributes["name"]
                fields = (child.attributes for child in declared.children if child.name == "field")
                self.fields[kind] = [
                    _Field(
                        f["name"],
                        int(f["class"]),
                        f.get("constantPool") == "true",
                        f.get("dimension") == "1",
                    )
                    for f in fields
                ]

    def _element(self, strings: list[Any], depth: int = 0) -> _Element:
        if depth > _DEEPEST:
            raise ValueError("metadata nested too deeply")
        name = strings[self._integer()]
        attributes = {
            strings[self._integer()]: strings[self._integer()] for _ in range(self._count())
        }
        return _Element(
            name, attributes, [self._element(strings, depth + 1) for _ in range(self._count())]
        )

    def _read_constants(self) -> None:
        for _ in ("start", "duration", "previous", "flags"):
            self._integer()
        for _pool in range(self._count()):
            kind = self._integer()
            for _entry in range(self._count()):
                key = self._integer()
                self.pool[self.names[kind]][key] = self._value(kind)

    def _value(self, kind: int, depth: int = 0) -> Any:
        name = self.names[kind]
        if name in _INTEGERS:
            return self._integer()
        if name == "java.lang.String":
            return self._string()
        if name in _FIXED_WIDTH:
            return self._take(_FIXED_WIDTH[name])
        if depth > _DEEPEST or not self.fields[kind]:
            raise ValueError(f"{name} has no end")
        return {
            field.name: [self._member(field, depth) for _ in range(self._count())]
            if field.repeated
            else self._member(field, depth)
            for field in self.fields[kind]
        }

    def _member(self, field: _Field, depth: int) -> Any:
        return self._integer() if field.pooled else self._value(field.type, depth + 1)

    def _integer(self) -> int:
        value = 0
        for shift in range(0, 56, 7):
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        return value | self._take(1)[0] << 56

    def _count(self) -> int:
        if (count := self._integer()) > len(self.data) - self.at:
            raise ValueError("a length past the end of the chunk")
        return count

    def _take(self, size: int) -> bytes:
        self.at += size
        return self.data[self.at - size : self.at]

    def _string(self) -> str | int | None:
        match self._take(1)[0]:
            case 0 | 1:
                return ""
            case 2:
                return self._integer()
            case 3:
                return self._take(self._count()).decode("utf-8", "replace")
            case 4:
                units = [self._integer() for _ in range(self._count())]
                return b"".join(unit.to_bytes(2) for unit in units).decode("utf-16-be", "replace")
            case 5:
                return self._take(self._count()).decode("latin-1")
        raise ValueError("unknown string encoding")
