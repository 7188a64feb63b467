"""What only the order of lines can tell: their day, their year, and which of two autumn hours."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import polars as pl

_FEWEST_BEFORE_A_STRAY = 5  # times in a row, which tell a steady log from a twice-daily job
_HOUR = timedelta(hours=1)
_MINUTE = timedelta(minutes=1)


class Cycle(NamedTuple):
    """The span after which a partial time comes round again."""

    length: timedelta
    disorder: timedelta  # how far a line may step back and be merely out of order
    moment: timedelta  # a step this short is surely not a whole cycle and a bit


DAY = Cycle(timedelta(days=1), _HOUR, 5 * _MINUTE)
YEAR = Cycle(timedelta(days=366), timedelta(days=30), timedelta(days=1))


def cycles_passed(times: pl.Series, previous: datetime, cycle: Cycle) -> pl.Series:
    """How many midnights, or New Years, lie between `previous` and each of the partial times."""
    length, disorder, moment = (int(span.total_seconds()) for span in cycle)
    seconds = pl.concat([pl.Series([previous], dtype=times.dtype), times]).dt.epoch("s")
    steps = pl.DataFrame({"time": seconds.forward_fill()}).with_row_index("row")
    time, step, row = pl.col("time"), pl.col("step"), pl.col("row").cast(pl.Int64)
    steps = steps.with_columns(step=time.diff().fill_null(0))
    jumps = steps.filter((step + disorder) % length > 2 * disorder)
    # Lines from a clock that was wrong for a while: the log then goes on from where it was.
    resumes = (time.shift(-1) - (time - step) + moment) % length < 2 * moment
    is_brief = row - row.shift(fill_value=0) > pl.max_horizontal(
        row.shift(-1) - row, _FEWEST_BEFORE_A_STRAY
    )
    leaves = resumes & is_brief
    is_stray = pl.col("row").is_in(jumps.filter(leaves | leaves.shift())["row"].implode())
    # A step well back into the cycle before is a long silence, unless the log comes out again.
    stays_there = (step > length // 2) & ~(step < -length // 2).cum_max(reverse=True)
    furthest_back = (
        pl.when(is_stray).then(length // 2).when(stays_there).then(moment).otherwise(disorder)
    )
    return steps.select(-((step + furthest_back) // length).cum_sum()).to_series().slice(1)


def in_repeated_hour(local: pl.Series, tz: str) -> pl.Series:
    placed = local.dt.replace_time_zone(tz, ambiguous="null", non_existent="null")
    if placed.null_count() == local.null_count():
        return pl.repeat(False, len(local), eager=True)
    existing = local.dt.replace_time_zone(tz, ambiguous="earliest", non_existent="null")
    return placed.is_null() & existing.is_not_null()


def in_second_pass(local: pl.Series, tz: str, previous: datetime | None) -> pl.Series:
    """Whether each time is from after the clocks went back. `previous` says so by its `fold`."""
    times = pl.concat([pl.Series([previous], dtype=local.dtype), local])
    table = pl.DataFrame({"time": times}).with_row_index("row").drop_nulls()
    time = pl.col("time")
    visits = (
        table.with_columns(repeated=in_repeated_hour(table["time"], tz))
        .with_columns(visit=pl.col("repeated").rle_id(), entry=time.shift(), exit=time.shift(-1))
        .filter("repeated")
        .group_by("visit")
        .agg("row", "time", pl.col("entry").first(), pl.col("exit").last())
    )
    later: list[int] = []
    for _, rows, visited, before, after in visits.iter_rows():
        is_resumed = bool(rows[0] == 0 and previous and previous.fold)
        passes = _passes(visited, before, after, is_resumed)
        later += [row for row, is_second in zip(rows, passes, strict=True) if is_second]
    return pl.int_range(1, len(times), eager=True).is_in(later)


def _passes(
    times: Sequence[datetime], before: datetime | None, after: datetime | None, is_resumed: bool
) -> list[bool]:
    """For a run of lines inside the repeated hour, given the times on either side of it."""
    if before and after and before > after + _HOUR:  # newest first
        return _passes(times[::-1], after, before, is_resumed)[::-1]
    steps = [later - earlier for earlier, later in pairwise(times)]
    # Lines that race at the very moment of the change cross it more than once.
    crossings = [row for row, step in enumerate(steps, 1) if abs(step) > 55 * _MINUTE]
    if is_resumed or (crossings and steps[crossings[0] - 1] < timedelta()):
        passes = [is_resumed]
        for step in steps:
            passes.append(step < timedelta() if abs(step) > 55 * _MINUTE else passes[-1])
        return passes
    if steps and (back := -min(steps)) > _MINUTE:
        is_sparse = sorted(map(abs, steps))[len(steps) // 2] > 5 * _MINUTE
        jump = steps.index(-back)
        # Two swapped lines step back too, but the lines around them carry on.
        is_lasting = max(times[jump + 1 : jump + 4]) < min(times[max(jump - 2, 0) : jump + 1])
        if is_sparse or (is_lasting and (back > _HOUR / 2 or (before and after))):
            return [row > jump for row in range(len(times))]
    return [_is_nearer_the_end(times, before, after)] * len(times)


def _is_nearer_the_end(
    times: Sequence[datetime], before: datetime | None, after: datetime | None
) -> bool:
    """With no step back, the lines belong with the neighbour that they are closer to."""
    sides = [(abs(times[0] - before), before > times[0])] if before else []
    sides += [(abs(after - times[-1]) + 5 * _MINUTE, after > times[-1])] if after else []
    return bool(sides) and min(sides)[1]
