"""The rule on pools of connections or permits that have run dry, and who has their items."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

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
from postmortem.diagnosis.rules.processes.thread_lines import (
    ON_NETWORK,
    QUEUE,
    WORKS,
    activity_of,
    cite_thread,
    our_path,
)
from postmortem.symbols import canonical, enclosing_class, short

_SIZE = r"(?i)pool.{0,120}?\b(?:active|busy|size)[=: ]+([0-9]{1,4})\b"
_BORROWING = re.compile(
    r"Semaphore\.(?:acquire|tryAcquire)|Pool\w*\.(?:take|get|poll)\w*$"
    r"|\.(?:borrow|lease|check[oO]ut|acquire|obtain|get(?:Pooled)?Connection|getResource)\w*$"
)
_CONNECTING = re.compile(
    r"Driver\w*\.connect$|\.(?:newConnection|createPoolEntry|createPhysicalConnection|makeObject)$"
)
_USING = re.compile(r"(?:Statement|ResultSet|Connection)\w*\.(?:execute|next|commit|rollback)")


def is_borrowing(thread: pd.Series) -> bool:
    """Whether a row of `threads.with_activity` is waiting for an item of a pool."""
    if thread["state"] not in ("WAITING", "TIMED_WAITING") or not thread["busy"]:
        return False
    frames = list(map(canonical, thread["stack"]))
    calls = [frame for frame in frames[frames.index(thread["at"]) :] if "locks." not in frame]
    return any(map(_BORROWING.search, calls)) and activity_of(frames) == WORKS


def _with_borrowing(case: Case, dumps: pd.DataFrame) -> pd.DataFrame:
    table = threads.with_activity(dumps, case.code).drop(threads.blockers(dumps).index)
    return table.assign(
        borrowing=pd.array([is_borrowing(row) for _, row in table.iterrows()], bool)
    )


@rule("Exhausted resource pool", needs="threads")
def resource_pool(case: Case) -> Outcome:
    usual = _with_borrowing(case, case.baseline.threads)["borrowing"].sum()
    found = []
    for _, own in _with_borrowing(case, case.incident.threads).groupby("source"):
        waiting = own.groupby(["run", "snapshot"])["borrowing"].transform("sum")
        during = own[waiting >= QUEUE]
        if len(during) and own["borrowing"].sum() > 2 * usual:
            lasts = during["snapshot"].nunique() >= min(2, own["snapshot"].nunique())
            found.append(_exhausted(case, during, int(waiting.max()), lasts))
    return found or Cleared("no group of threads waits to borrow from a pool")


def _exhausted(case: Case, during: pd.DataFrame, waiting: int, lasts: bool) -> Observation:
    waiters = during[during["borrowing"]]
    waiter, pool = waiters.iloc[0], short(waiters["at"].mode()[0])
    title = f"{waiting} threads wait for an exhausted pool in {pool}{in_source(waiter['source'])}"
    callers = [name for name in our_path(case, waiter["stack"]) if name != pool]
    leaked = Observation(
        kind="pool-leak",
        tentative=not lasts,
        subject=pool,
        title=(
            f"A pool leaks: {title}, called from {wording.listing(callers[:-3:-1]) or 'a library'},"
            " and no thread is using most of what was borrowed"
        ),
        evidence=[cite_thread(case, waiter, "waits to borrow")],
        next_step="Look for a path, often one that throws, which borrows and never returns.",
        strength=waiting,
        symbols=case.names(waiter["stack"][-12:]) | {pool},
        threads=frozenset(waiters["family"]),
    )
    dumps = during.groupby(["run", "snapshot"]).ngroups
    connecting = during[_calls(during, _CONNECTING)]
    holders = _holders(case, during.drop(connecting.index), pool, dumps)
    if len(holders) < dumps * max(_stated_size(case) / 2, 1):
        return _unfilled(case, leaked, title, connecting.iloc[0]) if len(connecting) else leaked
    holder = holders[holders["at"] == holders["at"].mode()[0]].iloc[0]
    path = our_path(case, holder["stack"]) or [short(holder["at"])]
    subject = _answerable(path, callers, pool)
    return replace(
        leaked,
        kind="exhausted-pool",
        subject=subject,
        title=(
            f"{title}, while its holders are in {' → '.join(path[-4:])}, which"
            f" {activity_of(holder['stack'])}"
        ),
        evidence=[cite_thread(case, holder, "is busy while the others wait"), *leaked.evidence],
        next_step=f"Have {subject} give back what it borrowed before the slow call.",
        symbols=case.names(holder["stack"][-6:]) | {pool},
    )


def _calls(table: pd.DataFrame, function: re.Pattern[str]) -> pd.Series:
    found = (any(function.search(canonical(frame)) for frame in stack) for stack in table["stack"])
    return pd.Series(found, table.index, bool)


def _unfilled(case: Case, leaked: Observation, title: str, opener: pd.Series) -> Observation:
    """A pool that is still opening connections is not full, so it has lost none."""
    return replace(
        leaked,
        kind="pool-wait",
        title=f"{title}, while {opener['thread']} is still opening a connection",
        evidence=[cite_thread(case, opener, "opens a connection"), *leaked.evidence],
        next_step="See whether the server at the other end accepts connections, and how fast.",
    )


def _stated_size(case: Case) -> int:
    """As the pool logs it. With far fewer busy threads than that, the rest of it is lost."""
    sizes = case.incident.exemplars["message"].str.extract(_SIZE)[0].dropna()
    return int(sizes.astype(int).max()) if len(sizes) else 0


def _holders(case: Case, during: pd.DataFrame, pool: str, dumps: int) -> pd.DataFrame:
    """A dump does not say who has an item. It is a thread that is seen using one, or else a busy
    thread of the waiters' family or code."""
    waiters, others = during[during["borrowing"]], during[during["busy"] & ~during["borrowing"]]
    # The outermost class is in every thread, and so relates none of them.
    users = {name.partition(".")[0] for s in waiters["stack"] for name in our_path(case, s)[1:]}
    # With a library's pool, `pool` is our function that borrows, and its class names no item.
    owner = enclosing_class(pool)
    is_ours = "Pool" in owner or _BORROWING.search(pool)
    item = (re.sub(r"Pool.*|Manager", "", owner) if is_ours else "") or pool

    def is_in(is_wanted: Callable[[str], bool]) -> pd.Series:
        paths = (our_path(case, stack) for stack in others["stack"])
        found = (any(is_wanted(name.partition(".")[0]) for name in path) for path in paths)
        return pd.Series(found, others.index, bool)

    is_using = _calls(others, _USING) | is_in(lambda c: item in c or c.endswith("Connection"))
    is_kin = others["family"].isin(waiters["family"])
    is_near = is_in(users.__contains__) & ~_is_background(others, dumps)
    holders = others[is_using | is_kin | is_near]
    # One worker that is somewhere else each time is serving what needs nothing from the pool.
    is_passing = len(holders) < 2 * dumps and holders["at"].nunique() > 1
    return others[is_using] if is_passing else holders


def _is_background(busy: pd.DataFrame, dumps: int) -> pd.Series:
    """The main thread while it keeps the process up, or a lone thread that rests between rounds."""
    is_main = busy["stack"].map(lambda stack: canonical(stack[0]).endswith(".main")).astype(bool)
    is_lone = busy.groupby("at")["at"].transform("size") <= dumps
    rests = busy["state"].isin(["WAITING", "TIMED_WAITING"])
    is_calling = busy["stack"].map(activity_of) == ON_NETWORK
    return (is_main | (is_lone & rests)) & ~is_calling


def _answerable(path: Sequence[str], callers: Sequence[str], pool: str) -> str:
    """The holder's innermost function that may have borrowed, as opposed to the call it is in."""
    classes = {name.partition(".")[0] for name in callers}
    own = [name for name in path if name != pool] or list(path)
    return next(
        (
            name
            for name in reversed(own)
            if name.partition(".")[0] in classes and name not in callers[:1]
        ),
        own[max(len(own) - 2, 0)],
    )
