"""Rules on families of threads: all of them busy, ever more of them, or one that spins."""

import re

import pandas as pd

from postmortem import wording
from postmortem.analysis.processes import threads
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import (
    Cleared,
    Observation,
    Outcome,
    Unchecked,
    in_source,
    rule,
)
from postmortem.diagnosis.rules.processes.pools import is_borrowing
from postmortem.diagnosis.rules.processes.thread_lines import (
    ON_NETWORK,
    ON_TASK,
    QUEUE,
    activity_of,
    cite_thread,
    innermost,
    our_path,
    place,
)
from postmortem.symbols import short

FULL = 0.9  # of a family's threads are busy
MOST_DUMPS = 0.6
GROWN_THREADS, GROWTH = 15, 1.25  # a pool that follows its load varies by less
KEPT_PACE = 0.3  # of its fastest interval; a pool that has reached its size slows to less
SPINNING = 0.6  # of a core; on a busy host a spinning thread does not get a whole one

_AWAITS_WORK = re.compile(r"Queue\.(?:take|poll)|Object\.wait|Condition\w*\.await")


def _saturated(case: Case, dumps: pd.DataFrame) -> list[pd.DataFrame]:
    """For each family that is fully busy in most dumps, the threads at its commonest place."""
    found = []
    for _, members in threads.with_activity(dumps, case.code).groupby(["source", "family"]):
        each = members.groupby(["run", "snapshot"])["busy"].agg(["size", "mean"])
        if ((each["size"] >= QUEUE) & (each["mean"] >= FULL)).mean() >= MOST_DUMPS:
            there = members[members["at"] == members["at"].mode()[0]]
            found += [there] if 2 * len(there) >= len(members) else []
    return found


def _awaits_work(thread: pd.Series) -> bool:
    """Consumers and long polls wait inside our code, and so look busy."""
    frames = innermost(thread["stack"])
    return bool(_AWAITS_WORK.search(frames)) and "Queue.put" not in frames


@rule("Slow work filling a worker pool", needs="threads")
def worker_pool(case: Case) -> Outcome:
    usual = [
        tuple(rows.iloc[0][["family", "at"]]) for rows in _saturated(case, case.baseline.threads)
    ]
    blocked = threads.blockers(case.incident.threads).index
    found, explained = [], []
    for rows in _saturated(case, case.incident.threads):
        thread = rows.iloc[-1]
        if (thread["family"], thread["at"]) in usual or _awaits_work(thread):
            continue
        if rows.index.isin(blocked).mean() > 0.5 or is_borrowing(thread):
            explained.append(thread["family"])
        else:
            found.append(_busy(case, thread, rows.groupby(["run", "snapshot"]).size().max()))
    if explained and not found:
        names = wording.listing(explained, 3)
        return Cleared(f"the {names} threads are all taken, but by waits for a lock or a resource")
    or_usual = ", or is as busy in the baseline" if usual else ""
    return found or Cleared(f"every pool has threads that wait for work{or_usual}")


def _busy(case: Case, thread: pd.Series, count: int) -> Observation:
    at, activity = short(thread["at"]), activity_of(thread["stack"])
    path = our_path(case, thread["stack"])[-3:] or [at]
    is_executor = re.search("ThreadPool|ForkJoin", " ".join(thread["stack"]))
    # Workers that wait on the network may only be the victims of the service that they call.
    is_waiting = activity == ON_NETWORK
    return Observation(
        kind="waiting-workers" if is_waiting else "busy-pool",
        tentative=not is_executor,
        blames=case.incident.directory.named_in("", thread["service"], " ".join(thread["stack"])),
        subject=at,
        title=(
            f"The {thread['family']} threads{in_source(thread['source'])} are all busy; {count} are"
            f" in {' → '.join(path)}, which {activity}"
        ),
        evidence=[cite_thread(case, thread, "one of them")],
        next_step=f"Give {at} a timeout, or a pool of its own.",
        # Pools that wait for tasks feed a smaller one, or one that does the work itself.
        strength=1 / count if activity == ON_TASK else count,
        symbols=frozenset(path),
        threads=frozenset([thread["family"]]),
    )


