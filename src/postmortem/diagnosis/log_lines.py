"""What the log rules share: quoting an event, and the words and frames that it holds."""

import re
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis import onsets
from postmortem.analysis.patterns import WILDCARD
from postmortem.diagnosis.model import Citation
from postmortem.diagnosis.rules import Case
from postmortem.symbols import python_frame

_COMMON = frozenset(
    """the and for with from that this was has have not are after before into while than then its
    info warn warning error errors failed failure exception request requests call calls status
    completed java lang message level logger thread time timestamp msg http main true false null
    none get post""".split()
)


def exemplars(case: Case, key: Any, columns: list[str]) -> pd.DataFrame:
    return onsets.matching(case.incident.exemplars, key, columns)


def cite_event(case: Case, event: Any, note: str) -> Citation:
    text = event.text if pd.isna(event.detail) else f"{event.text}\n{event.detail}"
    return case.cite(event, note, "\n".join(text.split("\n")[:14]))


def readable(pattern: str) -> str:
    return wording.clip(pattern.replace(WILDCARD, "…"), 100)


def label(key: Any) -> str:
    """A pattern with what sets this series of it apart: its route, status or exception."""
    parts = [key.get(name) for name in ("route", "status", "error")]
    extras = ", ".join(part for part in parts if pd.notna(part))
    return readable(key["pattern"]) + (f" ({extras})" if extras else "")


def telling_words(*texts: Any) -> frozenset[str]:
    """Word stems, so that `read_timeout_ms` and `timed out` have something in common."""
    text = " ".join(text for text in texts if isinstance(text, str))
    text = re.sub(r"(?i)timed? ?out", "timeout", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)).lower()
    words = (
        word
        for word in re.findall(r"(?<![a-z0-9])[a-z]{3,}(?![a-z0-9])", text)
        if word not in _COMMON
    )
    return frozenset(re.sub(r"(?<=\w{4})(?:ing|ed|es|s|e)$", "", word) for word in words)


def frames_in(detail: Any) -> list[str]:
    """The frames of a Java or Python stack trace, innermost first."""
    if not isinstance(detail, str):
        return []
    python = [
        python_frame(function, path)
        for path, function in re.findall(r'File "(.+?)", line \d+, in (\S+)', detail)
    ]
    return python[::-1] or re.findall(r"(?m)^\s+at (\S+\(.*\))", detail.rpartition("Caused by")[2])


def raised_in(case: Case, event: Any) -> list[str]:
    return list(filter(case.code.owns, frames_in(event.detail)))


def exception_line(event: Any) -> str:
    pattern = r"(?m)^(?:Caused by: )?((?:[\w$]+\.)*[\w$]*(?:Exception|Error|Timeout)\b.*)"
    found = re.findall(pattern, event.detail) if isinstance(event.detail, str) else []
    return re.sub(r"^(?:[a-z]\w*\.)+", "", found[-1]) if found else ""
