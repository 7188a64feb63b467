"""Redis's `SLOWLOG GET`, numbered as at a terminal or a value to a line as in a pipe."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from postmortem.masking import MASK, mask_values
from postmortem.masking.named import STORING
from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.tables import Row, Tables

_OPENING_LINES = 12  # a prompt, a date or a warning may come first
_NUMBERED = re.compile(r'(?:\d+\) +)+(?:\(integer\) (\d+)|"(.*?)"?)')
_ENTRY = re.compile(r"\d{1,18}\n[12]\d{9}\n\d{1,18}\n[A-Za-z][\w.|-]*")  # id, time, µs, command
_CLIENT = re.compile(r"(?:(?:\d+\.){3}\d+|\[?[0-9a-f]*:[0-9a-f:.]+\]?|\?|/\S+):\d+")
_EMPTY = re.compile(r"\(empty (?:array|list or set)\)")
# Whatever follows these words may be a password.
_BEFORE_A_SECRET = re.compile(rf"(?i)auth|(?:hello|migrate) .*auth2?|acl setuser \S+|{STORING}")
_WORDS_BEFORE_A_SECRET = 12


class _Value(NamedTuple):
    line: int
    text: str
    written: str


def recognises(file: File) -> bool:
    opening = file.head_text.split("\n", 4 * _OPENING_LINES)[:-1]
    values = _values(enumerate(opening, 1))[:_OPENING_LINES]
    if values and _EMPTY.fullmatch(values[-1].text):
        return "slowlog" in f"{file.path.name} {values[0].text}".lower()
    return any(_opens_entry(values, at) for at in range(len(values)))


def parse(file: File) -> Tables:
    # The same entry is in each capture until newer ones push it out.
    entries = {(each[0].text, each[1].text): each for each in _entries(_values(file.lines()))}
    rows = [_row(entry, file) for entry in entries.values()]
    if rows and rows[0]["client"] and not rows[-1]["client"]:
        file.note(CUT_SHORT)
    return {"queries": rows}


def _values(lines: Iterable[tuple[int, str]]) -> list[_Value]:
    stripped = ((number, line.strip()) for number, line in lines)
    return [_Value(number, _bare(line), line) for number, line in stripped if line]


def _bare(line: str) -> str:
    numbered = _NUMBERED.fullmatch(line)
    return numbered[1] or re.sub(r'\\(["\\])', r"\1", numbered[2]) if numbered else line


def _opens_entry(values: Sequence[_Value], at: int) -> bool:
    return bool(_ENTRY.fullmatch("\n".join(value.text for value in values[at : at + 4])))


def _entries(values: Sequence[_Value]) -> Iterator[list[_Value]]:
    """Arguments may look like an entry's opening, but not after a client or with the next id."""
    entry: list[_Value] = []
    is_whole = False
    for at, value in enumerate(values):
        if _opens_entry(values, at) and (
            not entry or is_whole or int(value.text) == int(entry[0].text) - 1
        ):
            yield from filter(None, [entry])
            entry, is_whole = [value], False
        elif entry:
            entry.append(value)
            is_whole |= bool(_CLIENT.fullmatch(value.text))
    yield from filter(None, [entry])


def _row(entry: Sequence[_Value], file: File) -> Row:
    first, time, microseconds, *rest = entry
    end = max((at for at, each in enumerate(rest) if _CLIENT.fullmatch(each.text)), default=None)
    words = _masked(rest[:end], file) if file.options.mask else [each.text for each in rest[:end]]
    return {
        "time": datetime.fromtimestamp(int(time.text), UTC),
        "query": " ".join(words),
        "calls": 1,
        "total_s": int(microseconds.text) / 1e6,
        "client": rest[end].text if end else None,
        "line": first.line,
    }


def _masked(command: Sequence[_Value], file: File) -> list[str]:
    """An argument is a secret by the one before it, which no line shows by itself."""
    words = [value.text for value in command]
    counts = range(1, min(len(words), _WORDS_BEFORE_A_SECRET))
    kept = next((n for n in counts if _BEFORE_A_SECRET.fullmatch(" ".join(words[:n]))), len(words))
    shown = [words[0], *mask_values(words[: kept - 1], words[1:kept]), *[MASK] * len(words[kept:])]
    for value, word in zip(command, shown, strict=True):
        if word == MASK and value.text != MASK:
            number = re.match(r"(?:\d+\) +)*", value.written)
            file.secrets[value.written] = f'{number[0]}"{MASK}"' if number and number[0] else MASK
    return shown
