"""A file is shifted only on positive evidence, and every output says what was assumed."""

import pandas as pd
import pytest

import postmortem as pm
from postmortem import cli
from tests import writing

START = pd.Timestamp(writing.START, tz="UTC")
HOUR = 3600


def lines(events, zone="", ahead_s=0):
    return "".join(
        f"{START + pd.Timedelta(seconds=at + ahead_s):%FT%T.%f}{zone} {text}\n"
        for at, text in events
    )


SERVED = [(at, f"INFO Served request=r{at:03}7f3e9") for at in range(600)]
POLLED = [(at + 0.5, "INFO Polled") for at in range(600)]
ONE_QUERY = [(451.2, "WARN Slow query for r4517f3e9")]
DEPLOY = [(290, "INFO Deployed with pool_size=1")]
FAILING = sorted([*SERVED, *((at + 0.5, "ERROR Over pool_size") for at in range(300, 600))])


def db_starts_s(path):
    logs = pm.load(path).logs
    return (logs.loc[logs["file"].str.endswith("db.log"), "time"].min() - START).total_seconds()


@pytest.mark.parametrize("ahead_s", [8 * HOUR, -5 * HOUR, 5.5 * HOUR])
def test_busy_logs_that_begin_and_end_together_are_lined_up(ahead_s, folder):
    path = folder({"web.log": lines(SERVED, "Z"), "db.log": lines(POLLED, "", ahead_s)})
    assert db_starts_s(path) == 0.5


def test_an_id_that_both_logs_hold_gives_the_zone(folder):
    path = folder({"web.log": lines(SERVED, "Z"), "db.log": lines(ONE_QUERY, "", 2 * HOUR)})
    assert db_starts_s(path) == 451.2


def test_a_tag_on_a_requests_line_is_its_id(folder):
    web = [(at, f"INFO [r{at:03}7f3e9] POST /orders") for at in range(600)]
    path = folder({"web.log": lines(web, "Z"), "db.log": lines(ONE_QUERY, "", 2 * HOUR)})
    assert db_starts_s(path) == 451.2


def test_a_shared_id_wins_over_spans_that_overlap_as_written(folder):
    day = [(-5 * HOUR, "INFO Up"), *SERVED, (5 * HOUR, "INFO Down")]
    path = folder({"web.log": lines(day, "Z"), "db.log": lines(ONE_QUERY, "", 2 * HOUR)})
    assert db_starts_s(path) == 451.2


@pytest.mark.parametrize(("where", "starts_s"), [("host-1", 290), ("host-2", 290 + 9 * HOUR)])
def test_a_zone_stated_on_the_same_host_holds_there_alone(where, starts_s, folder):
    files = {"host-1/web.log": lines(SERVED, "+09:00", 9 * HOUR)}
    assert db_starts_s(folder(files | {f"{where}/db.log": lines(DEPLOY, "", 9 * HOUR)})) == starts_s


def test_a_change_that_could_line_up_is_neither_moved_nor_blamed(folder):
    evidence = pm.load(
        folder({"web/a.log": lines(FAILING), "web/db.log": lines(DEPLOY, "", 5 * HOUR)})
    )
    assert db_starts_s(evidence.path) == 290 + 5 * HOUR and evidence.apart == ["web/db.log"]
    told = [each for each in pm.diagnose(evidence).findings if each.role == "cause" or each.links]
    assert told and not any("Deployed" in each.title for each in told)


def test_changes_with_an_order_and_without_one_can_both_be_weighed(folder):
    web = sorted([*FAILING, (280, "INFO Deployed 2.4"), (295, "INFO Warming the cache")])
    db = [(289, "INFO Draining"), *DEPLOY]
    evidence = pm.load(folder({"web/a.log": lines(web), "web/db.log": lines(db, "", 5 * HOUR)}))
    assert "Over pool_size" in pm.diagnose(evidence).cause.title


def test_it_is_the_stray_file_that_is_apart_though_it_states_its_zone(folder):
    evidence = pm.load(folder({"web.log": lines(FAILING), "db.log": lines(DEPLOY, "Z", 5 * HOUR)}))
    assert evidence.apart == ["db.log"]
    assert 'set tz under [files."web.log"]' in evidence.remarks[0].text


def test_days_apart_the_order_is_sure(folder):
    path = folder({"web.log": lines(SERVED), "db.log": lines(DEPLOY, "", -48 * HOUR)})
    assert pm.load(path).apart == []


@pytest.mark.parametrize(("events", "said"), [(POLLED, "inferred +08:00"), (DEPLOY, "no order is")])
def test_every_output_says_what_was_assumed_and_names_the_setting(events, said, folder, capsys):
    path = folder({"web.log": lines(SERVED, "Z"), "db.log": lines(events, "", 8 * HOUR)})
    evidence = pm.load(path)
    diagnosis = pm.diagnose(evidence)
    cli.run(["findings", str(path)])
    first_screen = pm.views.summary(evidence, diagnosis).markdown().replace("\\", "")
    for output in (diagnosis.to_json(), capsys.readouterr().out, first_screen):
        assert said in output and "set tz under [files." in output
    assert pm.Diagnosis.from_json(diagnosis.to_json()) == diagnosis


@pytest.mark.parametrize(
    "names", [("a-09.log", "a-10.log"), ("a.log", "a-later.log"), ("a-1/a.log", "a-2/a.log")]
)
def test_the_next_hour_of_a_log_is_not_folded_onto_the_first(names, folder):
    hour = [(6 * at, text) for at, text in POLLED]
    path = folder({name: lines(hour, "", n * HOUR) for n, name in enumerate(names)})
    assert (pm.load(path).logs["time"].max() - START).total_seconds() > HOUR


def test_one_build_that_is_named_whole_hours_apart_moves_nothing(folder):
    web, db = [(0, "INFO Build 9f3a1c27e4"), *POLLED], [(1, "INFO Scanned 9f3a1c27e4")]
    path = folder({"web.log": lines(web, "Z"), "db.log": lines(db, "", 5 * HOUR)})
    assert db_starts_s(path) == 5 * HOUR + 1


@pytest.mark.parametrize(
    ("here", "there"),
    [
        ("Slow request on node web-20417", "Rolled back web-20417"),
        ("Build 9f3a1c27e4, image shop-20260302", "Left 9f3a1c27e4 and shop-20260302"),
    ],
)
def test_names_on_one_line_are_no_shared_event(here, there, folder):
    web, db = [(0, f"WARN {here}"), *POLLED], [(1, f"INFO {there}")]
    path = folder({"web.log": lines(web, "Z"), "db.log": lines(db, "", 5 * HOUR)})
    assert db_starts_s(path) == 5 * HOUR + 1
