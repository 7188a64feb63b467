"""Targets that hang, refuse or flood, and folders that are in use."""

import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

import postmortem as pm
from postmortem import cli
from postmortem.capture import folder, request, running, script, take, targets
from postmortem.errors import InputError
from postmortem.knowledge import recipes
from postmortem.knowledge.recipes import Group, Step
from tests.capture.live import COMMAND, capture, entries, problems, started, wait_until
from tests.conftest import program

LINE = "2026-03-04T09:00:00Z INFO started\n"
UNRULY = (
    Step("deaf.txt", "trap '' TERM; sleep 20", seconds=1, remedy="Wait."),
    Step("flood.txt", "yes", megabytes=1),
    Step("tool.txt", "need no-such-tool", remedy="Install it."),
    Step("again-$N.txt", "echo $N; false", times=3),
    Step("last.txt", "echo reached"),
)


@pytest.fixture
def planned(monkeypatch):
    def planned(*steps, **more):
        monkeypatch.setattr(
            "postmortem.capture.plan.of", lambda _: [Group("a test", steps, **more)]
        )
        monkeypatch.setattr(running, "_TRAVEL_S", 1)

    return planned


def run_here(out):
    take(request.Request(out))


def run_script(out, shell=("dash",)):
    text = script.of(request.Request(out))
    subprocess.run([program(shell[0]), *shell[1:]], input=text, text=True, timeout=50, check=True)


def run_in_busybox(out):
    run_script(out, ("busybox", "sh"))


@pytest.mark.parametrize("run", [run_here, run_script, run_in_busybox])
def test_each_step_has_its_limits_and_the_rest_goes_on(tmp_path, planned, run):
    planned(*UNRULY, pause_s=0)
    run(tmp_path / "out")
    sizes = {path.name: path.stat().st_size for path in (tmp_path / "out/incident").iterdir()}
    assert sizes == {"flood.txt": 2**20, "again-1.txt": 2, "last.txt": 8}
    deaf, flood, tool, again = problems(tmp_path / "out")
    assert deaf[1] == "no answer within 1 s" and deaf[2] and "limit" in flood[1]
    assert tool[1:] == ("no-such-tool is not installed", "Install it.")
    assert again[1] == "exit status 1"


