"""What the rules on thread dumps share: quoting a thread, and saying what it is doing."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem.diagnosis.case import Case
from postmortem.diagnosis.model import Citation
from postmortem.diagnosis.observations import Unchecked
from postmortem.evidence.model import Evidence
from postmortem.knowledge import runtimes
from postmortem.knowledge.runtimes import Activity
from postmortem.symbols import canonical, python_package, python_parts, short

QUEUE = 3  # waiting threads; one or two is how locks and pools work
PILE_UP = 6  # waiting threads; one dump may have caught fewer in a brief queue
QUOTED_LINES = 21  # of frames, unless ours is further out

_WORDS = {
    Activity.SOCKET: "waits on the network",
    Activity.SLEEP: "sleeps",
    Activity.DISK: "waits on the disk",
    Activity.TASK: "waits for another task",
    Activity.LOCK: "waits for a lock",
    Activity.POOL: "waits for a pool",
    Activity.QUEUE: "waits for a message",
    Activity.NATIVE: "waits in a call that the dump does not show",
}


def activity_of(thread: Any) -> str:
    if thread.activity == Activity.QUEUE and pd.isna(thread.state):
        return "works or waits for a message"
    return _WORDS.get(thread.activity, "works")


def plural(thread: Any) -> str:
    return f"{runtimes.named(thread.runtime).noun}s"


def has_lasted(threads: pd.DataFrame) -> bool:
    """Go states a wait once it has lasted a minute."""
    return bool(threads["waited_s"].notna().any())


def unseen(dumps: pd.DataFrame) -> Unchecked | None:
    """No lock is ruled out while several threads of a process wait in calls that are not shown."""
    hidden = dumps[dumps["activity"] == Activity.NATIVE]
    together = hidden[hidden.duplicated(["file", "snapshot", "process"])]
    captures = (runtimes.named(name).native_capture for name in together["runtime"])
    return next(map(Unchecked, filter(None, captures)), None)


def place(case: Case, stack: Sequence[str]) -> str:
    return short(case.code.nearest(stack) or (stack[-1] if stack else "an unknown place"))


def our_path(case: Case, stack: Sequence[str]) -> list[str]:
    """Our named functions in a stack, outermost first."""
    ours = (short(frame) for frame in stack if case.code.owns(frame) and "lambda$" not in frame)
    return list(dict.fromkeys(ours))


def package_of(frame: str) -> str | None:
    return python_package(parts[1]) if (parts := python_parts(frame)) else None


def surroundings(case: Case) -> Evidence:
    """The incident in all services, where these rules are given one at a time."""
    return (case.incident.whole or case.incident).incident


def awaited(case: Case, thread: Any) -> str:
    """The service that a thread calls: by its driver, or else by the name of our own client."""
    # Drivers are known by the paths in tracebacks, which py-spy shortens.
    packages = set(map(package_of, thread.stack))
    trace = " ".join([*thread.stack, *(f"site-packages/{name}/" for name in packages if name)])
    named = surroundings(case).directory.named_in("", thread.service, trace)
    if named or thread.activity != Activity.SOCKET:
        return named
    ours = " ".join(our_path(case, thread.stack)[-1:])
    words = {word.lower().removesuffix("s") for word in re.findall("[A-Z]?[a-z]{3,}", ours)}
    alike = [name for name in downstream(case, thread) if name.removesuffix("s") in words]
    return alike[0] if len(alike) == 1 else ""


def downstream(case: Case, thread: Any) -> list[str]:
    """The services that a thread's own may call: all but those through which it is reached."""
    calls, services = surroundings(case).calls, surroundings(case).services
    callers = {thread.service, case.harm.entry}
    callers |= set(calls.loc[calls["callee"] == thread.service, "caller"])
    return [name for name in services.index if name not in callers]


def cite_thread(case: Case, thread: Any, note: str) -> Citation:
    """As far out as our nearest function."""
    frames, runtime = list(reversed(thread.stack)), runtimes.named(thread.runtime)
    if pd.isna(thread.line):
        return case.cite(thread, note, "\n".join([thread.thread, *frames]))
    at = case.code.nearest(thread.stack)
    ours = list(map(canonical, frames)).index(at) + 1 if at else 0
    shown = min(len(frames), max(QUOTED_LINES // runtime.frame_lines, ours))
    if isinstance(thread.failure, str):  # what lies between it and the frames is of any length
        return case.cite(thread, note, "\n".join([thread.failure, *frames[:shown]]))
    cited = case.cite(thread, note, lines=runtime.heading_lines + runtime.frame_lines * shown)
    return replace(cited, quote=cited.quote.partition("\n\n")[0])
