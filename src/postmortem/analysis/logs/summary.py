"""The log summary: counts that are built a chunk at a time and merge, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from postmortem.analysis.logs import messages
from postmortem.analysis.logs.patterns import patterns_of, templates
from postmortem.analysis.logs.signatures import signatures_of
from postmortem.knowledge import Signature

KEYS = "service instance pattern level status error frame signature route is_request".split()
OTHER = "(other messages)"

# Each width divides the next, so finer buckets add up exactly into coarser ones.
BUCKETS_S = (0.1, 0.5, 1, 5, 10, 30, 60, 300, 900, 3600, 21_600, 86_400, 86_400 * 30, 86_400 * 3600)
MOST_BUCKETS = 720  # that hold events: a stray timestamp costs one, however far off it is
MOST_FAILURE_BUCKETS = 20_000
MOST_ROWS = 250_000  # of failures, and as many of other events
MOST_VALUES = {"pattern": 3000, "route": 60, "error": 200, "frame": 200, "instance": 2000}

_GRAVITY = {"WARN": 1, "ERROR": 2, "FATAL": 4}
_FIRST_EXEMPLARS, _CHANGE_EXEMPLARS = 6, 60
_QUOTED_CHARACTERS = 2500
_TRACE_CHARACTERS = 8000  # at each end: Java states the root cause last, and Python first
_TOTALS = (pl.col("count", "timed", "total_us").sum(), pl.col("slowest_us").max())


@dataclass(frozen=True)
class Summary:
    counts: pl.DataFrame  # KEYS, time, count, timed, total_us, slowest_us
    exemplars: pl.DataFrame  # KEYS, and the columns of an event
    bucket_s: float
    failure_bucket_s: float  # finer in a long log, so that a short incident still shows


def summarise(
    events: pl.DataFrame, known: Iterable[str] = (), signatures: Sequence[Signature] = ()
) -> Summary:
    described = events.select(
        "service",
        "instance",
        "is_request",
        "time",
        "line",
        "text",
        "logger",
        "message",
        "detail",
        pl.col("level").cast(pl.String),
        pattern=patterns_of(events["message"], known),
        signature=signatures_of(events, signatures),
        **messages.describe(events),
    )
    patterns = described["pattern"].unique()
    changes = [*filter(messages.CHANGE.search, patterns), *filter(messages.STARTS.search, patterns)]
    described = described.with_columns(
        is_change=pl.col("pattern").is_in(changes),
        deliveries=_deliveries(described, list(filter(messages.DELIVERY.search, patterns))),
    )
    duration = pl.col("duration_us")
    counts = described.select(
        *KEYS,
        "time",
        count=pl.lit(1, pl.Int64),
        timed=duration.is_not_null().cast(pl.Int64),
        total_us=duration.fill_null(0),
        slowest_us=duration,
    )
    # Buckets finer than a log's own clock would show bursts and silences that never were.
    whole_seconds = not events["time"].dt.microsecond().max()
    return _bounded(Summary(counts, described, 1 if whole_seconds else BUCKETS_S[0], 0))


def _deliveries(events: pl.DataFrame, patterns: list[str]) -> pl.Series:
    """How often each event's task or message was taken up: in vain, or where most are only once."""
    found = pl.Series([None] * len(events), dtype=pl.Int64)
    rows = events["pattern"].is_in(patterns).arg_true()
    taken = events.select("pattern", "message", "level")[rows]
    taken = taken.with_columns(id=messages.delivered_id(taken["message"]))
    times = pl.col("id").count().over("pattern", "id").cast(pl.Int64)
    taken = taken.with_columns(times=times, first=pl.struct("pattern", "id").is_first_distinct())
    is_usually_once = pl.col("times").filter("first").median().over("pattern") == 1
    is_telling = is_usually_once | pl.col("level").is_in(["WARN", "ERROR"])
    return found.scatter(rows, taken.select(pl.when(is_telling).then("times")).to_series())


def merge(summaries: Sequence[Summary]) -> Summary:
    """Join the summaries of consecutive chunks, whose templates may have come out differently."""
    if len(summaries) == 1:
        return summaries[0]
    unified = unify(summaries)
    counts, exemplars = (
        pl.concat(getattr(s, table) for s in unified) for table in ("counts", "exemplars")
    )
    widths = zip(*((each.bucket_s, each.failure_bucket_s) for each in summaries), strict=True)
    return _bounded(Summary(counts, exemplars, *map(max, widths)))


def unify(summaries: Sequence[Summary]) -> list[Summary]:
    """The same summaries, with one spelling of each template among them all."""
    known = templates({p for summary in summaries for p in summary.counts["pattern"].unique()})
    pattern = pl.col("pattern").replace(
        {old: new for old, new in known.items() if old != new} or {"": ""}
    )
    return [
        replace(
            s,
            counts=_totals(s.counts.with_columns(pattern)),
            exemplars=s.exemplars.with_columns(pattern),
        )
        for s in summaries
    ]


