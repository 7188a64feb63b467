import gc
import gzip
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import nbformat
import pytest

from postmortem import bundled, cli
from postmortem.report import copies
from postmortem.writing import write_whole
from tests import writing

POSTMORTEM = [sys.executable, "-m", "postmortem"]
MAKES_A_TEMPORARY_FILE = "import tempfile; tempfile.mkstemp()"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def temporary(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr("tempfile.tempdir", str(path))
    return path


def workbook(*cells, path="own.ipynb"):
    parameters = nbformat.v4.new_code_cell(
        'evidence = ""\nticket = ""\nlimit = 1', metadata={"tags": ["parameters"]}
    )
    nbformat.write(
        nbformat.v4.new_notebook(cells=[parameters, *map(nbformat.v4.new_code_cell, cells)]), path
    )
    return path


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("report nowhere", "nowhere: no such file"),
        ("findings empty", "empty: the folder is empty"),
        ("report empty", "empty: the folder is empty"),
        ("findings notes.txt", "notes.txt: not a known format"),
        ("report a.log -p evidnce x", "no parameter 'evidnce'; did you mean 'evidence'"),
        ("report a.log --workbook broker-timeouts -p timeout_s soon", "takes a value like 0.0"),
        ("report a.log --workbook triag", "triag: no such workbook"),
        ("report a.log --workbook notes.txt", "notes.txt: not a Jupyter notebook"),
        ("report a.log -o out.pdf", "out.pdf: the report must be"),
        ("report . -o flame.html", "flame.html: is not a report"),
        ("findings a.log --tz Tokyo", "'Tokyo' is no zone"),
        ("findings a.log --since 2031-01-01", "no event lies between since and until"),
        ("findings a.log --config none.toml", "none.toml: no such file"),
        ("findings a.log --since 15x", "'15x' is not a time"),
        ("lab -", "save standard input to a file"),
        ("findings a.log --jsn", "unrecognized arguments: --jsn"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_2(words, cause, write, capsys):
    Path("empty").mkdir()
    (
        write("Call notes.\n", "notes.txt"),
        write("<html>", "flame.html"),
        write(writing.log(writing.traffic(2)), "a.log"),
    )
    assert cli.run(words.split()) == 2
    error = capsys.readouterr().err
    assert cause in error and error.count("\n") == 1


def test_help_imports_no_heavy_library():
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", *POSTMORTEM[1:], "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "findings" in imported.stdout and "postmortem.cli" in imported.stderr
    assert not re.search(r"pandas|polars|numpy|plotly|papermill|IPython|numba", imported.stderr)


def test_capture_does_not_wait_for_pandas_to_load():
    command = [sys.executable, "-X", "importtime", *POSTMORTEM[1:], "capture", "--script"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "postmortem.capture.plan" in imported and " pandas" not in imported


def test_findings_as_text_keep_control_characters_from_the_terminal(folder, capsys):
    events = [*writing.traffic(), *writing.failures(30, 60, "Bad \x1b]0;title\x07 [bold]path")]
    assert cli.run(["findings", str(folder({"a.log": writing.log(events)}))]) == 0
    printed = capsys.readouterr().out
    assert "[bold]path" in printed and "\x1b" not in printed


def test_our_own_output_is_never_evidence(folder, capsys):
    events = [*writing.traffic(), *writing.failures(30, 60, "No price for the item")]
    path = folder({"a.log": writing.log(events)})
    cli.run(["findings", str(path), "--json"])
    before = capsys.readouterr().out
    (path / "findings.json").write_text(before, "utf-8")
    for name in ("report.html", "report.md"):
        assert cli.run(["report", str(path), "-o", str(path / name)]) == 0
    capsys.readouterr()
    cli.run(["findings", str(path), "--json"])
    assert capsys.readouterr().out == before and json.loads(before)["version"] == 1


def test_parameters_keep_their_types_and_a_users_notebook_is_not_overwritten():
    written = Path(workbook("print(repr(ticket), repr(limit))", path="{a}.ipynb")).read_text()
    assert (
        cli.run(
            [
                "report",
                ".",
                "--workbook",
                "{a}.ipynb",
                "-o",
                "{a}.md",
                "-p",
                "ticket",
                "007",
                "-p",
                "limit",
                "2.5",
            ]
        )
        == 0
    )
    assert "'007' 2.5" in Path("{a}.md").read_text()
    assert Path("{a}.ipynb").read_text() == written and Path("{a}.executed.ipynb").exists()


@pytest.mark.parametrize("cell", ["1 / 0", "import sys; sys.exit(0)", "import os; os._exit(1)"])
def test_a_failed_workbook_exits_1_and_leaves_the_earlier_report(cell, write, capsys):
    earlier = write(text := f"<!-- {bundled.OUTPUT_MARK} -->", "out/report.html")
    assert (
        cli.run(["report", workbook(cell, "2"), "--workbook", "own.ipynb", "-o", str(earlier)]) == 1
    )
    assert earlier.read_text() == text and os.listdir("out") == ["report.html"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("interruption", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interruption_leaves_no_kernel_no_report_and_no_temporary_file(interruption, temporary):
    waits = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(100)"
    workbook(MAKES_A_TEMPORARY_FILE, waits)
    number = getattr(signal, interruption)
    with subprocess.Popen(
        [*POSTMORTEM, "report", ".", "--workbook", "own.ipynb"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # under nohup, it is ignored
    ) as running:
        while running.poll() is None and not (Path("pid").exists() and Path("pid").read_text()):
            time.sleep(0.1)
        running.send_signal(number)
        assert (running.communicate(timeout=60)[1], running.returncode) == (
            "postmortem: interrupted\n",
            130,
        )
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)
    assert sorted(os.listdir()) == ["own.ipynb", "pid"] and not os.listdir(temporary)


@pytest.mark.parametrize("last", ["", "1 / 0", "import os; os._exit(1)"])
def test_a_kernel_leaves_no_temporary_file_however_it_ends(last, temporary):
    workbook(MAKES_A_TEMPORARY_FILE, last)
    assert cli.run(["report", ".", "--workbook", "own.ipynb"]) == bool(last)
    assert not os.listdir(temporary)


def test_a_full_disk_leaves_the_earlier_files_whole(write):
    resource = pytest.importorskip("resource")
    notebook, page = write("earlier", "report.ipynb"), write("earlier", "report.html")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limit[1]))
    try:
        with pytest.raises(cli.InputError, match=r"report\.html: cannot be written"):
            write_whole({notebook: "short", page: "long" * 1000})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"] * 2


def test_a_copy_has_the_evidence_filled_in_and_edits_are_kept(folder, write):
    evidence, other = folder({"a.log": "x"}), write("x", "elsewhere/evidence")
    copy = copies.own_copy("triage", evidence, {"tz": "Asia/Tokyo"}, Path())
    assert f"evidence = {str(evidence)!r}" in copy.read_text()
    copy.write_text(edited := copy.read_text().replace("Triage", "My notes"))
    assert copies.own_copy(None, Path("elsewhere/../evidence"), {}, Path()) == copy
    assert copies.own_copy("triage", other, {}, Path()) != copy and copy.read_text() == edited
    assert copies.own_copy("slow-script", evidence, {}, Path()) != copy

    assert copies.own_copy("triage", evidence, {"since": "15m"}, Path()) == copy
    assert "{'tz': 'Asia/Tokyo', 'since': '15m'}" in copy.read_text()
    assert "My notes" in copy.read_text()


def test_a_report_runs_ones_own_copy_and_never_a_strangers(folder):
    evidence = folder({"a.log": "x"})
    copy = copies.own_copy(None, evidence, {}, Path())
    assert copies.to_report(evidence, Path()) == copy
    copy.write_text(re.sub(r'"seal": "\w+"', '"seal": "guessed"', copy.read_text()))
    assert copies.to_report(evidence, Path()) is None
    assert copies.own_copy(None, evidence, {}, Path()) == copies.to_report(evidence, Path())


def test_edits_to_a_report_and_to_its_notebook_outlive_the_next_one(capsys):
    words = ["report", ".", "--workbook", workbook("print(1)"), "-o", "report.md"]
    assert cli.run(words) == cli.run(words) == 0
    notebook = nbformat.read("report.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("My thoughts"))
    nbformat.write(notebook, "report.ipynb")
    assert cli.run(words) == 0 and "My thoughts" in Path("report.ipynb").read_text()
    assert sorted(Path().glob("report.*nb")) == [
        Path("report.executed.ipynb"),
        Path("report.ipynb"),
    ]

    Path("report.md").write_text(edited := Path("report.md").read_text() + "A line of mine\n")
    assert cli.run(words) == 2 and Path("report.md").read_text() == edited
    assert "has been edited" in capsys.readouterr().err


def test_the_version_is_the_packages():
    printed = subprocess.check_output([*POSTMORTEM, "--version"], text=True)
    assert printed == f"postmortem {metadata.version('postmortem-workbook')}\n"


FAILING = writing.log([*writing.traffic(), *writing.failures(20, 40, "No price for the item")])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_is_evidence_and_leaves_nothing_behind(pack, temporary, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(pack(FAILING.encode()))))
    assert cli.run(["findings", "-"]) == 0
    assert "No price for the item" in capsys.readouterr().out
    gc.collect()
    assert not os.listdir(temporary)


@pytest.mark.parametrize(
    ("content", "on", "code"),
    [
        (FAILING, "cause", 3),
        (FAILING, "harm", 3),
        (writing.log(writing.traffic()), "harm", 0),
        (writing.TOP, "cause", 0),
        (writing.TOP, "harm", 4),
    ],
    ids=range(5),
)
def test_fail_on_has_exit_codes_of_its_own(content, on, code, write):
    assert cli.run(["findings", str(write(content)), "--fail-on", on]) == code


@pytest.mark.parametrize(("since", "code"), [("15s", 0), ("1m30s", 3), ("2 hours ago", 3)])
def test_since_counts_back_from_the_end_of_the_evidence(since, code, write):
    assert cli.run(["findings", str(write(FAILING)), "--since", since, "--fail-on", "harm"]) == code


def test_the_exit_code_outlives_a_closed_pipe(write):
    command = [*POSTMORTEM, "findings", write(FAILING), "--fail-on", "harm"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        running.stdout.close()
        assert (running.stderr.read(), running.wait()) == (b"", 3)


def test_a_notebook_that_came_with_the_evidence_is_not_taken_for_a_copy():
    theirs = copies.own_copy(None, Path(), {}, Path()).rename("theirs.ipynb")
    theirs.write_text(text := re.sub(r'"seal": "\w+"', '"seal": ""', theirs.read_text()))
    assert copies.own_copy(None, Path(), {}, Path()) != theirs and theirs.read_text() == text


def test_notes_in_a_workbook_are_masked_as_its_evidence_is(folder):
    evidence = folder({"a.log": FAILING, "incident.toml": "mask = ['ACME-.']"})
    notebook = nbformat.read(workbook("import postmortem as pm; case = pm.load(evidence)"), 4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("Only ACME-7 was hit."))
    nbformat.write(notebook, "own.ipynb")
    assert cli.run(["report", str(evidence), "--workbook", "own.ipynb", "-o", "r.md"]) == 0
    assert "Only *** was hit." in Path("r.md").read_text()
    assert "ACME" not in Path("r.ipynb").read_text()
