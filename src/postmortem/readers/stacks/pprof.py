"""pprof's protocol buffer. Field numbers are those of its profile.proto."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from postmortem import symbols
from postmortem.readers.files import File
from postmortem.readers.stacks.kinds import profile_named, profile_of
from postmortem.readers.stacks.tally import Tally
from postmortem.readers.tables import Tables

Message = defaultdict[int, list[Any]]

_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING = range(1, 7)
_PERIOD_TYPE, _COMMENT, _DEFAULT_TYPE = 11, 13, 14
_NESTED = (_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING, _PERIOD_TYPE)
_COUNTS = ("samples", "sample", "contentions", "cpu-samples")


def recognises(file: File) -> bool:
    """The format has no magic number, so the start must parse as a profile's fields."""
    numbers = []
    try:
        for number, value in _fields(file.head[:4096]):
            is_as_declared = number == _COMMENT or isinstance(value, bytes) == (number in _NESTED)
            if not 1 <= number <= 15 or not is_as_declared:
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
    types = [_message(each) for each in profile[_SAMPLE_TYPE]]
    names, units = ([strings[_first(each, number)] for each in types] for number in (1, 2))
    period = "".join(strings[_first(_message(each), 1)] for each in profile[_PERIOD_TYPE])
    columns = _columns(names, strings[_first(profile, _DEFAULT_TYPE)], period, file)
    counted = next((names.index(name) for name in _COUNTS if name in names), None)

    tally, locations = Tally(file), _locations(profile, strings)
    for sample in map(_message, profile[_SAMPLE]):
        stack = tuple(frame for place in _integers(sample[1]) for frame in locations[place])[::-1]
        values = _integers(sample[2])
        if min(values) < 0:
            file.note("has negative values, as the difference of two profiles does")
        for kind, column in columns.items():
            samples = None if counted is None or kind == "alloc" else abs(values[counted])
            tally.add(stack, values[column], units[column], kind, samples)
    return tally.tables(first=next(iter(columns)))


def _columns(names: list[str], default: str, period: str, file: File) -> dict[str, int]:
    """The sample type to read for each kind of profile: the default one, and else the last."""
    chosen = names.index(default) if default and default in names else len(names) - 1
    names = ["alloc" if name in ("space", "objects") else name for name in names]
    kind = profile_named(names[chosen], *([period, *names] if names[chosen] in _COUNTS else []))
    others = {profile_named(name): at for at, name in enumerate(names) if name not in _COUNTS}
    others.pop("unknown", None)
    if kind == "unknown" and not others:
        kind = profile_of(file, title=period)
    return {kind: chosen} | {other: at for other, at in others.items() if other != kind}


def _locations(profile: Message, strings: list[str]) -> dict[int, list[str]]:
    """The frames at each place, inlined ones first. One that has no name goes by its address."""
    functions = {
        _first(each, 1): symbols.frame_in(name, strings[_first(each, 4)])
        for each in map(_message, profile[_FUNCTION])
        if (name := strings[_first(each, 2)] or strings[_first(each, 3)])
    }
    locations = {}
    for place in map(_message, profile[_LOCATION]):
        address = hex(_first(place, 3) % 2**64)
        frames = [functions.get(_first(_message(line), 1), address) for line in place[4]]
        locations[_first(place, 1)] = frames or [address]
    return locations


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
