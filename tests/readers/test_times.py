"""Times that leave something out, or are spelled unusually."""

import os
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

import postmortem as pm
from postmortem.evidence.logs import summarising

BERLIN = "Europe/Berlin"
CLOCKS_GO_BACK = datetime(2026, 10, 25, 1, tzinfo=UTC)


@pytest.fixture(params=["whole", "in chunks"])
def read(request, write):
    """Writes the times in a spelling, as a file saved just after the last, and reads them back."""
    if request.param == "in chunks":
        request.getfixturevalue("small_chunks")

    def read(times, spelling, tz="UTC"):
        local = (time.astimezone(ZoneInfo(tz)) for time in times)
        path = write("".join(f"{time:{spelling}} INFO a.Cart - Paid by card\n" for time in local))
        os.utime(path, (0, max(times).timestamp() + 30))
        return list(pm.read_logs(path, tz=tz)["time"])

    return read


def every(step, count, start=datetime(2026, 3, 4, 9, tzinfo=UTC)):
    return [start + n * pd.Timedelta(step).to_pytimedelta() for n in range(count)]


def swapped(times, *pairs):
    for one, other in pairs:
        times[one], times[other] = times[other], times[one]
    return times


@pytest.mark.parametrize(
    "times",
    [
        every("5min", 1000),
        every("12h", 9),
        [time for time in every("10min", 900) if 9 <= time.hour < 17],
        swapped(every("1min", 1000), (899, 900)),
    ],
    ids=["days", "twice a day", "office hours", "swapped at midnight"],
)
def test_days_without_dates_follow_one_another(times, read):
    assert read(times, "%T") == times


def test_lines_from_a_clock_that_was_briefly_wrong_add_no_day(read):
    times = every("10s", 100)
    times[50:53] = [time - timedelta(hours=2) for time in times[50:53]]
    assert read(times, "%T") == times


@pytest.mark.parametrize("days", [350, 700])
def test_a_log_without_years_may_run_for_any_number_of_months(days, read):
    times = every("24h", days, datetime(2024, 1, 5, tzinfo=UTC))
    assert read(times, "%b %e %T") == times


def test_a_silence_of_eleven_months_is_no_step_back(read):
    times = every("345D", 2, datetime(2025, 1, 8, tzinfo=UTC))
    assert read(times, "%b %e %T") == times


def test_rotations_joined_newest_first_stay_around_one_new_year(read):
    times = every("24h", 14, datetime(2025, 12, 27, tzinfo=UTC))
    assert read(times[7:] + times[:7], "%b %e %T") == times[7:] + times[:7]


@pytest.mark.parametrize(
    "pairs",
    [[], [(100, 120)], [(400, 420)], [(719, 720)], [(359, 360)], [(1079, 1080)], [(380, 640)]],
    ids=["none", "before", "first pass", "the change", "entering", "leaving", "far apart"],
)
def test_swapped_lines_do_not_move_the_repeated_hour(pairs, read):
    times = swapped(every("10s", 1440, CLOCKS_GO_BACK - timedelta(hours=2)), *pairs)
    assert read(times, "%F %T", BERLIN) == times


@pytest.mark.parametrize("spelling", ["%T", "%b %e %T"])
def test_the_repeated_hour_does_not_move_the_day_or_year(spelling, read):
    times = every("1min", 200, CLOCKS_GO_BACK - timedelta(hours=2))
    assert read(times, spelling, BERLIN) == times


def test_a_log_that_begins_in_the_second_pass_has_no_gap(read):
    times = every("1min", 60, CLOCKS_GO_BACK + timedelta(minutes=30))
    assert read(times, "%F %T", BERLIN) == times


@pytest.mark.parametrize("spelling", ["%T", "%F %T"])
def test_a_large_file_is_not_entered_where_times_need_earlier_lines(spelling, folder, monkeypatch):
    monkeypatch.setattr(summarising, "PART_BYTES", 9001)
    times = every("20s", 9000, CLOCKS_GO_BACK - timedelta(hours=2))
    local = (time.astimezone(ZoneInfo(BERLIN)) for time in times)
    path = folder({"app.log": "".join(f"{time:{spelling}} INFO Paid\n" for time in local)})
    os.utime(path / "app.log", (0, times[-1].timestamp()))
    assert list(pm.load(path, tz=BERLIN).logs["time"]) == times


@pytest.mark.parametrize(
    ("written", "time"),
    [
        ("2026-3-4 9:5:7", "09:05:07"),
        ("20260304-9:5:7:42", "09:05:07.042"),
        ("260304  9:05:07", "09:05:07"),
        ("1.772615107e+09", "09:05:07"),
        ("1.7726151e+09", "09:05:00"),
        ("1.7726151072500012e+09", "09:05:07.250001"),
        ("1.77261510725E12", "09:05:07.25"),
    ],
)
def test_unpadded_and_scientific_times(written, time, write):
    row = pm.read_logs(write(f"{written}\tWARN\tSlow\n")).iloc[0]
    assert list(row[["time", "message"]]) == [pd.Timestamp(f"2026-03-04 {time}Z"), "Slow"]


def test_an_ipv6_address_is_no_time(write):
    line = '0:0:0:0:0:0:0:1 - - [04/Mar/2026:09:05:07 +0000] "GET / HTTP/1.1" 200 5\n'
    assert pm.read_logs(write(line))["time"][0] == pd.Timestamp("2026-03-04 09:05:07Z")


def test_a_column_may_change_its_spelling(write):
    text = "time,load\n2026-03-04 09:00:00,1\n2026-03-04 09:00:01,2\n1772614802,3\n"
    assert list(pm.read_metrics(write(text, "m.csv"))["time"]) == every("1s", 3)
