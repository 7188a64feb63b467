"""What the rules on thread dumps share: quoting a thread, and saying what it is doing."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from postmortem.diagnosis.case import Case
from postmortem.diagnosis.model import Citation
from postmortem.symbols import canonical, short

QUEUE = 3  # waiting threads; one or two is how locks and pools work

WORKS, ON_NETWORK, ON_TASK = "works", "waits on the network", "waits for another task"
_ACTIVITIES = {
    ON_NETWORK: r"Socket\w*\.(?:socketRead|read|connect|park)|Net\.poll|HttpClient\w*\.send",
    "sleeps": r"Thread\.sleep",
    "waits on the disk": r"File\w*\.(?:write|read|force|sync)",
    ON_TASK: r"Future\w*\.(?:get|join)|CountDownLatch\.await",
}


def innermost(stack: Sequence[str], frames: int = 8) -> str:
    return " ".join(map(canonical, stack[-frames:]))


def activity_of(stack: Sequence[str]) -> str:
    frames = innermost(stack)
    return next((what for what, calls in _ACTIVITIES.items() if re.search(calls, frames)), WORKS)


def place(case: Case, stack: Sequence[str]) -> str:
    return short(case.code.nearest(stack) or (stack[-1] if stack else "an unknown place"))


def our_path(case: Case, stack: Sequence[str]) -> list[str]:
    """Our named functions in a stack, outermost first."""
    ours = (short(frame) for frame in stack if case.code.owns(frame) and "lambda$" not in frame)
    return list(dict.fromkeys(ours))


def cite_thread(case: Case, thread: Any, note: str) -> Citation:
    quote = "" if pd.notna(thread.line) else "\n".join([thread.thread, *reversed(thread.stack)])
    return case.cite(thread, note, quote, lines=min(len(thread.stack) + 3, 24))
