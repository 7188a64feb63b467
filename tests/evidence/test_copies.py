"""Each event counts once."""

import gzip
import re

import pytest

import postmortem as pm
from postmortem.readers import files
from tests import writing

LOG = writing.log([*writing.traffic(60), *writing.failures(30, 60, "Payment failed", rate=1)])
LINES = LOG.splitlines(keepends=True)


def counted(path):
    evidence = pm.load(path)
    assert evidence.activity["count"].sum() == len(evidence.logs)
    return len(evidence.logs), [each.file for each in evidence.remarks if each.about == "copies"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("web/a.log.gz", gzip.compress(LOG.encode())),
        ("web/a (1).log", LOG),
        ("web/a.log.1", LOG),
        ("backup/web/a.log", LOG),
        ("web/from-windows.txt", LOG.replace("\n", "\r\n")),
        ("web/errors.log", "".join(line for line in LINES if "ERROR" in line)),
        ("web/a-tail.log", "".join(LINES[-200:])),
    ],
    ids=lambda each: each[:20] if isinstance(each, str) else "packed",
)
def test_a_copy_or_an_extract_adds_nothing(name, content, folder):
    assert counted(folder({"web/a.log": LOG, name: content})) == (len(LINES), [name])


@pytest.mark.parametrize("shared", [1, 300])
@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_exports_that_overlap_give_the_whole_log(shared, order, folder, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 4096)
    parts = {"export-1.log": LINES[: 400 + shared], "export-2.log": LINES[400:]}
    path = folder({name: "".join(lines[::order]) for name, lines in parts.items()})
    assert counted(path)[0] == len(LINES)
    assert list(pm.load(path).services.index) == ["app"]


def test_requests_in_exports_that_overlap_give_the_same_impact(folder, tmp_path):
    lines = writing.access(writing.harmed(writing.visits(), "/pay", status=500)).splitlines(True)
    third = len(lines) // 3
    whole = pm.diagnose(pm.load(folder({"web/all.log": "".join(lines)})))
    (tmp_path / "evidence/web/all.log").unlink()
    parts = {"web/early.log": lines[: 2 * third], "web/late.log": lines[third:]}
    evidence = pm.load(folder({name: "".join(part) for name, part in parts.items()}))
    assert pm.diagnose(evidence).impact == whole.impact and len(evidence.requests) == len(lines)


def test_equal_lines_in_the_second_of_a_rotation_are_all_events(folder):
    whole_seconds = re.sub(
        r"(:\d\d)[.,]\d+", r"\1", writing.log([(n // 4, "INFO", "Polled") for n in range(80)])
    )
    lines = whole_seconds.splitlines(keepends=True)
    assert counted(folder({"a.log.1": "".join(lines[:42]), "a.log": "".join(lines[42:])})) == (
        80,
        [],
    )


@pytest.mark.parametrize("names", [("web-1/a.log", "web-2/a.log"), ("a.log", "baseline/a.log")])
def test_replicas_and_runs_that_log_alike_each_count(names, folder):
    assert counted(folder(dict.fromkeys(names, LOG))) == (2 * len(LINES), [])


def test_a_proxy_and_its_server_may_log_the_same_lines(folder):
    lines = writing.access(writing.visits())
    evidence = pm.load(folder({"nginx/access.log": lines, "api/access.log": lines}))
    assert set(evidence.requests["service"]) == {"nginx", "api"}


def test_a_dump_is_a_copy_by_its_time_or_its_name(folder):
    timed = writing.dump(writing.thread("main", "RUNNABLE", "a.B.c"), at="2026-03-04 09:15:00")
    untimed = timed.partition("\n")[2]
    path = folder({
        "a/jstack-1": timed, "a/jstack-2": timed, "a/out": LOG + timed,
        "b/jstack-1": untimed, "b/jstack-2": untimed,
        "b/jstack-2.gz": gzip.compress(untimed.encode()),
    })  # fmt: skip
    assert pm.load(path).threads.groupby("source")["snapshot"].nunique().to_dict() == {
        "a": 1,
        "b": 2,
    }


def test_samples_in_two_exports_count_once(folder):
    def export(seconds):
        return "time,errors\n" + "".join(f"{1772615700 + n},{n % 3}\n" for n in seconds)

    path = folder({"first.csv": export(range(60)), "second.csv": export(range(40, 100))})
    assert len(pm.load(path).metrics) == 100


def test_samples_of_two_services_that_are_equal_for_a_while_all_count(folder):
    def export(rise):
        return "time,errors\n" + "".join(f"{1772615700 + n},{rise * (n > 50)}\n" for n in range(60))

    assert len(pm.load(folder({"cart.csv": export(0), "pay.csv": export(9)})).metrics) == 120


def test_an_error_log_that_begins_before_the_main_one_adds_only_what_is_older(folder):
    errors = [line for line in LINES if "ERROR" in line]
    older = errors[0].replace("09:15", "08:15")
    path = folder({"a.log": LOG, "error.log": "".join([older, *errors])})
    assert counted(path) == (len(LINES) + 1, ["error.log"])


def test_a_link_to_a_log_is_a_copy_whatever_its_name(folder):
    path = folder({"nginx.log": writing.access(writing.visits())})
    (path / "now.log").symlink_to("nginx.log")
    assert counted(path)[1] == ["now.log"]


@pytest.mark.parametrize("names", [("a.log", "a-2.log"), ("incident-a/a.log", "incident-b/a.log")])
def test_a_log_that_was_saved_twice_under_a_runs_or_a_replicas_name_counts_once(names, folder):
    assert counted(folder(dict.fromkeys(names, LOG))) == (len(LINES), [names[1]])


def test_a_copy_is_quoted_without_the_secrets_that_only_its_original_knew(folder):
    text = "global\n  maxconn 10\nlisten stats\n  bind :9000\n  stats auth admin:hunter\n"
    case = pm.load(folder({"haproxy.cfg": text, "haproxy (1).cfg": text}))
    assert "copy" in case.files["kind"].tolist()
    assert not any("hunter" in case.quote(name, 1, 9) for name in case.files["file"])
