"""Cells to values: each series on one decimal mark and in one unit."""

import math
import re
from collections.abc import Sequence

import polars as pl

from postmortem.readers.files import File
from postmortem.readers.metrics import cells, units

_CELL, _POINT, _COMMA = pl.col("cell"), pl.col("by_point"), pl.col("by_comma")
_QUANTITY = {
    "cell": pl.String,
    "by_point": pl.Float64,
    "by_comma": pl.Float64,
    "unit": pl.Categorical,
}
_PLAIN = r"^-?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?$"
_EITHER_WAY = r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def quantities(table: pl.DataFrame) -> pl.DataFrame:
    """Add the fields of a `Quantity` to the cells that hold anything. They are null for text."""
    # Most cells are plain numbers, and the others repeat, so each of those is parsed once.
    table = table.with_columns(is_plain=_CELL.str.contains(_PLAIN))
    plain, either = pl.col("is_plain"), _CELL.str.contains(_EITHER_WAY)
    others = table["cell"].filter(~table["is_plain"]).unique()
    is_absent = others.str.to_lowercase().str.replace(r"^nan[ %].*", "nan").is_in(cells.ABSENT)
    table = table.filter(~_CELL.is_in(others.filter(is_absent).implode()))
    parsed = [(cell, *found) for cell in others if (found := cells.quantity(cell))]

    def by(mark: str, grouping: str) -> pl.Expr:
        digits = _CELL.str.replace(grouping, "", literal=True).str.replace(mark, ".", literal=True)
        fits = plain & (either | ~_CELL.str.contains(grouping, literal=True))
        return pl.when(fits).then(digits.cast(pl.Float64, strict=False))

    formatted = pl.DataFrame(parsed, _QUANTITY, orient="row")
    return table.with_columns(looked_up(table, formatted, "cell")).with_columns(
        _POINT.fill_null(by(".", ",")), _COMMA.fill_null(by(",", ".")), pl.col("unit").fill_null("")
    )


def looked_up(table: pl.DataFrame, known: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """What `known` has for each row. A join of the whole table would copy its millions of cells."""
    return table.select(keys).join(known, keys, "left", maintain_order="left").drop(keys)


def is_number() -> pl.Expr:
    return _POINT.is_not_null() | _COMMA.is_not_null()


def numbers(table: pl.DataFrame, delimiter: str, file: File) -> pl.DataFrame:
    """Add `value`. The mark in `1,234` is that of its column's other numbers, else the file's."""
    shows_point, shows_comma = is_number() & _COMMA.is_null(), is_number() & _POINT.is_null()
    point, comma = shows_point.any(), shows_comma.any()
    shown = pl.when(point != comma).then(point)
    # Only where the decimal mark is a comma do spreadsheets separate by semicolons.
    usual = (delimiter == ",") | _CELL.str.contains(".", literal=True) & (
        (pl.col("unit") != "") | (delimiter != ";")
    )
    is_point = pl.coalesce(shown.over("column"), shown, pl.when(usual & ~comma).then(True))
    value = pl.when((_POINT != _COMMA).fill_null(False)).then(
        pl.when(is_point).then(_POINT).when(~is_point).then(_COMMA)
    )
    table = table.with_columns(value=value.otherwise(pl.coalesce(_POINT, _COMMA)))
    for line, cell in table.filter(is_number() & pl.col("value").is_null())["line", "cell"][
        :1
    ].rows():
        raise file.error(
            f"line {line}: the {'comma' if ',' in cell else 'point'} in {cell} could group"
            " thousands or mark decimals; export plain numbers, separated by commas"
        )
    return table


def is_stray_infinity(series: str = "metric") -> pl.Expr:
    """One comes of a division by zero. Several in a row are a level, and are kept."""
    infinite = pl.col("value").is_infinite()
    beside = infinite.shift(1, fill_value=False) | infinite.shift(-1, fill_value=False)
    return infinite & ~beside.over(series)


def sound(table: pl.DataFrame, file: File) -> pl.DataFrame:
    infinity = pl.when(_CELL.str.contains("^'?[-−]")).then(-math.inf).otherwise(math.inf)
    value = pl.when(_CELL.str.contains(cells.INFINITE)).then(infinity).otherwise("value")
    table = table.with_columns(value=value)
    file.skip(sorted(table.filter(pl.col("value").is_null())["line"]), "not a number")
    table = table.drop_nulls("value")
    if not table["value"].is_infinite().any():
        return table
    file.skip(sorted(table.filter(is_stray_infinity())["line"]), "infinite")
    return table.filter(~is_stray_infinity())


def in_one_unit(table: pl.DataFrame, stated: Sequence[str], file: File) -> pl.DataFrame:
    """`stated` is the header's row of units, by column."""
    if (table["unit"] == "").all():
        return table
    has_size = (pl.col("value") != 0) & pl.col("value").is_finite()
    is_converted = (pl.col("unit") != "").any().over("metric") & has_size
    counts = table.filter(is_converted).group_by("metric", "unit", maintain_order=True)
    tally = counts.agg(pl.len(), pl.col("column").first(), size=pl.col("value").abs().median())
    names = table["metric"].unique().cast(pl.String)
    # Beside `wait (max)`, `wait (min)` is not in minutes.
    has_statistics = names.str.contains(r"(?i)[(\[](?:max|avg|mean)[)\]]").any()
    rows = []
    for (name,), used in tally.group_by("metric"):
        heading = f"({unit.strip('()[]')})" if (unit := stated[used["column"][0]]) else name
        is_statistic = has_statistics and re.search(r"(?i)[(\[]min[)\]]$", name)
        named = None if is_statistic else units.in_name(heading)
        times, sizes = (dict(used["unit", each].rows()) for each in ("len", "size"))
        factors = units.factors(name, times, sizes, named)
        rows += [(name, unit, factors.get(unit, float("nan"))) for unit in used["unit"]]
    schema = {"metric": pl.Categorical, "unit": pl.Categorical, "factor": pl.Float64}
    table = table.join(
        pl.DataFrame(rows, schema, orient="row"), ["metric", "unit"], "left", maintain_order="left"
    )
    factor = pl.when(has_size).then("factor").fill_null(1)
    file.skip(sorted(table.filter(factor.is_nan())["line"]), "in another unit than their series")
    return table.filter(factor.is_not_nan()).with_columns(pl.col("value") * factor)
