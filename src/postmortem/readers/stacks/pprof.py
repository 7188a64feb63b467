"""pprof's protocol buffer. Field numbers are those of its profile.proto."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from postmortem import symbols
from postmortem.readers.files import File
from postmortem.readers.stacks.tally import Tally, profile_named
from postmortem.readers.tables import Tables

Message = defaultdict[int, list[Any]]

_SAMPLE_TYPE, _SAMPLE, _LOCATION, _FUNCTION, _STRING, _DEFAULT_TYPE = 1, 2, 4, 5, 6, 14


def recognises(file: File) -> bool:
    """The format has no magic number, so the start must parse as a profile's fields."""
    numbers = []
    try:
        for number, value in _fields(file.head[:4096]):
            if not 1 <= number <= 15 or isinstance(value, bytes) != (
                number in (1, 2, 3, 4, 5, 6, 11)
            ):
                return False
            numbers.append(number)
    except EOFError:
        pass
    except ValueError:
        return False
    return (
        len(numbers) >= 4 and not file.head[:256].decode("latin-1").replace("\n", "").isprintable()
    )


def parse(file: File) -> Tables:
    profile = _message(file.read_bytes())
    strings = [text.decode("utf-8", "replace") for text in profile[_STRING]]
    types = [
        (strings[_first(kind, 1)], strings[_first(kind, 2)])
        for kind in map(_message, profile[_SAMPLE_TYPE])
    ]
    names = [name for name, _ in types]
    default = strings[_first(profile, _DEFAULT_TYPE)]
    chosen = names.index(default) if default in names else len(types) - 1
    counted = next(
        (names.index(name) for name in ("samples", "contentions") if name in names), None
    )

    functions = {
        _first(function, 1): _frame(strings[_first(function, 2)], strings[_first(function, 4)])
        for function in map(_message, profile[_FUNCTION])
    }
    locations = {
        _first(place, 1): [functions[_first(_message(line), 1)] for line in place[4]]
        or [hex(_first(place, 3))]
        for place in map(_message, profile[_LOCATION])
    }
    tally, (name, unit) = Tally(file), types[chosen]
    kind = profile_named(name, file.path.name)
    for sample in map(_message, profile[_SAMPLE]):
        frames = [frame for place in _integers(sample[1]) for frame in locations[place]]
        values = _integers(sample[2])
        samples = None if counted is None else values[counted]
        tally.add(tuple(reversed(frames)), values[chosen], unit, kind, samples)
    return tally.tables()


def _frame(function: str, path: str) -> str:
    return symbols.python_frame(function, path) if path.endswith(".py") else function


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * shift
        if byte < 0x80:
            return value - (value >> 63 << 64), at + shift + 1
    raise EOFError(f"it ends inside a number at byte {at:,}")


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = 0
    while at < len(data):
        key, at = _varint(data, at)
        value, at = _varint(data, at)
        if key & 7 == 0:
            yield key >> 3, value
        elif key & 7 != 2 or value < 0:
            raise ValueError(f"unknown field at byte {at:,}")
        elif at + value > len(data):
            raise EOFError(f"it ends inside a field at byte {at:,}")
        else:
            yield key >> 3, data[at : at + value]
            at += value


def _message(data: bytes) -> Message:
    message: Message = defaultdict(list)
    for number, value in _fields(data):
        message[number].append(value)
    return message


def _first(message: Message, number: int) -> int:
    return int(message[number][0]) if message[number] else 0


def _integers(values: list[int | bytes]) -> list[int]:
    """A repeated integer comes one a field, or many packed into one."""
    integers = []
    for value in values:
        if isinstance(value, int):
            integers.append(value)
            continue
        at = 0
        while at < len(value):
            integer, at = _varint(value, at)
            integers.append(integer)
    return integers
