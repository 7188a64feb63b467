"""The log summary: counts that are built a chunk at a time and merge, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace

import polars as pl
from polars.dataframe.group_by import GroupBy

from postmortem.analysis.logs import messages
from postmortem.analysis.logs.messages import CHANGE, DELIVERY, FAILURE, STARTS, says
from postmortem.analysis.logs.patterns import of_shapes, shapes_of, templates
from postmortem.analysis.logs.signatures import signatures_of
from postmortem.analysis.logs.skeletons import Skeletons
from postmortem.knowledge import Signature

KEYS = "service instance pattern level status error frame signature route is_request".split()
OTHER, OTHER_VALUES = "(other messages)", "(other)"

# Each width divides the next, so finer buckets add up exactly into coarser ones.
BUCKETS_S = (0.1, 0.5, 1, 5, 10, 30, 60, 300, 900, 3600, 21_600, 86_400, 86_400 * 30, 86_400 * 3600)
MOST_BUCKETS = 720  # that hold events: a stray timestamp costs one, however far off it is
MOST_FAILURE_BUCKETS = 20_000
MOST_ROWS = 250_000  # of failures, and as many of other events
MOST_VALUES = {"pattern": 3000, "route": 60, "error": 200, "frame": 200, "instance": 2000}

_GRAVITY = {"WARN": 1, "ERROR": 2, "FATAL": 4}
_MANY_REQUESTS, _LINES_A_ROUTE = 20_000, 8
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
    logs: Sequence[pl.DataFrame], known: Sequence[Set[str]], signatures: Sequence[Signature]
) -> list[Summary]:
    """One for each table of events. A call costs far more than a small log does, so give many."""
    events = pl.concat(each.with_columns(part=pl.lit(n, pl.Int32)) for n, each in enumerate(logs))
    skeletons = Skeletons.of(_telling_messages(events))
    described = events.select(
        *("part", "service", "instance", "is_request", "time", "line"),
        *("text", "logger", "message", "detail"),
        pl.col("level").cast(pl.String),
        pattern=_patterns(skeletons, events["part"], known),
        signature=signatures_of(events, signatures, skeletons),
        **messages.describe(events, skeletons),
    )
    taking_up = [e for e in described["pattern"].unique().drop_nulls() if says(DELIVERY, e)]
    described = described.with_columns(deliveries=_deliveries(described, taking_up))
    duration = pl.col("duration_us")
    counts = described.select(
        *("part", *KEYS, "time"),
        count=pl.lit(1, pl.Int64),
        timed=duration.is_not_null().cast(pl.Int64),
        total_us=duration.fill_null(0),
        slowest_us=duration,
    )
    # Buckets finer than a log's own clock would show bursts and silences that never were.
    is_fine = (pl.col("time").dt.epoch("us") % 1_000_000 > 0).any()
    clocks = events.group_by("part").agg(is_fine).sort("part")["time"]
    return _bounded(counts, described, [(BUCKETS_S[0] if fine else 1, 0) for fine in clocks])


def _telling_messages(events: pl.DataFrame) -> pl.Series:
    """An access log's lines all differ, yet are one statement. So where all went well, a few stand
    for each route's."""
    is_served = (events["status"] < 400) & events["level"].is_null() & events["fields"].is_null()
    if is_served.sum() <= _MANY_REQUESTS:
        return events["message"]
    is_record = is_served.fill_null(False) & events["message"].str.contains(' HTTP/[0-9.]+"')
    row, rows = pl.col("row"), events.with_row_index("row").with_columns(is_record=is_record)
    alike = ("part", "logger", "route", "status", "is_record", row % _LINES_A_ROUTE)
    standing_in = rows.select(pl.when("is_record").then(row.first().over(alike)).otherwise(row))
    return events["message"].gather(standing_in.to_series())


def _patterns(skeletons: Skeletons, parts: pl.Series, known: Sequence[Set[str]]) -> pl.Series:
    """Each log has its own: what is a value in one may be all that a line of another says."""
    rows = pl.DataFrame({"part": parts, "place": skeletons.places})
    kinds = rows.unique(maintain_order=True)
    kinds = kinds.with_columns(shape=shapes_of(skeletons.distinct).gather(kinds["place"]))
    shapes = (own["shape"] for own in kinds.partition_by("part"))
    kinds = kinds.with_columns(pattern=pl.concat(map(of_shapes, shapes, known)))
    return rows.join(kinds, ["part", "place"], "left", maintain_order="left")["pattern"]


