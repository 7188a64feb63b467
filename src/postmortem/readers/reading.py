"""The public readers. Each takes a path, a folder, a glob or a list of them."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from postmortem.errors import EvidenceWarning, InputError
from postmortem.readers import formats, logs, tables
from postmortem.readers.checking import checked
from postmortem.readers.docstrings import documented
from postmortem.readers.exports import events as exported
from postmortem.readers.exports.formats import LOGS as EXPORTED_LOGS
from postmortem.readers.files import File, Options
from postmortem.readers.paths import Source, expand
from postmortem.readers.traces import nesting


class HeapDump(NamedTuple):
    """The tables `heap_classes` and `heap_collections` of one or more dumps."""

    classes: pd.DataFrame
    collections: pd.DataFrame


@documented("logs")
def read_logs(
    src: Source,
    *,
    tz: str | None = None,
    year: int | None = None,
    layout: str | None = None,
    encoding: str | None = None,
    mask: bool = True,
) -> pd.DataFrame:
    """A row an event, with its continuation lines in `detail`. The layout is inferred.

    >>> pm.read_logs("app.log*", tz="Europe/Berlin").query("level == 'ERROR'")
    """
    files = _files(src, tz=tz, year=year, layout=layout, encoding=encoding, mask=mask)
    exports = [file for file in files if formats.whole_file_format(file) is EXPORTED_LOGS]
    plain = [file for file in files if file not in exports]
    events = [exported.read_events(file) for file in exports]
    for file, form in zip(plain, logs.layouts(plain), strict=True):
        if form is None or (not layout and formats.whole_file_format(file)):
            raise _wrong_kind(file, "log")
        events.append(logs.read_events(file, form))
    return _with_notes(logs.to_pandas(events), files)


@documented("stacks")
def read_stacks(
    src: Source, *, profile: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a distinct stack. A file of several profiles gives its CPU one, unless asked.

    >>> pm.read_stacks("cpu.jfr").groupby("leaf")["weight"].sum().nlargest(5)
    """
    files = _files(src, profile=profile, encoding=encoding, mask=mask)
    chosen = [_one_profile(file) for file in files]
    return _with_notes(tables.join("stacks", chosen), files)


@documented("cprofile")
def read_cprofile(src: Source, *, encoding: str | None = None, mask: bool = True) -> pd.DataFrame:
    """A row a function, from a binary dump or a printed table.

    >>> pm.read_cprofile("run.prof").nlargest(5, "self_s")
    """
    return _read(src, "cprofile", "cProfile profile", encoding=encoding, mask=mask)


