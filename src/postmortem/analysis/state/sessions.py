"""Which database session waits for which."""

from collections.abc import Hashable, Iterator

import pandas as pd

from postmortem.analysis.state import sql

IDLE, IN_TRANSACTION, ACTIVE = "idle", "idle in transaction", "active"
DEADLOCKED = "deadlocked"  # in a server's account of its latest deadlock, which is over
_OF_A_SESSION = ("user", "application", "state", "query", "age_s")


def snapshots(sessions: pd.DataFrame) -> Iterator[pd.DataFrame]:
    keys = [name for name in ("run", "source", "file", "snapshot") if name in sessions]
    return (rows for _, rows in sessions.groupby(keys, sort=False))


def of_clients(sessions: pd.DataFrame) -> pd.DataFrame:
    """Those that take up a connection now."""
    return sessions[~sessions["state"].isin(["internal", DEADLOCKED])]


def is_waiting(sessions: pd.DataFrame) -> pd.Series:
    return sessions["wait"].str.startswith("lock", na=False) | (sessions["waiting_for"] > "")


def owner(sessions: pd.DataFrame) -> pd.Series:
    """Who opened each: by its application's name, or else its user, or else its host."""
    host = sessions["client"].str.replace(r":\d+$", "", regex=True)
    named = (names.mask(names.isin(["", "default"])) for names in (sessions["user"], host))
    application = sessions["application"].mask(sessions["application"] == "")
    return application.fillna(next(named)).fillna(next(named)).fillna("an unnamed client")


def completed(sessions: pd.DataFrame) -> pd.DataFrame:
    """A list that lacks a column, as of transactions, takes it from one beside it that has it."""
    same = [sessions[name] for name in ("run", "source", "session") if name in sessions]
    lists, is_over = sessions.groupby(["file", "snapshot"]), sessions["state"] == DEADLOCKED

    def filled(name: str, pick: str) -> pd.Series:
        live = sessions[name].mask(is_over)
        if lists.ngroups < 2:
            return live
        is_silent = live.groupby(lists.ngroup()).transform("count") == 0
        return live.fillna(live.groupby(same).transform(pick).where(is_silent))

    told = {name: sessions[name].fillna(filled(name, "first")) for name in _OF_A_SESSION}
    lasted = filled("transaction_s", "max")
    told["state"] = told["state"].mask((told["state"] == IDLE) & lasted.notna(), IN_TRANSACTION)
    return sessions.assign(**told, transaction_s=lasted)


def blockers(sessions: pd.DataFrame, locks: pd.DataFrame) -> pd.DataFrame:
    """For each of `sessions` that waits for a lock, its `blocker`'s index, and if that `is_stated`.

    Where neither they nor `locks` say who blocks whom, it is taken to be the oldest transaction
    that is not itself waiting, on the same table if there is one.

    >>> analysis.session_blockers(case.incident.sessions, case.incident.locks)
    """
    found: dict[Hashable, tuple[Hashable, bool]] = {}
    for rows in snapshots(sessions):
        own = locks[locks["source"] == rows["source"].iloc[0]] if "source" in locks else locks
        found |= _in_one_snapshot(rows, own)
    table = pd.DataFrame.from_dict(found, orient="index", columns=["blocker", "is_stated"])
    return table.astype({"blocker": object, "is_stated": bool})


def _in_one_snapshot(
    rows: pd.DataFrame, locks: pd.DataFrame
) -> dict[Hashable, tuple[Hashable, bool]]:
    waiting = is_waiting(rows)
    lasted = rows["transaction_s"].fillna(rows["age_s"])
    likeliest = rows.assign(waiting=waiting, lasted=lasted).sort_values(
        ["waiting", "lasted"], ascending=[True, False], kind="stable"
    )
    rank = {
        row.session: (n, row.Index) for n, row in reversed([*enumerate(likeliest.itertuples())])
    }
    holders = _holders(locks, rank)
    found = {}
    for row in rows[waiting].itertuples():
        named = row.waiting_for.split(",") if pd.notna(row.waiting_for) else []
        others = [name for name in named or holders.get(row.session, ()) if name != row.session]
        if listed := [rank[name] for name in others if name in rank]:
            found[row.Index] = min(listed)[1], True
    if len(rest := rows[waiting].drop(list(found))) and (head := _oldest(likeliest, rest)):
        found |= dict.fromkeys(rest.index, (head[0], False))
    return found


def _holders(locks: pd.DataFrame, rank: dict[str, tuple[int, Hashable]]) -> dict[str, list[str]]:
    """For each session, the likeliest two of those that have what it wants. One may be itself."""
    granted = locks[locks["granted"] & locks["session"].isin(list(rank))]
    is_sole = granted["mode"].str.contains("(?i)^(?:access)?exclusive|^x", na=False)
    granted = granted[is_sole | ~granted["object"].isin(granted["object"][is_sole])]
    having = {
        name: sorted(set(rows["session"]), key=rank.__getitem__)[:2]
        for name, rows in granted.groupby("object")
    }
    wanted = locks[~locks["granted"]]
    return {row.session: having.get(row.object, []) for row in wanted.itertuples()}


def _oldest(likeliest: pd.DataFrame, waiters: pd.DataFrame) -> list[Hashable]:
    """It must have been there before they began to wait. Empty if there is none."""
    longest = waiters["age_s"].fillna(0).max()
    is_busy = likeliest["state"].isin([ACTIVE, IN_TRANSACTION])
    older = likeliest[is_busy & ~likeliest["waiting"] & (likeliest["lasted"] >= longest)]
    table = table_of(waiters)
    on_it = older[older["query"].fillna("").map(lambda query: table in sql.tables(query)) > 0]
    # A transaction holds its earlier statements' locks, but a lone statement only its own.
    in_one = older[older["state"] == IN_TRANSACTION]
    return [*on_it.index, *in_one.index][:1]


def table_of(sessions: pd.DataFrame) -> str:
    """The table that most of their statements name, if any does."""
    names = sessions["query"].dropna().map(sql.tables).explode().dropna()
    return str(names.value_counts().index[0]) if len(names) else ""
