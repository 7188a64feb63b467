"""The rule on database sessions that wait for one another's locks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis import waits
from postmortem.analysis.state import sessions, sql
from postmortem.analysis.state.sessions import DEADLOCKED, IN_TRANSACTION
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, Unchecked, rule
from postmortem.diagnosis.rules.state.waits import meaning_of
from postmortem.tables import CAPTURE

QUEUE = 3  # sessions; one or two is how locks work, unless they wait for long
LASTING_S, LONG_S = 1, 10
MOST_CHAINS = 3  # of one snapshot, the longest


@rule("Sessions blocked by a lock", needs="sessions")
def blocked_sessions(case: Case) -> Outcome:
    table = sessions.completed(case.incident.sessions)
    edges = sessions.blockers(table, case.incident.locks)
    found = [each for rows in sessions.snapshots(table) for each in _seen_in(case, rows, edges)]
    listed = list(sessions.snapshots(sessions.of_clients(table)))
    if not found and not table["state"].count():
        return Unchecked(
            f"{CAPTURE} --postgres DSN  # or --mysql, as a user who may see all sessions"
        )
    waiting = max((sessions.is_waiting(rows).sum() for rows in listed), default=0)
    most = wording.count(max(map(len, listed), default=0), "session")
    but = ", but not for long or no more than in the baseline" if waiting else ""
    return found or Cleared(f"{waiting or 'none'} of {most} waited for a lock{but}")


def _seen_in(case: Case, rows: pd.DataFrame, edges: pd.DataFrame) -> Iterator[Observation]:
    own = edges[edges.index.isin(rows.index)]
    cycles, heads = waits.cycles(own["blocker"]), waits.heads(own["blocker"])
    for _, cycle in islice(cycles.groupby(cycles), MOST_CHAINS):
        yield from _deadlocked(case, rows.loc[cycle.index])
    for head in heads.value_counts().index[:MOST_CHAINS]:
        if _is_a_queue(case, waiters := rows.loc[heads.index[heads == head]]):
            yield _blocked(case, rows.loc[[head]], waiters, own.loc[waiters.index])
    unexplained = rows[sessions.is_waiting(rows) & (rows["state"] != DEADLOCKED)].drop(
        own.index, errors="ignore"
    )
    if _is_a_queue(case, unexplained):
        yield _with_suspect(case, _queue(case, unexplained), rows, unexplained)


def _is_a_queue(case: Case, waiters: pd.DataFrame) -> bool:
    """A list with no ages cannot show that a wait is brief. Some always wait, as for a lease."""
    longest, before = waiters["age_s"].max(), case.baseline.sessions
    alike = before[sessions.is_waiting(before) & before["query"].isin(waiters["query"])]
    usual = max(map(len, sessions.snapshots(alike[alike["age_s"] >= LASTING_S])), default=0)
    lasts = longest >= LONG_S or (len(waiters) >= QUEUE and not longest < LASTING_S)
    return bool(lasts and len(waiters) > 2 * usual)


def _may_be_aside(case: Case, waiters: pd.DataFrame) -> bool:
    """One or two that are of no known service, or that waited while users were still well."""
    if len(waiters) >= QUEUE or not case.incident.span:
        return False
    is_ours = any(map(case.incident.directory.at, sessions.owner(waiters)))
    return not is_ours or waiters["age_s"].min() > 2 * case.incident.covered_s


def _table(case: Case, waiters: pd.DataFrame) -> str:
    locks = case.incident.locks
    wanted = locks.loc[~locks["granted"] & locks["session"].isin(waiters["session"]), "object"]
    named = wanted[wanted.str.fullmatch(r"[A-Za-z_][\w.]*", na=False)]
    return str(next(iter(named.mode()), "")).rpartition(".")[2] or sessions.table_of(waiters)


def _queue(case: Case, waiters: pd.DataFrame) -> Observation:
    table, longest = _table(case, waiters), waiters["age_s"].max()
    first = next(waiters.sort_values("age_s", ascending=False).itertuples())
    title = f"{wording.count(len(waiters), 'session waits', 'sessions wait')} for a lock"
    title += f" on {table}" if table else ""
    return Observation(
        kind="lone-wait" if _may_be_aside(case, waiters) else "lock-queue",
        subject=table or "a lock",
        title=title + (f", for up to {wording.duration(longest)}" if pd.notna(longest) else ""),
        evidence=[case.cite(first, "has waited longest")],
        next_step="List the open transactions, oldest first, to see who holds it.",
        service=first.service,
        tentative=case.is_unfelt,
        strength=len(waiters),
        objects=frozenset(filter(None, [table])),
        figures={"waiting": len(waiters), "longest_wait_s": longest},
    )


def _with_suspect(
    case: Case, queue: Observation, rows: pd.DataFrame, waiters: pd.DataFrame
) -> Observation:
    """Where no holder is stated: whoever was at work before the waits began, if only one was."""
    others = sessions.of_clients(rows)
    others = others[~sessions.is_waiting(others) & (others["state"] != "idle")]
    older = others[others[["age_s", "transaction_s"]].max(axis=1) >= waiters["age_s"].max()]
    if len(older) != 1:
        return queue
    one = next(older.itertuples())
    who = f"session {one.session} of {sessions.owner(older).iloc[0]}"
    return replace(
        queue,
        title=f"{queue.title}, and only {who} has been at work that long",
        evidence=[*queue.evidence, case.cite(one, "may hold it")],
    )


def _began(case: Case, waiters: pd.DataFrame) -> pd.Timestamp | None:
    """Outside the logs' span, the two may be on different clocks."""
    began = (waiters["time"] - pd.to_timedelta(waiters["age_s"], unit="s")).min()
    span = case.incident.span
    return began if span and span[0] <= began <= span[1] else None


