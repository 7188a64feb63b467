"""The workbooks and the recorded samples that ship with the library."""

from pathlib import Path

from postmortem.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; a checkout has them at its root.
_ROOT = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parents[1]

CASES = ("spark-regression", "slow-script", "broker-timeouts")
WORKBOOKS = ("triage", *CASES)
SAMPLES = {"checkout-outage": "triage", **{name: name for name in CASES}}  # each to its workbook

OUTPUT_MARK = "written by postmortem"  # in every report, so that none is taken for evidence

# What a report's process and its kernel agree on: a variable that is set while a workbook runs
# for a report, and the types of output that the export looks for.
REPORT_COMMAND = "POSTMORTEM_REPORT_COMMAND"
MARKDOWN_TYPE = "text/vnd.postmortem.markdown"
FLAME_TYPE = "application/vnd.postmortem.flame+json"
PLOTLY_TYPE = "application/vnd.plotly.v1+json"


def sample(name: str) -> Path:
    """The folder of a recorded incident."""
    if name not in SAMPLES:
        raise InputError(f"{name}: no such sample; there are {', '.join(SAMPLES)}")
    return _ROOT / "data" / "samples" / name


def workbook(name: str) -> Path:
    return _ROOT / "notebooks" / f"{name}.ipynb"
