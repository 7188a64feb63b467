"""What `top` and `ss` say, boiled down."""

import pandas as pd


def busiest(processes: pd.DataFrame, threads: pd.DataFrame) -> pd.DataFrame:
    """Each row of `top` at its median CPU, busiest first, named as a thread dump names it."""
    table = (
        _measured(processes.dropna(subset="cpu"))
        .assign(running=lambda rows: rows["state"] == "R")
        .groupby(["source", "pid"], as_index=False)
        .agg(
            cpu=("cpu", "median"),
            running=("running", "any"),
            name=("command", "last"),
            file=("file", "last"),
            line=("line", "last"),
        )
    )
    # With -H, the sleeping main thread's row can carry the time of the whole process.
    is_main = table["pid"] == table.groupby("source")["pid"].transform("min")
    running_cpu = table["cpu"].where(table["running"]).groupby(table["source"]).transform("sum")
    table = table[
        ~(is_main & ~table["running"] & (running_cpu >= 0.8 * table["cpu"]) & (table["cpu"] > 0))
    ]
    names = threads.dropna(subset="native_id").groupby(["source", "native_id"])["thread"].last()
    named = [names.get((row.source, row.pid), row.name) for row in table.itertuples()]
    return table.assign(name=named).sort_values("cpu", ascending=False, kind="stable")


def _measured(processes: pd.DataFrame) -> pd.DataFrame:
    """Some tops give every process 0 in a first snapshot, having nothing to compare it with."""
    by_file = processes.groupby("file")["snapshot"]
    is_first = processes["snapshot"] == by_file.transform("min")
    has_later = processes["snapshot"] < by_file.transform("max")
    is_blank = processes.groupby(["file", "snapshot"])["cpu"].transform("max") == 0
    return processes[~(is_first & has_later & is_blank)]


def latest(table: pd.DataFrame) -> pd.DataFrame:
    """The last snapshot of each source."""
    return table[table["snapshot"] == table.groupby(["run", "source"])["snapshot"].transform("max")]
