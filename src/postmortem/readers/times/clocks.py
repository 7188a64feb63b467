"""Turn timestamps into UTC, completing what they leave out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import polars as pl

from postmortem.readers.files import File
from postmortem.readers.times import zones
from postmortem.readers.times.stamps import (
    COARSE_STAMPS,
    MONTHS,
    STAMPS,
    Stamp,
    commonest,
    for_polars,
    settle_order,
)

TIME = pl.Datetime("us", "UTC")
_LEAP_YEAR = 2000  # stands in for a missing year, so that 29 February can be parsed

# How far before a file's first line a later line may be dated, and still be merely out of order.
_DISORDER_WITHOUT_YEAR = timedelta(days=30)
_DISORDER_WITHOUT_DATE = timedelta(hours=1)


@dataclass(frozen=True)
class Clock:
    """How one file tells the time. It keeps no state, so any chunk can be read on its own."""

    stamp: Stamp
    tz: str | None = None
    origin: datetime | None = None  # the first line's full local time, where lines lack a part

    @classmethod
    def of(
        cls, stamp: Stamp, sample: pl.Series, file: File, more: Iterable[pl.Series] = ()
    ) -> "Clock":
        """The clock of a file, from texts that hold its first timestamps."""
        stamp = settle_order(stamp, (texts for batch in ([sample], more) for texts in batch), file)
        clock = cls(stamp, file.options.tz)
        parts = clock.split(sample).drop_nulls("stamp")
        stated = [zones.offset_s(zone or "") is not None for zone in parts["zone"]]
        if not stamp.has("epoch") and 2 * sum(stated) < len(stated) and not clock.tz:
            file.zone_unstated = True
        if stamp.has("year") or stamp.has("epoch"):
            return clock
        first = clock.local(parts).drop_nulls()
        return replace(clock, origin=_complete(first[0], stamp, file)) if len(first) else clock

    def split(self, texts: pl.Series) -> pl.DataFrame:
        """Texts that are all the time and nothing else take a far quicker regex engine."""
        plain = self.stamp.pattern(zone=False, meridiem=False) + "(?P<zone>Z|[+-][0-9:]+)?"
        for pattern in (f"^{plain}$", self.stamp.pattern()):
            parts = texts.str.extract_groups(for_polars(pattern)).struct.unnest()
            if parts["stamp"].null_count() == texts.null_count():
                break
        return parts

    def read(self, texts: pl.Series) -> pl.Series:
        return self.utc(self.split(texts))

    def utc(self, parts: pl.DataFrame) -> pl.Series:
        """A stated zone wins; then the user's; then UTC."""
        local = self.local(parts)
        if self.origin:
            local = self._after_origin(local, self.origin)
        times = _localised(local, None if self.stamp.has("epoch") else self.tz)
        if "zone" in parts.columns and parts["zone"].null_count() < len(parts):
            offsets = {zone: zones.offset_s(zone) for zone in parts["zone"].drop_nulls().unique()}
            ahead = parts["zone"].replace_strict(offsets, default=None, return_dtype=pl.Int64)
            stated = local.dt.replace_time_zone("UTC") - (ahead * 10**6).cast(pl.Duration("us"))
            times = stated.fill_null(times)
        if "fraction" in parts.columns:
            times += self._microseconds(parts["fraction"]).fill_null(0).cast(pl.Duration("us"))
        return times.alias("time")

    def _microseconds(self, fraction: pl.Series) -> pl.Series:
        if self.stamp.base != 10:
            return fraction.str.to_integer(base=self.stamp.base) // 1000
        return fraction.str.head(6).str.pad_end(6, "0").cast(pl.Int64, strict=False)

    def local(self, parts: pl.DataFrame) -> pl.Series:
        """Wall-clock time to the second. A run of lines that share it is parsed once."""
        if self.stamp.has("epoch"):
            seconds = parts["stamp"].str.to_integer(base=self.stamp.base)
            return (seconds * 10**6).cast(pl.Datetime("us"))
        varying = [name for name in ("stamp", "meridiem", "year") if name in parts.columns]
        changed = pl.any_horizontal(pl.col(n).ne_missing(pl.col(n).shift()) for n in varying)
        opens_run = parts.select(changed | (pl.int_range(pl.len()) == 0)).to_series()
        runs = parts.select(varying).filter(opens_run)
        groups = runs["stamp"].str.extract_groups(for_polars(f"^{self.stamp.seconds}"))
        return _assemble(runs.hstack(groups.struct.unnest())).gather(opens_run.cum_sum() - 1)

    def _after_origin(self, partial: pl.Series, origin: datetime) -> pl.Series:
        """The first reading of each partial time that is not well before the file's start."""
        time = pl.col(partial.name)
        if self.stamp.has("month"):
            earliest = origin - _DISORDER_WITHOUT_YEAR
            readings = [time.dt.offset_by(f"{origin.year + n - _LEAP_YEAR}y") for n in (-1, 0, 1)]
        else:
            earliest = origin - _DISORDER_WITHOUT_DATE
            days = origin.date() - datetime(_LEAP_YEAR, 1, 1).date()
            readings = [time + days + timedelta(days=n) for n in (-1, 0, 1)]
        first = pl.coalesce(pl.when(reading >= earliest).then(reading) for reading in readings)
        return partial.to_frame().select(first).to_series()


