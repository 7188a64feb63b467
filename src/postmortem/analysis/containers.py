"""How each container fares. A snapshot does not say when it was taken, so ages are lower bounds."""

from typing import Any

import pandas as pd

STARTING_S = 300  # that a pod may take to become ready
RECENT_S = 3600  # which is also how long a cluster keeps its events
BYGONE_S = 86_400  # after which a pod that failed is history, though nothing replaced it
LOOP = 3  # restarts

# The worst first. A container is `waiting` for its pod's init container, and `ended` for good.
HEALTHS = ("down", "restarted", "starting", "waiting", "ended", "well")
BACKS_OFF = "CrashLoopBackOff"

_POD = ["namespace", "pod"]
_ON_ITS_WAY = ("", "ContainerCreating", "PodInitializing")
_OF_A_RESTART = ("Restarted", "Started", "BackOff", "Killing")


def with_ages(events: pd.DataFrame, containers: pd.DataFrame) -> pd.DataFrame:
    """The oldest first, each with `ago_s`: its age, or else how long before the last it was."""
    ago_s = events["age_s"].fillna(_ago_s(events["time"], _now(events, containers)))
    texts = {name: events[name].fillna("") for name in ("reason", "message", "object")}
    aged = events.assign(ago_s=ago_s.fillna(0), **texts)
    return aged.sort_values("ago_s", ascending=False, kind="stable")


def health(
    containers: pd.DataFrame, events: pd.DataFrame, logged_until: pd.Timestamp | None = None
) -> pd.DataFrame:
    """Each container as it was last seen, with its `health`, the worst first.

    `age_s` is its pod's, and `restarted_s` is known only where an event tells of a restart.
    """
    rows = _with_history(_latest(containers), events)
    # The last time that a pod's own state gives may be long past.
    since_s = _ago_s(rows["finished"], logged_until or pd.NaT)
    rows["restarted_s"] = rows["restarted_s"].mask(rows["ready"] & (since_s > BYGONE_S), since_s)
    rows = rows.assign(health=pd.Series(map(_by_itself, rows.itertuples()), rows.index, "str"))
    rows.loc[_is_held_up(rows), "health"] = "waiting"
    rows.loc[_is_history(rows) | _has_succeeded(rows), "health"] = "ended"
    return rows.sort_values("health", key=lambda each: each.map(HEALTHS.index), kind="stable")


def _latest(containers: pd.DataFrame) -> pd.DataFrame:
    """Of each pod, the last snapshot among those that name its containers."""
    rows = containers.assign(namespace=_namespaces(containers))
    # A listing shows why a container ended only for a moment, which `--watch` catches.
    killed = rows["reason"].where(rows["reason"] == "OOMKilled").groupby(_by(rows, "pod")).ffill()
    rows["last_reason"] = rows["last_reason"].fillna(killed.where(rows["container"].isna()))
    ordered = rows.sort_values("container", key=pd.Series.notna, kind="stable")
    last = ordered.drop_duplicates(_POD, keep="last")
    return rows.merge(last[[*_POD, "file", "snapshot"]])


def _namespaces(containers: pd.DataFrame) -> pd.Series:
    """A listing of one namespace does not name it, but another file may."""
    stated = containers["namespace"]
    of_pod, of_service = (
        stated.groupby(containers[name]).transform("first") for name in ("pod", "service")
    )
    return stated.fillna(of_pod).fillna(of_service).fillna("")


def _now(events: pd.DataFrame, containers: pd.DataFrame) -> pd.Timestamp:
    return pd.concat([events["time"], containers["started"], containers["finished"]]).max()


def _ago_s(times: pd.Series, now: pd.Timestamp) -> pd.Series:
    return (pd.Series(now, times.index, times.dtype) - times).dt.total_seconds()


