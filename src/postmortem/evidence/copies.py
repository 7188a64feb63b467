"""Count each event once, though a file is there twice or two exports overlap."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, compress

import numpy as np
import pandas as pd
import polars as pl

from postmortem import wording
from postmortem.evidence.logs.digests import Event
from postmortem.evidence.places import own_name
from postmortem.evidence.reading import Reading, Span
from postmortem.evidence.services import naming
from postmortem.readers import logs
from postmortem.tables import TABLES

SHARED = 0.9  # of a log's events in another's time are in it too; replicas share a few by chance
FEWEST_SECONDS = 3  # that the shared events must fall in, where times are whole seconds


def _groups(readings: Iterable[Reading], key: Callable[[Reading], Hashable]) -> list[list[Reading]]:
    """Those of two or more within one run, each with the likeliest original first."""
    groups = defaultdict(list)
    for reading in sorted(readings, key=_unlikeliness):
        phase, run, *_ = reading.place
        # The incident's runs are judged together, so `incident-export` may repeat `incident-logs`.
        groups[phase if phase == "incident" else run, key(reading)].append(reading)
    return [group for group in groups.values() if group[1:]]


def _unlikeliness(reading: Reading) -> tuple[bool, bool, int]:
    """A capture puts a log with the process that writes it, which says whose it is."""
    is_linked = reading.file.path != reading.file.path.resolve()
    is_owned = reading.captured_at and not all(map(naming.is_machine, naming.own_folders(reading)))
    return is_linked, not is_owned, len(reading.file.name)


def set_aside_files(readings: Sequence[Reading]) -> None:
    """Those with the content of another, compressed or not."""
    readable = (each for each in readings if each.is_evidence and not each.problem)
    for alike in _groups(readable, lambda each: each.file.head):
        for group in _groups(alike, _content):
            for original, other in combinations(group, 2):
                if not (original.is_copy or other.is_copy or _may_be_two(original, other)):
                    other.set_aside_for(original)


def _content(reading: Reading) -> bytes:
    digest = hashlib.sha256()
    with reading.recording_problems():
        for piece in reading.file.pieces():
            digest.update(piece)
        return digest.digest()
    return reading.file.name.encode()


def _may_be_two(one: Reading, other: Reading) -> bool:
    """Two writers can say the same: replicas, a proxy and its server, or a process that hangs."""
    if one.file.path.samefile(other.file.path):
        return False
    if not one.layout and one.place.source == other.place.source:
        names = {own_name(each.file.name) for each in (one, other)}
        return len(names) > 1 and len({re.sub(r"\d+", "", name) for name in names}) == 1
    filled = {name for name, rows in one.tables.items() if len(rows)}
    if filled == {"config"} and not one.layout:  # two processes often have the same limits
        return naming.own_folders(one) != naming.own_folders(other)
    if one.span and other.span and not _cover_one_time(one.span, other.span):
        return False
    is_finely_timed = any(time.microsecond for time in one.span or ())
    if is_finely_timed:
        return naming.are_replicas(one, other) and not naming.is_saved_again(one, other)
    return naming.are_replicas(one, other) or naming.are_strangers(one, other)


def _cover_one_time(one: Span, other: Span) -> bool:
    leeway = (1 - SHARED) * (one[1] - one[0])
    return all(abs(a - b) <= leeway for a, b in zip(one, other, strict=True))


def find_overlaps(readings: Sequence[Reading]) -> list[Reading]:
    """Logs that repeat some of another's events, and so must be summarised again without them.

    Two logs are compared only if one was seen to hold the other's first or last event.
    """
    keys = cache(_keys)
    for run in _groups((each for each in readings if each.digest), lambda each: None):
        rank = {each: place for place, each in enumerate(sorted(run, key=lambda e: -e.moments))}
        pairs = (pair for pair in _ending_within(run) if not _may_be_two(*pair))
        within = [pair for pair in pairs if _lies_within(*map(keys, pair))]
        for larger, smaller in dict.fromkeys(
            tuple(sorted(e, key=rank.__getitem__)) for e in within
        ):
            _leave_out(smaller, larger, keys(smaller), keys(larger))
    return [each for each in readings if each.repeats is not None]


def _ending_within(run: Sequence[Reading]) -> Iterator[tuple[Reading, Reading]]:
    """Each log, with another in which one of its ends was seen."""
    examples = {reading: _examples(reading) for reading in run}
    holders: dict[Event | None, list[Reading]] = defaultdict(list)
    for reading in run:
        for event in {*examples[reading], *(reading.digest.openings if reading.digest else ())}:
            holders[event].append(reading)
    for reading in run:
        ends = [reading.opening, *examples[reading][-1:]]
        others = dict.fromkeys(other for end in ends for other in holders[end])
        yield from ((reading, other) for other in others if other is not reading)


def _examples(reading: Reading) -> list[Event]:
    """Among them is the last event of each kind."""
    summaries = reading.digest.summaries if reading.digest else ()
    return [event for each in summaries for event in each.exemplars.select("time", "text").rows()]


def _keys(reading: Reading) -> pl.DataFrame:
    """What tells each event from all others. The third of three equal lines is a third event."""
    assert reading.layout
    file = replace(reading.file, notes=[], options=replace(reading.file.options, mask=False))
    key = pl.struct("time", "text").hash()
    table = logs.read_events(file, reading.layout, lambda e: e.select("line", "time", key=key))
    nth = pl.col("key").cum_count().over("key")
    return table.select("line", "time", key=pl.struct("key", nth=nth).hash())


def _lies_within(part: pl.DataFrame, whole: pl.DataFrame) -> bool:
    meanwhile = part.filter(part["time"].is_between(whole["time"].min(), whole["time"].max()))
    times = meanwhile.join(whole, "key", "semi")["time"]
    is_no_chance = times.dt.microsecond().max() or times.n_unique() >= FEWEST_SECONDS
    return len(times) >= SHARED * len(meanwhile) and bool(is_no_chance or len(times) == len(part))


def _leave_out(reading: Reading, original: Reading, own: pl.DataFrame, kept: pl.DataFrame) -> None:
    lines = own.join(kept, "key", "semi")["line"]
    reading.repeats = lines if reading.repeats is None else pl.concat([reading.repeats, lines])
    reading.continues = reading.continues or original
    reading.remark("copies", _counted_once(len(lines), "event", original.file.name))


def _counted_once(count: int, what: str, where: str) -> str:
    return f"{wording.count(count, what)} also in {where}, and counted once"


def drop_repeated_rows(readings: Sequence[Reading]) -> None:
    """Samples, pauses and dumps that two files of one source both hold, and spans that any do."""
    for name, table in TABLES.items():
        holders = (each for each in readings if len(each.tables.get(name, ())))
        if name == "spans":
            for group in _groups(holders, lambda each: None):
                _drop_repeated_spans(group)
        elif "time" in table.schema:
            for group in _groups(holders, naming.own_folders):
                _drop_repeats(name, _sharing_a_time(name, group))


def _drop_repeated_spans(group: Sequence[Reading]) -> None:
    """Both ends of a call may have one id."""
    tables = [reading.tables["spans"] for reading in group]
    spans = pl.concat(pl.from_pandas(t[["trace_id", "span_id", "kind"]]) for t in tables)
    key = pl.struct("trace_id", "span_id", pl.col("kind").eq_missing("server")).hash()
    holders = pl.Series("holder", np.repeat(range(len(group)), list(map(len, tables))))
    firsts = spans.with_columns(holders).select(pl.col("holder").first().over(key)).to_numpy()
    for number, (reading, table) in enumerate(zip(group, tables, strict=True)):
        own, firsts = firsts[: len(table), 0], firsts[len(table) :]
        for first, count in zip(*np.unique(own[own != number], return_counts=True), strict=True):
            reading.remark("copies", _counted_once(int(count), "span", group[first].file.name))
        reading.tables["spans"] = table if (own == number).all() else table[own == number]


def _sharing_a_time(name: str, group: Sequence[Reading]) -> list[Reading]:
    """Only these can repeat a row, and times are far cheaper to compare than rows."""
    times = [np.unique(each.tables[name]["time"].array.asi8) for each in group]
    every, counts = np.unique(np.concatenate(times), return_counts=True)
    shared = (counts[every.searchsorted(own)].max() > 1 for own in times)
    return list(compress(group, shared))


def _drop_repeats(name: str, group: Sequence[Reading]) -> None:
    keys = {reading: _row_keys(reading.tables[name]) for reading in group}
    holders: dict[int, Reading] = {}
    for reading in group:
        table, own = reading.tables[name], keys[reading]
        earlier = pd.Series(list(map(holders.get, own)), own.index, object).dropna()
        holders |= dict.fromkeys(own.drop(earlier.index), reading)
        for original in earlier.unique():
            rows = earlier.index[earlier == original]
            if "snapshot" in table or _agree(table, earlier.index, original.tables[name]):
                reading.tables[name] = reading.tables[name].drop(rows)
                reading.remark("copies", _counted_once(len(rows), "row", original.file.name))


def _agree(table: pd.DataFrame, repeated: pd.Index, other: pd.DataFrame) -> bool:
    """Two services' samples can be equal now and then. Two exports' are, wherever both have one."""
    meanwhile = table["time"].between(other["time"].min(), other["time"].max(), inclusive="neither")
    if "metric" in table:
        meanwhile &= table["metric"].isin(other["metric"].unique())
    return bool(table.index[meanwhile].isin(repeated).all())


def _row_keys(table: pd.DataFrame) -> pd.Series:
    """A snapshot is repeated whole or not at all. Only its time can tell that a row is."""
    values = table.drop(columns=["file", "line", "snapshot", "name", "labels"], errors="ignore")
    keys = pd.util.hash_pandas_object(values, index=False)
    if "snapshot" in table:
        keys = keys.groupby(table["snapshot"]).transform("sum")
    return keys[table["time"].notna() | ("uptime_s" in table)]
