"""Several recordings of one thing. A title says that it joins them; a citation keeps to one."""

from typing import Any

import pandas as pd


def in_file_of(row: Any, table: pd.DataFrame) -> pd.DataFrame:
    """The rows from which a figure may be cited beside `row`."""
    return table[table["file"] == row.file]


def as_a_mean(runs: int) -> str:
    return f" (means of {runs} runs)" if runs > 1 else ""


def over_profiles(stacks: pd.DataFrame) -> str:
    return f" over {files} profiles" if (files := stacks["file"].nunique()) > 1 else ""
