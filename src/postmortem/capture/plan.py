"""A request to a plan: the recipes that it asks for, each with its variables and its folder."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from postmortem.capture import stores
from postmortem.capture.folder import plain
from postmortem.capture.request import PLATFORMS, Request
from postmortem.errors import InputError
from postmortem.knowledge import recipes
from postmortem.knowledge.recipes import Group

HOST = recipes.named("host").about
_FIRST_IN_A_POD = ("1",)


def of(request: Request) -> list[Group]:
    """With nothing else asked for, the host alone. Folders count from the phase's."""
    whole = [*_on_the_target(request), *_in_the_cluster(request)]
    offered = {each.opt_in for group in whole for each in recipes.within(group)}
    for group in (each for recipe in recipes.every() for each in recipes.within(recipe)):
        if group.opt_in and request.has(group.opt_in) and group.opt_in not in offered:
            raise InputError(f"{group.opt_in} needs {group.option}")
    return [_as_asked(group, request) for group in whole]


def _on_the_target(request: Request) -> Iterator[Group]:
    # A pod is one service, and a host may run many.
    home = "$TARGET" if request.pod else "host@$TARGET"
    pids = request.pid or (_FIRST_IN_A_POD if request.pod else ())
    pprof = {"PPROF": _url(request.pprof)}
    processes = [_recipe("process", home, {"PID": pid} | pprof) for pid in pids]
    if request.pod and len(processes) == 1:
        processes = [replace(processes[0], folder=home)]
    if request.pprof:
        profiler = replace(recipes.named("pprof"), values=pprof)
        if len(processes) == 1:
            processes = [replace(processes[0], groups=(*processes[0].groups, profiler))]
        else:
            processes.append(replace(profiler, folder=f"{home}/go"))
    yield from processes
    databases = [store.group(home) for store in stores.asked(request)]
    yield from databases
    is_elsewhere = databases or request.namespace or any(map(request.has, PLATFORMS))
    if processes or request.ssh or request.log or not is_elsewhere:
        yield _recipe("host", home, {})
    yield from (_recipe("logs", home, {"GLOB": glob}) for glob in request.log)


def _in_the_cluster(request: Request) -> Iterator[Group]:
    if not (request.namespace or request.pod):
        return
    only = "" if request.namespace else request.pod
    subject = plain(f"pod@{only.rpartition('/')[2]}" if only else f"namespace@{request.namespace}")
    values = {"NAMESPACE": request.namespace, "ONLY": only, "SUBJECT": subject}
    yield _recipe("kubernetes", "", values)


def _recipe(name: str, home: str, values: dict[str, str]) -> Group:
    group = recipes.named(name)
    return replace(group, folder="/".join(filter(None, [home, group.folder])), values=values)


def _url(address: str) -> str:
    """Of a port, a host with one, or the address of pprof's own page."""
    address = f"127.0.0.1:{address}" if address.isdigit() else address
    address = re.sub(r"/debug/pprof.*|/$", "", address)
    return address if not address or "://" in address else f"http://{address}"


def _as_asked(group: Group, request: Request) -> Group:
    def is_wanted(each: Group) -> bool:
        is_replaced = each.unless and request.has(each.unless)
        return not is_replaced and (not each.opt_in or request.has(each.opt_in))

    return replace(
        group,
        groups=tuple(_as_asked(each, request) for each in group.groups if is_wanted(each)),
        pause_s=min(group.pause_s, int(request.since.total_seconds())),
    )


def still_wanted(group: Group, problems: Sequence[str]) -> Group | None:
    """Of what was captured before: the opt-ins, and the parts that one of `problems` kept out."""
    if group.opt_in or any(each.startswith(f"{group.about}: ") for each in problems):
        return group
    kept = tuple(filter(None, (still_wanted(each, problems) for each in group.groups)))
    return replace(group, steps=(), groups=kept) if kept else None


def variables(request: Request, target: str) -> dict[str, str]:
    """Those that every command has."""
    return {"TARGET": plain(target), "SINCE_S": str(request.reach_s)}
