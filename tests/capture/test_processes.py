"""Live processes, captured here, over ssh and by the script. They mostly wait, so run at once."""

import os
import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import postmortem as pm
from tests.capture.live import PATH, capture, entries, everything_in, problems, started, wait_until
from tests.conftest import program

PROGRAMS = Path(__file__).parent / "programs"
SECRETS = {
    "API_TOKEN": "canary-1",
    "INNOCENT": "canary-2",
    "DATABASE_URL": "postgres://shop:canary/3@db-1:5432/shop",
    "HOOK": "https://hooks.example.com/T1/canary-4",
    "PIN": "4711",
}
SETTINGS = {"POOL_SIZE": "10", "CACHE_HOST": "cache-1"}
ARGUMENTS = ["-Ddb.password=canary-5", "--token", "canary-6", "redis://:canary-7@cache"]
ODD_NAME = "$(touch owned) 'a'\nb;.log"
GOROUTINES = b"goroutine 1 [select]:\nmain.main()\n\t/srv/shop/main.go:9 +0x1d\n"


class Pprof(BaseHTTPRequestHandler):
    """Stands in for a Go program, which is already being profiled."""

    def do_GET(self):
        self.send_response(200 if self.path == "/debug/pprof/goroutine?debug=2" else 500)
        self.end_headers()
        self.wfile.write(GOROUTINES)


directly = partial(capture, "-o")


def by_script(folder, *words):
    script = capture("--script", *words)
    assert script.returncode == 0 and "canary" not in script.stdout
    return subprocess.run(
        [program("dash"), "-s", folder],
        input=script.stdout,
        env={"PATH": PATH},
        cwd=folder.parent,
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.fixture(scope="module")
def live(tmp_path_factory, ssh):
    home = tmp_path_factory.mktemp("live")
    subprocess.run([program("javac"), "-d", home, PROGRAMS / "Bank.java"], check=True)
    options = {"env": SECRETS | SETTINGS | {"TZ": "EST5"}, "cwd": home}
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:

        def bank(name, mode, *flags):
            out = stack.enter_context((home / f"{name}.out").open("w"))
            java = [program("java"), "-Xmx32m", *flags, "-cp", home, "Bank", mode, *ARGUMENTS]
            return stack.enter_context(started(*java, stdout=out, **options))

        def mill(log):
            python = [sys.executable, PROGRAMS / "mill.py", home / log, *ARGUMENTS]
            return stack.enter_context(started(*python, **options))

        stuck, well = bank("stuck", "deadlock"), bank("well", "orderly", "-Xlog:gc", "-Dwork.ms=20")
        heavy, stopped = bank("heavy", "orderly"), bank("stopped", "orderly")
        near, far = mill(ODD_NAME), mill("mill.log")
        logs = [ODD_NAME, "mill.log", *(f"{n}.out" for n in ("stuck", "well", "heavy", "stopped"))]
        wait_until(
            lambda: all((home / n).exists() and "INFO" in (home / n).read_text() for n in logs)
        )
        (home / "well.out.1").write_text("2026-03-04T09:00:00Z INFO rotated a moment ago\n")
        stopped.send_signal(signal.SIGSTOP)
        pprof = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Pprof))
        threading.Thread(target=pprof.serve_forever, daemon=True).start()
        stack.callback(pprof.shutdown)
        before = set(os.listdir(home))
        out = tmp_path_factory.mktemp("captures")
        costly = ["--jfr", "--histograms", "--heap-dump", "--since", "2s"]
        runs = {
            "heavy": (directly, "--pid", heavy.pid, *costly),
            "ssh": (partial(directly, **ssh), "--ssh", "web-1", "--pid", stuck.pid),
            "here": (directly, "--pid", well.pid, "--pid", near.pid),
            "script": (by_script, "--pid", stuck.pid, "--pid", far.pid),
            "stopped": (directly, "--pid", stopped.pid, "--pprof", pprof.server_port),
        }
        done = {name: pool.submit(run, out / name, *words) for name, (run, *words) in runs.items()}
        results = {name: each.result() for name, each in done.items()}
        return SimpleNamespace(
            **{name: out / name for name in runs},
            results=results,
            survived=all(each.poll() is None for each in (stuck, well, heavy, near, far)),
            left=set(os.listdir(home)) - before,
            home=home,
        )


