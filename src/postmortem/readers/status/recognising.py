"""Whose status a file is, from its first lines."""

import re
from functools import lru_cache

from postmortem.knowledge.status import Status, built_in
from postmortem.readers.files import File
from postmortem.readers.status.outputs import outputs

KNOWN = tuple(built_in().values())

_SAMPLE_LINES, _SAMPLE_LETTERS = 200, 100_000
_REMARKS = 8  # lines of titles and typed statements that a table of any size may come with
_EVENT = re.compile(r"\d\d:\d\d:\d\d|\b(?:INFO|WARN(?:ING)?|ERROR|DEBUG)\b")
_EVENTS = 2


def whose(file: File) -> Status | None:
    lines = file.head_text[:_SAMPLE_LETTERS].split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    return None if file.options.layout else _whose(tuple(lines))


@lru_cache(maxsize=1)  # every product asks in turn
def _whose(lines: tuple[str, ...]) -> Status | None:
    printed, others = outputs(list(enumerate(lines, 1)), KNOWN)
    known = [each for each in printed if each.status]
    is_a_log = sum(bool(_EVENT.search(text)) for _, text in others) > _EVENTS
    if not known or is_a_log or len(others) > max(_REMARKS, sum(each.size for each in known)):
        return None
    return known[0].status