@documented("histograms")
def read_heap_histogram(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a class in each snapshot.

    >>> pm.read_heap_histogram("histo-*.txt").nlargest(5, "bytes")
    """
    return _read(src, "histograms", "heap histogram", tz=tz, encoding=encoding, mask=mask)


@documented("threads")
def read_thread_dump(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a thread in each snapshot.

    >>> pm.read_thread_dump("jstack-*.txt").groupby(["snapshot", "state"]).size()
    """
    return _read(src, "threads", "thread dump", tz=tz, encoding=encoding, mask=mask)


@documented("gc")
def read_gc_log(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a stop-the-world pause.

    >>> pm.read_gc_log("gc.log").nlargest(5, "pause_s")
    """
    return _read(src, "gc", "GC log", tz=tz, encoding=encoding, mask=mask)


@documented("metrics")
def read_metrics(
    src: Source,
    *,
    tz: str | None = None,
    layout: str | None = None,
    encoding: str | None = None,
    mask: bool = True,
) -> pd.DataFrame:
    """A row a sample, from CSV or Prometheus JSON.

    >>> pm.read_metrics("grafana.csv").groupby("metric")["value"].max()
    """
    return _read(
        src, "metrics", "metrics export", tz=tz, layout=layout, encoding=encoding, mask=mask
    )


@documented("spans")
def read_traces(src: Source, *, encoding: str | None = None, mask: bool = True) -> pd.DataFrame:
    """A row a span, from OTLP, Jaeger or Zipkin JSON. A trace may be spread over the files.

    `self_s` is the part of a span's duration in which none of its children ran.

    >>> pm.read_traces("traces/").groupby(["service", "name"])["self_s"].sum().nlargest(5)
    """
    return _read(src, "spans", "trace export", encoding=encoding, mask=mask)


@documented("spark_stages")
def read_spark_stages(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a finished stage attempt.

    >>> pm.read_spark_stages("eventlog.zstd").nlargest(5, "duration_s")
    """
    return _read(src, "spark_stages", "Spark event log", tz=tz, encoding=encoding, mask=mask)


@documented("spark_tasks")
def read_spark_tasks(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row an ended task, failed and killed ones too.

    >>> pm.read_spark_tasks("eventlog.zstd").groupby("stage")["run_s"].describe()
    """
    return _read(src, "spark_tasks", "Spark event log", tz=tz, encoding=encoding, mask=mask)


@documented("spark_executors")
def read_spark_executors(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row each time that an executor was added or removed.

    >>> pm.read_spark_executors("eventlog.zstd")["reason"].value_counts()
    """
    return _read(src, "spark_executors", "Spark event log", tz=tz, encoding=encoding, mask=mask)


@documented("spark_settings")
def read_spark_settings(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a Spark property.

    >>> pm.read_spark_settings("eventlog.zstd").set_index("key")
    """
    return _read(src, "spark_settings", "Spark event log", tz=tz, encoding=encoding, mask=mask)


@documented("processes")
def read_top(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a process, or with `top -H` a thread, in each snapshot.

    >>> pm.read_top("top.txt").nlargest(5, "cpu")
    """
    return _read(src, "processes", "top output", tz=tz, encoding=encoding, mask=mask)


@documented("sockets")
def read_sockets(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a TCP socket, from `ss` or `netstat`.

    >>> pm.read_sockets("ss.txt")["state"].value_counts()
    """
    return _read(src, "sockets", "socket list", tz=tz, encoding=encoding, mask=mask)


@documented("changes")
def read_changes(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a function that a commit touches, from `git log -p` or `git diff`.

    >>> pm.read_changes("changes.patch").groupby("subject")["function"].unique()
    """
    return _read(src, "changes", "git log or diff", tz=tz, encoding=encoding, mask=mask)


@documented("sessions")
def read_sessions(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a database session in each snapshot, such as of `pg_stat_activity`.

    >>> pm.read_sessions("activity.csv").nlargest(5, "transaction_s")
    """
    return _read(src, "sessions", "list of sessions", tz=tz, encoding=encoding, mask=mask)


@documented("queries")
def read_queries(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a statement or a slow command, from a slow log or a server's own statistics.

    >>> pm.read_queries("slow.log").nlargest(5, "total_s")
    """
    return _read(src, "queries", "list of statements", tz=tz, encoding=encoding, mask=mask)


@documented("config")
def read_config(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a setting or an environment variable.

    >>> pm.read_config("app.env").set_index("key")
    """
    return _read(src, "config", "configuration", tz=tz, encoding=encoding, mask=mask)


@documented("containers")
def read_containers(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a container in each snapshot, from `kubectl get` or `describe`.

    >>> pm.read_containers("pods.yaml").query("restarts > 0")
    """
    return _read(src, "containers", "list of pods", tz=tz, encoding=encoding, mask=mask)


@documented()
def read_table(
    src: Source,
    table: str,
    *,
    tz: str | None = None,
    year: int | None = None,
    layout: str | None = None,
    profile: str | None = None,
    encoding: str | None = None,
    mask: bool = True,
) -> pd.DataFrame:
    """Any `table` of the evidence that is not made from logs, by its name.

    >>> pm.read_table("lsof.txt", "open_files")
    """
    if table not in (known := {name for each in formats.FORMATS for name in each.tables}):
        raise InputError(f"{table!r} is not one of {', '.join(sorted(known))}")
    options = {"tz": tz, "year": year, "layout": layout, "profile": profile, "encoding": encoding}
    return _read(src, table, f"source of {table}", mask=mask, **options)


@documented()
def read_heap_dump(src: Source, *, mask: bool = True) -> HeapDump:
    """The classes of an HPROF dump with what they retain, and its largest collections.

    >>> pm.read_heap_dump("heap.hprof").collections.head()
    """
    files = _files(src, mask=mask)
    dumps = [_read_file(file, "heap_classes", "heap dump") for file in files]
    classes, collections = (tables.join(name, [dump[name] for dump in dumps]) for name in dumps[0])
    return HeapDump(_with_notes(classes, files), collections)


def _files(src: Source, **options: Any) -> list[File]:
    files = [File(path, str(path), checked(Options(**options))) for path in expand(src)]
    if not files:
        raise InputError("no file was given")
    # A freshly rotated log is empty, and should not stop the rest from being read.
    return [file for file in files if file.head] or files


def _read(src: Source, table: str, what: str, **options: Any) -> pd.DataFrame:
    files = _files(src, **options)
    frames = [_read_file(file, table, what)[table] for file in files]
    whole = tables.join(table, frames)
    return _with_notes(whole.assign(**nesting.settled(whole)) if table == "spans" else whole, files)


def _read_file(file: File, table: str, what: str) -> dict[str, pd.DataFrame]:
    giving = [each for each in formats.FORMATS if table in each.tables]
    whole = formats.whole_file_format(file)
    found = [e for e in giving if e is whole] if whole else formats.embedded_formats(file, giving)
    if not found:
        raise _wrong_kind(file, what)
    read = [each.read(file) for each in found]
    return {name: _together([each[name] for each in read if name in each]) for name in read[0]}


def _together(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """What several formats found in one file, such as the dumps of two runtimes in a log."""
    return pd.concat([each for each in frames if len(each)] or frames[:1], ignore_index=True)


def _one_profile(file: File) -> pd.DataFrame:
    stacks, profile = _read_file(file, "stacks", "profile")["stacks"], file.options.profile
    present = list(dict.fromkeys(stacks["profile"]))
    if profile and present == ["unknown"]:
        stacks, present = stacks.assign(profile=profile), [profile]
    if profile and profile not in present:
        raise file.error(f"has no {profile} profile, only: {', '.join(present) or 'none'}")
    stacks = stacks[stacks["profile"].isin([profile] if profile else present[:1])]
    units = list(dict.fromkeys(stacks["unit"]))
    for other in units[1:]:
        file.note(f"weights in the unit '{other}' were left out: they do not add to '{units[0]}'")
    return stacks[stacks["unit"].isin(units[:1])]


def _wrong_kind(file: File, what: str) -> InputError:
    if not file.head:
        return file.error("the file is empty")
    actual = formats.whole_file_format(file) or next(iter(formats.embedded_formats(file)), None)
    hint = "; no line has a timestamp that is known, so give layout=" if what == "log" else ""
    return file.error(
        f"not a {what}" + (f", but a file of the kind '{actual.name}'" if actual else hint)
    )


def _with_notes(table: pd.DataFrame, files: Sequence[File]) -> pd.DataFrame:
    notes = [f"{file.name}: {note}" for file in files for note in file.notes]
    for note in notes:
        warnings.warn(note, EvidenceWarning, stacklevel=3)
    table.attrs["notes"] = notes
    return table
