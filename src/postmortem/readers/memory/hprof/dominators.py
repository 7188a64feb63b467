"""Lengauer and Tarjan's dominator tree, without recursion, and what follows from it."""

import numpy as np

from postmortem.readers.memory.hprof.kernels import Array, compiled


@compiled
def depth_first(starts: Array, targets: Array) -> tuple[Array, Array, Array]:
    """Number the nodes that the last one reaches: (node by number, number by node, parent)."""
    count = len(starts) - 1
    nodes, parents = np.empty(count, np.int32), np.empty(count, np.int32)
    numbers, cursors = np.full(count, -1, np.int32), np.zeros(count, np.int32)
    nodes[0], parents[0], numbers[count - 1] = count - 1, -1, 0
    reached, current = 1, 0
    while current >= 0:
        node = nodes[current]
        edge = starts[node] + cursors[current]
        if edge == starts[node + 1]:
            current = parents[current]
            continue
        cursors[current] += 1
        if numbers[targets[edge]] < 0:
            nodes[reached], parents[reached], numbers[targets[edge]] = (
                targets[edge],
                current,
                reached,
            )
            current, reached = reached, reached + 1
    return nodes[:reached], numbers, parents[:reached]


@compiled
def reverse(starts: Array, targets: Array, nodes: Array, numbers: Array) -> tuple[Array, Array]:
    """Who refers to each reached node, in depth-first numbers."""
    firsts = np.zeros(len(nodes) + 2, np.int64)
    for node in nodes:
        for edge in range(starts[node], starts[node + 1]):
            firsts[numbers[targets[edge]] + 2] += 1
    for index in range(2, len(firsts)):
        firsts[index] += firsts[index - 1]
    sources = np.empty(firsts[-1], np.int32)
    for source in range(len(nodes)):
        for edge in range(starts[nodes[source]], starts[nodes[source] + 1]):
            row = numbers[targets[edge]] + 1
            sources[firsts[row]] = source
            firsts[row] += 1
    return firsts[:-1], sources


@compiled
def _least(
    node: int, linked: int, ancestors: Array, labels: Array, semi: Array, path: Array
) -> int:
    """The node of least semidominator on the way up from `node`, compressing that way."""
    if node < linked:
        return node
    depth, at = 0, node
    while ancestors[at] >= linked:
        path[depth], depth, at = at, depth + 1, ancestors[at]
    for step in range(depth - 1, -1, -1):
        at = path[step]
        if semi[labels[ancestors[at]]] < semi[labels[at]]:
            labels[at] = labels[ancestors[at]]
        ancestors[at] = ancestors[ancestors[at]]
    return int(labels[node])


@compiled
def immediate(parents: Array, firsts: Array, sources: Array) -> Array:
    """Each node's immediate dominator. `parents` is used up as the forest of ancestors."""
    count = len(parents)
    semi, labels = np.arange(count, dtype=np.int32), np.arange(count, dtype=np.int32)
    dominators, path = np.zeros(count, np.int32), np.empty(count, np.int32)
    buckets = np.full(count, -1, np.int32)  # linked through `dominators` until each is known
    for node in range(count - 1, 0, -1):
        parent = parents[node]
        for edge in range(firsts[node], firsts[node + 1]):
            semi[node] = min(
                semi[node], semi[_least(sources[edge], node + 1, parents, labels, semi, path)]
            )
        dominators[node], buckets[semi[node]] = buckets[semi[node]], node
        waiting, buckets[parent] = buckets[parent], -1
        while waiting >= 0:
            following, least = (
                dominators[waiting],
                _least(waiting, node, parents, labels, semi, path),
            )
            dominators[waiting] = least if semi[least] < semi[waiting] else parent
            waiting = following
    for node in range(1, count):
        if dominators[node] != semi[node]:
            dominators[node] = dominators[dominators[node]]
    return dominators


@compiled
def accumulate(dominators: Array, values: Array) -> Array:
    """Add to each node's value, in place, the values of all that it dominates."""
    for node in range(len(dominators) - 1, 0, -1):
        values[dominators[node]] += values[node]
    return values


@compiled
def preorder(dominators: Array, spans: Array) -> Array:
    """Places in which the nodes that one dominates follow it, `spans` long."""
    places, free = np.zeros(len(spans), np.int32), np.ones(len(spans), np.int32)
    for node in range(1, len(spans)):
        places[node] = free[dominators[node]]
        free[dominators[node]] += spans[node]
        free[node] = places[node] + 1
    return places


@compiled
def retained_by_type(
    order: Array, types: Array, spans: Array, retained: Array, n_types: int
) -> Array:
    """An instance that another of its class dominates is already counted in that one."""
    totals, covered_until = np.zeros(n_types, np.int64), np.zeros(n_types, np.int64)
    for place in range(1, len(order)):
        node = order[place]
        if place >= covered_until[types[node]]:
            totals[types[node]] += retained[node]
            covered_until[types[node]] = place + spans[node]
    return totals
