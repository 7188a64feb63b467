"""Secrets that are spread over lines, each of which has a time or a wrapper of its own."""

from functools import partial

import polars as pl

from postmortem.masking import each, named, rewrite, shaped
from postmortem.masking.syntax import QUOTE, Span, either, hide, spelt_out

REACH = 300  # lines; the longest keys have about a hundred, and other events may come between

_LINE_ENDS = rf"(?:\\+[nr]|[ \t])*(?:{QUOTE}|(?m:$)| \w+=)"
_KEY_OPENS = spelt_out(shaped.KEY_BEGINS + _LINE_ENDS)
_KEY_CLOSES = spelt_out(shaped.KEY_ENDS)
_NAME_ALONE = spelt_out(rf"{named.NAME_FIELD}(?:</name>|{QUOTE},?)?{_LINE_ENDS}")
_VALUE = hide(Span(rf"{named.VALUE_FIELD}{QUOTE}?", r"""[^\n"'<\\]+"""))


def spreads(texts: pl.Series) -> bool:
    return bool(texts.str.contains(either(_KEY_OPENS, _KEY_CLOSES, _NAME_ALONE)).any())


def mask_spread(table: pl.DataFrame, lines: pl.Series) -> pl.DataFrame:
    """Hide such secrets in a table's columns. `lines` has each row's text, in the file's order."""
    in_key, after_name = _in_a_key(lines), lines.str.contains(_NAME_ALONE).shift()
    return pl.DataFrame(
        rewrite(
            rewrite(column, in_key & column.is_not_null(), partial(each, shaped.without_key_body)),
            after_name,
            lambda texts: texts.str.replace(spelt_out(_VALUE.pattern), _VALUE.replacement),
        )
        for column in table
    )


def _in_a_key(lines: pl.Series) -> pl.Series:
    """Either end of a key is enough, since a chunk, a window or a rotation may have cut it."""
    edges = (shaped.KEY_BEGINS, _KEY_OPENS, _KEY_CLOSES)
    begins, opens, closes = map(pl.col("line").str.contains, edges)
    last = pl.when(closes).then(False).when(opens).then(True).forward_fill(REACH)
    following = pl.when(begins).then(False).when(closes).then(True).backward_fill(REACH)
    return lines.to_frame("line").select((last | following).fill_null(False)).to_series()
