"""Carry out a plan. Whatever fails is recorded with its remedy, and the rest goes on."""

import asyncio
import re
import shlex
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from string import Template

from postmortem.capture import process
from postmortem.capture.folder import Folder, Full, now, plain
from postmortem.capture.process import MARK, Result
from postmortem.capture.targets import Target
from postmortem.knowledge.recipes import PRELUDE, Group, Step
from postmortem.manifest import Clock, Entry

# Our end of its input closes when we stop or are cut off, and then nothing may go on running there.
_WATCHED = """{{
    echo {0}; echo {0} >&2
    exec 9<&0
    {{ trap '' TERM; read -r _ <&9; kill -s TERM $(family $$ | sed 1d); }} >/dev/null 2>&1 &
    watcher=$!
    trap 'kill -s KILL $watcher' EXIT
    trap 'exit 143' TERM
    ( {1}
    ) </dev/null 9<&-
    exit
}}
"""
_TRAVEL_S = 3  # to the target and back, beyond a command's own limit
_LONGEST_LISTING = 2**20
_TIMED_OUT = 124
_CLOCK = Step("", 'date "+%s.%N %z %Z"', seconds=12)


class Held(bytearray):
    """Output that is needed whole."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def write(self, data: bytes) -> None:
        self.extend(data)
        if len(self) > self._limit:
            del self[self.rfind(b"\n", 0, self._limit) + 1 :]
            raise Full("cut at its size limit")

    @property
    def lines(self) -> list[str]:
        return self.decode(errors="surrogateescape").split("\n")


@dataclass(frozen=True)
class Scope:
    """Where a group's commands run, what they are told, and where their output goes."""

    folder: Folder
    target: Target
    here: Target
    path: str
    values: Mapping[str, str]
    secrets: Mapping[str, str] = field(default_factory=dict)
    setup: str = ""

    def entering(self, group: Group) -> "Scope":
        return replace(
            self,
            target=self.here if group.is_local else self.target,
            values={**self.values, **group.values},
            secrets={**self.secrets, **group.secrets},
            setup=f"{self.setup}\n{group.setup}",
        )

    def knowing(self, **values: str) -> "Scope":
        return replace(self, values={**self.values, **values})

    def file(self, name: str) -> str:
        """The target has no say in where a file goes."""
        harmless = {key: plain(value) for key, value in self.values.items()}
        return "/".join(filter(None, [self.path, Template(name).safe_substitute(harmless)]))

    def program(self, command: str) -> str:
        values = assignments({**self.values, "ROOM_KB": str(self.folder.room() // 1024)})
        exports = (f"export {each}" for each in assignments(self.secrets))
        return "\n".join([PRELUDE, *values, *exports, self.setup, _WATCHED.format(MARK, command)])

    def described(self, command: str) -> str:
        text = f"{command} {self.setup}"
        used = {key: value for key, value in self.values.items() if re.search(rf"\b{key}\b", text)}
        return "; ".join([*assignments(used), command.strip()])


def assignments(values: Mapping[str, str]) -> list[str]:
    return [f"{key}={shlex.quote(value)}" for key, value in values.items()]


async def read_clock(scope: Scope) -> None:
    """The first contact. A target that cannot say the time is asked nothing else."""
    target, said = scope.target, Held(_LONGEST_LISTING)
    before = time.time()
    result = Result(said=target.lost) if target.lost else await _call(scope, _CLOCK, said.write)
    after = time.time()
    if stated := re.match(r"(\d+)\.(\d*)\S* ([+-]\d{4}) (\S*)", said.lines[0]):
        tick = 0 if stated[2] else 0.5  # BusyBox gives whole seconds
        ahead_s = float(f"{stated[1]}.{stated[2]}0") + tick - (before + after) / 2
        within_s = (after - before) / 2 + tick
        scope.folder.record(Clock(stated[4], stated[3], round(ahead_s, 3), round(within_s, 3)))
    elif not result.began:
        target.lost = _problem(result, _CLOCK) or "it gave no shell"
        problem = f"{target.name} was not reached: {target.lost}"
        entry = Entry("", _CLOCK.run, now(), round(after - before, 2), result.status)
        scope.folder.record(replace(entry, problem=problem, remedy=target.remedy))


async def run(group: Group, scope: Scope) -> None:
    scope = scope.entering(group)
    await asyncio.sleep(0 if scope.target.lost else group.delay_s)
    items = await _list(group, scope) if group.each else [{}]
    async with asyncio.TaskGroup() as tasks:
        for item in items:
            inner = scope.knowing(**item)
            inner = replace(inner, path=inner.file(group.folder))
            tasks.create_task(_in_turn(group, inner))
            for each in group.groups:
                tasks.create_task(run(each, inner))


async def _list(group: Group, scope: Scope) -> list[dict[str, str]]:
    listing = Held(_LONGEST_LISTING)
    step = Step("", group.each, seconds=group.seconds, remedy=group.remedy)
    async with scope.target.turns:
        if scope.target.lost:
            return []
        entry = await _attempt(scope, step, listing.write)
    problem = entry.problem and f"{group.about}: {entry.problem}"
    scope.folder.record(replace(entry, problem=problem))
    rows = (line.split(" ", len(group.names) - 1) for line in listing.lines[:-1] if line)
    whole = (row for row in rows if len(row) == len(group.names) or not group.names)
    return [dict(zip(group.names, row, strict=False)) for row in whole]


async def _in_turn(group: Group, scope: Scope) -> None:
    """A step that fails is not tried again."""
    steps, number = group.steps, 1
    while steps:
        began, inner = time.monotonic(), scope.knowing(N=str(number))
        steps = tuple([each for each in steps if await _take(each, inner) and each.times > number])
        number += 1
        await asyncio.sleep(group.pause_s - (time.monotonic() - began) if steps else 0)


async def _take(step: Step, scope: Scope) -> bool:
    folder, limit = scope.folder, step.megabytes * 2**20
    async with scope.target.turns:
        if scope.target.lost:
            return False
        entry = Entry("", scope.described(step.run), now(), 0, None, problem="interrupted")
        with folder.new(scope.file(step.file), limit) as sink:
            try:
                held = Held(limit)
                entry = await _attempt(scope, step, (held if step.is_masked else sink).write)
                sink.write(folder.hide(held.decode(errors="replace")).encode())
            except Full as error:
                entry = replace(entry, problem=str(error))
            finally:
                modified = scope.values.get("MODIFIED", "")
                last_written = int(modified) if re.fullmatch("[0-9]{1,12}", modified) else None
                folder.record(
                    replace(entry, file=sink.name, bytes=sink.written, modified=last_written)
                )
    return entry.status == 0


async def _attempt(scope: Scope, step: Step, write: Callable[[bytes], None]) -> Entry:
    started, began, target = now(), time.monotonic(), scope.target
    result = await _call(scope, step, write)
    problem = _problem(result, step)
    if result.is_late and not result.began:
        problem = target.lost = f"{target.name} stopped answering, so the rest was left out"
    return Entry(
        file="",
        command=scope.described(step.run),
        started=started,
        seconds=round(time.monotonic() - began, 2),
        status=result.status,
        on_target=target is not scope.here and scope.values.get("ON_TARGET") != "false",
        problem=problem,
        remedy=_remedy(result, step, target),
    )


async def _call(scope: Scope, step: Step, write: Callable[[bytes], None]) -> Result:
    shell, program = scope.target.shell(step.seconds), scope.program(step.run)
    return await process.run(shell, program, step.seconds + _TRAVEL_S, write)


def _remedy(result: Result, step: Step, target: Target) -> str:
    if result.is_late:
        return "Capture again when it answers, or run --script at its console."
    return "" if result.status == 0 else step.remedy if result.began else target.remedy


def _problem(result: Result, step: Step) -> str:
    if result.is_late or result.status == _TIMED_OUT:
        return f"no answer within {step.seconds} s"
    return result.cut or result.said or (f"exit status {result.status}" if result.status else "")
