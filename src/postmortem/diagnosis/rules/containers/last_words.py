"""What a container said last, in its termination message or its log, with or without times."""

import json
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from itertools import takewhile
from typing import NamedTuple

from postmortem import wording
from postmortem.analysis.logs.messages import FAILURE
from postmortem.diagnosis.engine.kinds import KINDS
from postmortem.knowledge import Signature

QUOTED = 150  # characters
MOST_PLAIN = 4  # lines may follow a failure that is still the last thing to have happened
MOST_STATEMENTS = 15

_SORTS = tomllib.loads(files("postmortem.knowledge").joinpath("last_words.toml").read_text("utf-8"))
_EPILOGUE, _FRAME, _GRAVE, _ROUTINE, _LACKING, _PROGRESS, _RECOVERED, _ANNOUNCING, WAITING = (
    re.compile("|".join(_SORTS[name]))
    for name in "epilogue frame grave routine lacking progress recovered announcing waiting".split()
)
_TRAPPINGS = re.compile(f"^(?:{'|'.join(_SORTS['trappings'])})+")
_SAYING = ("msg", "message", "error", "err", "exception")


class Words(NamedTuple):
    at: int  # the index of their line
    text: str
    tell_of_failing: bool
    signature: Signature | None = None


def among(lines: Sequence[str], signatures: Sequence[Signature]) -> Words | None:
    """A known failure, else the gravest of the last failures, else the very last line."""
    last = _last_statements(lines)
    # A warning was survived if anything but more warnings came after it.
    warned = list(takewhile(lambda at: _is_routine(lines[at]) and _is_failing(lines[at]), last))
    searched = [at for at in last if at in warned or not _is_routine(lines[at])]
    failing = [at for at in searched if _is_failing(lines[at])]
    grave = [at for at in failing if _GRAVE.search(lines[at]) and at not in warned]
    telling = grave or [at for at in failing if at not in warned or _warns(lines[at])]
    for at in searched if not grave else [at for at in searched if at >= min(grave)]:
        if known := _known(at, lines, signatures):
            return known
    if telling:
        at = telling[0]
        return Words(at, wording.clip(_said(lines, at), QUOTED), at not in warned)
    if last and not (_ROUTINE.search(lines[last[0]]) or _PROGRESS.search(lines[last[0]])):
        return Words(last[0], wording.clip(_said(lines, last[0]), QUOTED), False)
    return None


def _last_statements(lines: Sequence[str]) -> list[int]:
    """Backwards from the end, as far as a stretch in which all went well."""
    found, plain = list[int](), 0
    for at in reversed(range(len(lines))):
        if not _is_frame(lines[at]) and not _EPILOGUE.search(_bare(lines[at])):
            plain = 0 if _is_failing(lines[at]) else plain + 1
            is_over = plain and _is_routine(lines[at]) and _RECOVERED.search(lines[at])
            if is_over or plain > MOST_PLAIN or len(found) == MOST_STATEMENTS:
                break
            found.append(at)
    return found


def _is_frame(line: str) -> bool:
    """`--timestamps` puts a time before frames too. A progress bar may end in words."""
    text = re.sub(r"^(?:\[pod/\S+\] )?(?:\d{4}-\S+Z )?", "", line)
    return bool(_FRAME.match(text)) and not re.search(r"\d[a-z]+: ", text)


def _is_routine(line: str) -> bool:
    """By its level, which comes before any word of its message."""
    routine, grave = _ROUTINE.search(line), _GRAVE.search(line)
    return bool(routine and not (grave and grave.start() < routine.start()))


def _warns(line: str) -> bool:
    """A line of mere information may hold any word."""
    return bool(re.search(r"(?i)\bwarn|^W\d{4} ", line) or WAITING.search(line))


def _is_failing(line: str) -> bool:
    if _GRAVE.search(line) and not _is_routine(line):
        return True
    is_worded = FAILURE.search(line) or _LACKING.search(line) or WAITING.search(line)
    return bool(is_worded) and not re.search(r"\b(?:DEBUG|TRACE)\b", line)


def _known(at: int, lines: Sequence[str], signatures: Sequence[Signature]) -> Words | None:
    said = _said(lines, at)
    telling = (s for s in signatures if s.kind == "unreachable" or KINDS[s.kind].names_a_mechanism)
    matches = ((each, re.search(each.match, f"{said}\n{lines[at]}")) for each in telling)
    hits = [(each, found.start()) for each, found in matches if found]
    if not hits:
        return None
    signature, start = max(hits, key=lambda hit: KINDS[hit[0].kind].priority)
    if len(said) > QUOTED and QUOTED // 2 < start < len(said):
        said = "…" + said[said.rfind(" ", 0, start - QUOTED // 8) + 1 :]
    return Words(at, wording.clip(said, QUOTED), True, signature)


def _said(lines: Sequence[str], at: int) -> str:
    below = next(filter(str.strip, lines[at + 1 : at + 4]), "")
    text = _bare(lines[at])
    is_continued = below and _ANNOUNCING.search(text)
    return f"{text.removesuffix(':')}: {_bare(below)}" if is_continued else text


def _saying(record: object) -> str:
    """An error may be a record in its turn."""
    if not isinstance(record, dict):
        return str(record)
    return ": ".join(filter(None, (_saying(record[key]) for key in _SAYING if record.get(key))))


def _bare(line: str) -> str:
    text = _TRAPPINGS.sub("", line.rpartition("\r")[2]).strip()
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            return _saying(json.loads(text)) or text
    return text[text.find("msg=") :] if text.startswith(("time=", "ts=", "level=")) else text
