"""Rules on who waits for whom: deadlocks and lock convoys."""

from typing import NamedTuple

import pandas as pd

from postmortem import wording
from postmortem.analysis.processes import threads
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import (
    Cleared,
    Observation,
    Outcome,
    in_source,
    rule,
)
from postmortem.diagnosis.rules.processes.pools import is_borrowing
from postmortem.diagnosis.rules.processes.thread_lines import (
    ON_NETWORK,
    QUEUE,
    WORKS,
    activity_of,
    cite_thread,
    our_path,
    place,
)
from postmortem.symbols import enclosing_class

LONE_DUMP_CONVOY = 6  # waiters; one dump may have caught a brief pile-up


def _dumps_in(table: pd.DataFrame) -> int:
    return int(table.groupby(threads.dump_keys(table)).ngroups)


@rule("Deadlock", needs="threads")
def deadlock(case: Case) -> Outcome:
    dumps = case.incident.threads
    found = [_deadlocked(case, cycle) for _, cycle in threads.deadlocks(dumps).groupby("cycle")]
    latest = {each.symbols: each for each in found}  # every later dump shows it again
    return list(latest.values()) or Cleared(
        f"no cycle of waits in {wording.count(_dumps_in(dumps), 'dump')}"
    )


def _deadlocked(case: Case, cycle: pd.DataFrame) -> Observation:
    members = list(cycle.itertuples())
    taken = [place(case, list(filter(None, row.held_in)) or row.stack) for row in members]
    waiting = [place(case, row.stack) for row in members]
    behind = threads.blockers(case.incident.threads).isin(cycle.index).sum() - len(cycle)
    title = f"{len(cycle)} threads are deadlocked{in_source(members[0].source)}, having taken locks"
    title += f" in opposite orders in {wording.listing(dict.fromkeys(taken), 3)}"
    if set(waiting) != set(taken):
        title += f"; they wait in {wording.listing(dict.fromkeys(waiting), 2)}"
    return Observation(
        kind="deadlock",
        subject=taken[0],
        title=f"{title}, with {behind} more stuck behind them" if behind > 0 else title,
        evidence=[
            cite_thread(case, row, "holds one lock, and waits for another") for row in members[:4]
        ],
        next_step="Restart the process, then make these paths take their locks in one order.",
        strength=len(cycle) + behind,
        symbols=case.names(frame for row in members for frame in row.stack[-4:]) | set(taken),
        threads=frozenset(cycle["thread"].map(threads.family)),
    )


class _Convoy(NamedTuple):
    owner: pd.Series
    waiters: pd.DataFrame
    lock: str  # its class, since its address may change from dump to dump
    depth: int  # of the owner's frame that took the lock
    holder: str  # our function there
    is_stated: bool  # the dump names the owner


def _convoys(case: Case, dumps: pd.DataFrame) -> list[_Convoy]:
    stated = threads.blockers(dumps)
    edges = pd.concat([stated, threads.likely_blockers(dumps, case.code)])
    roots, found = threads.root_blockers(edges), []
    for root, waiters in roots.groupby(roots):
        owner, first = dumps.loc[root], dumps.loc[edges[edges == root].index[0]]
        depth = _depth_of_lock(case, owner, first)
        holder = place(case, owner["stack"][: depth + 1])
        found.append(
            _Convoy(
                owner,
                dumps.loc[waiters.index],
                str(first["lock_class"]),
                depth,
                holder,
                first.name in stated,
            )
        )
    return found


def _depth_of_lock(case: Case, owner: pd.Series, waiter: pd.Series) -> int:
    """A ReentrantLock has no frame, but is usually taken in the class that waits for it."""
    stack = owner["stack"]
    if frame := dict(zip(owner["holds"], owner["held_in"], strict=True)).get(waiter["waiting_on"]):
        return int(stack.index(frame))
    home = enclosing_class(case.code.nearest(waiter["stack"]) or "")
    at_home = (
        depth
        for depth, frame in enumerate(stack)
        if enclosing_class(frame) == home and "lambda$" not in frame.lower()
    )
    return next(at_home, len(stack))


@rule("Lock contention", needs="threads")
def convoy(case: Case) -> Outcome:
    dumps = case.incident.threads
    convoys, usual = _convoys(case, dumps), _convoys(case, case.baseline.threads)
    queues = [each for each in convoys if len(each.waiters) >= QUEUE]
    found = []
    for source, lock in dict.fromkeys((each.owner["source"], each.lock) for each in queues):
        same = [each for each in queues if (each.owner["source"], each.lock) == (source, lock)]
        holders = [each.holder for each in same]
        worst = max(same, key=lambda each: (holders.count(each.holder), len(each.waiters)))
        total = _dumps_in(dumps[dumps["source"] == source])
        lasts = len(same) >= 2 or (total == 1 and len(worst.waiters) >= LONE_DUMP_CONVOY)
        is_usual = any(
            e.holder == worst.holder and 2 * len(e.waiters) >= len(worst.waiters) for e in usual
        )
        seen = f" ({min(len(same), total)} of {total} dumps)" if total > 1 else ""
        is_fault = lasts and not is_usual and not _is_held_up(case, worst.owner)
        found.append(_contended(case, worst, seen, is_fault))
    most = max((len(each.waiters) for each in convoys), default=0)
    waited = f"at most {wording.count(most, 'thread')}" if most else "no thread"
    return found or Cleared(f"{waited} waited for any one lock, deadlocks aside")


def _is_held_up(case: Case, owner: pd.Series) -> bool:
    """It waits for a pool; or for a database, to which harmed requests will lead the blame."""
    directory, stack = case.incident.directory, owner["stack"]
    awaited = directory.product(directory.named_in("", owner["service"], " ".join(stack)))
    is_querying = activity_of(stack) == ON_NETWORK and bool(awaited and awaited.role == "store")
    active = threads.with_activity(case.incident.threads.loc[[owner.name]], case.code)
    return (is_querying and bool(case.harm.felt)) or is_borrowing(active.iloc[0])


def _contended(case: Case, convoy: _Convoy, seen: str, is_fault: bool) -> Observation:
    owner, dumps = convoy.owner, case.incident.threads
    families = convoy.waiters["thread"].map(threads.family)
    family = families.mode()[0]
    waiters = convoy.waiters[families == family]
    same_dump = dumps[(dumps["file"] == owner["file"]) & (dumps["snapshot"] == owner["snapshot"])]
    size = (same_dump["thread"].map(threads.family) == family).sum()

    title = f"{convoy.holder} {'holds' if convoy.is_stated else 'appears to hold'} a lock"
    title += f" that {len(waiters)} of {size} {family} threads wait for"
    title += f" in {place(case, waiters['stack'].iloc[0])}{seen}"
    activity, inside = (
        activity_of(owner["stack"]),
        our_path(case, owner["stack"][convoy.depth + 1 :]),
    )
    if inside or activity != WORKS:
        title += f", while it {activity}" + (f" in {' → '.join(inside[:3])}" if inside else "")
    return Observation(
        kind="lock-convoy",
        tentative=not is_fault,
        subject=convoy.holder,
        title=title,
        evidence=[
            cite_thread(case, owner, "owns the lock" if convoy.is_stated else "is in its class"),
            cite_thread(case, waiters.iloc[0], "waits for it"),
        ],
        next_step=f"Move the slow part of {convoy.holder} outside the lock, or make it cheap.",
        strength=len(convoy.waiters),
        symbols=case.names(owner["stack"][convoy.depth :]) | {convoy.holder},
        threads=frozenset([*families, threads.family(owner["thread"])]),
    )
