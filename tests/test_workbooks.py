import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import postmortem as pm
from postmortem import bundled, report
from postmortem.readers.files import File

# Of one length, so that binary files stay whole.
RENAMED = {
    "spark-regression": {
        "Settlement": "Reconciler",
        "settle": "offset",
        "Usage": "Entry",
        "Billing": "Payroll",
    },
    "slow-script": {
        "opensearchpy": "solrclientpy",
        "OpenSearch": "SolrServer",
        "is_indexed": "has_record",
        "check_each": "visit_each",
    },
    "broker-timeouts": {
        "ProducerRegistry": "SubscriberLedger",
        "onClose": "onLeave",
        "groupChannelTable": "sessionsByTenants",
        "Heartbeat": "Keepalive",
        "heartbeat": "keepalive",
    },
}
ANSWERS = {
    "spark-regression": [
        "1 of 5 stages slowed. Spark stage 3: repartition at BillingJob.java",
        "Settlement.settle takes .* in ArrayList.removeAll → Usage.equals",
        "Trigger.* “Compare beans by all their fields”",
        r"the exponent is (1\.9|2\.0)",
    ],
    "slow-script": [
        r"divides into OpenSearch 93\.3%, PostgreSQL 6\.1% and all the rest 0\.6%",
        r"restore\.is_indexed \(.*\| 31,980 \|",
        r"fixed-3-in-query \|.* of the time saved",
        "missing=80 in place of 100",
    ],
    "broker-timeouts": [
        (
            "(?s)ProducerRegistry.groupChannelTable holds.*↓.*ProducerRegistry.onClose"
            " takes.*↓.*holds a lock.*↓.*to broker error"
        ),
        r"(?s)What was ruled out.*GC pauses:",
        r"(?s)Ruled out:\*\* Host CPU(?!.*Host CPU)",
        "Service slowed more than load rose",
    ],
}
ONE_FILE = {
    "spark-regression": (
        "incident/cpu.jfr.gz",
        "Settlement.settle scans a list",
        "This step needs .*git log -p",
    ),
    "slow-script": (
        "incident/restore-1.prof.gz",
        "calls opensearchpy in a loop",
        "This step needs .*fixed-1-NAME",
    ),
    "broker-timeouts": (
        "incident/broker/jstack-1.txt",
        "ProducerRegistry.onClose holds a lock",
        "This step needs .*--heap-dump",
    ),
}
each_case = pytest.mark.parametrize("case", bundled.CASES)


def rendered(evidence, workbook, tmp_path):
    report.render(evidence, tmp_path / "report.md", workbook)
    return (tmp_path / "report.md").read_text("utf-8")


def renamed(text, names):
    for old, new in names.items():
        text = (
            text.replace(old, new)
            if isinstance(text, str)
            else text.replace(old.encode(), new.encode())
        )
    return text


@each_case
def test_with_every_name_changed_the_answers_follow(case, tmp_path, write):
    for path in filter(Path.is_file, pm.sample(case).rglob("*")):
        write(
            renamed(File(path, "").read_bytes(), RENAMED[case]),
            f"evidence/{path.relative_to(pm.sample(case))}",
        )
    text = rendered(tmp_path / "evidence", case, tmp_path)
    for answer in ANSWERS[case]:
        assert re.search(renamed(answer, RENAMED[case]), text), answer
    assert not [name for name in RENAMED[case] if name in text.replace("settle it", "")]
    assert re.search(r"Did the fix work\?(?s:.*)It works:", text)


@each_case
def test_the_fixed_phase_alone_is_blamed_for_nothing(case, tmp_path):
    text = rendered(sorted(pm.sample(case).glob("fixed*"))[-1], case, tmp_path)
    assert "**Healthy.**" in text and "**Cause" not in text


@each_case
def test_one_file_alone_gives_what_it_can_and_says_what_to_capture(case, tmp_path):
    name, finding, capture = ONE_FILE[case]
    text = rendered(pm.sample(case) / name, case, tmp_path)
    assert finding in text and "This step needs" not in text
    assert re.search(capture, (tmp_path / "report.ipynb").read_text("utf-8"))


def test_no_name_from_a_sample_is_in_the_library_or_a_workbooks_code():
    paths = Path(pm.__file__).parent.rglob("*.py")
    # Capture's options name the products that it can ask.
    code = [
        path.read_text("utf-8") for path in paths if "capture" not in {path.stem, *path.parts[-3:]}
    ]
    for name in bundled.WORKBOOKS:
        code += [
            cell.source
            for cell in nbformat.read(bundled.workbook(name), 4).cells
            if cell.cell_type == "code"
        ]
    names = (
        r"Settlement|Usage|Billing|(?i:opensearch|psycopg|postgresql\b(?<!org\.postgresql)|heart"
        r" ?beat)|is_indexed|ProducerRegistry|groupChannel"
    )
    assert not re.findall(names, "\n".join(code))


@pytest.mark.parametrize("name", bundled.WORKBOOKS)
def test_a_stored_workbook_is_small_and_every_cell_is_compared(name):
    cells = [
        cell for cell in nbformat.read(bundled.workbook(name), 4).cells if cell.cell_type == "code"
    ]
    assert bundled.workbook(name).stat().st_size < 100_000
    assert all(cell.execution_count for cell in cells) and all(cell.outputs for cell in cells[1:])


def test_nbval_fails_when_a_finding_changes(tmp_path):
    evidence = shutil.copytree(pm.sample("slow-script"), tmp_path / "evidence")
    for profile in (evidence / "incident").glob("*.prof.gz"):
        profile.write_bytes(
            File(profile, "").read_bytes().replace(b"check_each_document", b"check_each_resource")
        )
    notebook = nbformat.read(bundled.workbook("slow-script"), 4)
    notebook.cells = notebook.cells[:3]
    notebook.cells[1].source += f"\nevidence = {str(evidence)!r}"
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "postmortem.testing",
        "--nbval",
        "--nbval-current-env",
        "changed.ipynb",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (
        done.returncode == 1
        and "mismatch 'text/plain'" in done.stdout
        and "each_resource" in done.stdout
    )