def _deliveries(events: pl.DataFrame, patterns: list[str]) -> pl.Series:
    """How often each event's task or message was taken up: in vain, or where most are only once."""
    found = pl.Series([None] * len(events), dtype=pl.Int64)
    if not patterns:
        return found
    rows = events["pattern"].is_in(patterns).arg_true()
    taken = events.select("part", "pattern", "message", "level")[rows]
    taken = taken.with_columns(id=messages.delivered_id(taken["message"]))
    times = pl.col("id").count().over("part", "pattern", "id").cast(pl.Int64)
    taken = taken.with_columns(
        times=times, first=pl.struct("part", "pattern", "id").is_first_distinct()
    )
    is_usually_once = pl.col("times").filter("first").median().over("part", "pattern") == 1
    is_telling = is_usually_once | pl.col("level").is_in(["WARN", "ERROR"])
    return found.scatter(rows, taken.select(pl.when(is_telling).then("times")).to_series())


def merge(summaries: Sequence[Summary]) -> Summary:
    """Join the summaries of consecutive chunks, whose templates may have come out differently."""
    if len(summaries) == 1:
        return summaries[0]
    counts, exemplars = (
        pl.concat(getattr(each, table) for each in summaries).with_columns(part=0)
        for table in ("counts", "exemplars")
    )
    pattern = pl.col("pattern").replace(_respelt(counts["pattern"].unique()) or {"": ""})
    widths = max(each.bucket_s for each in summaries), max(e.failure_bucket_s for e in summaries)
    return _bounded(counts.with_columns(pattern), exemplars.with_columns(pattern), [widths])[0]


def unify(summaries: Sequence[Summary]) -> list[Summary]:
    """The same summaries, with one spelling of each template among them all."""
    spelt = [set(each.counts["pattern"].unique()) for each in summaries]
    changed = _respelt(set().union(*spelt))

    def respell(one: Summary, own: set[str]) -> Summary:
        if not (new := {old: changed[old] for old in own & changed.keys()}):
            return one
        pattern = pl.col("pattern").replace(new)
        counts, exemplars = one.counts.with_columns(pattern), one.exemplars.with_columns(pattern)
        return replace(one, counts=_totals(counts), exemplars=exemplars)

    return list(map(respell, summaries, spelt))


def _respelt(patterns: Iterable[str]) -> dict[str, str]:
    return {old: new for old, new in templates(patterns).items() if old != new}


def _grouped(table: pl.DataFrame, *more: str) -> GroupBy:
    """Most keys are empty in any one log, and each would cost as much as the others."""
    keys = (name for name in ("part", *KEYS) if name in table.columns and table[name].count())
    return table.group_by(*keys, *more, maintain_order=True)


def _totals(counts: pl.DataFrame) -> pl.DataFrame:
    if counts.is_empty():
        return counts
    return pl.concat([counts.clear(), _grouped(counts, "time").agg(_TOTALS)], how="diagonal")


def _bounded(
    counts: pl.DataFrame, exemplars: pl.DataFrame, widths: Sequence[tuple[float, float]]
) -> list[Summary]:
    """One for each `part`, in buckets no finer than its two `widths`."""
    for column, most in MOST_VALUES.items():
        if counts[column].count() > most and counts[column].n_unique() > most:
            spread = counts.group_by("part").agg(pl.col(column).n_unique())
            for part in spread.filter(pl.col(column) > most)["part"]:
                fold = _fold_the_rest(counts, part, column, most)
                counts, exemplars = counts.with_columns(fold), exemplars.with_columns(fold)
    fails, every = _may_be_a_failure(counts), counts.select("part", "time")
    others, usual = _bucketed(counts.filter(~fails), every, [s for s, _ in widths], MOST_BUCKETS)
    finest = [max(least, min(s, 1)) for (_, least), s in zip(widths, usual, strict=True)]
    failures = counts.filter(fails)
    failures, finer = _bucketed(failures, failures, finest, MOST_FAILURE_BUCKETS)
    tables = (_by_part(pl.concat([others, failures])), _by_part(_few(exemplars)))
    return list(map(Summary, *tables, map(max, usual, finer), finer))


def _by_part(table: pl.DataFrame) -> list[pl.DataFrame]:
    return table.sort("part", maintain_order=True).partition_by("part", include_key=False)


