"""A `/metrics` page."""

import pandas as pd
import pytest

import postmortem as pm
from tests.readers.examples.statements import SCRAPE


def test_names_stay_as_served_and_no_time_is_made_up(write):
    table = pm.read_metrics(write(f"$ curl -s localhost:9100/metrics\n{SCRAPE}"))
    assert list(table["name"]) == ["jobs_done", "jobs_done", "process_open_fds"]
    assert dict(table["labels"][1]) == {"queue": "mail", "outcome": "failed"}
    assert list(table["value"]) == [1027, 3, 12] and table["time"].isna().all()


@pytest.mark.parametrize("rest", ["1772615707000", '1772615707.0 # {trace_id="a"} 0.5\n# EOF'])
def test_a_stated_time_is_read_in_either_formats_unit(rest, write):
    table = pm.read_metrics(write(f"# TYPE up gauge\nup 1 {rest}\n"))
    assert list(table["time"]) == [pd.Timestamp("2026-03-04T09:15:07Z")]


def test_a_value_that_was_cut_is_left_out(write):
    table = pm.read_metrics(write(SCRAPE.removesuffix("e+01\n")))
    assert list(table["value"]) == [1027, 3] and "cut short" in table.attrs["notes"][0]


def test_a_scrape_without_descriptions_is_no_profile(write):
    bare = "".join(line for line in SCRAPE.splitlines(True) if line[0] != "#")
    assert len(pm.read_metrics(write(bare))) == 3
    assert len(pm.read_stacks(write("main 3\nparse_row 5\n"))) == 2
