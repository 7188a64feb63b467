"""Who waits for whom, and what each thread is doing."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import compress

import pandas as pd

from postmortem.analysis import waits
from postmortem.analysis.processes.ownership import own_code
from postmortem.symbols import Codebase, enclosing_class

_WAITING_FOR_WORK = re.compile(
    r"ThreadPoolExecutor\.getTask|ForkJoinPool\.awaitWork|TimerThread\.mainLoop"
    r"|SelectorImpl\.select|ServerSocket\w*\.accept|ReferenceQueue\.remove|idleJobPoll|epollWait"
)


def dump_keys(threads: pd.DataFrame) -> list[str]:
    """The columns that tell dumps apart. A lock's address means nothing outside its own."""
    return [name for name in ("phase", "run", "source", "snapshot") if name in threads]


def family(thread: str) -> str:
    """`pool-3-thread-12` and its siblings are `pool-N-thread-N`."""
    return re.sub(r"[0-9a-f]{8}(?:-?[0-9a-f]{4,})*|\d+(?:\.\d+)*", "N", thread)


def blockers(threads: pd.DataFrame) -> pd.Series:
    """For each thread that waits for a lock, the index of the thread that holds it."""
    dumps = list(threads[dump_keys(threads)].itertuples(index=False, name=None))
    columns = (threads[name].tolist() for name in ("thread", "holds", "waiting_on", "lock_owner"))
    rows = list(zip(threads.index, dumps, *columns, strict=True))
    holder = {(dump, lock): index for index, dump, _, holds, *_ in rows for lock in holds}
    namesakes = Counter((dump, thread) for _, dump, thread, *_ in rows)
    named = {(dump, name): index for index, dump, name, *_ in rows if namesakes[dump, name] == 1}
    edges: dict[Hashable, Hashable] = {}
    for index, dump, *_, lock, owner in compress(rows, threads["wait"].isin(["monitor", "park"])):
        if (blocker := holder.get((dump, lock), named.get((dump, owner), index))) != index:
            edges[index] = blocker
    return pd.Series(edges, dtype=object)


def deadlocks(threads: pd.DataFrame) -> pd.DataFrame:
    """The threads in a cycle of waits, numbered by `cycle`. Bystanders are left out."""
    cycle_of = waits.cycles(blockers(threads.reset_index(drop=True))).sort_index()
    return threads.iloc[list(cycle_of.index)].assign(cycle=cycle_of.array)


def likely_blockers(threads: pd.DataFrame, code: Codebase = Codebase()) -> pd.Series:
    """As `blockers`, for locks whose holder a dump leaves out: read locks, and any without -l.

    The holder is taken to be a thread that is in the waiters' class, and is not itself waiting.
    """
    edges: dict[Hashable, Hashable] = {}
    code = own_code(threads, code=code)
    on_a_lock = threads["lock_class"].str.contains(r"Lock\$\w*Sync", na=False)
    unexplained = on_a_lock & ~threads.index.isin(blockers(threads).index)
    for _, waiters in threads[unexplained].groupby([*dump_keys(threads), "waiting_on"]):
        first = waiters.iloc[0]
        home = enclosing_class(code.nearest(first["stack"]) or "")
        others = threads[
            ~unexplained
            & (threads["file"] == first["file"])
            & (threads["snapshot"] == first["snapshot"])
        ]
        at_home = (i for i, stack in others["stack"].items() if home in map(enclosing_class, stack))
        if (holder := next(at_home, None)) is not None:
            edges |= dict.fromkeys(waiters.index, holder)
    return pd.Series(edges, dtype=object)


def root_blockers(edges: pd.Series) -> pd.Series:
    """For each waiter, the thread at the end of its chain of waits, unless that is a cycle."""
    return waits.heads(edges)


def _awaits_work(stack: Sequence[str]) -> bool:
    """`scan` also runs the task that it finds, so it is idle only as the innermost frame."""
    is_scanning = "ForkJoinPool.scan" in stack[-1]
    return is_scanning or any(_WAITING_FOR_WORK.search(frame) for frame in stack[-12:])


def with_activity(threads: pd.DataFrame, code: Codebase = Codebase()) -> pd.DataFrame:
    """Add each thread's `family`, whether it is `busy`, and our frame that it is `at`."""
    code = own_code(threads, code=code)
    at = [code.nearest(stack) for stack in threads["stack"]]
    busy = [
        frame is not None and not _awaits_work(stack)
        for frame, stack in zip(at, threads["stack"], strict=True)
    ]
    return threads.assign(
        family=threads["thread"].map(family),
        at=pd.array(at, dtype="str"),
        busy=pd.array(busy, dtype=bool),
    )


def pools(threads: pd.DataFrame, code: Codebase = Codebase()) -> pd.DataFrame:
    """The size of each family of threads in each dump, and how many of them are busy or blocked."""
    table = with_activity(threads, code).assign(blocked=threads.index.isin(blockers(threads).index))
    groups = table.groupby([*dump_keys(threads), "family"], as_index=False)
    return groups.agg(threads=("thread", "size"), busy=("busy", "sum"), blocked=("blocked", "sum"))


def stuck_threads(threads: pd.DataFrame, code: Codebase = Codebase()) -> pd.DataFrame:
    """The last row of each busy thread that is in the same function in every dump of its source.

    `cpu_share` is the part of a core that it used meanwhile, where the dumps state CPU time.
    """
    rows = []
    table = with_activity(threads, code)
    keys = dump_keys(threads)[:-1]
    for _, source in table.groupby(keys) if keys else [((), table)]:
        dumps = source["snapshot"].nunique()
        for _, seen in source[source["busy"]].groupby(["thread", "thread_id"], dropna=False):
            if dumps > 1 and len(seen) == dumps and seen["at"].nunique() == 1:
                first, last = seen.iloc[0], seen.iloc[-1]
                elapsed = last["elapsed_s"] - first["elapsed_s"]
                if pd.isna(elapsed):  # a javacore states only its own time
                    elapsed = seen["time"].diff().sum().total_seconds()
                share = (last["cpu_s"] - first["cpu_s"]) / elapsed if elapsed > 0 else float("nan")
                rows.append(seen.tail(1).assign(cpu_share=share, dumps=dumps))
    return pd.concat(rows) if rows else table.head(0).assign(cpu_share=0.0, dumps=0)
