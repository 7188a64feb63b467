"""Rules on groups of threads: exhausted pools, growing families, and threads that spin."""

import re
from collections import Counter
from dataclasses import replace

import pandas as pd

from postmortem import wording
from postmortem.analysis import threads
from postmortem.diagnosis.locks import CONVOY, cite_thread, doing, place
from postmortem.diagnosis.rules import (
    Case,
    Cleared,
    Observation,
    Outcome,
    Rank,
    Stage,
    Standing,
    Unchecked,
    in_source,
    rule,
)
from postmortem.symbols import canonical, enclosing_class, short

FULL_POOL = 0.9  # of a family's threads are busy
GROWN_THREADS = 15
GROWTH_RATIO = 1.25
SPINNING = 0.6  # of a core; on a busy host a spinning thread does not get a whole one

_BORROWING = re.compile(
    r"Semaphore\.(?:acquire|tryAcquire)|\.(?:borrow|lease|check[oO]ut|acquire|obtain|get(?:Pooled)?Connection|getResource)\w*$"
    r"|Pool\w*\.(?:take|get|poll)\w*$"
)


def _borrowing_at(case: Case, thread: pd.Series) -> str | None:
    """The pool's own method, if the thread is waiting to borrow from one."""
    if thread["state"] not in ("WAITING", "TIMED_WAITING") or not thread["busy"]:
        return None
    frames = [canonical(frame) for frame in thread["stack"]]
    own = max((depth for depth, frame in enumerate(frames) if frame == thread["at"]), default=0)
    borrows = any(_BORROWING.search(frame) for frame in frames[own:] if "locks." not in frame)
    return thread["at"] if borrows and doing(frames) == "works" else None


def _borrowers(case: Case, dumps: pd.DataFrame) -> pd.DataFrame:
    table = threads.with_activity(dumps, case.code).drop(threads.blockers(dumps).index)
    table["pool"] = pd.array([_borrowing_at(case, row) for _, row in table.iterrows()], dtype="str")
    return table


@rule("Exhausted resource pool", needs="threads")
def resource_pool(case: Case) -> Outcome:
    table, usual = _borrowers(case, case.incident.threads), _borrowers(case, case.baseline.threads)
    found = []
    for source, own in table.groupby("source"):
        queues = own.dropna(subset="pool").groupby(["run", "snapshot"]).size()
        queues = queues[queues >= CONVOY]
        if queues.empty or usual["pool"].count() >= own["pool"].count() / 2:
            continue
        during = own[pd.MultiIndex.from_frame(own[["run", "snapshot"]]).isin(queues.index)]
        lasting = len(queues) >= min(2, own["snapshot"].nunique())
        found.append(_exhausted(case, during, source, int(queues.max()), lasting))
    return found or Cleared("no group of threads waits to borrow from a pool")


def _exhausted(
    case: Case, during: pd.DataFrame, source: str, waiting: int, lasting: bool
) -> Observation:
    waiters = during.dropna(subset="pool")
    waiter, pool = waiters.iloc[0], short(waiters["pool"].mode()[0])
    users = {
        enclosing_class(frame)
        for stack in waiters["stack"]
        for frame in stack
        if case.code.owns(frame)
    }
    callers = [
        short(frame)
        for frame in reversed(waiter["stack"])
        if case.code.owns(frame) and enclosing_class(frame) != enclosing_class(pool)
    ]
    others = during[during["busy"] & during["pool"].isna()]
    # Whoever holds the pool's items is busy elsewhere: in the same code, or else in its resource.
    stem = re.sub(r"Pool.*|Manager", "", enclosing_class(pool))
    related = others["family"].isin(waiters["family"]) | others["stack"].map(
        lambda stack: any(
            enclosing_class(f) in users - {"Application", "Main"}
            or re.search(rf"Connection\b|{re.escape(stem or pool)}", short(f))
            for f in stack
            if case.code.owns(f)
        )
    ).astype(bool)
    holders = others[related]
    evidence = [cite_thread(case, waiter, "waits to borrow")]
    title = f"{waiting} threads wait for an exhausted pool in {pool}{in_source(source)}"
    if len(holders) >= during["snapshot"].nunique():
        at = holders["at"].mode()[0]
        holder = holders[holders["at"] == at].iloc[0]
        path = list(
            dict.fromkeys(
                short(f) for f in holder["stack"] if case.code.owns(f) and "lambda$" not in f
            )
        )
        distinct = [name for name in path if name not in callers] or path
        subject = next(
            (name for name in reversed(distinct) if name.partition(".")[0] in users),
            distinct[-min(2, len(distinct))] if distinct else short(at),
        )
        title += (
            f", while the threads that hold it are in {' → '.join(path[-4:])}, which"
            f" {doing(holder['stack'])}"
        )
        evidence.insert(0, cite_thread(case, holder, "is busy while the others wait"))
        step, frames = (
            f"Have {subject} give back what it borrowed before the slow call.",
            holder["stack"][-6:],
        )
    else:
        subject, frames = pool, waiter["stack"][-12:]
        title += (
            ", and no thread is using it, so items were not given back; the waiters come from"
            f" {wording.listing(callers[:2])}"
        )
        step = "Look for a path, often one that throws, which borrows and never returns."
    return Observation(
        kind="exhausted-pool",
        standing=Standing.FAULT if lasting else Standing.SUSPECT,
        stage=Stage.BLOCKING,
        subject=subject,
        title=title,
        evidence=evidence,
        next_step=step,
        rank=Rank.CONTENTION if lasting else Rank.SATURATION,
        strength=waiting,
        symbols=case.names(frames) | {pool},
        threads=frozenset(waiters["family"]),
    )


