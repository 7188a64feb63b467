"""Spark event logs: one file or a rolling folder, in any of Spark's codecs."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.paths import ROLLING_FOLDER
from postmortem.readers.tables import Row, Tables
from postmortem.readers.texts import TOO_DEEP, nests_too_deep

Event = dict[str, Any]

_EVENT = re.compile(r'\s*\{\s*"Event"\s*:\s*"([\w.$]+)"')


def recognises(file: File) -> bool:
    is_status_marker = file.path.name.startswith("appstatus_") and not file.head
    return is_status_marker or bool(
        _EVENT.match(file.head_text) and "Spark" in file.head_text.title()
    )


def parse(file: File) -> Tables:
    folder = file.path.parent.name
    app = (
        folder.removeprefix(ROLLING_FOLDER) if folder.startswith(ROLLING_FOLDER) else file.path.stem
    )
    tables: dict[str, list[Row]] = defaultdict(list)
    for number, event in _events(file):
        table, rows = _HANDLERS[event["Event"]]
        try:
            tables[table] += [row | {"app": app, "line": number} for row in rows(event)]
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
            raise file.error(f"line {number}: not a whole {event['Event']} ({error})") from None
    if file.path.name.endswith(".inprogress"):
        file.note("the application had not finished")
    return tables


def _events(file: File) -> Iterator[tuple[int, Event]]:
    """A broken last line was being written. A broken line before others is corruption."""
    broken = None
    for number, line in file.lines():
        if not line.strip():
            continue
        if broken:
            raise file.error(f"line {broken} is not a whole event")
        kind = _EVENT.match(line)
        if not kind or not line.rstrip().endswith("}"):
            broken = number
        elif kind[1] in _HANDLERS:
            if nests_too_deep(line):
                raise file.error(f"line {number}: {TOO_DEEP}")
            try:
                yield number, json.loads(line)
            except json.JSONDecodeError:
                broken = number
    if broken:
        file.note(CUT_SHORT)


def _time(milliseconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None


def _stage(event: Event) -> list[Row]:
    info = event["Stage Info"]
    start, end = info.get("Submission Time"), info.get("Completion Time")
    row = {
        "stage": info["Stage ID"],
        "attempt": info.get("Stage Attempt ID", 0),
        "name": info["Stage Name"],
        "duration_s": (end - start) / 1000 if start and end else None,
        "time": _time(start),
        "tasks": info["Number of Tasks"],
        "failure": info.get("Failure Reason"),
    }
    return [row]


def _task(event: Event) -> list[Row]:
    info, metrics = event["Task Info"], event.get("Task Metrics") or {}
    read, source = metrics.get("Shuffle Read Metrics") or {}, metrics.get("Input Metrics") or {}
    written = metrics.get("Shuffle Write Metrics") or {}

    def seconds(name: str, per_second: float) -> float | None:
        return metrics[name] / per_second if name in metrics else None

    row = {
        "stage": event["Stage ID"],
        "attempt": event.get("Stage Attempt ID", 0),
        "executor": str(info["Executor ID"]),
        "outcome": event["Task End Reason"]["Reason"],
        "time": _time(info.get("Launch Time")),
        "run_s": seconds("Executor Run Time", 1e3),
        "cpu_s": seconds("Executor CPU Time", 1e9),
        "gc_s": seconds("JVM GC Time", 1e3),
    }
    volumes = {
        "fetch_wait_s": read.get("Fetch Wait Time", 0) / 1000,
        "records": read.get("Total Records Read", 0) + source.get("Records Read", 0),
        "input_bytes": source.get("Bytes Read", 0),
        "shuffle_read_bytes": read.get("Remote Bytes Read", 0) + read.get("Local Bytes Read", 0),
        "shuffle_write_bytes": written.get("Shuffle Bytes Written", 0),
        "spill_bytes": metrics.get("Disk Bytes Spilled", 0),
    }
    return [row | volumes if metrics else row]


def _executor(event: Event) -> list[Row]:
    info = event.get("Executor Info", {})
    row = {
        "executor": str(event["Executor ID"]),
        "host": info.get("Host"),
        "cores": info.get("Total Cores"),
        "time": _time(event.get("Timestamp")),
        "event": "added" if info else "removed",
        "reason": event.get("Removed Reason"),
    }
    return [row]


def _settings(event: Event) -> list[Row]:
    java = {"java.version": event.get("JVM Information", {}).get("Java Version")}
    settings = event.get("Spark Properties", {}) | java
    return [
        {"key": key, "value": str(value)} for key, value in settings.items() if value is not None
    ]


def _version(event: Event) -> list[Row]:
    return [{"key": "spark.version", "value": event["Spark Version"]}]


_HANDLERS: dict[str, tuple[str, Callable[[Event], list[Row]]]] = {
    "SparkListenerStageCompleted": ("spark_stages", _stage),
    "SparkListenerTaskEnd": ("spark_tasks", _task),
    "SparkListenerExecutorAdded": ("spark_executors", _executor),
    "SparkListenerExecutorRemoved": ("spark_executors", _executor),
    "SparkListenerEnvironmentUpdate": ("spark_settings", _settings),
    "SparkListenerLogStart": ("spark_settings", _version),
}
