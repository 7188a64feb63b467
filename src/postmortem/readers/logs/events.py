"""A chunk of lines to a table of events, with no Python loop over the lines."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import polars as pl

from postmortem.readers import limits
from postmortem.readers.files import BLOCK_BYTES, File
from postmortem.readers.logs import collectors
from postmortem.readers.logs.collectors import CONTINUATION
from postmortem.readers.logs.dialect import HEADS, Dialect, heads
from postmortem.readers.logs.layout import Layout
from postmortem.readers.logs.levels import UPPER_WORD
from postmortem.readers.texts import split_lines
from postmortem.readers.times.clocks import Clock

T = TypeVar("T")
R = TypeVar("R")

_UNDATED = rf"^{UPPER_WORD}:(?: {{2,}}|[\w.]+:)"  # as uvicorn and Python's basicConfig write
_TAIL_BYTES = 16 * 2**10
_MOST_THREADS = 4  # each holds a chunk and its tables in memory


class Parsed(NamedTuple):
    events: pl.DataFrame  # `line`, `text` (the first line as written) and `HEADS`
    skipped: list[int]
    lines: int  # in the chunk; the numbers above count from its first
    notes: tuple[str, ...] = ()


def chunks(file: File, layout: Layout, span: tuple[int, int] | None = None) -> Iterator[bytes]:
    """Whole events, so that each chunk can be parsed without its neighbours."""
    rest = b""
    for block in file.blocks(span):
        # A short block is the file's last, so its last event is whole.
        cut = _last_event_at(block, layout) if len(block) > BLOCK_BYTES // 4 else None
        if cut is None and len(rest) + len(block) < limits.EVENT_BYTES:
            rest += block
            continue
        cut = len(block) if cut is None else cut
        yield b"".join([rest, memoryview(block)[:cut]])
        rest = block[cut:]
    if rest:
        yield rest


def _last_event_at(block: bytes, layout: Layout) -> int | None:
    for start in (block.rfind(b"\n", 0, max(len(block) - _TAIL_BYTES, 0)) + 1, 0):
        if line := layout.opening_line(block[start:], last=True):
            return start + offset_of(block[start:], line)
    return None


def offset_of(block: bytes, line: int) -> int:
    return len(block) - len(block.split(b"\n", line - 1)[-1])


def parse(chunk: bytes, layout: Layout) -> Parsed:
    written, is_cut = split_lines(chunk), not chunk.endswith(b"\n")
    streams = [
        _parse_stream(lines, dialects, layout.outer_clock, is_cut)
        for lines, dialects in layout.streams(written)
    ]
    events = pl.concat(events for events, _ in streams)
    skipped = sorted(line for _, lines in streams for line in lines)
    return Parsed(events.sort("line") if len(streams) > 1 else events, skipped, len(written))


def _parse_stream(
    lines: pl.DataFrame, dialects: Sequence[Dialect], outer_clock: Clock | None, is_cut: bool
) -> tuple[pl.DataFrame, list[int]]:
    found, rest, skipped = [], lines, []
    for dialect in dialects:
        opens = rest["text"].str.contains(dialect.start)
        starts, rest = rest.filter(opens), rest.filter(~opens)
        if len(starts):
            events = starts.hstack(dialect.parse(starts["text"]))
            if outer_clock:
                events = events.with_columns(outer_clock.read(events["outer_time"]))
            if events["time"].has_nulls():
                skipped += events.filter(pl.col("time").is_null())["line"].to_list()
            found.append(events.drop_nulls("time"))
    found.append(lines.clear().hstack(pl.DataFrame(schema=HEADS)))
    events = pl.concat(found).sort("line") if len(found) > 2 else found[0]
    if len(rest):
        events, rest = _with_headless(events, rest, outer_clock)
    if is_cut and _ends_in_torn_header(events, rest):
        skipped.append(rest["line"][-1])
        rest = rest.head(-1)
    events, orphans = _attach(events, rest)
    if "label" in events.columns:
        context = pl.concat_str("label", "context", separator=" ", ignore_nulls=True)
        events = events.with_columns(context=context, **collectors.emitter())
    return events.select("line", "text", *HEADS), skipped + orphans


def _with_headless(
    events: pl.DataFrame, rest: pl.DataFrame, outer_clock: Clock | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Lines that are events though they state no time: the runtime's, or the last one, serves."""
    first, text = events["line"][0] if len(events) else 2**62, pl.col("text")
    if outer_clock:
        opens = (pl.col("line") < first) & ~text.str.contains(CONTINUATION)
        opens = (opens | text.str.contains(_UNDATED)) & pl.col("outer_time").is_not_null()
    else:
        opens = (pl.col("line") > first) & text.str.contains(_UNDATED)
    starts = rest.filter(opens)
    if starts.is_empty():
        return events, rest
    if outer_clock:
        times = outer_clock.read(starts["outer_time"])
    else:
        times = events["time"].gather(events["line"].search_sorted(starts["line"]) - 1)
    more = starts.hstack(heads(starts.select(message="text"), times)).drop_nulls("time")
    return pl.concat([events, more]).sort("line"), rest.filter(~opens)


def _ends_in_torn_header(events: pl.DataFrame, rest: pl.DataFrame) -> bool:
    if events.is_empty() or rest.is_empty() or rest["line"][-1] < events["line"][-1]:
        return False
    torn, whole = (re.sub(r"\d", "0", table["text"][-1][:60]) for table in (rest, events))
    return whole.startswith(torn)


def _attach(events: pl.DataFrame, rest: pl.DataFrame) -> tuple[pl.DataFrame, list[int]]:
    """Join each continuation line to the event before it. Lines before any event are orphans."""
    if rest.is_empty():
        return events, []
    rest = rest.with_columns(event=events["line"].search_sorted(rest["line"]).cast(pl.Int64) - 1)
    orphans = rest.filter(pl.col("event") < 0, pl.col("text").str.strip_chars() != "")["line"]
    joined = (
        rest.filter(pl.col("event") >= 0)
        .group_by("event", maintain_order=True)
        .agg(pl.col("text").str.join("\n").str.strip_chars_end())
        .filter(pl.col("text") != "")
    )
    if len(joined):
        own = events["detail"].gather(joined["event"])
        detail = (own + "\n" + joined["text"]).fill_null(joined["text"])
        events = events.with_columns(events["detail"].clone().scatter(joined["event"], detail))
        # .NET's console logger writes the message under its header.
        if len(rows := (events["message"].eq("") & events["detail"].is_not_null()).arg_true()):
            below = events["detail"].gather(rows).str.extract(r"\S.*", 0)
            events = events.with_columns(events["message"].clone().scatter(rows, below))
    return events, orphans.to_list()


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on threads, in order, reading no further ahead than the threads can use."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
