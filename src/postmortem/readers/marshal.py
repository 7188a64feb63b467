"""The few types of Python's marshal format that a pstats dump holds, for Python 2 and 3.

The standard module rejects Python 2's strings, and is not safe on files from other people.
"""

import struct
from typing import Any

_KEEP_A_REFERENCE = 0x80
_DEEPEST = 100  # a dump nests four deep, and a script's code two more for each nested function
_SINGLETONS = {"N": None, "T": True, "F": False, ".": Ellipsis}
_END_OF_DICT = object()


class Unmarshaller:
    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0
        self.references: list[Any] = []
        self.interned: list[str] = []
        self.code_header = 0  # its length in bytes, which depends on the version of Python
        self.in_code = 0

    def take(self, size: int) -> bytes:
        if size < 0:
            raise ValueError("a negative length")
        if self.position + size > len(self.data):
            raise EOFError
        self.position += size
        return self.data[self.position - size : self.position]

    def integer(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size), "little", signed=size > 1)

    def fill(self, entries: dict[Any, Any], depth: int = 0) -> dict[Any, Any]:
        """Read a dict's entries into `entries`, which keeps them if the data breaks off."""
        while (key := self.value(depth + 1)) is not _END_OF_DICT:
            entries[key] = self.value(depth + 1)
        return entries

    def top_level_dict(self, entries: dict[Any, Any]) -> None:
        if self.integer(1) & _KEEP_A_REFERENCE:
            self.references.append(None)
        self.fill(entries)

    def value(self, depth: int) -> Any:
        if depth > _DEEPEST:
            raise ValueError("nested too deeply")
        code, slot = self.integer(1), len(self.references)
        if code & _KEEP_A_REFERENCE:
            self.references.append(None)
        value = self._decode(chr(code & ~_KEEP_A_REFERENCE), depth)
        if code & _KEEP_A_REFERENCE:
            self.references[slot] = value
        return value

    def _decode(self, code: str, depth: int) -> Any:
        match code:
            case "0":
                return _END_OF_DICT
            case "N" | "T" | "F" | ".":
                return _SINGLETONS[code]
            case "i" | "I":
                return self.integer(4 if code == "i" else 8)
            case "l":
                length = self.integer()
                digits = [self.integer(2) for _ in range(abs(length))]
                size = sum(digit << 15 * place for place, digit in enumerate(digits[:5]))
                return size if length > 0 else -size  # five digits hold any count
            case "g":
                return struct.unpack("<d", self.take(8))[0]
            case "f":
                return float(self.take(self.integer(1)))
            case "s" | "t" | "u" | "a" | "A" | "z" | "Z":
                text = self.take(self.integer(1 if code in "zZ" else 4)).decode("utf-8", "replace")
                if code == "t":
                    self.interned.append(text)
                return text
            case "r" | "R":
                return (self.references if code == "r" else self.interned)[self.integer()]
            case "(" | ")" | ">":
                length = self.integer(1 if code == ")" else 4)
                items = tuple(self.value(depth + 1) for _ in range(length))
                if self.in_code:
                    return ()
                if any(isinstance(item, tuple) for item in items):
                    raise ValueError("a tuple in a tuple")  # by reference, these grow without bound
                return items
            case "{":
                return self.fill({}, depth)
            case "c":
                return self._code(depth)
            case "y" if self.in_code:  # a complex number
                return self.take(16)
            case ":" if self.in_code:  # a slice
                return len([self.value(depth + 1) for _ in range(3)])
        raise ValueError(f"unknown type {code!r}")

    def _code(self, depth: int) -> str:
        """The pure-Python profiler names one entry by the script's code. It is passed over."""
        # Four to six numbers come before the bytecode, which is a string.
        start = self.data[self.position : self.position + 25]
        sizes = (size for size in (24, 20) if start[size : size + 1] in (b"s", b"\xf3"))
        self.code_header = self.code_header or next(sizes, 16)
        self.take(self.code_header)
        self.in_code += 1
        parts = [self.value(depth + 1) for _ in range(8)]
        is_since_3_11 = isinstance(parts[4], str)
        self.integer()
        for _table in range(1 + is_since_3_11):
            self.value(depth + 1)
        self.in_code -= 1
        return "<code object>"
