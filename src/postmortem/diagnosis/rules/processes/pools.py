"""The rule on pools of connections or permits that have run dry, and who has their items."""

import re
from collections.abc import Sequence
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
    holders = _holders(case, during, pool)
    if len(holders) < during["snapshot"].nunique() * max(_stated_size(case) / 2, 1):
        return leaked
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


def _stated_size(case: Case) -> int:
    """As the pool logs it. With far fewer busy threads than that, the rest of it is lost."""
    sizes = case.incident.exemplars["message"].str.extract(_SIZE)[0].dropna()
    return int(sizes.astype(int).max()) if len(sizes) else 0


def _holders(case: Case, during: pd.DataFrame, pool: str) -> pd.DataFrame:
    """A dump does not say who has an item. It is a busy thread of the waiters' family or code."""
    waiters, others = during[during["borrowing"]], during[during["busy"] & ~during["borrowing"]]
    # The outermost class is in every thread, and so relates none of them.
    users = {name.partition(".")[0] for s in waiters["stack"] for name in our_path(case, s)[1:]}
    item = re.sub(r"Pool.*|Manager", "", enclosing_class(pool)) or pool

    def is_related(stack: Sequence[str]) -> bool:
        classes = {name.partition(".")[0] for name in our_path(case, stack)}
        return any(name in users or item in name or name.endswith("Connection") for name in classes)

    return others[
        others["family"].isin(waiters["family"]) | others["stack"].map(is_related).astype(bool)
    ]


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