@pytest.mark.parametrize("way", ["ssh", "script"])
def test_a_deadlock_is_named_after_one_capture(live, way):
    assert live.results[way].returncode == 0, live.results[way].stderr
    diagnosis = pm.diagnose(pm.load(getattr(live, way)))
    assert diagnosis.cause.service == "Bank" and not diagnosis.unread
    assert all(word in diagnosis.cause.title for word in ("deadlocked", "transfer", "audit"))


def test_a_logins_greeting_is_in_no_file_and_the_targets_zone_is_used(live):
    assert b"Welcome" not in everything_in(live.ssh) and b"Mind" not in everything_in(live.ssh)
    assert '"utc_offset": "+0900"' in (live.ssh / "manifest.jsonl").read_text()
    assert (live.ssh / "incident/host@web-1/top.txt").exists()


def test_healthy_processes_raise_no_alarm_and_give_every_table(live):
    case = pm.load(live.here)
    assert pm.diagnose(case).verdict == "healthy" and not case.unread
    assert case.services["role"].to_dict() == {
        "Bank": "application",
        "mill": "application",
        "host": "system",
    }
    for table in ("threads", "stacks", "open_files", "config", "logs"):
        assert set(getattr(case, table)["service"]) == {"Bank", "mill"}, table
    assert case.threads.groupby("service")["snapshot"].nunique().tolist() == [3, 3]
    assert case.threads.query("service == 'mill'")["process"].nunique() == 2
    assert all(len(getattr(case, table)) for table in ("hosts", "processes", "sockets"))
    frames = {frame for stack in case.stacks["stack"] for frame in stack}
    assert "Bank.interest" in frames and any(frame.startswith("grind") for frame in frames)


def test_a_recent_rotation_is_taken_with_its_log(live):
    assert {path.name for path in live.here.glob("*/*/Bank.*/well*")} == {"well.out", "well.out.1"}


def test_a_default_capture_leaves_the_target_as_it_was(live):
    assert live.survived and not live.left
    said = (live.home / "well.out").read_text()
    assert "Using" in said and "Pause Full" not in said and "Full thread dump" not in said
    assert not any(word in str(entries(live.here)) for word in ("GC.", "JFR."))


@pytest.mark.parametrize("way", ["here", "ssh", "script", "heavy"])
def test_no_secret_of_the_environment_or_the_arguments_is_written(live, way):
    files = [path for path in getattr(live, way).rglob("*") if path.is_file()]
    assert not [p for p in files if p.suffix != ".hprof" and b"canary" in p.read_bytes()]
    environment = next(path for path in files if path.name == "environment.txt").read_text()
    assert {"POOL_SIZE=10", "CACHE_HOST=cache-1", "PIN=***"} <= set(environment.split())
    assert "@db-1:5432" in environment


@pytest.mark.parametrize("way", ["here", "script"])
def test_the_folder_is_private(live, way):
    root = getattr(live, way)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (root, *root.rglob("*"))} == {
        0o600,
        0o700,
    }


def test_a_name_from_the_target_stays_text(live):
    assert [path.name for path in live.here.glob("*/*/mill.*/*.log")] == [
        "__touch_owned___a__b_.log"
    ]
    assert not list(live.home.parent.rglob("owned")) and not Path("owned").exists()


@pytest.mark.parametrize("way", ["here", "script"])
def test_a_process_in_another_zone_than_its_host_is_read_in_its_own(live, way):
    times = pm.load(getattr(live, way)).logs.query("service == 'mill'")["time"]
    assert timedelta() < datetime.now(UTC) - times.max() < timedelta(minutes=20)


def test_what_costs_more_is_taken_when_asked_for_and_leaves_no_file_behind(live):
    case = pm.load(live.heavy)
    assert case.histograms["snapshot"].nunique() == 3 and len(case.heap_classes)
    assert any(name.endswith("recording.jfr") for name in case.stacks["file"])
    assert not list(Path("/tmp").glob("postmortem.??????"))


def test_a_stopped_jvm_is_not_signalled_and_the_rest_goes_on(live):
    assert any("stopped" in problem and remedy for _, problem, remedy in problems(live.stopped))
    assert len(pm.load(live.stopped).open_files)


def test_pprof_gives_goroutines_and_its_refusal_is_told_by_findings(live):
    case = pm.load(live.stopped)
    assert case.threads["runtime"].tolist() == ["go"] * 3
    assert any("cpu.pprof" in each.text and "500" in each.text for each in case.remarks)