@pytest.mark.parametrize("run", [run_here, run_script])
def test_what_a_target_lists_stays_text_in_commands_and_paths(tmp_path, planned, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["../../escaped", "$(touch owned)", "-rf", "a;b", "a|b"]
    listing = "cat <<'END'\n{}\nEND".format("\n".join(names))
    planned(Step("$NAME", 'printf %s "$NAME"'), each=listing, names=("NAME",), folder="$NAME")
    run(tmp_path / "out")
    assert sorted(path.read_text() for path in tmp_path.glob("out/incident/*/*")) == sorted(names)
    assert os.listdir(tmp_path) == ["out"]


def test_nothing_is_written_to_a_disk_that_is_nearly_full(tmp_path, planned, monkeypatch):
    planned(Step("big.txt", "yes | head -c 3000000"), Step("heap", "room_for 4096; echo taken"))
    monkeypatch.setattr(folder, "RESERVE", shutil.disk_usage(tmp_path).total)
    run_here(tmp_path / "out")
    big, heap = problems(tmp_path / "out")
    assert "nearly full" in big[1] and "needs 4 MiB" in heap[1]
    assert not list((tmp_path / "out/incident").iterdir())


def test_a_target_that_stops_answering_is_asked_nothing_more(tmp_path, planned, monkeypatch):
    planned(Step("first.txt", "echo 1"), *[Step("more.txt", "echo 2", seconds=1)] * 50)
    shell = targets.Target.shell
    monkeypatch.setattr(
        targets.Target, "shell", lambda self, s: ["sleep", "60"] if s == 1 else shell(self, s)
    )
    run_here(tmp_path / "out")
    first, more = entries(tmp_path / "out")
    assert first["bytes"] == 2 and "stopped answering" in more["problem"]


def test_an_sshd_that_never_answers_is_given_up(tmp_path, monkeypatch):
    program("ssh")
    monkeypatch.setattr(targets, "_LOGIN_S", 1)
    monkeypatch.setattr(targets, "_TYPED_LOGIN_S", 1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        host = f"ssh://127.0.0.1:{mute.getsockname()[1]}"
        assert cli.run(["capture", "-o", str(tmp_path / "out"), "--ssh", host]) == 1
    ((_, problem, remedy),) = problems(tmp_path / "out")
    assert "no login within 1 s" in problem and "--script" in remedy


def test_a_refused_login_is_told_in_the_words_of_ssh(tmp_path, ssh):
    done = capture("-o", tmp_path / "out", "--ssh", "closed", **ssh)
    assert done.returncode == 1 and "Connection refused" in done.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_what_was_taken_and_ends_our_commands(tmp_path, write, how):
    top = write(f"#!/bin/sh\necho $$ > {tmp_path}/pid; echo so far; exec sleep 60\n", "bin/top")
    top.chmod(0o755)
    out, path = tmp_path / "out", f"{top.parent}{os.pathsep}{os.environ['PATH']}"
    words = [*COMMAND, "-o", out, "--log", write(LINE, "shop.log")]
    with started(*words, env=os.environ | {"PATH": path}) as ours:
        wait_until((tmp_path / "pid").exists)
        wait_until(lambda: any(each["file"].endswith("shop.log") for each in entries(out)))
        ours.send_signal(how)
        assert ours.wait(30) == 130
    assert any(f.endswith("top.txt") and why == "interrupted" for f, why, _ in problems(out))
    assert len(pm.load(out, since="2026-03-04T00:00:00Z").logs) == 1
    state = ["ps", "-o", "stat=", "-p", (tmp_path / "pid").read_text().strip()]
    wait_until(lambda: subprocess.run(state, capture_output=True).stdout[:1] in b"Z", 10)


def test_an_interrupt_ends_what_runs_on_the_other_side_of_ssh(tmp_path, ssh):
    os.mkfifo(fifo := tmp_path / "held")
    steps = f"[Step('a', 'sleep 60 >{fifo}', seconds=50)]"
    code = f"""if True:
        from postmortem import cli, capture
        from postmortem.knowledge.recipes import Group, Step
        capture.plan.of = lambda _: [Group("a test", {steps})]
        cli.main()"""
    words = [sys.executable, "-c", code, "capture", "-o", tmp_path / "out", "--ssh", "web-1"]
    with started(*words, env=os.environ | ssh) as ours, fifo.open() as held:
        ours.send_signal(signal.SIGINT)
        assert select.select([held], [], [], 20)[0] and ours.wait(20) == 130


def test_a_later_capture_adds_logs_and_leaves_the_host_as_it_was_taken(tmp_path, write):
    out, log = tmp_path / "out", write(LINE, "shop.log")
    os.utime(write(LINE, "older.log"), (0, 0))
    take(request.Request(out))
    take(request.Request(out, log=(f"{tmp_path}/*.log",)))
    assert [path.name for path in out.glob("*/*/top*")] == ["top.txt"]
    assert [path.name for path in out.glob("*/*/logs/*")] == [log.name]
    assert any("1 were last written before" in why for _, why, _ in problems(out))


@pytest.mark.parametrize("awk", ["awk", "busybox awk"])
def test_of_a_command_line_only_what_is_plainly_no_secret_is_kept(awk):
    kept = [
        "java",
        "-Xmx2g",
        "-XX:+UseG1GC",
        "-cp",
        "a.jar:lib/*",
        "--bind=0.0.0.0:80",
        "org.x.Main",
    ]
    hidden = [
        *("--dsn", "app:canary@tcp(db:3306)/shop", "--jwt", "eyJcanary1OiJIUzI1NiJ9.e30.x"),
        *("-u", "admin:canary", "scott/canary@orcl", "--password", "two canary"),
        *("DB_PASSWORD=canary mysql -pcanary; redis-cli -a canary",),
        *("-H", "Authorization: Bearer canary"),
    ]  # fmt: skip
    program(awk.split()[0])
    prelude = recipes.PRELUDE
    run = f"""{prelude}\n{awk} "$SHOWN"' {{ print argument($0, before); before = $0 }}'"""
    shown = subprocess.check_output(["sh", "-c", run], input="\n".join(kept + hidden), text=True)
    assert shown.split("\n")[: len(kept)] == kept and "canary" not in shown


def test_a_capture_adds_a_phase_and_never_overwrites(tmp_path, planned):
    planned(Step("a.txt", "echo $$"), folder="host@$TARGET")
    first = request.Request(tmp_path / "out")
    (taken,) = (take(first).root / "incident").glob("*/a.txt")
    before = taken.read_text()
    with pytest.raises(InputError, match="never overwritten"):
        take(first)
    with pytest.raises(subprocess.CalledProcessError):
        run_script(first.output)
    take(replace(first, phase="baseline"))
    assert taken.read_text() == before and len(list(first.output.glob("*/*/a.txt"))) == 2
    assert len(list(first.output.glob("manifest*"))) == 2


def test_what_a_missing_tool_kept_out_is_taken_once_it_is_there(tmp_path, planned):
    tool = tmp_path / "tool"
    stacks = Group("stacks", (Step("threads", "echo b"),), each=f"cat {tool}", remedy="Install it.")
    planned(Step("a.log", f"echo {LINE}"), folder="shop", groups=(stacks,))
    run_here(out := tmp_path / "out")
    assert "Install it" in str(pm.load(out).remarks)
    tool.write_text("there\n")
    run_here(out)
    assert {path.name for path in out.glob("incident/shop/*")} == {"a.log", "threads"}
    assert "Install it" not in str(pm.load(out).remarks)
    with pytest.raises(InputError, match="never overwritten"):
        run_here(out)


def test_a_remark_on_a_part_that_was_taken_does_not_have_it_taken_again(tmp_path, planned):
    logs = Group("logs", (Step("b.log", "echo b"),), each="echo 1 left out >&2; echo there")
    planned(Step("a.log", "echo a"), folder="shop", groups=(logs,))
    run_here(tmp_path / "out")
    assert "left out" in problems(tmp_path / "out")[0][1]
    with pytest.raises(InputError, match="never overwritten"):
        run_here(tmp_path / "out")


def test_what_costs_more_can_be_added_without_the_rest(tmp_path, planned):
    usual, heap = Step("a.txt", "echo a"), Group("heap", (Step("heap", "echo b"),), opt_in="--jfr")
    for groups in ((), (heap,)):
        planned(usual, folder="shop", groups=groups)
        run_here(tmp_path / "out")
    assert {path.name for path in tmp_path.glob("out/incident/shop/*")} == {"a.txt", "heap"}


def test_a_folder_of_other_files_is_refused(write):
    with pytest.raises(InputError, match="holds other files"):
        take(request.Request(write("mine", "notes/mine.txt").parent))


def test_logs_are_named_so_that_their_services_are_told_apart(
    tmp_path, write, planned, monkeypatch
):
    for name in ("nginx/access.log", "web-1/shop.log", "web-2/shop.log", "web-2/my shop.txt"):
        write(LINE, f"srv/{name}")
    globs = ("nginx", "web-*/*.log", "web-2/my *", "*.absent")
    groups = [replace(recipes.named("logs"), values={"GLOB": f"{tmp_path}/srv/{e}"}) for e in globs]
    planned(groups=tuple(groups))
    run_here(tmp_path / "out")
    names = {path.name for path in (tmp_path / "out/incident/logs").iterdir()}
    assert names == {"nginx-access.log", "web-1-shop.log", "web-2-shop.log", "my_shop.txt"}
    assert ["no file matches" in why for _, why, _ in problems(tmp_path / "out")] == [True]


def test_of_a_long_log_the_end_is_taken_in_whole_lines(tmp_path, write, planned):
    log = write(LINE * (2**26 // len(LINE) + 9) + "the end\n", "long.log")
    planned(groups=(replace(recipes.named("logs"), values={"GLOB": str(log)}),))
    run_here(tmp_path / "out")
    text = (tmp_path / "out/incident/logs/long.log").read_text()
    assert text.startswith(LINE) and text.endswith("the end\n") and len(text) <= 2**26
    assert "last 64 MiB" in problems(tmp_path / "out")[0][1]
