"""Which installed or well-known projects are the program itself, by where its stacks begin."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Literal, NamedTuple

from postmortem.symbols import origins
from postmortem.symbols.names import canonical, python_parts

_Role = Literal["plain", "installed", "known", "launcher", "runtime"]

_PLAIN = ""  # in place of a project, for code that is neither installed nor well known
_MOSTLY = 10  # times as many stacks begin in a package as pass through it from another's
_MAINS = ("main", "cli", "<module>")


class _Frame(NamedTuple):
    role: _Role
    project: str
    function: str
    is_python: bool
    hands_over: bool
    is_wrapper: bool


class _Entry(NamedTuple):
    frame: _Frame
    is_declared: bool  # run as a program or by a launcher, where any library may start a thread


class _Call(NamedTuple):
    own: tuple[_Frame, ...]
    callee: _Frame | None  # in another installed package
    is_handler: bool


def entered(stacks: Collection[Sequence[str]]) -> frozenset[str]:
    """The projects that count as ours, besides the code that is plainly so.

    Distinct stacks vote, since weights come in many units and follow the incident.
    """
    names = set[str]().union(*stacks)
    frames = {name: _frame(name) for name in names}
    servers = frozenset(filter(None, map(origins.server_of, names)))
    roles = {frame.role for frame in frames.values()}
    has_plain = any(frame.role == "plain" and not frame.is_python for frame in frames.values())
    if "installed" not in roles and ("known" not in roles or has_plain or servers):
        return servers  # no walk could add to them
    relevant = {name: frame for name, frame in frames.items() if frame.role != "runtime"}
    distinct = set(map(tuple, stacks))
    while "installed" in roles and (middleware := _middleware(distinct, relevant)):
        relevant |= {
            name: frame._replace(role="launcher")
            for name, frame in relevant.items()
            if frame.project in middleware
        }
    entries, passed = Counter[_Entry](), Counter[str]()
    for stack in distinct:
        path = list(filter(None, map(relevant.get, stack)))
        is_run = any(frames[name].function in ("<module>", "_run_code") for name in stack[:3])
        if entry := _entry(path, is_run):
            entries[entry] += 1
            if entry.frame.role != "known":
                passed.update({frame.project for frame in path} - {entry.frame.project})
    return servers | (_declared(entries, passed) or _only_candidates(entries))


def _middleware(stacks: Collection[Sequence[str]], frames: dict[str, _Frame]) -> set[str]:
    """Installed packages that a launcher calls, and that mostly pass the call on to another."""
    calls: dict[str, list[_Call]] = defaultdict(list)
    for stack in stacks:
        if call := _launched(list(filter(None, map(frames.get, stack)))):
            calls[call.own[0].project].append(call)
    return {project for project, each in calls.items() if _passes_through(each)}


def _launched(path: list[_Frame]) -> _Call | None:
    """What the first installed package below a launcher does on this stack."""
    start = _start(path)
    if not 0 < start < len(path) or path[start].role != "installed":
        return None
    project, above = path[start].project, path[:start]
    if all(frame.role != "launcher" for frame in above):
        return None
    below = [frame for frame in path[start:] if frame.role != "launcher"]
    own = tuple(takewhile(lambda frame: frame.project == project, below))
    callee = next((f for f in below[len(own) : len(own) + 1] if f.role == "installed"), None)
    return _Call(own, callee, any(frame.hands_over for frame in above))


def _passes_through(calls: list[_Call]) -> bool:
    """By its names, or as a single function through which several of another package's are run."""
    onward = [call for call in calls if call.callee]
    if 2 * sum(all(frame.is_wrapper for frame in call.own) for call in onward) > len(calls):
        return True
    own = {frame.function for call in calls for frame in call.own}
    callees = {call.callee for call in calls if call.callee}
    is_gate = len(callees) > 1 and len({callee.project for callee in callees}) == 1
    return (
        len(own) == 1
        and 2 * len(onward) > len(calls)
        and not any(call.is_handler for call in calls)
        and (is_gate or own == {"__call__"})
    )


def _declared(entries: Counter[_Entry], passed: Counter[str]) -> set[str]:
    """Installed packages that are started, and that neither start other code nor serve it."""
    votes = Counter[str]()
    for (frame, is_declared), count in entries.items():
        votes[frame.project] += count * (is_declared and frame.role == "installed")
    return {name for name, count in votes.items() if count > _MOSTLY * passed[name]}


def _only_candidates(entries: Counter[_Entry]) -> set[str]:
    """With nobody else's code in sight: the project with a `main`, or where most stacks begin."""
    votes = Counter[str]()
    for entry, count in entries.items():
        votes[entry.frame.project] += count
    if _PLAIN in votes:
        return set()
    mains = {f.project for f, _ in entries if f.role == "known" and f.function in _MAINS}
    return mains or {name for name, count in votes.items() if 2 * count > votes.total()}


def _start(path: list[_Frame]) -> int:
    """Where the first frame is that does more than start other code."""
    start = max((at for at, frame in enumerate(path) if frame.hands_over), default=0)
    while start < len(path) and _only_starts(path[start], path[start + 1 : start + 2]):
        start += 1
    return start


def _entry(path: list[_Frame], is_run: bool) -> _Entry | None:
    start = _start(path)
    if start == len(path):
        return None
    first, above = path[start], path[:start]
    if plain := next(filter(_is_plain_function, path[start:]), None):
        return _Entry(plain, True)
    is_declared = is_run or bool(above) or first.function in _MAINS
    if first.role == "known" and first.function not in _MAINS:
        is_hosted = any(f.role == "launcher" and f.project != first.project for f in above)
        if is_hosted or (first.is_python and not is_declared):
            return None
    return _Entry(first, is_declared)


def _is_plain_function(frame: _Frame) -> bool:
    """Any program may import a file of settings."""
    return frame.role == "plain" and frame.function != "<module>"


def _only_starts(frame: _Frame, following: list[_Frame]) -> bool:
    """A launcher, or a script such as manage.py that goes straight to one or to a `main`."""
    is_script = frame.role == "plain" and frame.is_python and frame.function in _MAINS
    return frame.role == "launcher" or any(
        is_script and (callee.role == "launcher" or callee.function in ("main", "cli"))
        for callee in following
    )


@lru_cache(maxsize=1 << 18)
def _frame(spelled: str) -> _Frame:
    name = canonical(spelled)
    python, project = python_parts(name), origins.project(name)
    function = (python[0] if python else name).rpartition(".")[2]
    role: _Role
    if not project:
        role = "plain" if origins.origin(name) == "application" else "runtime"
    elif origins.is_launcher(name):
        role = "launcher"
    else:
        role = "installed" if python and project not in origins.PYTHON_LIBRARIES else "known"
    manner = origins.hands_over(name), origins.is_wrapper(name)
    return _Frame(role, project or _PLAIN, function, bool(python), *manner)