def _has_a_series(case: Case) -> bool:
    return bool(case.incident.threads.groupby(["run", "source"])["snapshot"].nunique().max() > 1)


@rule("Growing number of threads", needs="threads")
def thread_growth(case: Case) -> Outcome:
    if not _has_a_series(case):
        return Unchecked("two more thread dumps of the same process")
    usual = threads.pools(case.baseline.threads).groupby("family")["threads"].max()
    found = []
    for _, own in threads.with_activity(case.incident.threads, case.code).groupby(
        ["run", "source"]
    ):
        sizes = own.groupby(["family", "snapshot"]).size().unstack(fill_value=0)
        latest = own[own["snapshot"] == sizes.columns[-1]]
        for family, counts in sizes.iterrows():
            first = counts.iloc[0]
            if counts.iloc[-1] >= max(
                first + GROWN_THREADS, GROWTH * first, 1.5 * usual.get(family, 0)
            ):
                found.append(_grown(case, latest[latest["family"] == family], counts))
    return found or Cleared(f"no family of threads grew by {GROWN_THREADS} or more")


def _grown(case: Case, members: pd.DataFrame, counts: pd.Series) -> Observation:
    thread, steps = members.iloc[-1], counts.diff().dropna()
    path = our_path(case, thread["stack"])[-2:]
    keeps_growing = (steps > 0).all() and steps.iloc[-1] >= KEPT_PACE * steps.max()
    # Workers that are all occupied were added to meet demand; idle ones were just never stopped.
    on_demand = members["busy"].mean() > 0.5 and activity_of(thread["stack"]) == ON_NETWORK
    is_leak = keeps_growing and not on_demand and (len(steps) > 1 or not members["busy"].any())
    grew = f"grew from {counts.iloc[0]} to {counts.iloc[-1]}{in_source(thread['source'])}"
    where = f"are in {' → '.join(path)}" if path else "sit idle"
    return Observation(
        kind="thread-growth",
        tentative=not is_leak,
        subject=next(map(short, members["at"].mode()), thread["family"]),
        title=f"The {thread['family']} threads {grew}, and {where}",
        evidence=[cite_thread(case, thread, "the newest of them")],
        next_step="Find where these threads are made, and share one executor or shut each down.",
        strength=1 + len(members),
        symbols=case.names(thread["stack"]),
        threads=frozenset([thread["family"]]),
    )


@rule("One thread using a whole core", needs="threads")
def spinning_thread(case: Case) -> Outcome:
    if not _has_a_series(case):
        return Unchecked("two more thread dumps of the same process")
    stuck, usual = (
        threads.stuck_threads(e.threads, case.code) for e in (case.incident, case.baseline)
    )
    top = case.incident.processes.groupby(["source", "pid"])["cpu"].median().dropna().to_dict()
    in_top = [
        top.get(key, 0) for key in zip(stuck["source"], stuck["native_id"].fillna(0), strict=True)
    ]
    stuck = stuck.assign(cpu_share=stuck["cpu_share"].where(stuck["cpu_share"] > in_top, in_top))
    spun_before = usual.loc[usual["cpu_share"] >= SPINNING, "at"]
    spinning = stuck[(stuck["cpu_share"] >= SPINNING) & ~stuck["at"].isin(spun_before)]
    if spinning.empty:
        most = wording.percent(max(stuck["cpu_share"], default=0))
        return Cleared(f"threads that stay in one function use at most {most} of a core")
    busiest = spinning.groupby(["source", "at"])["cpu_share"].idxmax()
    return [_spinning(case, spinning.loc[index]) for index in busiest]


def _spinning(case: Case, thread: pd.Series) -> Observation:
    at, share = place(case, thread["stack"]), wording.percent(thread["cpu_share"])
    return Observation(
        kind="spinning-thread",
        tentative=thread["dumps"] <= 2,
        subject=at,
        title=(
            f"{thread['thread']} uses {share} of a core and is in {at} in all {thread['dumps']}"
            " dumps"
        ),
        evidence=[cite_thread(case, thread, "has not left this function")],
        next_step="See whether this loop can end, and whether it should block when idle.",
        strength=thread["cpu_share"],
        symbols=case.names([thread["at"]]),
        threads=frozenset([thread["family"]]),
    )
