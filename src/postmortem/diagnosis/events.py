"""What one logged event says: its exception, its frames, its routes and its telling words."""

import re
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis.logs.patterns import WILDCARD
from postmortem.symbols import python_frame

_EXCERPT_LINES = 14
_CONTEXT = 40  # characters that are quoted before a match
_EXCEPTION = re.compile(
    r"(?m)^(?:Caused by: )?((?:[\w$]+\.)*[\w$]*(?:Exception|Error|Timeout|Throwable)\b.*)"
)
_AFTER_A_TRACEBACK = re.compile(r'(?m)^  File ".*\n(?:    .*\n)*([A-Za-z_][\w.]*(?::.*)?)$')
_ERROR_FIELD = re.compile(r'\berr(?:or)?="((?:[^"\\]|\\.)+)"')
# What is left of a header before the message, and what nginx appends to every error.
_TRAPPINGS = re.compile(
    r"^(?:\d+#\d+: |\*\d+ |0x[0-9a-f]+ |\[(?:\d+|[A-Z]+)\] |[A-Z]{4,8} in \w+: |: +)*"
    r"|, client: .*"
)
_COMMON = frozenset(
    """the and for with from that this was has have not are after before into while than then its
    info warn warning error errors failed failure exception request requests call calls status
    completed java lang message level logger thread time timestamp msg http main true false null
    none get post max min size value new old set now all use using could cannot will been server
    service client process worker start started starting log statement version host port
    connection file path handling""".split()
)


def text_of(event: Any) -> str:
    return (
        f"{event.message}\n{event.detail}" if isinstance(event.detail, str) else str(event.message)
    )


def excerpt(event: Any) -> str:
    """The line, and as much of its trace as shows what was thrown and where."""
    is_below = isinstance(event.detail, str) and event.detail not in event.text
    lines = event.detail.split("\n") if is_below else []
    if len(lines) >= _EXCERPT_LINES:
        thrown = exception_line(event)
        at = next((n for n, line in enumerate(lines) if thrown and line.endswith(thrown)), 0)
        first = max(at - 10, 0) if _AFTER_A_TRACEBACK.search(event.detail) else at
        last = at + 1 if first < at else first + _EXCERPT_LINES - 1
        lines = ["…"] * (first > 0) + lines[first:last]
    return "\n".join([event.text, *lines])


def bare(message: str) -> str:
    return _TRAPPINGS.sub("", message)


def readable(pattern: str) -> str:
    return wording.clip(re.sub(r"^(?:\[?…\]?:? )+", "", bare(pattern).replace(WILDCARD, "…")), 100)


def exception_line(event: Any) -> str:
    """The innermost exception, without its package. Python prints it first, and Java last."""
    detail = event.detail if isinstance(event.detail, str) else ""
    raised = [line for line in _AFTER_A_TRACEBACK.findall(detail) if not line.endswith(": ")]
    found = raised[:1] or _EXCEPTION.findall(detail)[-1:]
    return re.sub(r"^(?:[a-z]\w*\.)+", "", found[0]) if found else ""


def own_words(event: Any) -> str:
    """What a person would quote: the exception, else the stated error, else the message."""
    if thrown := exception_line(event):
        return thrown
    if stated := _ERROR_FIELD.search(event.message):
        return stated[1].replace('\\"', '"')
    message = bare(event.message)
    reason = (
        event.detail.partition("\n")[0] if pd.notna(event.error) and pd.notna(event.detail) else ""
    )
    return f"{message}: {reason}" if reason and reason not in message else message


def matching_words(event: Any, pattern: str, most: int) -> str:
    """The line that matches a signature, from a little before the match."""
    lines = [own_words(event), *text_of(event).split("\n")]
    line = next((each for each in lines if re.search(pattern, each)), lines[0]).strip()
    if (found := re.search(pattern, line)) and found.end() > most and found.start() > _CONTEXT:
        line = "…" + line[line.rfind(" ", 0, found.start() - _CONTEXT) + 1 :]
    return wording.clip(line, most)


def frames_in(event: Any) -> list[str]:
    """The frames of a Python, Java, JavaScript or Go trace, innermost first."""
    detail = event.detail if isinstance(event.detail, str) else ""
    python = re.findall(r'File "(.+?)", line \d+, in (\S+)', detail)
    script = re.findall(r"(?m)^\s+at (?:async )?(\S+) \((?:file://)?(\S+\.[cm]?[jt]s):\d+", detail)
    return (
        [python_frame(function, path) for path, function in reversed(python)]
        or re.findall(r"(?m)^\s+at (\S+\(.*\))", detail.rpartition("Caused by")[2])
        or [
            f"{name} ({path.rpartition('/')[2]})"
            for name, path in script
            if "node_modules" not in path
        ]
        or re.findall(r"(?m)^([\w./-]+\.[\w.()*]+)\(.*\)\n\t/", detail)
    )


def telling_words(text: str) -> frozenset[str]:
    """Word stems, so that `read_timeout_ms` and `timed out` have something in common."""
    text = re.sub(r"(?i)timed? ?out", "timeout", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)).lower()
    words = re.findall(r"(?<![a-z0-9])[a-z]{3,}(?![a-z0-9])", text)
    stems = (re.sub(r"(?<=\w{4})(?:ing|ed|es|s|e)$", "", word) for word in set(words) - _COMMON)
    return frozenset(stems)