def _assemble(parts: pl.DataFrame) -> pl.Series:
    def part(name: str, missing: int) -> pl.Expr:
        if name not in parts.columns:
            return pl.lit(missing)
        return pl.col(name).cast(pl.Int32, strict=False).fill_null(missing)

    year, month, hour = part("year", _LEAP_YEAR), part("month", 1), part("hour", 0)
    if "month" in parts.columns:
        named = pl.col("month").str.head(3).str.to_lowercase()
        month = named.replace_strict(MONTHS, range(1, 13), default=month, return_dtype=pl.Int32)
    if "meridiem" in parts.columns:
        afternoon = pl.col("meridiem").str.to_lowercase() == "pm"
        hour = (hour % 12 + afternoon.cast(pl.Int32) * 12).fill_null(hour)
    second = part("second", 0).clip(upper_bound=59)  # a leap second
    full_year = pl.when(year < 100).then(year + 2000).otherwise(year)
    text = pl.format(
        "{}-{}-{} {}:{}:{}", full_year, month, part("day", 1), hour, part("minute", 0), second
    )
    parsed = text.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
    return parts.select(
        pl.when(pl.col("stamp").is_not_null()).then(parsed).alias("time")
    ).to_series()


def _localised(local: pl.Series, tz: str | None) -> pl.Series:
    if not tz or not zones.is_region(tz):
        return local.dt.replace_time_zone("UTC") - timedelta(seconds=zones.offset_s(tz or "Z") or 0)
    time = pl.col(local.name)
    # The hour that repeats in autumn: the lines after the clock jumps back are the later ones.
    jumped_back = (
        (time.diff() < -timedelta(minutes=1)).fill_null(False).cum_max().over(time.dt.date())
    )
    which = pl.when(jumped_back).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    hour = timedelta(hours=1)
    placed = pl.coalesce(
        time.dt.replace_time_zone(tz, ambiguous=which, non_existent="null"),
        (time + hour).dt.replace_time_zone(tz, ambiguous="earliest", non_existent="null"),
    )
    return local.to_frame().select(placed.dt.convert_time_zone("UTC")).to_series()


def _complete(first: datetime, stamp: Stamp, file: File) -> datetime:
    """A missing year or date comes from the setting, the other evidence, or the file's date."""
    year, near = file.options.year, file.options.near
    reference = (near or datetime.fromtimestamp(file.path.stat().st_mtime, UTC)).replace(
        tzinfo=None
    )
    if stamp.has("month"):
        years = [year] if year else range(reference.year - 4, reference.year + 2)
        readings = [first.replace(year=y, day=1) + timedelta(first.day - 1) for y in years]
    else:
        readings = [
            datetime.combine(reference.date() + timedelta(n), first.time()) for n in (-1, 0, 1)
        ]
    if not near:  # a file is written after its first line, give or take a zone
        slack = timedelta(hours=14 if stamp.has("month") else 0, minutes=1)
        readings = [time for time in readings if time <= reference + slack] or readings
    origin = min(readings, key=lambda time: abs(time - reference))
    if not (year and stamp.has("month")):
        what = f"year: {origin.year}" if stamp.has("month") else f"date: {origin.date()}"
        file.note(
            f"no {what} taken from {'the other evidence' if near else 'the date of the file'}"
        )
    return origin


def clock_of(texts: pl.Series, file: File) -> Clock | None:
    """The clock of a column or field that holds nothing but a time."""
    stamp = commonest(texts.drop_nulls().head(50).to_list(), STAMPS + COARSE_STAMPS)
    return Clock.of(stamp, texts, file) if stamp else None


def read_times(texts: Iterable[str | None], file: File) -> pl.Series:
    column = pl.Series("time", list(texts), dtype=pl.String)
    clock = clock_of(column, file)
    return clock.read(column) if clock else pl.Series("time", [None] * len(column), dtype=TIME)
