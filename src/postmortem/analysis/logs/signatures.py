"""Match every known signature against every event, in one pass."""

from collections.abc import Sequence

import polars as pl

from postmortem.knowledge import Signature, any_of

_GROUPS = 4  # one alternation of them all outgrows the fast regex engine, and is ten times slower


def signatures_of(events: pl.DataFrame, signatures: Sequence[Signature]) -> pl.Series:
    """For each event, the ids of the signatures that it matches, between spaces."""
    # What a client asked for is no statement of the service's.
    is_asked = (
        pl.col("is_request") & pl.col("detail").is_null() if "is_request" in events else False
    )
    texts = events.select(pl.when(is_asked).then(None).otherwise(searched_text())).to_series()
    found = pl.Series("signature", [None] * len(texts), pl.String)
    groups = filter(None, (signatures[first::_GROUPS] for first in range(_GROUPS)))
    is_hit = pl.any_horizontal(False, *(pl.first().str.contains(any_of(each)) for each in groups))
    if (rows := texts.to_frame().select(is_hit).to_series().arg_true()).is_empty():
        return found
    hits = texts.gather(rows)
    distinct = hits.unique()
    ids = (
        pl.when(pl.first().str.contains(each.match)).then(pl.lit(each.id)) for each in signatures
    )
    matched = distinct.to_frame().select(pl.concat_str(ids, separator=" ", ignore_nulls=True))
    return found.scatter(rows, hits.replace_strict(distinct, matched.to_series()))


def searched_text() -> pl.Expr:
    return pl.concat_str("message", "detail", separator="\n", ignore_nulls=True)