def _may_be_a_failure(counts: pl.DataFrame) -> pl.Series:
    unlevelled = counts["pattern"].filter(counts["level"].is_null() & counts["status"].is_null())
    worded = [each for each in unlevelled.unique() if says(FAILURE, each)]
    return counts.select(
        pl.any_horizontal(
            pl.col("level").is_in(list(_GRAVITY)),
            pl.col("status").is_in(messages.FAILED_STATUSES),
            pl.col("pattern").is_in(worded),
        ).fill_null(False)
    ).to_series()


def _bucketed(
    counts: pl.DataFrame, times: pl.DataFrame, finest_s: Sequence[float], most: int
) -> tuple[pl.DataFrame, list[float]]:
    """Each part in the narrowest buckets of which its `times` fill no more than `most`."""
    widths = [next(each for each in BUCKETS_S if each >= width) for width in finest_s]
    times = times.select("part", "time")
    while True:
        times = _truncated(times, widths)
        # No bucket is narrower than there are parts, and one column is far quicker than two.
        times = times.filter((times["time"].to_physical() + times["part"]).is_first_distinct())
        if not (crowded := _with_more_than(most, times)):
            counts = _totals(_truncated(counts, widths))
            crowded = _with_more_than(MOST_ROWS, counts)
        if not (crowded := [part for part in crowded if widths[part] < BUCKETS_S[-1]]):
            return counts, widths
        for part in crowded:
            widths[part] = BUCKETS_S[BUCKETS_S.index(widths[part]) + 1]


def _truncated(table: pl.DataFrame, widths_s: Sequence[float]) -> pl.DataFrame:
    width = pl.Series([round(each * 1e6) for each in widths_s]).gather(table["part"])
    return table.with_columns(
        (table["time"].to_physical() // width * width).cast(table["time"].dtype)
    )


def _with_more_than(rows: int, table: pl.DataFrame) -> list[int]:
    sizes = table["part"].value_counts().iter_rows() if len(table) > rows else ()
    return [part for part, size in sizes if size > rows]


def _fold_the_rest(counts: pl.DataFrame, part: int, column: str, most: int) -> pl.Expr:
    """Keep the gravest values, and among those the commonest."""
    gravity = (
        pl.col("level").replace_strict(_GRAVITY, default=0) + pl.col("signature").is_not_null()
    )
    totals = counts.filter(part=part).group_by(column).agg(pl.sum("count"), gravity=gravity.max())
    kept = totals.sort("gravity", "count", column, descending=True)[column].head(most - 1)
    dropped = pl.col(column).is_not_null() & ~pl.col(column).is_in(kept.implode())
    is_folded = dropped & (pl.col("part") == part)
    return pl.when(is_folded).then(pl.lit(_other(column))).otherwise(column).alias(column)


def _other(column: str) -> str:
    return OTHER if column == "pattern" else OTHER_VALUES


def bounds_reached(summary: Summary) -> Iterator[str]:
    total = summary.counts["count"].sum()
    for column, most in (each for each in MOST_VALUES.items() if total > each[1]):
        if count := summary.counts["count"].filter(summary.counts[column] == _other(column)).sum():
            yield (
                f"more than {most:,} {column}s, so the {count:,} events with the rarest and"
                " mildest are counted together"
            )


def _few(exemplars: pl.DataFrame) -> pl.DataFrame:
    """Each kind's first lines, its last and its slowest. Any change or start may be the one."""
    row, duration = pl.col("row"), pl.col("duration_us")
    kinds = _grouped(exemplars.with_row_index("row")).agg(
        first=row.head(_CHANGE_EXEMPLARS),
        last=row.last(),
        slowest=row.get(duration.fill_null(-1).arg_max()),
        most_delivered=row.get(pl.col("deliveries").fill_null(-1).arg_max()),
    )
    common = kinds["pattern"].filter(kinds["first"].list.len() > _FIRST_EXEMPLARS).unique()
    changes = [each for each in common if says(CHANGE, each) or says(STARTS, each)]
    is_change, first = pl.col("pattern").is_in(changes), pl.col("first")
    first = pl.when(is_change).then(first).otherwise(first.list.head(_FIRST_EXEMPLARS))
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
    return detached(kept)


def detached(table: pl.DataFrame) -> pl.DataFrame:
    """A slice of a string keeps its whole chunk alive; a copy in Arrow's plain layout does not."""
    return pl.DataFrame(table.to_arrow()).cast(table.schema)
