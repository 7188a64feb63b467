import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

import postmortem as pm
from tests import writing
from tests.diagnosis import cases

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
LOG = "incident/host@web-1/shop.log"


def log(*minutes_ago, ahead=timedelta(), zone=""):
    times = (NOON - timedelta(minutes=each) + ahead for each in minutes_ago)
    return "".join(f"{time:%Y-%m-%d %H:%M:%S}{zone} INFO served {time:%M}\n" for time in times)


def manifest(file=LOG, phase="incident", at=NOON, offset="+0000", ahead_s=0.0, **entry):
    """As version 1 wrote it."""
    heading = {
        "postmortem_capture": 1,
        "phase": phase,
        "target": "web-1",
        "started": at.isoformat(),
    }
    clock = {"zone": "", "utc_offset": offset, "ahead_s": ahead_s, "within_s": 0.1}
    step = {"file": file, "command": "copy_log", "started": "", "seconds": 0.1, "status": 0}
    lines = [heading | {"window_s": 900}, clock, step | {"bytes": 1, "on_target": True} | entry]
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def minutes_ago(case):
    return [(NOON - time) / timedelta(minutes=1) for time in case.logs["time"]]


def test_times_with_no_zone_are_in_the_targets_unless_the_user_says(folder, tmp_path):
    files = {LOG: log(2, 1, ahead=timedelta(hours=9)), "manifest.jsonl": manifest(offset="+0900")}
    root = folder(files)
    assert minutes_ago(pm.load(root)) == [2, 1] and not pm.load(root).remarks
    assert minutes_ago(pm.load(root, tz="+08:00")) == [-58, -59]
    packed = shutil.make_archive(tmp_path / "packed", "gztar", tmp_path, root.name)
    assert minutes_ago(pm.load(packed)) == [2, 1]


@pytest.mark.parametrize(("own_h", "silent_s"), [(0, 0), (-5, 0), (9, 0), (9, 400), (0, 400)])
def test_a_logs_own_zone_is_told_by_when_it_was_last_written(folder, own_h, silent_s):
    stated = manifest(offset="+0900", modified=int(NOON.timestamp()) - 60 + silent_s)
    root = folder({LOG: log(2, 1, ahead=timedelta(hours=own_h)), "manifest.jsonl": stated})
    assert minutes_ago(pm.load(root)) == [2, 1]


@pytest.mark.parametrize(("ahead_s", "expected"), [(180, [2, 1]), (0.5, [-1, -2])])
def test_a_wrong_clock_is_corrected_also_where_a_zone_is_stated(folder, ahead_s, expected):
    written = log(2, 1, ahead=timedelta(minutes=3), zone="Z")
    case = pm.load(folder({LOG: written, "manifest.jsonl": manifest(ahead_s=ahead_s)}))
    assert minutes_ago(case) == expected
    assert any("ahead" in each.text for each in case.remarks) == (ahead_s > 1)


def test_a_log_is_read_from_as_long_before_the_window_as_the_window_is(folder):
    root = folder({LOG: log(600, 29, 1), "manifest.jsonl": manifest()})
    assert minutes_ago(case := pm.load(root)) == [29, 1]
    assert ["--since" in each.text for each in case.remarks] == [True]
    assert minutes_ago(pm.load(root, since="1d")) == [600, 29, 1]


def test_a_log_that_went_silent_long_ago_is_no_error(folder):
    case = pm.load(folder({LOG: log(600, 500), "manifest.jsonl": manifest()}))
    assert pm.diagnose(case).verdict == "unknown" and "wholly outside" in case.remarks[0].text


def test_a_log_that_was_written_in_the_window_is_never_cut_away(folder):
    stated = manifest(modified=int(NOON.timestamp()))
    case = pm.load(folder({LOG: log(5, 4, ahead=timedelta(hours=-5)), "manifest.jsonl": stated}))
    assert len(case.logs) == 2


def test_a_capture_after_the_fix_does_not_hold_the_incident(folder):
    fixed, later = LOG.replace("incident", "fixed"), NOON + timedelta(minutes=5)
    files = {LOG: log(2, 1), fixed: log(2, 1, -3, -4), "manifest.jsonl": manifest()}
    case = pm.load(folder(files | {"manifest-2.jsonl": manifest(fixed, "fixed", later)}))
    assert minutes_ago(case.fixed) == [-3, -4]


def test_what_could_not_be_taken_is_told_with_its_remedy(folder):
    failed = manifest("incident/threads-1.txt", bytes=0, problem="password=hunter2", remedy="Ask.")
    (remark,) = pm.load(folder({LOG: log(1, zone="Z"), "manifest.jsonl": failed})).remarks
    assert remark[1:] == ("capture", "incident/threads-1.txt: password=***. Ask")


@pytest.mark.parametrize(
    "damaged",
    [manifest(ahead_s=1e30), manifest(problem=7), manifest().replace(": 1,", ": 2,", 1)],
)
def test_a_manifest_that_makes_no_sense_is_listed_and_the_rest_is_read(folder, damaged):
    case = pm.load(folder({LOG: log(2, 1), "manifest.jsonl": damaged}))
    assert list(case.unread) == ["manifest.jsonl"] and minutes_ago(case) == [2, 1]


def test_a_manifest_that_was_cut_short_gives_its_whole_lines(folder):
    stated = manifest(offset="+0900") + '{"file": "inc'
    case = pm.load(folder({LOG: log(1, ahead=timedelta(hours=9)), "manifest.jsonl": stated}))
    assert minutes_ago(case) == [1] and "damaged" in case.remarks[0].text


def test_a_log_that_was_taken_twice_belongs_to_the_process_that_writes_it(folder):
    loose, owned = (f"incident/host@web-1/{name}/app.log" for name in ("logs", "shop.4242"))
    files = {name: log(3, 2, 1, zone=".125") for name in (loose, owned)}
    root = folder(files | {"manifest.jsonl": manifest(loose), "manifest-2.jsonl": manifest(owned)})
    assert list(pm.load(root).logs["service"]) == ["shop"] * 3


@pytest.mark.parametrize(("until_s", "verdict"), [(50, "explained"), (110, "open")])
def test_a_state_from_after_until_is_no_cause_of_harm_that_had_ended(until_s, verdict, folder):
    dump, (deadlocked, *_) = "incident/shop/threads.txt", cases.BY_RULE["Deadlock"].fault.values()
    sent = writing.harmed(writing.visits(stop=120), status=504)
    start = writing.START.replace(tzinfo=UTC)
    stated = manifest(dump, at=start + timedelta(minutes=5))
    files = {dump: deadlocked, "incident/shop/access.log": writing.access(sent)}
    case = pm.load(folder(files | {"manifest.jsonl": stated}), until=start + timedelta(0, until_s))
    found = pm.diagnose(case)
    assert found.verdict == verdict and found.from_check("Deadlock")
