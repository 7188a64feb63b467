"""Turn timestamps into UTC, completing what they leave out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from postmortem.readers.captures import captured, distinct
from postmortem.readers.files import File
from postmortem.readers.times import order, zones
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
_SAMPLE_TEXTS = 50
_PLAIN_TIME = re.compile(r"20\d\d-\d\d-\d\d \d\d:\d\d:\d\d")
_MICROSECONDS = pl.Series([10 ** (6 - width) for width in range(7)])  # in a fraction's last digit
_FURTHEST_ZONE = timedelta(hours=14)
_SUMMER_TIME = timedelta(hours=1, minutes=1)


@dataclass(frozen=True)
class Clock:
    """How one file tells the time."""

    stamp: Stamp
    tz: str | None = None
    origin: datetime | None = None  # the first line's full local time, where lines lack a part
    after: datetime | None = None  # the time of the line before those that it is given
    is_zoned: bool = False  # most of its times state their zone, or count from 1970
    ahead: timedelta = timedelta()  # of the true time

    @classmethod
    def of(
        cls, stamp: Stamp, sample: pl.Series, file: File, more: Iterable[pl.Series] = ()
    ) -> "Clock":
        """The clock of a file, from texts that hold its first timestamps."""
        stamp = settle_order(stamp, (texts for batch in ([sample], more) for texts in batch), file)
        clock = cls(stamp, file.options.tz, ahead=timedelta(seconds=file.options.clock_ahead_s))
        parts = clock.split(sample).drop_nulls("stamp")
        counts = parts["zone"].value_counts().iter_rows()
        stated = sum(count for zone, count in counts if zones.offset_s(zone or "") is not None)
        clock = replace(clock, is_zoned=stamp.has("epoch") or 2 * stated >= len(parts))
        if not clock.is_zoned and not clock.tz:
            file.zone_unstated = True
        if not clock.cycle:
            return clock
        first = clock.local(parts).drop_nulls()
        return replace(clock, origin=first[0]).completed(file) if len(first) else clock

    @property
    def cycle(self) -> order.Cycle | None:
        """What its times leave out: the year, the whole date, or nothing."""
        if self.stamp.has("year") or self.stamp.has("epoch"):
            return None
        return order.YEAR if self.stamp.has("month") else order.DAY

    def completed(self, file: File, lasting: timedelta = timedelta()) -> "Clock":
        """With the year or date of the setting, the other evidence, or the file's date."""
        assert self.origin
        if file.options.year and self.cycle is order.YEAR:
            return replace(self, origin=_in_year(self.origin, file.options.year))
        near = file.options.near
        written = near or datetime.fromtimestamp(file.path.stat().st_mtime, UTC)
        reference = written.astimezone(_tzinfo(self.tz)).replace(tzinfo=None)
        if self.cycle is order.YEAR:
            years = range((reference - lasting).year - 4, reference.year + 2)
            starts = [_in_year(self.origin, year) for year in years]
        else:
            today = datetime.combine(reference.date(), self.origin.time())
            starts = [today + timedelta(days) for days in range(-lasting.days - 2, 2)]
        if near:
            origin = _start_around(reference, starts, lasting)
        else:  # a file is written after its last line, give or take a zone
            is_day = self.cycle is order.DAY
            latest = reference + (timedelta(minutes=1) if is_day else _FURTHEST_ZONE)
            end = reference + (_SUMMER_TIME if is_day and self.tz else _FURTHEST_ZONE)
            origin = max(at for at in starts if at <= latest and at + lasting <= end)
        what, value = ("year", origin.year) if self.cycle is order.YEAR else ("date", origin.date())
        source = "the other evidence" if near else "the date of the file"
        file.notes[:] = [note for note in file.notes if not note.startswith(f"no {what}: ")]
        file.note(f"no {what}: {value} taken from {source}")
        return replace(self, origin=origin)

    def needs_earlier_lines(self, texts: pl.Series) -> bool:
        """Whether the times in these texts can be read only by what came before them."""
        if self.cycle or not self.tz or not zones.is_region(self.tz):
            return bool(self.cycle)
        return order.in_repeated_hour(self.local(self.split(texts)), self.tz).any()

    def split(self, texts: pl.Series) -> pl.DataFrame:
        """Texts that are all the time and nothing else take a far quicker regex engine."""
        stamp, rest = map(for_polars, self.stamp.pieces(zone=False, meridiem=False))
        parts = captured(texts, [stamp, rest + "(?P<zone>Z|[+-][0-9:]+)?$"]).drop("rest")
        if parts["stamp"].null_count() == texts.null_count():
            return parts
        return texts.str.extract_groups(for_polars(self.stamp.pattern())).struct.unnest()

    def read(self, texts: pl.Series) -> pl.Series:
        return self.utc(self.split(texts))

    def utc(self, parts: pl.DataFrame) -> pl.Series:
        """A stated zone wins; then the user's; then UTC."""
        local, ahead = self.local(parts), _stated_offsets(parts)
        if self.origin and len(local):
            local = self._dated(local, ahead)
        tz = None if self.stamp.has("epoch") else self.tz
        times = _localised(local, tz, self.after and self.after + self.ahead)
        if ahead is not None:
            stated = local.dt.replace_time_zone("UTC") - (ahead * 10**6).cast(pl.Duration("us"))
            times = stated.fill_null(times)
        if "fraction" in parts.columns:
            times += self._microseconds(parts["fraction"]).fill_null(0).cast(pl.Duration("us"))
        return (times - self.ahead if self.ahead else times).alias("time")

    def _microseconds(self, fraction: pl.Series) -> pl.Series:
        if self.stamp.base != 10:
            return fraction.str.to_integer(base=self.stamp.base) // 1000
        digits = fraction.str.strip_chars_start(".,:").str.head(6)
        width = digits.str.len_bytes()
        if (is_count := fraction.str.starts_with(":")).any():  # 9:15:07:42 is 42 milliseconds
            width = width.clip(3).zip_with(is_count, width)
        return digits.cast(pl.Int64, strict=False) * _MICROSECONDS.gather(width)

    def local(self, parts: pl.DataFrame) -> pl.Series:
        """Wall-clock time to the second. A run of lines that share it is parsed once."""
        if self.stamp.has("epoch"):
            return _since_1970(parts["stamp"], self.stamp.base)
        varying = [name for name in ("stamp", "meridiem", "year") if name in parts.columns]
        changed = pl.any_horizontal(pl.col(n).ne_missing(pl.col(n).shift()) for n in varying)
        opens_run = parts.select(changed | (pl.int_range(pl.len()) == 0)).to_series()
        runs = parts.select(varying).filter(opens_run)
        groups = runs["stamp"].str.extract_groups(for_polars(f"^{self.stamp.seconds}"))
        return _assemble(runs.hstack(groups.struct.unnest())).gather(opens_run.cum_sum() - 1)

    def _dated(self, partial: pl.Series, ahead: pl.Series | None) -> pl.Series:
        """Each time in the year or on the day that follows from the lines before it."""
        assert self.origin and self.cycle
        previous = self.origin
        if self.after:
            stated = None if ahead is None else ahead.drop_nulls().first()
            zone = timezone(timedelta(seconds=stated)) if isinstance(stated, int) else None
            previous = self.after.astimezone(zone or _tzinfo(self.tz)).replace(tzinfo=None)
            previous += self.ahead
        run = partial.rle_id()
        times = partial.filter(run.is_first_distinct())
        if self.cycle is order.YEAR:
            passed = order.cycles_passed(times, previous.replace(year=_LEAP_YEAR), self.cycle)
            shift = (passed + previous.year - _LEAP_YEAR).cast(pl.String) + "y"
        else:
            day = datetime(_LEAP_YEAR, 1, 1)
            passed = order.cycles_passed(times, datetime.combine(day, previous.time()), self.cycle)
            shift = (passed + (previous - day).days).cast(pl.String) + "d"
        return times.dt.offset_by(pl.lit(shift)).gather(run)


