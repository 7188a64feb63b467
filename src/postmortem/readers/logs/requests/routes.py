"""A path to its route, so that requests for the same thing can be counted together."""

import polars as pl

from postmortem.readers.logs.requests.catalogue import expand
from postmortem.readers.logs.requests.distinct import once_each

_ID = r"[0-9]|^[a-fA-F-]{16,}$|\*\*\*"
_WORD = expand("^(?:$VERSION|$WORD_WITH_DIGITS)$")


def of(paths: pl.Series) -> pl.Series:
    """Each path without its query, and with `*` for each id."""
    return once_each(_without_ids, paths.str.splitn("?", 2).struct[0])


def _without_ids(paths: pl.Series) -> pl.Series:
    segment = pl.element()
    is_id = segment.str.contains(_ID) & ~segment.str.contains(_WORD)
    general = pl.when(is_id).then(pl.lit("*")).otherwise(segment)
    return paths.str.split("/").list.eval(general).list.join("/")
