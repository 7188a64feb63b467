"""Work out how a log file is written, from its first lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl

from postmortem.readers.clocks import Clock, clock_of
from postmortem.readers.files import File
from postmortem.readers.logs import declared, structured, text, wrappers
from postmortem.readers.logs.dialect import Dialect
from postmortem.readers.texts import split_lines

_SAMPLE_LINES = 600
_MOST_DIALECTS = 3  # a process's standard output often mixes its own log with a library's

# Stamped lines of other formats: GC logs, the date above a thread dump, top's banner.
_OTHER_FORMATS = re.compile(
    r"^(?:\[[^\]]*\])*\[[\d.,]+m?s\]|^(?:\[[^\]]*\])+\[gc[,\] ]|^(?:\[[^\]]*\])+ GC\(\d+\)"
    r"|^\S+T\S+: (?:[\d.,]+: |\[|Total time|Application time)|^[-\d]+ [:\d]+\s*$|^top - "
    r"|GC log file (?:created|has reached)|^(?:OpenJDK|Java HotSpot)"
    r"|^\w{3} \w{3} +\d+ [:\d]+ \d{4}    \S+$"
)


@dataclass(frozen=True)
class Layout:
    steps: tuple[wrappers.Unwrap, ...]
    dialects: tuple[Dialect, ...]
    outer_clock: Clock | None  # a container runtime's, which always states its zone

    def unwrap(self, lines: pl.DataFrame) -> pl.DataFrame:
        for step in self.steps:
            lines = step(lines)
        return lines

    @property
    def origin(self) -> datetime | None:
        """The completed time of the first line, if the lines lack a year or a date."""
        return self.dialects[0].clock.origin if self.dialects and not self.outer_clock else None

    def opening_line(self, block: bytes, last: bool = False) -> int | None:
        """The number of the first (or last) line of a block that surely opens an event."""
        lines, text = self.unwrap(split_lines(block)), pl.col("text")
        opens = [text.str.contains(dialect.start) for dialect in self.dialects]
        # The first may be the tail of one that began before the block.
        numbers = lines.slice(1).filter(
            pl.any_horizontal(opens or ~text.str.contains(CONTINUATION))
        )["line"]
        return numbers[-1 if last else 0] if len(numbers) else None


# In a container's output with no layout of its own, these lines still belong to the one before.
CONTINUATION = (
    r"^(?:\s|$|Caused by|Traceback |During handling|The above exception|goroutine "
    r"|[\w.$]+(?:Error|Exception)(?::|$))"
)


def infer(file: File) -> Layout | None:
    """None if the file does not look like a log."""
    lines = split_lines(file.head_text.encode())
    steps: list[wrappers.Unwrap] = []
    outer_clock = None
    if spread := wrappers.json_spread(file.head_text):
        steps.append(spread)
        lines = spread(split_lines(next(file.blocks())))
    if runtime := wrappers.container_runtime(lines["text"].head(40).to_list()):
        structured.refuse_deep_json(lines["text"], file.name)
        steps.append(runtime)
        lines = runtime(lines)
        outer_clock = clock_of(lines["outer_time"], file)
        file = replace(file, notes=[])  # what the inner times leave out no longer matters
    if wrappers.has_two_line_headers(lines):
        steps.append(wrappers.two_line_headers)
        lines = wrappers.two_line_headers(lines)
    sample = [
        line for line in lines["text"] if line.strip() and not _OTHER_FORMATS.search(line[:120])
    ]
    if file.options.layout and declared.is_whole_layout(file.options.layout):
        return Layout(
            tuple(steps), (declared.declare(file.options.layout, sample, file),), outer_clock
        )
    unindented = [line for line in sample if not line.startswith(("\t", "    "))]
    half = _SAMPLE_LINES // 2
    sample = unindented[:half] + unindented[half :: len(unindented) // half + 1]
    dialects = tuple(_dialects(sample, _dated_by_banner(file, sample)))
    if outer_clock and not _open_most_lines(dialects, sample):
        dialects = ()
    return Layout(tuple(steps), dialects, outer_clock) if dialects or outer_clock else None


def _dialects(sample: Sequence[str], file: File) -> Iterator[Dialect]:
    lines, original = pl.Series(sample, dtype=pl.String), file
    for found in range(_MOST_DIALECTS):
        more = (split_lines(block)["text"] for block in original.blocks())
        dialect: Dialect | None = structured.infer(lines.to_list(), file)
        if not dialect or 2 * lines.str.contains(dialect.start).sum() < len(lines):
            plain = lines.filter(~lines.str.contains(dialect.start if dialect else r"^\s*\{"))
            inferred = text.infer(plain.to_list(), file, more)
            if inferred and _is_credible(inferred, lines, first=not found):
                dialect = inferred
        if not dialect:
            return
        yield dialect
        lines = lines.filter(~lines.str.contains(dialect.start))
        file = replace(file, notes=[])  # the main dialect speaks for the file


def _open_most_lines(dialects: Sequence[Dialect], sample: Sequence[str]) -> bool:
    lines = pl.Series(sample, dtype=pl.String)
    opened = sum(lines.str.contains(dialect.start).sum() for dialect in dialects)
    return 2 * opened >= (~lines.str.contains(CONTINUATION)).sum()


def _is_credible(dialect: text.TextDialect, lines: pl.Series, first: bool) -> bool:
    """A date in the middle of a few lines of prose does not make a log."""
    opens = lines.str.contains(dialect.start)
    if dialect.anchored:
        has_date = dialect.clock.stamp.has("day")
        return has_date or (first and (opens[0] or 10 * opens.sum() >= len(lines)))
    return first and 2 * opens.sum() >= len(lines)


def _dated_by_banner(file: File, sample: Sequence[str]) -> File:
    """journalctl states the year once, above lines that lack it."""
    banner = re.match(r"-- .*?(\d{4})-(\d\d)-(\d\d)", sample[0]) if sample else None
    if banner:
        year, month, day = map(int, banner.groups())
        file.options = replace(file.options, near=datetime(year, month, day, tzinfo=UTC))
    return file
