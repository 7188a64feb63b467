"""Of the lines that speak of a request, one for each request that was answered."""

import polars as pl

from postmortem.readers.logs.requests.catalogue import expand
from postmortem.readers.logs.requests.columns import PAIRING
from postmortem.readers.logs.requests.statements import KNOWN

_HAS_ENDED = pl.col("status").is_not_null() | pl.col("duration_s").is_not_null()
_IN_FULL = pl.col("status").is_not_null() & pl.col("duration_s").is_not_null()
_HAS_PATH = pl.col("path").is_not_null()
_SAME_DURATION_S = 0.01  # two timers around one request differ by less


def among(rows: pl.DataFrame) -> pl.DataFrame:
    """Keys such as `path` and `status` have other uses, so loose fields must agree."""
    is_http = pl.col("method").str.contains(expand("^$METHOD$")).fill_null(False) | _IN_FULL
    is_request = pl.col(KNOWN) | is_http & pl.coalesce("route", "path").str.starts_with("/")
    answers = _paired(rows).filter(_HAS_ENDED & is_request).drop(KNOWN, PAIRING)
    return _without_remarks(answers)


def _paired(rows: pl.DataFrame) -> pl.DataFrame:
    """Rails and Fastify name a request on one line, and say how it ended on another."""
    is_last_line = _HAS_ENDED & ~_HAS_PATH
    if not rows.select(is_last_line.any() & (~_HAS_ENDED).any()).item():
        return rows

    def before(value: pl.Expr) -> pl.Expr:
        return value.shift().over(PAIRING, "trace_id", _HAS_ENDED ^ _HAS_PATH)

    return rows.with_columns(
        pl.when(is_last_line & ~before(_HAS_ENDED)).then(before(pl.col(name))).otherwise(name)
        for name in ("method", "path", "client")
    )


def _without_remarks(answers: pl.DataFrame) -> pl.DataFrame:
    """A warning that a request was slow, or failed, may repeat a line that says more."""
    brief = answers.select("line", "time", "path", "status", "duration_s", "trace_id")
    partial = brief.filter(~_IN_FULL)
    if len(partial) in (0, len(answers)):
        return answers
    full = brief.filter(_IN_FULL)
    by_id = partial.join(full, on=["trace_id", "path"], how="semi")
    by_duration = _by_duration(partial).join_asof(
        _by_duration(full),
        on="duration_s",
        by=["path", "time"],
        strategy="nearest",
        tolerance=_SAME_DURATION_S,
        check_sortedness=False,
    )
    repeats = pl.concat([by_id["line"], by_duration.drop_nulls("line_right")["line"]])
    return answers.filter(~pl.col("line").is_in(repeats.implode()))


def _by_duration(rows: pl.DataFrame) -> pl.DataFrame:
    timed = rows.drop_nulls("duration_s").sort("duration_s")
    return timed.with_columns(pl.col("time").dt.truncate("1s"))
