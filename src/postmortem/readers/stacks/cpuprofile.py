"""The `.cpuprofile` of Node and Chrome: a tree of calls, and the node that each sample hit."""

import re
from collections import Counter
from typing import Any

from postmortem.readers import limits
from postmortem.readers.files import File
from postmortem.readers.stacks.tally import Tally
from postmortem.readers.tables import Tables

_START = re.compile(r'\s*\{[^\[]{0,200}"nodes"\s*:\s*\[\s*\{[^\[]{0,200}"callFrame"')
_NO_WORK = ("(idle)", "(root)")


def recognises(file: File) -> bool:
    return bool(_START.match(file.head_text))


def parse(file: File) -> Tables:
    """Samples of an idle event loop are left out, since they are no CPU time."""
    document = file.read_json()
    profile = document.get("profile", document)  # as the inspector's answer wraps it
    nodes = {node["id"]: node for node in profile["nodes"]}
    parents = {number: node["parent"] for number, node in nodes.items() if "parent" in node}
    parents |= {kid: number for number, node in nodes.items() for kid in node.get("children", ())}
    calls = {number: node["callFrame"] for number, node in nodes.items()}
    names = {n: _name(call, calls.get(parents.get(n), {})) for n, call in calls.items()}
    hits = Counter(profile.get("samples") or {n: e.get("hitCount", 0) for n, e in nodes.items()})
    tally, expanded = Tally(file), 0
    for leaf, count in hits.items():
        stack, at = list[str](), leaf
        while at in parents and len(stack) <= limits.STACK_DEPTH:
            stack.append(names[at])
            at = parents[at]
        if (expanded := expanded + len(stack)) > limits.STACK_FRAMES:
            raise file.error(f"expands to more than {limits.STACK_FRAMES:,} frames")
        if names[leaf] not in _NO_WORK:
            tally.add(tuple(reversed(stack)), count, "samples", "cpu")
    return tally.tables()


def _name(call: dict[str, Any], caller: dict[str, Any]) -> str:
    """A callback is named after the function beside it that runs it."""
    path, outer = call.get("url", ""), caller.get("functionName")
    is_beside = outer and caller.get("url") == path
    function = call["functionName"] or (f"{outer}.(anonymous)" if is_beside else "(anonymous)")
    return f"{function} ({path.removeprefix('file://')})" if path else str(function)
