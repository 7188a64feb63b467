"""Failures in output that states no time, such as what a dying process writes to stderr."""

from collections.abc import Sequence

import polars as pl

from postmortem.analysis.logs import messages, summary
from postmortem.analysis.logs.patterns import shapes_of
from postmortem.analysis.logs.signatures import searched_text, signatures_of
from postmortem.knowledge import Signature
from postmortem.readers.files import File, Options
from postmortem.readers.logs import collectors, secrets, uptimes
from postmortem.readers.logs.collectors import CONTINUATION
from postmortem.readers.texts import split_lines

KIND = "untimed output"
MOST_KINDS = 500  # of failure in one file
_RECENT_S = 86_400  # a kernel keeps its messages for months
_JUDGED_TOGETHER = 2000  # lines, as a listing or not
_CRASH = r"^(?:panic: |Traceback \(|Exception in thread |Uncaught |Unhandled |FATAL ERROR: )"
_SAYS, _IS_GRAVE = r'"(?i:message|msg)": ?"', r'"(?i:(?:log)?level": ?"(?:error|fatal))"'
_RECORD = rf"\{{.*(?:{_IS_GRAVE}.*{_SAYS}|{_SAYS}.*{_IS_GRAVE}).*\}}\s*$"
_STATED = rf"^(?:{_RECORD}|level=(?:error|fatal) .*msg=|fail: \S+\]\s*$)"
_ALARM = (
    rf"(?m){_CRASH}|{_STATED}|^\[?(?:ERROR|FATAL|CRITICAL|SEVERE)[\]: ]"
    r"|^(?:[\w$]+\.)*[\w$]*(?:Error|Exception): "
)
# Settings and status pages are full of timeouts and changes, and those report no failure.
_PASSED_OVER = ("timeout", "unreachable", "change", "routine")
# Columns, cells, `name = value`, an exposition of metrics, or a block of configuration.
_LISTED = (
    r"\S(?: {2,}|\t+)\S.*(?: {2,}|\t+)\S| \| |^\s*[\w.-]+ ?[=:] ?\S*$|^# (?:HELP|TYPE) |[;{}]$"
)
_KEYS = ["pattern", "error", "frame", "signature"]


def in_file(file: File, signatures: Sequence[Signature]) -> pl.DataFrame:
    found: list[pl.DataFrame] = []
    before, since = 0, _recent_uptime(file)
    for block in file.blocks():
        lines = split_lines(block).with_columns(pl.col("line") + before)
        before += len(lines)
        if collectors.has_labels(lines):
            lines = collectors.labels(lines).drop("label")
        lines = _without_listings(lines) if since is None else _logged_since(since, lines, file)
        if len(lines):
            found = [merge([*found, in_lines(lines, file.options, signatures)])]
    table = found[0] if found else pl.DataFrame()
    note_if_full(table, file)
    return table


def is_a_log(table: pl.DataFrame) -> bool:
    """Its failures were written by a logger, and are no crash of some other log's process."""
    return len(table) > 0 and table["text"].str.contains(_STATED).all()


def note_if_full(table: pl.DataFrame, file: File) -> None:
    if len(table) >= MOST_KINDS:
        file.note(f"only {MOST_KINDS} kinds of untimed failure were kept, the known ones first")


def _recent_uptime(file: File) -> float | None:
    """In a kernel's messages, the seconds since boot from which they may bear on an incident."""
    if not uptimes.are_all_it_has(file):
        return None
    counted = (uptimes.seconds(split_lines(block)["text"]).drop_nulls() for block in file.blocks())
    return float(pl.concat(each.tail(1) for each in counted)[-1]) - _RECENT_S


def _logged_since(since: float, lines: pl.DataFrame, file: File) -> pl.DataFrame:
    is_old = (uptimes.seconds(lines["text"]).forward_fill() < since).fill_null(False)
    if is_old.any():
        file.note("messages more than a day older than its last were not searched for failures")
    return lines.filter(~is_old)


def _without_listings(lines: pl.DataFrame) -> pl.DataFrame:
    """A table of counters or settings describes failures that may never have happened."""
    text, stretch = pl.col("text"), (pl.col("line") - 1) // _JUDGED_TOGETHER
    is_listing = 2 * text.str.contains(_LISTED).sum() > (text.str.strip_chars() != "").sum()
    has_crashed = text.str.contains(f"{_CRASH}|{_STATED}").any().over(_opens().cum_sum())
    return lines.filter(~is_listing.over(stretch) | has_crashed)


def _opens() -> pl.Expr:
    text = pl.col("text")
    return ~text.str.contains(CONTINUATION) | text.str.starts_with("Traceback")


def in_lines(
    lines: pl.DataFrame, options: Options, signatures: Sequence[Signature]
) -> pl.DataFrame:
    """A row for each kind of failure, with its first example and a `count`."""
    events = _events(lines)
    if options.mask:
        events = secrets.masked_messages(events, options.mask_patterns)
    telling = [each for each in signatures if each.kind not in _PASSED_OVER]
    events = events.filter(
        searched_text().str.contains(_ALARM) | signatures_of(events, telling).is_not_null()
    )
    described = events.with_columns(
        text="message",
        level=pl.lit("ERROR"),
        pattern=shapes_of(events["message"]),
        signature=signatures_of(events, signatures),
        is_request=False,
        count=pl.lit(1, pl.Int64),
        **messages.thrown(events),
    )
    return summary.quotable(merge([described]))


def merge(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    kinds = pl.concat(tables, how="diagonal").group_by(_KEYS, maintain_order=True)
    merged = kinds.agg(pl.exclude("count").first(), pl.col("count").sum())
    return merged.sort(pl.col("signature").is_null(), maintain_order=True).head(MOST_KINDS)


def _events(lines: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    events = lines.group_by(_opens().cum_sum().alias("event"), maintain_order=True).agg(
        pl.col("line").first(), message=text.first(), detail=text.slice(1).str.join("\n")
    )
    return events.drop("event").with_columns(pl.col("detail").replace("", None))
