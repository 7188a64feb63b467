"""Mask a table of events."""

import polars as pl

from postmortem import masking
from postmortem.readers.files import Options


def masked(events: pl.DataFrame, options: Options) -> pl.DataFrame:
    """Every column but `text`. Most events are cleared by one scan of their message or fields."""
    if not options.mask:
        return events
    extra, detail = options.mask_patterns, events["detail"]
    rows = masking.may_hold_secret(events["fields"].fill_null(events["message"]), extra).arg_true()
    hidden = {}
    if len(rows):
        suspects = events.select("message", "fields")[rows]
        hidden = {
            column.name: _with(events[column.name], rows, masking.mask(column, extra))
            for column in suspects
        }
        # A private key can open in the message and run on through the continuation lines.
        opened = rows.filter(suspects["message"].str.contains("BEGIN [A-Z ]*PRIVATE KEY"))
        detail = _with(detail, opened, "-----BEGIN PRIVATE KEY-----" + detail.gather(opened))
    for name in ("logger", "thread", "context", "service", "instance"):
        if masking.may_hold_secret(events[name].unique(), extra).any():
            hidden[name] = masking.mask(events[name], extra)
    return events.with_columns(**hidden, detail=masking.mask(detail, extra))


def _with(column: pl.Series, rows: pl.Series, values: pl.Series) -> pl.Series:
    return column if values.equals(column.gather(rows)) else column.clone().scatter(rows, values)