def _saturated(case: Case, dumps: pd.DataFrame) -> dict[tuple[str, str], pd.DataFrame]:
    """For each family that is fully busy in most dumps, the threads at its commonest place."""
    table = threads.with_activity(dumps, case.code)
    found = {}
    for key, members in table.groupby(["source", "family"]):
        each = members.groupby(["run", "snapshot"])["busy"].agg(["size", "mean"])
        full = (each["size"] >= CONVOY) & (each["mean"] >= FULL_POOL)
        if full.mean() >= 0.6:
            there = members[members["at"] == members["at"].mode()[0]]
            if len(there) >= 0.5 * len(members):
                found[key] = there
    return found


@rule("Busy worker pool", needs="threads")
def worker_pool(case: Case) -> Outcome:
    usual = {
        (family, rows["at"].iloc[0])
        for (_, family), rows in _saturated(case, case.baseline.threads).items()
    }
    blocked = threads.blockers(case.incident.threads).index
    found = []
    for (source, family), rows in _saturated(case, case.incident.threads).items():
        thread = rows.iloc[-1]
        pooled = any("ThreadPool" in frame or "ForkJoin" in frame for frame in thread["stack"])
        consuming = re.search(
            r"Queue\.(?:take|poll)|Object\.wait|Condition\w*\.await",
            " ".join(map(canonical, thread["stack"][-6:])),
        )
        if (
            (family, thread["at"]) in usual
            or rows.index.isin(blocked).mean() > 0.5
            or _borrowing_at(case, thread)
        ):
            continue
        if consuming and not re.search(r"Queue\.put", " ".join(thread["stack"][-8:])):
            continue  # consumers and long polls wait for work inside our code
        path = list(
            dict.fromkeys(
                short(f) for f in thread["stack"] if case.code.owns(f) and "lambda$" not in f
            )
        )[-3:]
        most, activity = rows.groupby(["run", "snapshot"]).size().max(), doing(thread["stack"])
        found.append(
            Observation(
                kind="busy-pool",
                standing=Standing.SUSPECT,
                stage=Stage.BLOCKING,
                subject=short(thread["at"]),
                title=(
                    f"The {family} threads{in_source(source)} are all busy; {most} are in"
                    f" {' → '.join(path) or short(thread['at'])}, which {activity}"
                ),
                evidence=[cite_thread(case, thread, "one of them")],
                next_step=f"Give {short(thread['at'])} a timeout, or a pool of its own.",
                rank=(
                    Rank.PRESSURE
                    if not pooled
                    else Rank.SATURATION
                    if activity == "waits on the network"
                    else Rank.ORIGIN
                ),
                # Pools that wait for tasks feed a smaller one, or one that does the work itself.
                strength=1 / most if activity == "waits for another task" else most,
                symbols=case.names(thread["stack"][-8:]) & set(path),
                threads=frozenset([family]),
            )
        )
    return found or Cleared("every pool has idle threads, or is as busy as in the baseline")


