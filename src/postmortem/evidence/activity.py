"""The logs' summaries as the two tables that rules and reports read."""

from collections.abc import Callable, Sequence

import pandas as pd
import polars as pl

from postmortem.analysis import summary
from postmortem.analysis.summary import KEYS, Summary
from postmortem.evidence.places import Place, log_name
from postmortem.evidence.reading import Reading
from postmortem.readers.clocks import TIME

_KIND = {**dict.fromkeys([*Place._fields, "log", "file", *KEYS], pl.String()), "time": TIME}
_COUNTS = pl.Schema(
    {
        **_KIND,
        **dict.fromkeys(["count", "timed"], pl.Int64()),
        **dict.fromkeys(["total_s", "slowest_s", "bucket_s"], pl.Float64()),
    }
)
_EXEMPLARS = pl.Schema(
    {
        **_KIND,
        "line": pl.Int64(),
        **dict.fromkeys(["text", "logger", "message", "detail"], pl.String()),
        "duration_s": pl.Float64(),
    }
)


def unify_patterns(readings: Sequence[Reading]) -> None:
    """Give each template one spelling across all phases."""
    digests = [r.digest for r in readings if r.digest and r.digest.summaries]
    unified = summary.unify([digest.summaries[0] for digest in digests])
    for digest, each in zip(digests, unified, strict=True):
        digest.summaries = [each]


def counts(readings: Sequence[Reading]) -> pd.DataFrame:
    def of(each: Summary) -> pl.DataFrame:
        seconds = {name: pl.col(f"{name[:-2]}_us") / 1e6 for name in ("total_s", "slowest_s")}
        return each.counts.with_columns(**seconds, bucket_s=each.bucket_s)

    return _joined(readings, of, _COUNTS)


def exemplars(readings: Sequence[Reading]) -> pd.DataFrame:
    duration = pl.col("duration_us") / 1e6
    return _joined(
        readings, lambda each: each.exemplars.with_columns(duration_s=duration), _EXEMPLARS
    )


def _joined(
    readings: Sequence[Reading],
    rows_of: Callable[[Summary], pl.DataFrame],
    schema: pl.Schema,
) -> pd.DataFrame:
    tables = [pl.DataFrame(schema=schema)]
    for reading in readings:
        labels = reading.place._asdict() | {
            "log": log_name(reading.file.name),
            "file": reading.file.name,
        }
        for each in reading.digest.summaries if reading.digest else ():
            rows = rows_of(each).with_columns(
                **{name: pl.lit(value) for name, value in labels.items()}
            )
            tables.append(rows.select(schema.names()).cast(schema))
    return pl.concat(tables).sort("time", maintain_order=True).to_pandas()