def _blocked(
    case: Case, head: pd.DataFrame, waiters: pd.DataFrame, edges: pd.DataFrame
) -> Observation:
    queue, holder = _queue(case, waiters), next(head.itertuples())
    owner, table = sessions.owner(head).iloc[0], min(queue.objects, default="")
    holds = "holds" if edges["is_stated"].all() else "appears to hold"
    who = f"session {holder.session} of {owner}"
    who += f" (user {holder.user})" if pd.notna(holder.user) and holder.user != owner else ""
    found = replace(
        queue,
        evidence=[case.cite(holder, f"{holds} the lock"), *queue.evidence],
        where={"session": holder.session},
    )
    # The waiters' own code, which took the lock after some of them had begun to wait.
    if owner in set(sessions.owner(waiters)) and holder.transaction_s < waiters["age_s"].max():
        return replace(
            found,
            title=f"{queue.title}, and take turns to hold it: now {who} {_activity(holder)}",
            next_step="Shorten these transactions, or spread them over more rows.",
        )
    title = f"S{who[1:]} {_activity(holder)} and {holds} a lock{f' on {table}' if table else ''}"
    title += f" that {wording.count(len(waiters), 'session waits', 'sessions wait')} for"
    found = replace(
        found,
        kind="blocked-sessions" if queue.kind == "lock-queue" else queue.kind,
        onset=_began(case, waiters),
        title=title + _behind_a_change(waiters),
        next_step=(
            f"End session {holder.session}, then bound how long a transaction may hold its locks."
        ),
    )
    if not (known := meaning_of(case, holder.wait)) or not _is_held_up(case, holder):
        return found
    subject, why = known.spell(holder.wait, holder.service)  # it is a victim too
    title = f"{why}, so s{found.title[1:]}"
    return replace(found, subject=subject, title=title, next_step=known.next_step)


def _is_held_up(case: Case, holder: Any) -> bool:
    """A long statement passes through many waits, so one sighting of one says nothing."""
    listed = case.incident.sessions
    is_alike = (listed["wait"] == holder.wait) & (listed["service"] == holder.service)
    return is_alike.sum() > 1 or bool(re.match(r"(?i)\s*(?:commit|end)\b", str(holder.query)))


def _activity(session: Any) -> str:
    lasted = f" for {wording.duration(session.age_s)}" if pd.notna(session.age_s) else ""
    said = f"“{sql.brief(session.query, 70)}”" if pd.notna(session.query) and session.query else ""
    if session.state == IN_TRANSACTION:
        return f"is idle in a transaction{lasted}" + (f", after {said}," if said else "")
    if session.state == sessions.IDLE:
        return f"is idle{lasted}"
    waiting = f", now in “{session.wait}”," if pd.notna(session.wait) else ""
    return f"has run {said}{lasted}{waiting}" if said else f"is at work{lasted}{waiting}"


def _behind_a_change(waiters: pd.DataFrame) -> str:
    """A schema change that waits for its own lock holds up even those that only read."""
    altering = waiters[waiters["query"].fillna("").map(sql.alters) > 0]
    first = altering.sort_values("age_s", ascending=False).head(1)
    if first.empty or len(waiters) == 1:
        return ""
    return f", queued behind “{sql.brief(first['query'].iloc[0], 50)}”"


def _deadlocked(case: Case, cycle: pd.DataFrame) -> Iterator[Observation]:
    """A server breaks a deadlock at once, and remembers the last one for as long as it runs."""
    members, table = list(cycle.itertuples()), sessions.table_of(cycle)
    time = members[0].time if pd.notna(members[0].time) else None
    if time and not case.is_recent(time):
        return
    is_logged = any(each.kind == "transaction-deadlock" for each in case.troubles)
    statements = dict.fromkeys(sql.brief(sql.shape(each), 80) for each in cycle["query"].dropna())
    where = f"on {table} in {members[0].service}" if table else f"in {members[0].service}"
    running = f", in {wording.listing(f'“{each}”' for each in statements)}" if statements else ""
    yield Observation(
        kind="transaction-deadlock" if is_logged else "deadlock-seen",
        subject=table or "deadlock",
        title=f"Transactions deadlock {where}, taking locks in opposite orders{running}",
        evidence=[case.cite(each, "waits for the other", lines=5) for each in members[:2]],
        next_step="Have these transactions lock rows in one order, and retry the one that loses.",
        service=members[0].service,
        strength=len(members),
        objects=frozenset(filter(None, [table])),
    )
