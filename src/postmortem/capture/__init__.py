"""Plans of commands and queries to a folder of evidence."""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from string import Template

from postmortem import manifest
from postmortem.capture import plan, platforms, running, targets
from postmortem.capture.folder import Folder, plain
from postmortem.capture.request import Request
from postmortem.errors import InputError
from postmortem.knowledge import recipes
from postmortem.knowledge.recipes import Group
from postmortem.manifest import Entry, Heading


def take(request: Request, tell: Callable[[Entry], None] = lambda _: None) -> Folder:
    """Fill `request.output`. `tell` hears of each command as it ends."""
    if not request.output:
        raise InputError("name a folder for the evidence, as in -o incident-4711")
    name, until = targets.name_of(request), datetime.now(UTC)
    heading = Heading(
        phase=request.phase,
        target=name,
        started=until.isoformat(timespec="milliseconds"),
        window_s=request.since.total_seconds(),
    )
    groups = _still_to_take(request, request.output, heading)
    folder = Folder(request.output, heading, tell)
    folder.secrets.update(secret for group in groups for secret in group.secrets.values())
    asyncio.run(_take(request, groups, folder, until))
    return folder


async def _take(request: Request, groups: Sequence[Group], folder: Folder, until: datetime) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(platforms.take(request, folder, until))
        tasks.create_task(_run(request, groups, folder))


async def _run(request: Request, groups: Sequence[Group], folder: Folder) -> None:
    async with targets.reached(request) as target, asyncio.TaskGroup() as tasks:
        values = plan.variables(request, target.name)
        here = targets.Target("this machine")
        scope = running.Scope(folder, target, here, request.phase, values)
        if not all(group.is_local for group in groups):
            await running.read_clock(scope)
        for group in groups:
            tasks.create_task(running.run(group, scope))


def _still_to_take(request: Request, root: Path, heading: Heading) -> list[Group]:
    """A capture may add to an earlier one, but not repeat it."""
    groups, queried = plan.of(request), platforms.folders(request)
    _claim(root)
    wanted, repeated = [], [_taken(root, each) for each in queried]
    failed = [each for each in manifest.unmended(_earlier(root, heading)) if each.status != 0]
    for group in groups:
        if not (taken := _taken(root, _folder(group, request.phase, heading.target))):
            wanted.append(group)
        elif extras := plan.still_wanted(group, _problems_of(group, failed)):
            wanted.append(extras)
        elif group.about != plan.HOST or len(groups) + len(queried) == 1:  # it only came along
            repeated.append(taken)
    if again := next(filter(None, repeated), None):
        advice = "name another folder or --phase"
        raise InputError(f"{again}: was captured before, and is never overwritten; {advice}")
    return wanted


def _earlier(root: Path, heading: Heading) -> list[Entry]:
    """What other captures of this target and phase did, as far as their manifests can be read."""
    found = list[Entry]()
    for path in root.glob(f"{manifest.STEM}*.{manifest.SUFFIX}"):
        with suppress(TypeError, ValueError), path.open() as lines:
            records = map(json.loads, lines)
            if manifest.from_line(Heading, next(records, {})).is_like(heading):
                found.extend(manifest.from_line(Entry, e) for e in records if "command" in e)
    return found


def _problems_of(group: Group, failed: Sequence[Entry]) -> list[str]:
    """A recorded command opens with the values that it used, such as its process's number."""
    own = running.assignments(group.values)
    return [e.problem for e in failed if not own or set(own) & set(e.command.split("; "))]


def _claim(root: Path) -> None:
    if not root.exists() or (root / f"{manifest.STEM}.{manifest.SUFFIX}").is_file():
        return
    if any(root.iterdir()):
        raise InputError(f"{root}: holds other files; name a new folder, such as {root / 'more'}")
    root.chmod(0o700)


def _folder(group: Group, phase: str, target: str) -> str:
    """The first that it fills, with a pattern for a name that only the target knows."""
    values = {key: plain(value) for key, value in group.values.items()}
    values |= {"TARGET": plain(target)} | dict.fromkeys(group.names, "*")
    first = next((each.folder for each in recipes.within(group) if each.folder), "")
    return f"{phase}/{Template(first).safe_substitute(values)}"


def _taken(root: Path, folder: str) -> Path | None:
    return next((each.parent for each in root.glob(f"{folder}/*") if each.is_file()), None)
