"""The columns of every table, and the step that makes a parser's rows conform to them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from postmortem.masking import mask_all
from postmortem.readers.files import File
from postmortem.readers.paths import natural_key

Row = dict[str, Any]
Tables = Mapping[str, Sequence[Row]]

_DTYPES = {
    "text": "str",
    "int": "int64",
    "int?": "Int64",
    "float": "float64",
    "bool": "bool",
    "time": "datetime64[us, UTC]",
    "texts": "object",  # a tuple of strings
    "object": "object",
}
_TASK_METRICS = """run_s:float cpu_s:float gc_s:float fetch_wait_s:float records:float
    input_bytes:float shuffle_read_bytes:float shuffle_write_bytes:float spill_bytes:float"""
_COLUMNS = {
    "stacks": "stack:texts leaf weight:float unit profile samples:float",
    "cprofile": """snapshot:int function path lineno:int calls:int primitive_calls:int self_s:float
        total_s:float callers:object""",
    "histograms": "snapshot:int time:time class_name instances:int bytes:int",
    "threads": """snapshot:int time:time thread state stack:texts waiting_on holds:texts wait
        lock_class lock_owner held_in:texts thread_id native_id:int? cpu_s:float elapsed_s:float""",
    "gc": """time:time uptime_s:float kind cause pause_s:float heap_before:float heap_after:float
        heap_capacity:float""",
    "heap_classes": "snapshot:int time:time class_name instances:int bytes:int retained_bytes:int",
    "heap_collections": """snapshot:int time:time owner class_name entries:int retained_bytes:int
        contents""",
    "spark_stages": "app stage:int attempt:int name duration_s:float time:time tasks:int failure",
    "spark_tasks": f"app stage:int attempt:int executor outcome time:time {_TASK_METRICS}",
    "spark_executors": "app executor host cores:int? time:time event reason",
    "spark_settings": "app key value",
    "metrics": "time:time metric value:float",
    "hosts": """snapshot:int load:float cpu_busy:float io_wait:float steal:float memory_bytes:float
        available_bytes:float swap_bytes:float""",
    "processes": "snapshot:int pid:int command state cpu:float resident_bytes:float",
    "sockets": "snapshot:int state recv_q:int send_q:int local peer",
    "changes": "commit time:time subject path class_name function added:int removed:int",
}
SCHEMAS: dict[str, dict[str, str]] = {
    table: {
        name: kind or "text"
        for name, _, kind in (
            column.partition(":") for column in f"{columns} file line:int?".split()
        )
    }
    for table, columns in _COLUMNS.items()
}


def empty(table: str) -> pd.DataFrame:
    return _typed(table, {name: [] for name in SCHEMAS[table]})


def conform(table: str, rows: Sequence[Row], file: File) -> pd.DataFrame:
    """Fixed columns and dtypes, the file's name on every row, and no secrets."""
    columns = {name: [row.get(name) for row in rows] for name in SCHEMAS[table]}
    if file.options.mask:
        for name, kind in SCHEMAS[table].items():
            if kind in ("text", "texts"):
                columns[name] = _masked(columns[name], kind, file.options.mask_patterns)
    try:
        return _typed(table, columns | {"file": [file.name] * len(rows)})
    except (OverflowError, ValueError, TypeError) as error:
        raise file.error(f"holds a value that is out of range ({error})") from None


def _typed(table: str, columns: Mapping[str, list[Any]]) -> pd.DataFrame:
    schema = SCHEMAS[table]
    return pd.DataFrame({n: pd.Series(columns[n], dtype=_DTYPES[schema[n]]) for n in schema})


def _masked(values: list[Any], kind: str, extra: Sequence[str]) -> list[Any]:
    distinct = list(set().union(*values) if kind == "texts" else set(values) - {None})
    hidden = {a: b for a, b in zip(distinct, mask_all(distinct, extra), strict=True) if a != b}
    if not hidden:
        return values
    if kind == "text":
        return [hidden.get(value, value) for value in values]
    return [tuple(hidden.get(text, text) for text in texts) for texts in values]


def join(table: str, frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One source's files as one table, its snapshots numbered by stated time, else by name."""
    whole = pd.concat(frames, ignore_index=True) if frames else empty(table)
    if "snapshot" not in whole or whole.empty:
        return whole
    firsts = whole.drop_duplicates(["file", "snapshot"])
    timed = "time" in firsts and firsts["time"].notna().all()
    order = sorted(
        firsts.itertuples(),
        key=lambda row: (row.time if timed else 0, natural_key(row.file), row.snapshot),
    )
    numbers = {(row.file, row.snapshot): number for number, row in enumerate(order, 1)}
    snapshot = [numbers[key] for key in zip(whole["file"], whole["snapshot"], strict=True)]
    return whole.assign(snapshot=snapshot).sort_values("snapshot", kind="stable", ignore_index=True)
