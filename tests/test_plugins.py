"""Each way in for a plug-in, and the ways that are none."""

import json
import os
import subprocess
import sys

import nbformat
import pytest

import postmortem as pm
from postmortem import bundled, cli
from tests import writing

LOG = writing.chatter(*writing.failures(30, 60, "Spool tray-7 is jammed", rate=2))
FOUND = "stalled:printer:tray-7"
TOML = """
[[signature]]
id = "spool-jam"
kind = "stalled"
match = 'Spool (?P<tray>\\S+) is jammed'
subject = "{tray}"
title = "Paper is stuck in {tray} of {service}"
examples = ["Spool a is jammed"]
"""
PYTHON = """
import postmortem as pm

def parse(file):
    pairs = ((number, line.split()) for number, line in file.lines() if number > 1)
    rows = [{"time": 1772615700, "metric": k, "value": float(v), "line": n} for n, (k, v) in pairs]
    return {"metrics": rows}

gauges = pm.Format("gauges", ("metrics",), parse, lambda file: file.head_text.startswith("GAUGES"))

@pm.rule("Toner", needs="metrics")
def toner(case):
    rows = case.incident.metrics.query("metric == 'toner' and value == 0")
    return [
        pm.Observation("exhausted", "toner", "The toner has run out", [case.cite(row, "its level")])
        for row in rows.itertuples()
    ] or pm.Cleared("there is toner left")

plugin = pm.Plugin(rules=[toner], formats=[gauges])
"""
OUT_OF_TONER = "exhausted:printer:toner"


@pytest.fixture
def evidence(folder):
    return folder({"printer/printer.log": LOG, "printer/panel": "GAUGES\npaper 80\ntoner 0\n"})


def findings(capsys, *words):
    assert cli.run(["findings", "--json", *map(str, words)]) == 0
    return pm.Diagnosis.from_json(capsys.readouterr().out)


def test_a_rule_is_given_as_a_value_and_is_gone_afterwards(evidence):
    rule = pm.rule("Paper", needs="exemplars")(lambda case: pm.Cleared("there is paper"))
    plugin, plain = pm.Plugin(rules=[rule]), pm.load(evidence)
    given = pm.diagnose(plain, plugins=[plugin])
    assert ("Paper", "there is paper") in [(each.check, each.because) for each in given.ruled_out]
    assert pm.diagnose(pm.load(evidence, plugins=[plugin])) == given
    assert "Paper" not in [each.check for each in pm.diagnose(plain).ruled_out]


def test_files_add_rules_formats_and_signatures_for_one_run_only(evidence, write, capsys):
    before = findings(capsys, evidence)
    python, toml = write(PYTHON, "toner.py"), write(TOML, "spool.toml")
    assert findings(capsys, evidence, "--plugin", python).cause.id == OUT_OF_TONER
    cause = findings(capsys, evidence, "--plugin", toml).cause
    assert cause.id == FOUND and cause.title.startswith("Paper is stuck in tray-7 of printer")
    assert findings(capsys, evidence) == before and before.cause.kind == "own-words"
    assert [each.file for each in before.unread] == ["printer/panel"]


def test_a_signature_replaces_the_built_in_one_of_its_id(folder):
    path = folder(
        {
            "a.log": writing.chatter(
                (50, "ERROR", "OOM command not allowed when used memory > 'maxmemory'")
            )
        }
    )
    ours = pm.Signature("redis-maxmemory", "routine", "when used memory", "cache", "As is intended")
    assert pm.diagnose(pm.load(path)).cause.kind == "exhausted"
    assert pm.diagnose(pm.load(path, plugins=[pm.Plugin(signatures=[ours])])).verdict == "healthy"


