"""Heap growth across histograms, and what a GC log says about the heap."""

import numpy as np
import pandas as pd

from postmortem.symbols import canonical

# Collections that a diagnostic tool asked for say nothing about the application.
INDUCED = r"Heap Inspection|Heap Dump|Diagnostic Command|JvmtiEnv"


def _places(table: pd.DataFrame) -> list[str]:
    return [name for name in ("phase", "run", "source") if name in table]


def class_history(histograms: pd.DataFrame, column: str = "bytes") -> pd.DataFrame:
    """One source's classes by snapshot. Generated classes are joined under one name."""
    names = histograms["class_name"].map(canonical)
    return histograms[column].groupby([names, histograms["snapshot"]]).sum().unstack(fill_value=0)


def heap_growth(histograms: pd.DataFrame) -> pd.DataFrame:
    """Each class's growth from the first snapshot of its source to the last.

    `steady` is true if it grew in every interval. `pace` is its last interval's growth over its
    greatest: near 1 for a leak, near 0 for a cache that has filled.
    """
    tables = []
    keys = _places(histograms)
    for place, rows in histograms.groupby(keys) if keys else [((), histograms)]:
        sizes, counts = class_history(rows), class_history(rows, "instances")
        if sizes.shape[1] < 2:
            continue
        # A table that was cut to its top rows says nothing of the classes below the cut.
        floors = sizes.where(sizes > 0).min()
        sizes = sizes.where(sizes > 0, floors.where(floors > 1024, 0), axis="columns")
        steps = np.diff(counts.to_numpy(), axis=1)
        table = pd.DataFrame(
            {
                "first_instances": counts.iloc[:, 0],
                "instances": counts.iloc[:, -1],
                "bytes": sizes.iloc[:, -1],
                "grown_bytes": sizes.iloc[:, -1] - sizes.iloc[:, 0],
                "steady": (steps > 0).all(axis=1),
                "pace": steps[:, -1] / np.maximum(steps.max(axis=1), 1),
                "snapshots": sizes.shape[1],
                "heap_bytes": sizes.iloc[:, 0].sum(),
            }
        )
        tables.append(table.reset_index().assign(**dict(zip(keys, place, strict=True))))
    if not tables:
        return pd.DataFrame(columns=["class_name", "grown_bytes", *keys])
    return pd.concat(tables).sort_values(
        "grown_bytes", ascending=False, kind="stable", ignore_index=True
    )


def own_pauses(gc: pd.DataFrame) -> pd.DataFrame:
    return gc[~gc["cause"].str.contains(INDUCED, na=False)]


def elapsed_s(gc: pd.DataFrame) -> pd.Series:
    """When each pause began, in seconds, by whichever clock the log has."""
    return (
        (gc["time"] - gc["time"].min()).dt.total_seconds()
        if gc["time"].notna().all()
        else gc["uptime_s"]
    )


def gc_summary(gc: pd.DataFrame) -> pd.DataFrame:
    """A row a process: the share of time paused, the allocation rate, and the heap's floor."""
    keys = _places(gc)
    groups = gc.groupby(keys, sort=False) if keys else [((), gc)]
    return pd.DataFrame(
        [dict(zip(keys, place, strict=True)) | _summary(rows) for place, rows in groups]
    )


def _summary(gc: pd.DataFrame) -> dict[str, float]:
    gc = gc.assign(at=elapsed_s(gc))
    if gc["time"].notna().all():
        gc = gc.sort_values("at", kind="stable")
    # A step backwards is a restart or another file, so only forward steps count as time.
    seconds = gc["at"].diff().clip(lower=0).sum() + gc["pause_s"].iloc[-1]
    started = gc["uptime_s"].iloc[0]
    seconds += started if started < max(seconds, 60) else 0  # the log reaches back to the start
    seconds = seconds if gc["at"].notna().all() and seconds > gc["pause_s"].iloc[-1] else np.nan
    own, sized = own_pauses(gc), gc.dropna(subset="heap_after")
    third = max(len(sized) // 3, 1)
    floors = [
        sized["heap_after"].iloc[part].min()
        for part in (np.s_[:third], np.s_[third : 2 * third], np.s_[-third:])
    ]
    return {
        "seconds": seconds,
        "pauses": len(own),
        "full": int((own["kind"] == "Full").sum()),
        "paused_share": own["pause_s"].sum() / seconds,
        "longest_s": own["pause_s"].max() if len(own) else 0.0,
        "allocated_per_s": (sized["heap_before"] - sized["heap_after"].shift()).clip(lower=0).sum()
        / seconds,
        "first_floor": floors[0],
        "middle_floor": floors[1],
        "last_floor": floors[2],
        "capacity": sized["heap_capacity"].max(),
    }
