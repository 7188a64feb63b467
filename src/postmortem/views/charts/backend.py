"""A plotting backend for pandas. It imports plotly at the first plot, and no sooner."""

from importlib.util import find_spec
from typing import Any

import pandas as pd


def plot_with_plotly() -> None:
    """Let `df.plot()` draw with plotly, unless it has something to draw with already.

    Where matplotlib is installed, notebooks count on being given its axes.
    """
    if pd.get_option("plotting.backend") == "matplotlib" and not find_spec("matplotlib"):
        pd.set_option("plotting.backend", __name__)


def plot(data: pd.DataFrame | pd.Series, kind: str, **options: Any) -> Any:
    """A plotly Figure. `options` are plotly express's, and the commonest of pandas' own."""
    from postmortem.views.charts import express

    return express.plot(data, kind, **options)


def hist_series(data: pd.Series, **options: Any) -> Any:
    return plot(data, "hist", **options)


def hist_frame(data: pd.DataFrame, column: Any = None, **options: Any) -> Any:
    return plot(data if column is None else data[column], "hist", **options)


def boxplot_frame(data: pd.DataFrame, column: Any = None, **options: Any) -> Any:
    return plot(data if column is None else data[column], "box", **options)
