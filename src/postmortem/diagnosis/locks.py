"""Rules on who waits for whom: deadlocks and lock convoys."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis import threads
from postmortem.diagnosis.model import Citation
from postmortem.diagnosis.rules import (
    Case,
    Cleared,
    Observation,
    Outcome,
    Rank,
    Stage,
    Standing,
    in_source,
    rule,
)
from postmortem.symbols import canonical, enclosing_class, short

CONVOY = 3  # waiters; one or two behind a lock is how locks work
LONE_DUMP_CONVOY = 6  # one dump may have caught a brief pile-up

_ACTIVITIES = {
    r"Socket\w*\.(?:socketRead|read|connect|park)|Net\.poll|SocketDispatcher": (
        "waits on the network"
    ),
    r"Thread\.sleep": "sleeps",
    r"File\w*\.(?:write|read|force|sync)": "waits on the disk",
    r"Future\w*\.(?:get|join)|CountDownLatch\.await": "waits for another task",
}


def doing(stack: Sequence[str]) -> str:
    innermost = " ".join(map(canonical, stack[-8:]))
    return next(
        (what for pattern, what in _ACTIVITIES.items() if re.search(pattern, innermost)), "works"
    )


def cite_thread(case: Case, thread: Any, note: str) -> Citation:
    quote = "" if pd.notna(thread.line) else "\n".join([thread.thread, *reversed(thread.stack)])
    return case.cite(thread, note, quote, lines=min(len(thread.stack) + 3, 24))


def place(case: Case, stack: Sequence[str]) -> str:
    return short(case.code.nearest(stack) or (stack[-1] if stack else "an unknown place"))


@rule("Deadlock", needs="threads")
def deadlock(case: Case) -> Outcome:
    dumps = case.incident.threads
    cycles = threads.deadlocks(dumps)
    if cycles.empty:
        return Cleared(
            "no cycle of waits in"
            f" {wording.count(dumps.groupby(threads.dump_keys(dumps)).ngroups, 'dump')}"
        )
    found = {}
    for _, cycle in cycles.groupby("cycle"):
        members = list(cycle.itertuples())
        takers = [[frame for frame in row.held_in if frame] for row in members]
        places = list(
            dict.fromkeys(
                place(case, held or row.stack) for row, held in zip(members, takers, strict=True)
            )
        )
        waits = list(dict.fromkeys(place(case, row.stack) for row in members))
        behind = threads.blockers(dumps[dumps["file"] == members[0].file]).isin(
            cycle.index
        ).sum() - len(cycle)
        found[frozenset(places)] = Observation(
            kind="deadlock",
            standing=Standing.FAULT,
            stage=Stage.BLOCKING,
            subject=places[0],
            title=(
                f"{len(cycle)} threads are deadlocked{in_source(members[0].source)}:"
                f" {wording.listing(places, 3)} take locks in opposite orders"
            )
            + (f" and wait in {wording.listing(waits, 2)}" if set(waits) != set(places) else "")
            + (f", with {wording.count(behind, 'thread')} stuck behind them" if behind > 0 else ""),
            evidence=[
                cite_thread(
                    case, row, f"holds one lock and waits for a {short(row.lock_class or 'lock')}"
                )
                for row in members[:4]
            ],
            next_step="Restart the process, then make these paths take their locks in one order.",
            rank=Rank.DEADLOCK,
            strength=len(cycle) + behind,
            symbols=case.names(frame for row in members for frame in row.stack[-4:]),
            threads=frozenset(cycle["thread"].map(threads.family)),
        )
    return list(found.values())


def _convoys(case: Case, dumps: pd.DataFrame) -> pd.DataFrame:
    """A row for each thread that others wait behind, with the function that took the lock."""
    roots, direct = threads.root_blockers(dumps), threads.blockers(dumps)
    rows = []
    for root, waiters in roots.groupby(roots):
        owner, first = dumps.loc[root], dumps.loc[direct[direct == root].index[0]]
        taken_in = dict(zip(owner["holds"], owner["held_in"], strict=True)).get(first["waiting_on"])
        # A ReentrantLock has no frame, but is usually taken in the class that waits for it.
        home = enclosing_class(case.code.nearest(first["stack"]) or "")
        depth = next(
            (
                d
                for d, frame in enumerate(owner["stack"])
                if frame == taken_in or (not taken_in and enclosing_class(frame) == home)
            ),
            len(owner["stack"]),
        )
        holder = place(case, owner["stack"][: depth + 1])
        rows.append(
            {
                "source": owner["source"],
                "holder": holder,
                "owner": root,
                "waiters": list(waiters.index),
                "depth": depth,
                "lock": first["lock_class"],
            }
        )
    table = pd.DataFrame(rows, columns=["source", "holder", "owner", "waiters", "depth", "lock"])
    return table.assign(size=table["waiters"].map(len))


@rule("Lock contention", needs="threads")
def convoy(case: Case) -> Outcome:
    dumps = case.incident.threads
    convoys, usual = _convoys(case, dumps), _convoys(case, case.baseline.threads)
    found = []
    for (source, _), same in convoys[convoys["size"] >= CONVOY].groupby(
        ["source", "lock"], dropna=False
    ):
        commonest = same[same["holder"] == same.groupby("holder")["size"].sum().idxmax()]
        worst = commonest.loc[commonest["size"].idxmax()]
        total = dumps[dumps["source"] == source].groupby(threads.dump_keys(dumps)).ngroups
        seen = min(len(same), total)
        lasting = seen >= 2 or (total == 1 and worst["size"] >= LONE_DUMP_CONVOY)
        before = usual.loc[usual["holder"] == worst["holder"], "size"]
        found.append(
            _observe(
                case,
                worst,
                f"{seen} of {total} dumps" if total > 1 else "",
                lasting and not (before >= worst["size"] / 2).any(),
            )
        )
    most = int(convoys["size"].max()) if len(convoys) else 0
    return found or Cleared(f"at most {wording.count(most, 'thread')} waited for any one lock")


def _observe(case: Case, convoy: pd.Series, seen_in: str, is_fault: bool) -> Observation:
    dumps = case.incident.threads
    owner, waiters = dumps.loc[convoy["owner"]], dumps.loc[convoy["waiters"]]
    families = waiters["thread"].map(threads.family)
    pool = families.mode()[0]
    peers = dumps[(dumps["file"] == owner["file"]) & (dumps["snapshot"] == owner["snapshot"])]
    pool_size = (peers["thread"].map(threads.family) == pool).sum()
    inside = list(
        dict.fromkeys(
            short(frame) for frame in owner["stack"][convoy["depth"] + 1 :] if case.code.owns(frame)
        )
    )
    activity = f"{doing(owner['stack'])}{' in ' + ' → '.join(inside[:3]) if inside else ''}"
    waiter = waiters[families == pool].iloc[0]
    return Observation(
        kind="lock-convoy",
        standing=Standing.FAULT if is_fault else Standing.SUSPECT,
        stage=Stage.BLOCKING,
        subject=convoy["holder"],
        title=(
            f"{convoy['holder']} holds a"
            f" lock{'' if activity == 'works' else f' while it {activity},'}"
            f" {'that' if activity == 'works' else 'and'} {(families == pool).sum()} of {pool_size}"
            f" {pool} threads wait for{'' if activity == 'works' else ' it'} in"
            f" {place(case, waiter['stack'])}{f' ({seen_in})' if seen_in else ''}"
        ),
        evidence=[
            cite_thread(case, owner, "owns the lock"),
            cite_thread(case, waiter, "waits for it"),
        ],
        next_step=f"Move the slow part of {convoy['holder']} outside the lock, or make it cheap.",
        rank=Rank.CONTENTION if is_fault else Rank.SATURATION,
        strength=convoy["size"],
        symbols=case.names(owner["stack"][convoy["depth"] :]) | {convoy["holder"]},
        threads=frozenset([*families, threads.family(owner["thread"])]),
    )
