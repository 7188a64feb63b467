"""The rule on what a process printed as it died: the signal or panic, and the frame at fault."""

import re
import sys
from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.diagnosis.rules.processes.thread_lines import cite_thread, place, surroundings
from postmortem.symbols import origin, short

# The thread that a runtime lists first is then no more at fault than any other.
_KINDS = {
    "out-of-memory": re.compile(r"(?i)out of memory|insufficient memory"),
    "deadlock": re.compile(r"deadlock"),
}
_FROM_OUTSIDE = re.compile(r"Aborted|SIGABRT")  # as a watchdog ends a process that hangs


@rule("Crash", needs="threads")
def crash(case: Case) -> Outcome:
    now, before = (each.threads.dropna(subset="failure") for each in (case.incident, case.baseline))
    usual = {place(case, stack) for stack in before["stack"]}
    by_place = now.groupby(now["stack"].map(lambda stack: place(case, stack)), sort=False)
    found = [_crashed(case, rows, at) for at, rows in by_place if at not in usual]
    new = " in a place that the baseline lacks" if usual else ""
    return found or Cleared(f"no dump is of a process that crashed{new}")


def _crashed(case: Case, crashes: pd.DataFrame, at: str) -> Observation:
    thread = next(crashes.itertuples())
    kind = next((name for name, words in _KINDS.items() if words.search(thread.failure)), "crash")
    title = f"{thread.service} died of “{wording.clip(thread.failure)}”"
    if thread.stack:
        is_beneath = origin(leaf := thread.stack[-1]) == "native" and short(leaf) != at
        title += f" in {short(leaf)}, called from {at}" if is_beneath else f" in {at}"
    seen = Observation(
        kind=kind,
        tentative=bool(_FROM_OUTSIDE.search(thread.failure)),
        subject=at if thread.stack else "the process",
        title=title + (f", {len(crashes)} times" if len(crashes) > 1 else ""),
        evidence=[cite_thread(case, thread, "the thread that failed")],
        next_step=f"Read {at} for what it was given, and see whether a release changed it.",
        strength=sys.float_info.max,  # it says where, and a logged line of the same crash does not
        blames=surroundings(case).directory.named_in(thread.failure, thread.service),
        symbols=case.names(thread.stack[-8:]),
        quote=thread.failure,
    )
    if kind == "out-of-memory":
        seen = replace(seen, next_step="Compare two heap profiles, and the heap with its limit.")
    times = pd.Series([_time_of(case, row) for row in crashes.itertuples()]).dropna()
    return replace(seen, onset=times.min(), end=times.max()) if len(times) else seen


def _time_of(case: Case, thread: Any) -> pd.Timestamp | None:
    """In a log, that of the event above it. A crash of last week explains nothing today."""
    if pd.notna(thread.time) or pd.isna(thread.line):
        return thread.time
    events = case.incident.exemplars
    return events.loc[
        (events["file"] == thread.file) & (events["line"] <= thread.line), "time"
    ].max()
