"""What sets some rows apart from the others."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from postmortem.analysis.series import Values

FALSE_ALARMS = 0.001  # the chance of reporting any value at all, where the two sets are alike
LEAST_GAP = 0.1  # between the shares: with enough rows, the slightest one is beyond chance
# These say which rows are which, or where they were read, and so always differ.
_BESIDE_THE_POINT = "time line count bucket_s status duration_s upstream_s repeat".split()
_COLUMNS = ["column", "value", "harmed", "others", "harmed_share", "others_share", "score"]


def differences(
    harmed: pd.DataFrame, others: pd.DataFrame, columns: Iterable[str] | None = None
) -> pd.DataFrame:
    """The values that are commoner in `harmed` than chance explains, the most telling first.

    A row gives a `column` and its `value`, how many of the `harmed` rows and of the `others` have
    it, those as shares, and a `score`: the log-likelihood ratio of the two shares being different.
    Fractions are split at the others' 90th percentile. A `count` column weighs the rows. Unless
    `columns` names them, times, line numbers, statuses and durations are left out.

    >>> failed = case.requests["status"] >= 500
    >>> analysis.differences(case.requests[failed], case.requests[~failed])
    """
    shared = harmed.columns.intersection(others.columns).drop(_BESIDE_THE_POINT, errors="ignore")
    weights = _weights(harmed), _weights(others)
    total, other_total = (each.sum() for each in weights)
    names = list(shared if columns is None else columns)
    if not (names and total and other_total):
        return pd.DataFrame(columns=_COLUMNS)
    counted = [_counts(harmed[name], others[name], *weights) for name in names]
    values, hits, other_hits = map(np.concatenate, zip(*counted, strict=True))
    shares, other_shares = hits / total, other_hits / other_total
    score = _score(hits, total, other_hits, other_total)
    column = np.repeat(np.array(names, object), [len(own) for own, _, _ in counted])
    fields = column, pd.Series(values, dtype=object), hits, other_hits, shares, other_shares, score
    table = pd.DataFrame(dict(zip(_COLUMNS, fields, strict=True)))
    # The chance of a score is at most e^-score, and each value examined is one more try.
    is_telling = score >= math.log(max(len(table), 1) / FALSE_ALARMS)
    table = table[is_telling & (shares - other_shares >= LEAST_GAP)]
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _weights(rows: pd.DataFrame) -> Values:
    return np.asarray(rows["count"].fillna(0)) if "count" in rows else np.ones(len(rows), int)


def _counts(
    harmed: pd.Series, others: pd.Series, weights: Values, other_weights: Values
) -> tuple[Values, Values, Values]:
    """The values that the harmed rows have, and the weight of each on either side."""
    codes, found = _values(harmed, others).factorize()
    other_codes, other_found = _values(others, others).factorize()
    values, other_values = (pd.Index(each, dtype=object) for each in (found, other_found))
    other_hits = np.append(_totals(other_codes, other_weights), 0)  # the last is for those it lacks
    return values.to_numpy(), _totals(codes, weights), other_hits[other_values.get_indexer(values)]


def _totals(codes: Values, weights: Values) -> Values:
    """A code of -1 stands for no value."""
    return np.asarray(np.bincount(codes + 1, weights)[1:], weights.dtype)


def _values(column: pd.Series, usual: pd.Series) -> pd.Series:
    if not pd.api.types.is_float_dtype(column) or usual.nunique() <= 20:
        return column.map(str, na_action="ignore") if column.dtype == object else column
    high = usual.quantile(0.9)
    return (
        (column > high)
        .map({True: f"above {high:.3g}", False: f"up to {high:.3g}"})[column.notna()]
        .reindex(column.index)
    )


def _score(hits: Values, total: float, other_hits: Values, other_total: float) -> Values:
    def fit(k: Values, n: float) -> Values:
        share = np.clip(k / n, 1e-12, 1 - 1e-12)
        return np.asarray(k * np.log(share) + (n - k) * np.log(1 - share))

    apart = fit(hits, total) + fit(other_hits, other_total)
    return np.asarray(apart - fit(hits + other_hits, total + other_total))
