"""The largest maps, lists and queues of a heap, and the fields that hold them."""

from collections import deque
from collections.abc import Callable

import numpy as np

from postmortem.readers.memory.hprof.heap import Heap
from postmortem.readers.memory.hprof.records import REFERENCE
from postmortem.readers.tables import Row
from postmortem.symbols import Codebase

_REPORTED = 25
_CANDIDATES = 200  # one that retains less than so many others holds little of the heap
_MOST_REFERRERS_SEARCHED = 2000

Fields = dict[str, int]


def _counted(heap: Heap, fields: Fields, base: str, cells: str) -> int:
    """A striped counter is its base plus its cells."""
    stripes = heap.elements(fields[cells]) if fields[cells] >= 0 else []
    return fields[base] + sum(heap.fields(cell)["value"] for cell in stripes)


def _concurrent_map(heap: Heap, fields: Fields) -> int:
    if "baseCount" in fields:
        return _counted(heap, fields, "baseCount", "counterCells")
    return sum(heap.fields(segment)["count"] for segment in heap.elements(fields["segments"]))


def _linked(heap: Heap, fields: Fields) -> int:
    count, at = 0, fields["head"]
    for _ in range(len(heap.offsets)):
        if at < 0:
            break
        node = heap.fields(at)
        count, at = count + (node["item"] >= 0), node["next"] if node["next"] != at else -1
    return count


def _stated(heap: Heap, fields: Fields) -> int:
    return next(fields[name] for name in ("size", "elementCount", "count") if name in fields)


_ENTRIES: dict[str, Callable[[Heap, Fields], int]] = {
    **{
        f"java.util.{name}": _stated
        for name in """HashMap Hashtable TreeMap IdentityHashMap WeakHashMap ArrayList LinkedList
        Vector PriorityQueue concurrent.ArrayBlockingQueue concurrent.LinkedBlockingDeque
        concurrent.PriorityBlockingQueue
        concurrent.ScheduledThreadPoolExecutor$DelayedWorkQueue""".split()
    },
    "java.util.ArrayDeque": lambda heap, f: (
        (f["tail"] - f["head"]) % int(heap.lengths[f["elements"]])
    ),
    "java.util.concurrent.ConcurrentHashMap": _concurrent_map,
    "java.util.concurrent.ConcurrentLinkedQueue": _linked,
    "java.util.concurrent.ConcurrentLinkedDeque": _linked,
    "java.util.concurrent.ConcurrentSkipListMap": lambda heap, f: _counted(
        heap, heap.fields(f["adder"]), "base", "cells"
    ),
    "java.util.concurrent.CopyOnWriteArrayList": lambda heap, f: int(heap.lengths[f["array"]]),
    "java.util.concurrent.LinkedBlockingQueue": lambda heap, f: heap.fields(f["count"])["value"],
}


def largest_collections(heap: Heap) -> list[Row]:
    """A collection inside a listed one is part of that one, and is not listed again."""
    counters = {
        kind: _ENTRIES[name]
        for kind in range(len(heap.class_ids))
        for definition in heap.lineage(kind)
        if (name := heap.index.class_names.get(definition.id, "")) in _ENTRIES
    }
    if not counters:
        return []
    is_collection = np.isin(np.arange(len(heap.names)), list(counters))
    nodes = np.flatnonzero(is_collection[heap.types[heap.objects[1:]]]) + 1
    nodes = nodes[np.argsort(-heap.retained[nodes], kind="stable")[:_CANDIDATES]]
    listed: dict[int, Row] = {}
    for node in nodes.tolist():
        number = int(heap.objects[node])
        try:
            entries = counters[int(heap.types[number])](heap, heap.fields(number))
        except (KeyError, StopIteration, ZeroDivisionError):
            continue  # a JDK whose fields differ, or a dump cut before the counter
        outers = [row for outer, row in listed.items() if heap.dominates(outer, node)]
        if entries > 0 and all(row["entries"] < entries for row in outers):
            listed[node] = {
                "owner": _owner(heap, node),
                "class_name": heap.names[heap.types[number]],
                "entries": entries,
                "retained_bytes": int(heap.retained[node]),
                "contents": _contents(heap, node),
            }
        if len(listed) == _REPORTED:
            break
    return list(listed.values())


def _owner(heap: Heap, collection: int) -> str:
    """The application's nearest field on the way to the roots; else the nearest field of all."""
    queue, seen, nearest = deque([collection]), {0, collection}, None
    while queue and len(seen) < _MOST_REFERRERS_SEARCHED:
        held = queue.popleft()
        referrers = heap.referrers[heap.first_referrer[held] : heap.first_referrer[held + 1]]
        for node in referrers[:_MOST_REFERRERS_SEARCHED].tolist():
            if node in seen or heap.dominates(collection, node):
                continue
            seen.add(node)
            number = int(heap.objects[node])
            if number not in heap.definitions:  # above a class lies only its loader
                queue.append(node)
            if field := _field(heap, number, int(heap.objects[held])):
                if Codebase().owns(field[0]):
                    return ".".join(field)
                nearest = nearest or ".".join(field)
    unfound = f"(none of its nearest {_MOST_REFERRERS_SEARCHED:,} referrers)"
    return nearest or (unfound if queue else "(a local variable)")


def _field(heap: Heap, holder: int, held: int) -> tuple[str, str] | None:
    if definition := heap.definitions.get(holder):
        for name, key in definition.references:
            if name[0] != "<" and heap.find(key) == held:
                return heap.index.class_names.get(definition.id, ""), name
        return None
    values = heap.fields(holder)
    for owner, name, code, _ in heap.layout(int(heap.types[holder])):
        if code == REFERENCE and values[name] == held:
            return owner, name
    return None


def _contents(heap: Heap, node: int) -> str:
    """The commonest class that it keeps alive, preferring the application's own."""
    counts = np.bincount(heap.types[heap.dominated(node)[1:]], minlength=1)
    names = [heap.names[kind] for kind in np.argsort(-counts, kind="stable") if counts[kind]]
    return next((name for name in names if Codebase().owns(name)), names[0] if names else "")
