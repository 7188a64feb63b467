"""The rule on pools of connections or permits that have run dry, and who has their items."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from postmortem import wording
from postmortem.analysis.processes import holders as lock_holders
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
    activity_of,
    awaited,
    cite_thread,
    has_lasted,
    our_path,
    package_of,
    plural,
)
from postmortem.knowledge import runtimes
from postmortem.knowledge.runtimes import Activity, shows
from postmortem.symbols import home, short

_SIZE = r"(?i)pool.{0,120}?\b(?:active|busy|size)[=: ]+([0-9]{1,4})\b"
_MAINS = (".main", ".<module>")
_RESTING = (Activity.SLEEP, Activity.QUEUE, Activity.TASK, Activity.NATIVE)


def _with_borrowing(case: Case, dumps: pd.DataFrame) -> pd.DataFrame:
    table = threads.with_activity(dumps, case.code).drop(threads.blockers(dumps).index)
    borrowing = table["busy"] & (table["activity"] == Activity.POOL)
    return table.assign(borrowing=borrowing, round=threads.rounds(table)).fillna({"process": ""})


@rule("Exhausted resource pool", needs="threads")
def resource_pool(case: Case) -> Outcome:
    usual = _with_borrowing(case, case.baseline.threads)["borrowing"].sum()
    found = []
    for _, own in _with_borrowing(case, case.incident.threads).groupby("source"):
        waiting = own.groupby(["run", "snapshot", "process"])["borrowing"].transform("sum")
        during = own[waiting >= QUEUE]
        if len(during) and own["borrowing"].sum() > 2 * usual:
            lasts = during["round"].nunique() >= min(2, own["round"].nunique())
            found.append(_exhausted(case, during, int(waiting.max()), lasts))
    return found or Cleared("no group of threads waits to borrow from a pool")


def _exhausted(case: Case, during: pd.DataFrame, waiting: int, lasts: bool) -> Observation:
    waiters = during[during["borrowing"]]
    waiter, pool = waiters.iloc[0], short(waiters["at"].mode()[0])
    runtime = runtimes.named(waiter["runtime"])
    title = f"{waiting} {plural(waiter)} wait for an exhausted pool in {pool}"
    title += in_source(waiter["source"])
    callers = [name for name in our_path(case, waiter["stack"]) if name != pool]
    leaked = Observation(
        kind="pool-leak",
        tentative=not lasts,
        subject=pool,
        title=(
            f"A pool leaks: {title}, called from {wording.listing(callers[:-3:-1]) or 'a library'},"
            f" and no {runtime.noun} is using most of what was borrowed"
        ),
        evidence=[cite_thread(case, waiter, "waits to borrow")],
        next_step="Look for a path, often one that throws, which borrows and never returns.",
        strength=waiting,
        symbols=case.names(waiter["stack"][-12:]) | {pool},
        threads=frozenset(waiters["family"]),
    )
    dumps = during.groupby(["run", "snapshot", "process"]).ngroups
    connecting = during[_calls(during, runtime.connecting)]
    holders = _holders(case, during.drop(connecting.index), pool, dumps)
    size = max(_stated_size(case), _calls(during, runtime.borrowed).sum() / dumps)
    if len(holders) < dumps * max(size / 2, 1):
        if len(connecting):
            return _unfilled(case, leaked, title, connecting.iloc[0])
        return _nested(case, leaked, title, waiters) or leaked
    holder = holders[holders["at"] == holders["at"].mode()[0]].iloc[0]
    path = our_path(case, holder["stack"]) or [short(holder["at"])]
    subject = _answerable(path, callers, pool)
    # A short queue for connections that are all in use is how a pool shields its database.
    is_querying = shows(runtime.using, _in_libraries_of(waiter["stack"], holder["stack"]))
    is_brief = during["round"].nunique() == 1 and not has_lasted(waiters)
    return replace(
        leaked,
        kind="exhausted-pool",
        tentative=not lasts or (is_querying and (is_brief or bool(case.harm.felt))),
        blames=awaited(case, holder) if is_querying else "",
        subject=subject,
        title=(
            f"{title}, while its holders are in {' → '.join(path[-4:])}, which"
            f" {activity_of(holder)}"
        ),
        evidence=[cite_thread(case, holder, "is busy while the others wait"), *leaked.evidence],
        next_step=f"Have {subject} give back what it borrowed before the slow call.",
        symbols=case.names(holder["stack"][-6:]) | {pool},
    )


def _in_libraries_of(waiting: Sequence[str], stack: Sequence[str]) -> list[str]:
    """A Python process has pools of several kinds, and a pool's package is named for its own."""
    packages = " ".join(filter(None, map(package_of, waiting)))
    return [frame for frame in stack if (package_of(frame) or "") in packages]