def _in_year(time: datetime, year: int) -> datetime:
    return time.replace(year=year, day=1) + timedelta(time.day - 1)


def _start_around(near: datetime, starts: list[datetime], lasting: timedelta) -> datetime:
    """Logs that begin together line up. Otherwise a long one reaches further into the past."""
    together = [start for start in starts if abs(start - near) < timedelta(hours=1)]
    return min(together or starts, key=lambda at: max(at - near, near - at - lasting, timedelta()))


def _stated_offsets(parts: pl.DataFrame) -> pl.Series | None:
    if "zone" not in parts.columns or parts["zone"].null_count() == len(parts):
        return None
    stated, places = distinct(parts["zone"])
    return pl.Series(map(zones.offset_s, stated), dtype=pl.Int64).gather(places)


def _since_1970(stamps: pl.Series, base: int) -> pl.Series:
    micros = stamps.str.to_integer(base=base, strict=False) * 10**6
    if micros.null_count() > stamps.null_count():  # 1.7e+09 begins with the same digits in any unit
        digits = stamps.str.replace_all(r"\.|[eE].*", "").str.pad_end(16, "0").str.head(16)
        micros = micros.fill_null(digits.cast(pl.Int64))
    return micros.cast(pl.Datetime("us"))


def _assemble(parts: pl.DataFrame) -> pl.Series:
    def part(name: str, missing: int) -> pl.Expr:
        if name not in parts.columns:
            return pl.lit(missing)
        digits = pl.col(name).str.strip_chars_start(":.")
        return digits.cast(pl.Int32, strict=False).fill_null(missing)

    year, month, hour = part("year", _LEAP_YEAR), part("month", 1), part("hour", 0)
    if "month" in parts.columns and parts["month"].str.contains("[A-Za-z]").any():
        named = pl.col("month").str.head(3).str.to_lowercase()
        month = named.replace_strict(MONTHS, range(1, 13), default=month, return_dtype=pl.Int32)
    if "meridiem" in parts.columns and parts["meridiem"].count():
        afternoon = pl.col("meridiem").str.to_lowercase() == "pm"
        hour = (hour % 12 + afternoon.cast(pl.Int32) * 12).fill_null(hour)
    numbers = parts.select(
        is_stated=pl.col("stamp").is_not_null(),
        year=year,
        month=month,
        day=part("day", 1),
        hour=hour,
        minute=part("minute", 0),
        second=part("second", 0),
    )
    return pl.Series("time", _on_the_calendar(*numbers.to_numpy().astype(np.int64).T))


