"""Searching log events. Every expression runs in Polars, whose engine never backtracks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import pandas as pd
import polars as pl

from postmortem.analysis.logs.patterns import patterns_of
from postmortem.errors import InputError, printable
from postmortem.readers.logs.levels import LEVEL
from postmortem.readers.logs.structured import parse_fields

MARK = "\0"  # stands on both sides of a hit; no printable text holds it

_NAMES = ["phase", "run", "service", "instance", "origin", "file", "pattern"]
_IN_THE_HEAD = re.compile(r"(?i)^@?(?:ts?|(?:asc|date)?time(?:stamp)?|level(?:name)?|severity)$")
_ID_KEY = r"(?:(?:trace|req(?:uest)?|correlation)[-_. ]?id|(?:^|[^a-z])rid|trace)"
_ID_NAME = _ID_KEY + r"""["']?[=:] ?["'\[]?"""
_IDS = (
    re.compile(r"\b00-([0-9a-f]{32})-[0-9a-f]{16}\b"),  # a traceparent
    re.compile(rf"(?i){_ID_NAME}(?:projects/[^/ ]+/traces/|Root=)?(\w(?:[\w.-]{{0,100}}\w)?)"),
    re.compile(r"(?i)\b([0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b"),
)
_DISTINCT_ID = 8  # characters; a shorter id could be any number, and counts only after its name


@dataclass(frozen=True)
class Search:
    """Which events to select. What is left empty selects them all."""

    text: str = ""
    exclude: str = ""
    regex: bool = False  # whether those two are regular expressions
    run: str = ""  # if empty, the incident's
    service: str = ""
    origin: str = ""
    level: str = ""  # the least
    since: datetime | None = None
    until: datetime | None = None
    request: str = ""
    new: bool = False  # only patterns that the baseline lacks
    pattern: str = ""
    hidden: tuple[str, ...] = ()  # patterns

    def __post_init__(self) -> None:
        for typed in filter(None, (self.text, self.exclude)):
            try:
                pl.Series([""]).str.contains(self.expression(typed))
            except pl.exceptions.ComputeError as error:
                reason = str(error).rpartition("error: ")[2].partition("\n")[0]
                raise InputError(f"“{typed}” cannot be searched for: {reason}") from None
        if self.since and self.until and self.until < self.since:
            raise InputError("the window ends before it begins")

    def expression(self, typed: str) -> str:
        return f"(?im){typed if self.regex else pl.escape_regex(typed)}"


def searchable(phases: Sequence[pd.DataFrame]) -> pl.DataFrame:
    """The events of each phase's `logs`, in time order, each with all that it says as `text`.

    `row` is an event's place in its phase's table, and `order` its place when the files are laid
    end to end. `usual` is how often the baseline has its pattern.
    """
    events = pl.concat(pl.from_pandas(logs).with_row_index("row") for logs in phases)
    level, thread = pl.col("level").cast(pl.String), "[" + pl.col("thread") + "]"
    unsaid = pl.when(~pl.col("message").str.starts_with(level)).then(level)
    line = pl.concat_str(
        unsaid, thread, "logger", "context", "message", separator=" ", ignore_nulls=True
    )
    return (
        events.with_columns(
            level.cast(LEVEL),
            text=pl.concat_str(line, "detail", "fields", separator="\n", ignore_nulls=True),
            origin=(pl.col("source") + "/" + pl.col("log")).str.strip_prefix("/"),
            pattern=patterns_of(events["message"]).fill_null(""),
        )
        .select(
            "row", "time", "level", "line", "text", "fields", pl.col(_NAMES).cast(pl.Categorical)
        )
        .with_columns(usual=(pl.col("phase") == "baseline").sum().over("pattern"))
        .with_row_index("order")
        .sort("time", maintain_order=True)
    )


def matching(events: pl.DataFrame, search: Search) -> pl.DataFrame:
    text, time = pl.col("text"), pl.col("time")
    conditions = [pl.col("run") == search.run if search.run else pl.col("phase") == "incident"]
    for name in ("service", "origin", "pattern"):
        if value := getattr(search, name):
            conditions.append(pl.col(name) == value)
    if search.level:
        conditions.append(pl.col("level") >= search.level)
    if search.since:
        conditions.append(time >= search.since)
    if search.until:
        conditions.append(time <= search.until)
    if search.new:
        conditions.append(pl.col("usual") == 0)
    if search.hidden:
        conditions.append(~pl.col("pattern").is_in(search.hidden))
    if search.text:
        conditions.append(text.str.contains(search.expression(search.text)))
    if search.exclude:
        conditions.append(~text.str.contains(search.expression(search.exclude)))
    if search.request:
        conditions.append(text.str.contains(_stating(search.request)))
    return events.filter(conditions)


class Found:
    """What a search selects, and what choosing another window or pattern would."""

    def __init__(self, events: pl.DataFrame, search: Search) -> None:
        self.search = search
        self._wide = matching(events, replace(search, since=None, until=None, pattern=""))

    @cached_property
    def hits(self) -> pl.DataFrame:
        return self._narrowed("since", "until", "pattern")

    @cached_property
    def patterns(self) -> pl.DataFrame:
        """Each one's `count` in the window and its `usual` count, the commonest first."""
        groups = self._narrowed("since", "until").group_by("pattern")
        counts = groups.agg(pl.len().alias("count"), pl.first("usual"), pl.max("level"))
        return counts.sort("count", "pattern", descending=[True, False])

    def bars(self, start_ms: float, step_ms: float, count: int) -> pl.DataFrame:
        """The events of each `bar` that has any, and how many are warnings or worse."""
        bar = ((pl.col("time").dt.epoch("ms") - start_ms) // step_ms).clip(0, count - 1)
        groups = self._narrowed("pattern").group_by(bar=bar.cast(pl.Int32))
        return groups.agg(pl.len(), (pl.col("level") >= "WARN").sum()).sort("bar")

    def _narrowed(self, *names: str) -> pl.DataFrame:
        kept = {name: getattr(self.search, name) for name in ("run", *names)}
        return matching(self._wide, Search(**kept))


def with_neighbours(events: pl.DataFrame, hits: pl.DataFrame, around: int) -> pl.DataFrame:
    """As `grep -C` has it: each hit among the events of its own file.

    Unbroken stretches of a file share a `group`, and come in the order of their first hits.
    """
    if not around:
        return hits.with_columns(group=0)
    order = pl.col("order").cast(pl.Int64)
    near = hits.select("file", order=pl.int_ranges(order - around, order + around + 1))
    wanted = near.explode("order").filter(order >= 0).cast({"order": pl.UInt32})
    found = events.filter(pl.col("order").is_in(wanted["order"].implode()))
    is_apart = (order.diff() > 1) | (pl.col("file") != pl.col("file").shift())
    first_hit = pl.col("time").filter(pl.col("order").is_in(hits["order"].implode())).min()
    return (
        found.join(wanted, ["file", "order"], "semi")
        .sort("order")
        .with_columns(group=is_apart.fill_null(False).cum_sum())
        .sort(first_hit.over("group"), "order")
    )


def headline(text: str, fields: str | None) -> str:
    """An event in one line. A structured one goes on with the fields that say something more."""
    line = text.partition("\n")[0]
    said = f" {line} ".replace("[", " ").replace("]", " ")
    stated = ((".".join(key), value) for key, value in parse_fields(fields or "").items())
    more = (
        f"{key}={value}"
        for key, value in stated
        if not _IN_THE_HEAD.search(key) and f" {value} " not in said
    )
    return " ".join([line, *more]).replace("\n", " ")


def marked(texts: Sequence[str], search: Search) -> list[str]:
    """The texts, made printable, with a `MARK` before and after each hit."""
    shown = pl.Series(map(printable, texts), dtype=pl.String)
    sought = [f"(?i:{pl.escape_regex(search.request)})"] if search.request else []
    sought += [search.expression(search.text)] if search.text else []
    if sought:
        shown = shown.str.replace_all("|".join(sought), f"{MARK}${{0}}{MARK}")
    return [text.replace(2 * MARK, "") for text in shown]


def request_ids(text: str) -> list[str]:
    """The ids of traces and requests that an event names; or else whatever looks like one."""
    *named, bare = ([each for each in ids.findall(text) if _is_an_id(each)] for ids in _IDS)
    return list(dict.fromkeys(each for ids in named for each in ids)) or list(dict.fromkeys(bare))


def _is_an_id(word: str) -> bool:
    """Words such as `null`, and zeros, stand where there is none."""
    return bool(re.search("[1-9]", word) or re.fullmatch("[0a-f]{7,}[a-f]0*", word))


def _stating(request: str) -> str:
    """Some services pad an id with zeros."""
    before = "(?:^|[^0-9a-z])" if len(request) >= _DISTINCT_ID else _ID_NAME
    return f"(?i){before}0*{pl.escape_regex(request.lstrip('0') or '0')}(?:[^0-9a-z]|$)"
