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
    import plotly

    return plotly.plot(data, kind, **options)
