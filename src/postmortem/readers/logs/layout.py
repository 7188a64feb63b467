"""Work out how a log file is written, from its first lines."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import reduce
from itertools import islice

import polars as pl

from postmortem.readers.files import File
from postmortem.readers.logs import collectors, declared, structured, text, wrappers
from postmortem.readers.logs.collectors import CONTINUATION
from postmortem.readers.logs.dialect import Dialect
from postmortem.readers.texts import split_lines
from postmortem.readers.times.clocks import Clock, clock_of

_SAMPLE_LINES = 600
_MOST_DIALECTS = 3  # a process's standard output often mixes its own log with a library's
_MOST_SERVICES = 200
_LINES_AT_ONCE = 100_000
_FEWEST_LINES = 20  # for a second dialect whose time is not where a line begins

_INNER_WRAPPERS = (
    (collectors.has_labels, collectors.labels),
    (collectors.has_times, collectors.times),
    (wrappers.has_two_line_headers, wrappers.two_line_headers),
)

# Stamped lines of other formats: GC logs, the date above a thread dump, top's banner, ls.
_OTHER_FORMATS = (
    r"^(?:\[[^\]]*\])*\[[\d.,]+m?s\]|^(?:\[[^\]]*\])+\[gc[,\] ]|^(?:\[[^\]]*\])+ GC\(\d+\)"
    r"|^\S+T\S+: (?:[\d.,]+: |\[|Total time|Application time)|^[-\d]+ [:\d]+\s*$|^top - "
    r"|GC log file (?:created|has reached)|^(?:OpenJDK|Java HotSpot)"
    r"|^\w{3} \w{3} +\d+ [:\d]+ \d{4}    \S+$|^[-dl][-rwxsStT]{9}"
)

# Events however few they are: a common log line, and the one line that Rails dates in a request.
_REQUEST = (
    r'^[^ ]+ - [^ ]+ \[[0-9]{2}/[^\]]+\] "[A-Z]+ /'
    r'|^(?:\[[^\]]*\] )*Started [A-Z]+ "/.*" for [^ ]+ at [0-9]'
)


@dataclass(frozen=True)
class Layout:
    steps: tuple[wrappers.Unwrap, ...]
    services: Mapping[str, tuple[Dialect, ...]]  # one with no name, unless lines are labelled
    outer_clock: Clock | None  # a container runtime's, which always states its zone

    def unwrap(self, lines: pl.DataFrame) -> pl.DataFrame:
        return _unwrapped(lines, self.steps)

    def streams(self, lines: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, tuple[Dialect, ...]]]:
        """Each container's lines, which may be interleaved, and the ways that it writes them."""
        for label, own in _by_label(self.unwrap(lines)):
            yield own, self.services.get(collectors.service(label), ())

    @property
    def dialects(self) -> list[Dialect]:
        return [dialect for dialects in self.services.values() for dialect in dialects]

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


def _unwrapped(lines: pl.DataFrame, steps: Iterable[wrappers.Unwrap]) -> pl.DataFrame:
    return reduce(lambda table, step: step(table), steps, lines)


def _by_label(lines: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    if "label" not in lines.columns or lines.is_empty():
        return [("", lines)]
    return [(own["label"][0], own) for own in lines.partition_by("label")]


def infer(file: File) -> Layout | None:
    """None if the file does not look like a log."""
    steps, lines = _wrapping(file)
    outer_clock = None
    if "outer_time" in lines.columns:
        outer_clock = clock_of(lines["outer_time"].drop_nulls(), file)
        file = replace(file, notes=[])  # what the inner times leave out no longer matters
    samples: dict[str, list[str]] = {}
    for label, own in _by_label(_every_container(file, steps) if "label" in lines else lines):
        samples.setdefault(collectors.service(label), []).extend(own["text"])
    services = {
        name: _dialects_of(sample, file, outer_clock is not None)
        for name, sample in islice(samples.items(), _MOST_SERVICES)
    }
    layout = Layout(tuple(steps), services, outer_clock)
    return layout if layout.dialects or outer_clock else None


def bare_lines(file: File, near: re.Pattern[bytes]) -> Iterator[tuple[int, str]]:
    """As `File.lines`, but as a container wrote them, and one container after another."""
    steps, head = _wrapping(file)
    if not {"outer_time", "label"} & set(head.columns):
        yield from file.lines(near)
        return
    numbered = file.lines(near)
    while batch := list(islice(numbered, _LINES_AT_ONCE)):
        lines = pl.DataFrame(batch, ["line", "text"], orient="row")
        for _, own in _by_label(_unwrapped(lines, steps)):
            yield from own.select("line", "text").iter_rows()


def _wrapping(file: File) -> tuple[list[wrappers.Unwrap], pl.DataFrame]:
    """The steps that lay the application's lines bare, outermost first, and the first of those."""
    lines = split_lines(file.head_text.encode())
    steps: list[wrappers.Unwrap] = []
    if spread := wrappers.json_spread(file.head_text):
        steps.append(spread)
        lines = spread(split_lines(next(file.blocks())))
    if runtime := wrappers.container_runtime(lines["text"].head(40).to_list()):
        structured.refuse_deep_json(lines["text"], file.name)
        steps.append(runtime)
        lines = runtime(lines)
    # A stated layout describes the lines as the user sees them.
    for applies, step in () if declared.is_whole_layout(file.options.layout) else _INNER_WRAPPERS:
        if applies(lines):
            steps.append(step)
            lines = step(lines)
    return steps, lines


def _every_container(file: File, steps: Sequence[wrappers.Unwrap]) -> pl.DataFrame:
    """The first lines of each, since one container's log is often printed after another's."""
    early = pl.int_range(pl.len()).over("label") < _SAMPLE_LINES
    blocks = (_unwrapped(split_lines(block), steps).filter(early) for block in file.blocks())
    return reduce(lambda found, more: pl.concat([found, more]).filter(early), blocks)


def _dialects_of(lines: Sequence[str], file: File, is_dated: bool) -> tuple[Dialect, ...]:
    texts = pl.Series(lines, dtype=pl.String)
    sample = texts.filter(~texts.str.head(120).str.contains(rf"^\s*$|{_OTHER_FORMATS}")).to_list()
    if file.options.layout and declared.is_whole_layout(file.options.layout):
        return (declared.declare(file.options.layout, sample, file),)
    unindented = [line for line in sample if not line.startswith(("\t", "    "))]
    half = _SAMPLE_LINES // 2
    sample = unindented[:half] + unindented[half :: len(unindented) // half + 1]
    dialects = tuple(_dialects(sample, _dated_by_banner(file, sample)))
    return () if is_dated and not _open_most_lines(dialects, sample) else dialects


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
    if (opens & lines.str.contains(_REQUEST)).any():
        return True
    if dialect.anchored:
        has_date = dialect.clock.stamp.has("day")
        return has_date or (first and (opens[0] or 10 * opens.sum() >= len(lines)))
    if first:
        return 3 * opens.sum() >= len(lines)
    return opens.sum() >= max(_FEWEST_LINES, 0.8 * len(lines))


def _dated_by_banner(file: File, sample: Sequence[str]) -> File:
    """journalctl states the year once, above lines that lack it."""
    banner = re.match(r"-- .*?(\d{4})-(\d\d)-(\d\d)", sample[0]) if sample else None
    if banner:
        year, month, day = map(int, banner.groups())
        file.options = replace(file.options, near=datetime(year, month, day, tzinfo=UTC))
    return file
