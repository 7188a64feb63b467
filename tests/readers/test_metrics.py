"""Metrics as dashboards and spreadsheets export them."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import postmortem as pm

MOMENT = pd.Timestamp("2026-03-14 09:15:00Z")


@pytest.mark.parametrize(
    "text",
    [
        "Time,lag\n2026-03-14 09:15:00,1234.5\n",
        'sep=,\n"Time","lag"\n2026-03-14T10:15:00+01:00,"1,234.5"\n',
        "Consumer lag;\n\nTime;lag\n\n14.03.2026 09:15;1.234,5\n",
        "lag\tTime\n1.2345 K\t1773479700000\n",
        "Date,Time,lag\n3/14/2026,9:15:00 AM,1234.5\n",
        "time,lag\n,records\n46095.3854166667,1234.5\n",
        "metric,time,value\nlag,1773479700,1234.5\n",
    ],
)
def test_metrics_as_spreadsheets_save_them(text, write):
    (row,) = pm.read_metrics(write(text)).itertuples()
    assert (row.time, row.metric, row.value) == (MOMENT, "lag", pytest.approx(1234.5))


def test_units_in_cells_become_the_columns_own_or_else_base_units(write):
    table = pm.read_metrics(write("time,wait (ms),wait\n1773479700,1.5 s,250 ms\n"))
    assert list(table["value"]) == [1500, 0.25]


def test_an_ambiguous_number_is_refused(write):
    with pytest.raises(pm.InputError, match="1,234 could group thousands or mark decimals"):
        pm.read_metrics(write("time;lag\n2026-03-14 09:15:00;1,234\n"))


@given(st.lists(st.floats(-1e12, 1e12), min_size=1))
def test_written_metrics_are_read(write, values):
    text = "time,lag\n" + "".join(f"{1773479700 + n},{value!r}\n" for n, value in enumerate(values))
    assert list(pm.read_metrics(write(text))["value"]) == values