def _calls(table: pd.DataFrame, function: str) -> pd.Series:
    return pd.Series((shows(function, stack) for stack in table["stack"]), table.index, bool)


def _nested(
    case: Case, leaked: Observation, title: str, waiters: pd.DataFrame
) -> Observation | None:
    """Those that wait further on in a function than others do have borrowed there already."""
    sites = {next(filter(case.code.owns, reversed(stack)), "") for stack in waiters["stack"]}
    for row in waiters.drop_duplicates("stack").itertuples():
        if first := next((s for s in sorted(sites) if lock_holders.has_passed(row.stack, s)), None):
            return replace(
                leaked,
                kind="exhausted-pool",
                subject=short(first),
                title=f"{title}, as {short(first)} appears to hold one item and ask for more",
                evidence=[cite_thread(case, row, "waits for a second item"), *leaked.evidence],
                next_step=f"Have {short(first)} use the item that it has, or first give it back.",
                symbols=leaked.symbols | {short(first)},
            )
    return None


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
    """By its log or its metrics. With far fewer busy threads than that, the rest of it is lost."""
    logged = case.incident.exemplars["message"].str.extract(_SIZE)[0].dropna().astype(int)
    pools = (e for e in case.incident.resources if "pooled" in e.limit.what and e.is_full)
    return int(max([0, *logged, *(each.used.value for each in pools)]))


def _holders(case: Case, during: pd.DataFrame, pool: str, dumps: int) -> pd.DataFrame:
    """A dump does not say who has an item. It is a thread that is seen using one, or else a busy
    thread of the waiters' family or code."""
    waiters, others = during[during["borrowing"]], during[during["busy"] & ~during["borrowing"]]
    # The outermost class is in every thread, and so relates none of them.
    users = {name.partition(".")[0] for s in waiters["stack"] for name in our_path(case, s)[1:]}
    # With a library's pool, `pool` is our function that borrows, and its class names no item.
    owner, runtime = home(waiters["at"].mode()[0]), runtimes.named(waiters["runtime"].iloc[0])
    is_ours = "Pool" in owner or shows(runtime.lending, [pool])
    item = (re.sub(r"Pool.*|Manager", "", owner) if is_ours else "") or pool

    def is_in(is_wanted: Callable[[str], bool]) -> pd.Series:
        paths = (our_path(case, stack) for stack in others["stack"])
        found = (any(is_wanted(name.partition(".")[0]) for name in path) for path in paths)
        return pd.Series(found, others.index, bool)

    is_using = _calls(others, runtime.using) | is_in(
        lambda c: item in c or c.endswith("Connection")
    )
    is_kin = others["family"].isin(waiters["family"])
    is_near = is_in(users.__contains__) & ~_is_background(others, dumps)
    holders = others[is_using | is_kin | is_near]
    # One worker that is somewhere else each time is serving what needs nothing from the pool.
    is_passing = len(holders) < 2 * dumps and holders["at"].nunique() > 1
    return others[is_using] if is_passing else holders


def _is_background(busy: pd.DataFrame, dumps: int) -> pd.Series:
    """The main thread while it keeps the process up, or a lone thread that rests between rounds."""
    is_main = busy["stack"].map(lambda stack: short(stack[0]).endswith(_MAINS)).astype(bool)
    is_lone = busy.groupby("at")["at"].transform("size") <= dumps
    rests = busy["state"].isin(["WAITING", "TIMED_WAITING"]) | busy["activity"].isin(_RESTING)
    is_calling = busy["activity"] == Activity.SOCKET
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