@rule("Growing number of threads", needs="threads")
def thread_growth(case: Case) -> Outcome:
    table = threads.with_activity(case.incident.threads, case.code)
    usual = threads.pools(case.baseline.threads).groupby("family")["threads"].max()
    found, compared = [], False
    for (_, source), own in table.groupby(["run", "source"]):
        sizes = own.groupby(["family", "snapshot"]).size().unstack(fill_value=0)
        compared |= sizes.shape[1] > 1
        for family, counts in sizes.iterrows():
            steps, first, last = counts.diff().dropna(), counts.iloc[0], counts.iloc[-1]
            if (
                last - first < GROWN_THREADS
                or last < GROWTH_RATIO * first
                or last < 1.5 * usual.get(family, 0)
            ):
                continue
            members = own[(own["family"] == family) & (own["snapshot"] == counts.index[-1])]
            unabated = (steps > 0).all() and steps.iloc[-1] >= 0.3 * steps.max()
            found.append(
                _grown(
                    case,
                    members,
                    f"from {first} to {last}{in_source(source)}",
                    unabated,
                    len(steps),
                )
            )
    if not compared:
        return Unchecked("two more thread dumps of the same process, a minute apart")
    return found or Cleared(f"no family of threads grew by {GROWN_THREADS} or more")


def _grown(
    case: Case, members: pd.DataFrame, change: str, unabated: bool, intervals: int
) -> Observation:
    thread, family = members.iloc[-1], members["family"].iloc[0]
    at = Counter(members["at"].dropna()).most_common(1)
    path = list(dict.fromkeys(short(f) for f in thread["stack"] if case.code.owns(f)))[-2:]
    # Workers that are all occupied were added to meet demand; idle ones were just never stopped.
    on_demand = members["busy"].mean() > 0.5 and doing(thread["stack"]) == "waits on the network"
    is_leak = unabated and (intervals > 1 or not members["busy"].any()) and not on_demand
    return Observation(
        kind="thread-growth",
        standing=Standing.FAULT if is_leak else Standing.SUSPECT,
        stage=Stage.STATE,
        subject=short(at[0][0]) if at else family,
        title=(
            f"The {family} threads grew {change}, and"
            f" {'are in ' + ' → '.join(path) if path else 'sit idle'}"
        ),
        evidence=[cite_thread(case, thread, "the newest of them")],
        next_step=(
            "Find where these threads or their executors are made, and share one or shut each down."
        ),
        rank=Rank.GROWTH if is_leak else Rank.SATURATION,
        strength=1 + len(members),
        symbols=case.names(thread["stack"]),
        threads=frozenset([family]),
    )


@rule("One thread using a whole core", needs="threads")
def spinning_thread(case: Case) -> Outcome:
    stuck, usual = (
        threads.stuck_threads(e.threads, case.code) for e in (case.incident, case.baseline)
    )
    if case.incident.threads.groupby(["run", "source"])["snapshot"].nunique().max() < 2:
        return Unchecked("two more thread dumps of the same process, ten seconds apart")
    top = case.incident.processes.groupby(["source", "pid"])["cpu"].median()
    by_top = [
        top.get((row.source, row.native_id), 0) if pd.notna(row.native_id) else 0
        for row in stuck.itertuples()
    ]
    stuck = stuck.assign(cpu_share=stuck["cpu_share"].where(stuck["cpu_share"] > by_top, by_top))
    busy_before = usual.loc[usual["cpu_share"] >= SPINNING, "at"]
    spinning = stuck[(stuck["cpu_share"] >= SPINNING) & ~stuck["at"].isin(busy_before)]
    if spinning.empty:
        most = wording.percent(max(stuck["cpu_share"].max(), 0)) if len(stuck) else "none"
        return Cleared(f"threads that stay in one function use at most {most} of a core")
    thread = spinning.loc[spinning["cpu_share"].idxmax()]
    found = Observation(
        kind="spinning-thread",
        standing=Standing.SUSPECT,
        stage=Stage.WORK,
        subject=place(case, thread["stack"]),
        title=(
            f"{thread['thread']} uses {wording.percent(thread['cpu_share'])} of a core and is in"
            f" {place(case, thread['stack'])} in all {thread['dumps']} dumps"
        ),
        evidence=[cite_thread(case, thread, "has not left this function")],
        next_step=(
            "See whether this loop can end, and whether it should block when it has nothing to do."
        ),
        rank=Rank.SATURATION,
        strength=thread["cpu_share"],
        symbols=case.names([thread["at"]]),
        threads=frozenset([thread["family"]]),
    )
    return [replace(found, standing=Standing.FAULT) if thread["dumps"] >= 3 else found]