def _with_history(rows: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    aged, now, pods = with_ages(events, rows), _now(events, rows), "pod/" + rows["pod"]

    def ago_s(of: pd.DataFrame, pick: str) -> pd.Series:
        return pods.map(of.groupby("object")["ago_s"].agg(pick)).astype(float)

    restarts = aged[aged["reason"].isin(_OF_A_RESTART)]
    ages = pd.concat([ago_s(aged, "max"), _ago_s(rows["started"], now)], axis=1)
    # Only a listing gives the age of a pod, which may have ended at any time since.
    ended_s = _ago_s(rows["finished"], now).fillna(ages.max(axis=1))
    return rows.assign(
        **{name: rows[name].fillna("") for name in ("state", "reason", "message", "last_reason")},
        restarts=rows["restarts"].fillna(0),
        age_s=ages.max(axis=1),
        restarted_s=ago_s(restarts.dropna(subset="age_s"), "min").fillna(ago_s(restarts, "min")),
        deleted_s=ago_s(aged[aged["reason"] == "Deleted"], "min"),
        ended_s=ago_s(aged[aged["reason"] == "Evicted"], "min").fillna(ended_s),
    )


def _by_itself(row: Any) -> str:
    has_restarted = row.restarts > 0 and row.restarted_s <= RECENT_S
    if row.state in ("", "terminating"):
        return "down" if row.state and row.deleted_s > STARTING_S else "ended"
    if row.state == "terminated":
        return "down" if _has_failed(row, has_restarted) else "ended"
    if row.ready:
        return "restarted" if has_restarted else "well"
    if row.state == "waiting" and not (row.reason in _ON_ITS_WAY or "/" in row.reason):
        return "down"
    # A pod of any age is unready for a while after a restart.
    is_late = row.age_s > STARTING_S and not (row.restarts > 0 and row.restarted_s < STARTING_S)
    return "down" if is_late else "starting"


def _has_failed(row: Any, has_restarted: bool) -> bool:
    """A server that ends with no error is started again, and is `Completed` in between."""
    if row.reason not in ("Completed", "Succeeded"):
        return bool(row.reason or pd.isna(row.exit_code) or row.exit_code)
    is_in_a_loop = has_restarted and row.restarts >= LOOP and not row.last_reason
    return not row.is_init and (row.last_reason == "Completed" or is_in_a_loop)


def _by(rows: pd.DataFrame, name: str) -> list[pd.Series]:
    return [rows["namespace"], rows[name]]


def _is_held_up(rows: pd.DataFrame) -> pd.Series:
    """Containers start in order, and none does before the init containers are done."""
    is_unfinished = rows["health"].isin(["down", "starting"])
    holds = is_unfinished & (rows["is_init"] | (rows["state"] == "pending"))
    is_behind = holds.groupby(_by(rows, "pod")).cumsum() - holds > 0
    return is_behind & is_unfinished & (rows["reason"] != BACKS_OFF)


def _has_succeeded(rows: pd.DataFrame) -> pd.Series:
    """When a job is done, its sidecars, which are init containers, are stopped by a signal."""
    is_done = (rows["reason"] == "Completed") & (rows["health"] == "ended")
    own = is_done.astype(float).mask(rows["is_init"])
    return own.groupby(_by(rows, "pod")).transform("min") == 1


def _is_history(rows: pd.DataFrame) -> pd.Series:
    """A pod that ended is kept after another took its place. An eviction is news for a while."""
    is_evicted = rows["reason"] == "Evicted"
    is_gone = is_evicted | (rows["reason"] == "ContainerStatusUnknown")  # which counts as a restart
    stays_down = (rows["restarts"] == 0) | (rows["restarted_s"] > RECENT_S) | is_gone
    is_over = (rows["state"] == "terminated") & stays_down
    has_done_well = rows["ready"] | (rows["reason"] == "Completed")
    is_fine = has_done_well.groupby(_by(rows, "pod")).transform("all")
    serves = rows["ready"] & (rows["state"] == "running")
    last_fine_s = rows["ended_s"].fillna(0).mask(serves, 0).where(is_fine)
    newest_fine_s = last_fine_s.groupby(_by(rows, "service")).transform("min")
    is_replaced = newest_fine_s <= rows["ended_s"].fillna(0)
    is_news = is_evicted & (rows["ended_s"] <= RECENT_S)
    return is_over & ~is_news & (is_replaced | (rows["ended_s"] > BYGONE_S))
