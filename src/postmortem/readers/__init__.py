"""File to DataFrame. Each reader takes a path, a folder, a glob or a list of them."""

import codecs
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from postmortem.errors import EvidenceWarning, InputError
from postmortem.readers import formats, logs, tables
from postmortem.readers.exports import events as exported
from postmortem.readers.exports.formats import LOGS as EXPORTED_LOGS
from postmortem.readers.files import File, Options
from postmortem.readers.paths import Source, expand
from postmortem.readers.stacks.kinds import PROFILES
from postmortem.readers.times import zones
from postmortem.readers.traces import nesting


class HeapDump(NamedTuple):
    classes: pd.DataFrame
    collections: pd.DataFrame


def read_logs(
    src: Source,
    *,
    tz: str | None = None,
    year: int | None = None,
    layout: str | None = None,
    encoding: str | None = None,
    mask: bool = True,
) -> pd.DataFrame:
    """A row an event, with its continuation lines in `detail`. The layout is inferred."""
    files = _files(src, tz=tz, year=year, layout=layout, encoding=encoding, mask=mask)
    exports = [file for file in files if formats.whole_file_format(file) is EXPORTED_LOGS]
    plain = [file for file in files if file not in exports]
    events = [exported.read_events(file) for file in exports]
    for file, form in zip(plain, logs.layouts(plain), strict=True):
        if form is None or (not layout and formats.whole_file_format(file)):
            raise _wrong_kind(file, "log")
        events.append(logs.read_events(file, form))
    return _with_notes(logs.to_pandas(events), files)


def read_stacks(
    src: Source, *, profile: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a distinct stack. A file of several profiles gives its CPU one, unless asked."""
    files = _files(src, profile=profile, encoding=encoding, mask=mask)
    chosen = [_one_profile(file) for file in files]
    return _with_notes(tables.join("stacks", chosen), files)


def read_cprofile(src: Source, *, encoding: str | None = None, mask: bool = True) -> pd.DataFrame:
    """A row a function, from a binary dump or a printed table."""
    return _read(src, "cprofile", "cProfile profile", encoding=encoding, mask=mask)


def read_heap_histogram(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a class in each snapshot."""
    return _read(src, "histograms", "heap histogram", tz=tz, encoding=encoding, mask=mask)


def read_thread_dump(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a thread in each snapshot."""
    return _read(src, "threads", "thread dump", tz=tz, encoding=encoding, mask=mask)


def read_gc_log(
    src: Source, *, tz: str | None = None, encoding: str | None = None, mask: bool = True
) -> pd.DataFrame:
    """A row a stop-the-world pause."""
    return _read(src, "gc", "GC log", tz=tz, encoding=encoding, mask=mask)


def read_metrics(
    src: Source,
    *,
    tz: str | None = None,
    layout: str | None = None,
    encoding: str | None = None,
    mask: bool = True,
) -> pd.DataFrame:
    """A row a sample, from CSV or Prometheus JSON. `layout="dd/MM/yyyy"` settles a date's order."""
    return _read(
        src, "metrics", "metrics export", tz=tz, layout=layout, encoding=encoding, mask=mask
    )


def read_traces(src: Source, *, encoding: str | None = None, mask: bool = True) -> pd.DataFrame:
    """A row a span, from OTLP, Jaeger or Zipkin JSON. A trace may be spread over the files.

    `self_s` is the part of a span's duration in which none of its children ran.

    >>> pm.read_traces("traces/").groupby(["service", "name"])["self_s"].sum().nlargest(5)
    """
    return _read(src, "spans", "trace export", encoding=encoding, mask=mask)


def read_spark_stages(src: Source, **options: Any) -> pd.DataFrame:
    """A row a finished stage attempt."""
    return _read(src, "spark_stages", "Spark event log", **options)


def read_spark_tasks(src: Source, **options: Any) -> pd.DataFrame:
    """A row an ended task, failed and killed ones too."""
    return _read(src, "spark_tasks", "Spark event log", **options)


def read_spark_executors(src: Source, **options: Any) -> pd.DataFrame:
    """A row each time that an executor was added or removed."""
    return _read(src, "spark_executors", "Spark event log", **options)


def read_spark_settings(src: Source, **options: Any) -> pd.DataFrame:
    """A row a Spark property."""
    return _read(src, "spark_settings", "Spark event log", **options)


def read_top(src: Source, **options: Any) -> pd.DataFrame:
    """A row a process, or with `top -H` a thread, in each snapshot."""
    return _read(src, "processes", "top output", **options)


def read_sockets(src: Source, **options: Any) -> pd.DataFrame:
    """A row a TCP socket, from `ss` or `netstat`."""
    return _read(src, "sockets", "socket list", **options)


def read_changes(src: Source, **options: Any) -> pd.DataFrame:
    """A row a function that a commit touches, from `git log -p` or `git diff`."""
    return _read(src, "changes", "git log or diff", **options)


def read_sessions(src: Source, **options: Any) -> pd.DataFrame:
    """A row a database session in each snapshot, such as of `pg_stat_activity`."""
    return _read(src, "sessions", "list of sessions", **options)


def read_queries(src: Source, **options: Any) -> pd.DataFrame:
    """A row a statement or a slow command, from a slow log or a server's own statistics."""
    return _read(src, "queries", "list of statements", **options)


def read_config(src: Source, **options: Any) -> pd.DataFrame:
    """A row a setting or an environment variable."""
    return _read(src, "config", "configuration", **options)


def read_containers(src: Source, **options: Any) -> pd.DataFrame:
    """A row a container in each snapshot, from `kubectl get` or `describe`."""
    return _read(src, "containers", "list of pods", **options)


def read_table(src: Source, table: str, **options: Any) -> pd.DataFrame:
    """Any table of the evidence that is not made from logs, by its name.

    >>> pm.read_table("lsof.txt", "open_files")
    """
    if table not in (known := {name for each in formats.FORMATS for name in each.tables}):
        raise InputError(f"{table!r} is not one of {', '.join(sorted(known))}")
    return _read(src, table, f"source of {table}", **options)


def read_heap_dump(src: Source, *, mask: bool = True) -> HeapDump:
    """The classes of an HPROF dump with what they retain, and its largest collections."""
    files = _files(src, mask=mask)
    dumps = [_read_file(file, "heap_classes", "heap dump") for file in files]
    classes, collections = (tables.join(name, [dump[name] for dump in dumps]) for name in dumps[0])
    return HeapDump(_with_notes(classes, files), collections)


def checked(options: Options) -> Options:
    if options.tz is not None:
        zones.is_region(options.tz)
    if options.year is not None and not 1970 <= options.year <= 2200:
        raise InputError(f"year: {options.year} is not a year of four digits")
    if options.profile not in (None, *PROFILES):
        raise InputError(f"profile: {options.profile!r} is not one of {', '.join(PROFILES)}")
    try:
        codecs.getincrementaldecoder(options.encoding or "utf-8")
    except LookupError:
        raise InputError(f"encoding: {options.encoding!r} is not known") from None
    return options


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