def _on_the_calendar(*numbers: np.ndarray) -> np.ndarray:
    """No time where there is no such day or hour."""
    is_stated, year, month, day, hour, minute, second = numbers
    year = np.where(year < 100, year + 2000, year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    is_a_day = (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    seconds = hour * 3600 + minute * 60 + np.minimum(second, 59)  # a leap second
    times: np.ndarray = days.astype("datetime64[us]") + seconds.astype("timedelta64[s]")
    times[~(is_stated.astype(bool) & is_a_day & (hour < 24) & (minute < 60))] = "NaT"
    return times


def _tzinfo(tz: str | None) -> tzinfo:
    if tz and zones.is_region(tz):
        return ZoneInfo(tz)
    return timezone(timedelta(seconds=zones.offset_s(tz or "Z") or 0))


def _localised(local: pl.Series, tz: str | None, after: datetime | None) -> pl.Series:
    if not tz or not zones.is_region(tz):
        return local.dt.replace_time_zone("UTC") - timedelta(seconds=zones.offset_s(tz or "Z") or 0)
    run = local.rle_id()
    times = local.filter(run.is_first_distinct())
    previous = after.astimezone(ZoneInfo(tz)).replace(tzinfo=None) if after else None
    is_second = pl.lit(order.in_second_pass(times, tz, previous))
    which = pl.when(is_second).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    time, hour = pl.col(local.name), timedelta(hours=1)
    placed = pl.coalesce(
        time.dt.replace_time_zone(tz, ambiguous=which, non_existent="null"),
        (time + hour).dt.replace_time_zone(tz, ambiguous="earliest", non_existent="null"),
    )
    return times.to_frame().select(placed.dt.convert_time_zone("UTC")).to_series().gather(run)


def clock_of(texts: pl.Series, file: File) -> Clock | None:
    """The clock of a column or field that holds nothing but a time."""
    written = texts.filter(texts.str.contains("[0-9]"))
    sample = written.gather_every(len(written) // _SAMPLE_TEXTS + 1)
    if not (stamp := commonest(sample.to_list(), STAMPS + COARSE_STAMPS)):
        return None
    # Times with no year are placed by the very first.
    return Clock.of(stamp, sample if stamp.has("year") else texts, file, [texts])


def _plain_times(column: pl.Series, file: File) -> pl.Series | None:
    """A dump states one time, in the plainest way. Finding its clock would outlast reading it."""
    if len(column) != 1 or file.options.tz or not _PLAIN_TIME.fullmatch(column[0] or ""):
        return None
    try:
        time = datetime.fromisoformat(f"{column[0]}Z")
    except ValueError:
        return None
    file.zone_unstated = True
    return pl.Series("time", [time - timedelta(seconds=file.options.clock_ahead_s)], TIME)


def read_times(texts: Iterable[str | None], file: File) -> pl.Series:
    """A column of times, in however many spellings."""
    column = pl.Series("time", texts if isinstance(texts, pl.Series) else list(texts), pl.String)
    if (plain := _plain_times(column, file)) is not None:
        return plain
    times = pl.Series("time", dtype=TIME).clear(len(column))
    while clock := clock_of(column, file):
        if clock.cycle and times.count():  # part of a damaged time is no time
            break
        # A table may go through its times again for each series, which is not the next day.
        distinct = column.unique(maintain_order=True) if clock.cycle else None
        read = (
            clock.read(column)
            if distinct is None
            else column.replace_strict(distinct, clock.read(distinct), return_dtype=TIME)
        )
        if not read.count():
            break
        times, column = times.fill_null(read), column.set(read.is_not_null(), None)
    return times