def test_a_report_runs_a_plugins_workbook_with_every_plugin(evidence, write, tmp_path):
    triage = nbformat.read(bundled.workbook("triage"), as_version=4)
    opening = next(n for n, cell in enumerate(triage.cells) if "pm.load(" in cell.source)
    code = "print('Found', *(each.id for each in pm.diagnose(case).findings))"
    triage.cells[opening + 1 :] = [nbformat.v4.new_code_cell(code)]
    workbook = write(nbformat.writes(triage), "printers.ipynb")
    python = f"{PYTHON}\nbooks = pm.Plugin(workbooks={{'printers': {str(workbook)!r}}})\n"
    words = ["report", evidence, "--workbook", "printers", "-o", tmp_path / "report.md"]
    words += ["--plugin", write(python, "toner.py"), "--plugin", write(TOML, "spool.toml")]
    assert cli.run(list(map(str, words))) == 0
    report = (tmp_path / "report.md").read_text("utf-8")
    assert FOUND in report and OUT_OF_TONER in report


def package(write, source):
    write("Metadata-Version: 2.1\nName: toner\nVersion: 1\n", "site/toner-1.dist-info/METADATA")
    write("[postmortem.plugins]\ntoner = toner:plugin\n", "site/toner-1.dist-info/entry_points.txt")
    return write(source, "site/toner/__init__.py").parents[1]


def test_a_separate_package_adds_a_rule_and_a_format_by_its_entry_point(evidence, write):
    done = subprocess.run(
        [sys.executable, "-m", "postmortem", "findings", "--json", evidence],
        env=os.environ | {"PYTHONPATH": str(package(write, PYTHON))},
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout)["findings"][0]["id"] == OUT_OF_TONER


def test_nothing_in_the_evidence_is_run(folder, tmp_path, monkeypatch, capsys):
    code = f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{PYTHON}"
    files = dict.fromkeys(["plugin.py", "plugins/toner.py", "conftest.py"], code)
    monkeypatch.chdir(folder(files | {"signatures.toml": TOML, "printer/printer.log": LOG}))
    assert findings(capsys, ".").cause.kind == "own-words" and not (tmp_path / "ran").exists()


def test_the_settings_in_the_evidence_cannot_name_a_plugin(folder):
    path = folder({"a.log": LOG, "a.py": PYTHON, "incident.toml": 'plugins = ["a.py"]'})
    with pytest.raises(pm.InputError, match="unknown key 'plugins'"):
        pm.load(path)


BROKEN = {
    "ZeroDivisionError": ("a.py", "1 / 0"),
    "SyntaxError": ("a.py", "def (\n"),
    "assigns no pm.Plugin": ("a.py", "plugin = 1"),
    "@pm.rule": ("a.py", "import postmortem as pm\nplugin = pm.Plugin(rules=[lambda case: []])"),
    "line 1": ("a.toml", "[[signature\n"),
    "unknown table 'signatures'": ("a.toml", "[[signatures]]"),
    "'titel'": ("a.toml", TOML.replace("title", "titel")),
    "signature spool-jam": ("a.toml", TOML.replace(">\\S+)", ">\\S+")),
    "does not match its example": ("a.toml", TOML.replace("a is jammed", "a is fine")),
    "KeyError('drawer')": ("a.toml", TOML.replace('"{tray}"', '"{drawer}"')),
    "stuck": ("a.toml", TOML.replace('"stalled"', '"stuck"')),
    "no such plug-in file": ("missing.py", None),
}


@pytest.mark.parametrize("mistake", BROKEN)
def test_a_broken_plugin_gives_one_line(mistake, evidence, write, tmp_path, capsys):
    name, text = BROKEN[mistake]
    path = write(text, name) if text else tmp_path / name
    assert cli.run(["findings", str(evidence), "--plugin", str(path)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert mistake in line.replace(str(tmp_path), "")


def test_a_broken_package_is_named_in_one_line(evidence, write, monkeypatch, capsys):
    monkeypatch.syspath_prepend(package(write, "1 / 0"))
    assert cli.run(["findings", str(evidence)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "plug-in toner (toner:plugin) fails: ZeroDivisionError" in line