def _totals(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by(*KEYS, "time", maintain_order=True).agg(_TOTALS)


def _bounded(summary: Summary) -> Summary:
    counts, exemplars = summary.counts, summary.exemplars
    for column, most in MOST_VALUES.items():
        if counts[column].n_unique() > most:
            fold = _fold_the_rest(counts, column, most)
            counts, exemplars = counts.with_columns(fold), exemplars.with_columns(fold)
    fails = _may_be_a_failure(counts)
    others, width = _bucketed(counts.filter(~fails), counts["time"], summary.bucket_s, MOST_BUCKETS)
    failures, finest = counts.filter(fails), max(summary.failure_bucket_s, min(width, 1))
    failures, finer = _bucketed(failures, failures["time"], finest, MOST_FAILURE_BUCKETS)
    return Summary(pl.concat([others, failures]), _few(exemplars), max(width, finer), finer)


def _may_be_a_failure(counts: pl.DataFrame) -> pl.Series:
    unlevelled = counts["pattern"].filter(counts["level"].is_null() & counts["status"].is_null())
    worded = list(filter(messages.FAILURE.search, unlevelled.unique()))
    return counts.select(
        pl.any_horizontal(
            pl.col("level").is_in(list(_GRAVITY)),
            pl.col("status").is_in(messages.FAILED_STATUSES),
            pl.col("pattern").is_in(worded),
        ).fill_null(False)
    ).to_series()


def _bucketed(
    counts: pl.DataFrame, times: pl.Series, finest_s: float, most: int
) -> tuple[pl.DataFrame, float]:
    """In the narrowest buckets of which the `times` fill no more than `most`."""
    times = times.unique()
    for width in (width for width in BUCKETS_S if width >= finest_s):
        every = f"{round(width * 1000)}ms"
        times = times.dt.truncate(every).unique()
        if len(times) <= most:
            counts = _totals(counts.with_columns(pl.col("time").dt.truncate(every)))
            if len(counts) <= MOST_ROWS:
                break
    return counts, width


def _fold_the_rest(counts: pl.DataFrame, column: str, most: int) -> pl.Expr:
    """Keep the gravest values, and among those the commonest."""
    gravity = (
        pl.col("level").replace_strict(_GRAVITY, default=0) + pl.col("signature").is_not_null()
    )
    totals = counts.group_by(column).agg(pl.col("count").sum(), gravity=gravity.max())
    ranked = totals.sort("gravity", "count", column, descending=True)
    dropped = pl.col(column).is_not_null() & ~pl.col(column).is_in(
        ranked[column].head(most - 1).implode()
    )
    return pl.when(dropped).then(pl.lit(_other(column))).otherwise(column).alias(column)


def _other(column: str) -> str:
    return OTHER if column == "pattern" else "(other)"


def bounds_reached(summary: Summary) -> Iterator[str]:
    for column, most in MOST_VALUES.items():
        if count := summary.counts.filter(pl.col(column) == _other(column))["count"].sum():
            yield (
                f"more than {most:,} {column}s, so the {count:,} events with the rarest and"
                " mildest are counted together"
            )


def _few(exemplars: pl.DataFrame) -> pl.DataFrame:
    """Each kind's first lines, its last and its slowest. Any change or start may be the one."""
    row, duration = pl.col("row"), pl.col("duration_us")
    kinds = (
        exemplars.select(*KEYS, "duration_us", "is_change", "deliveries")
        .with_row_index("row")
        .group_by(KEYS)
        .agg(
            first=row.head(_CHANGE_EXEMPLARS),
            last=row.last(),
            is_change=pl.col("is_change").first(),
            slowest=row.get(duration.fill_null(-1).arg_max()),
            most_delivered=row.get(pl.col("deliveries").fill_null(-1).arg_max()),
        )
    )
    first = (
        pl.when("is_change").then("first").otherwise(pl.col("first").list.head(_FIRST_EXEMPLARS))
    )
    rows = kinds.select(
        pl.concat_list(first, "last", "slowest", "most_delivered").explode().unique().sort()
    ).to_series()
    return quotable(exemplars[rows])


def quotable(events: pl.DataFrame) -> pl.DataFrame:
    """With long texts cut: a message to its start, and a trace to its two ends."""
    detail = pl.col("detail")
    ends = detail.str.head(_TRACE_CHARACTERS) + "\n…\n" + detail.str.tail(_TRACE_CHARACTERS)
    kept = events.with_columns(
        pl.col("text", "message").str.head(_QUOTED_CHARACTERS),
        detail=pl.when(detail.str.len_chars() > 2 * _TRACE_CHARACTERS).then(ends).otherwise(detail),
    )
    # A slice of a string keeps its whole chunk alive; a round trip through rows lets go of it.
    return pl.DataFrame(kept.to_dict(as_series=False), schema=kept.schema)
