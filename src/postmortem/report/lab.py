"""The user's own copy of a workbook, and JupyterLab to open it in."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from postmortem import bundled
from postmortem.report import evidence_parameters, scratch, workbooks


def own_copy(
    workbook: str, evidence: Path | None, settings: Mapping[str, Any], folder: Path
) -> Path:
    """A copy that is already there for this evidence is the user's work, and is left as it is."""
    source = workbooks.find(workbook, settings)
    notebook = workbooks.read(source)
    values = workbooks.checked(notebook, workbook, evidence_parameters(evidence, settings))
    if workbook not in bundled.WORKBOOKS and not values:
        return source
    workbooks.fill_in(notebook, values)
    stem = "-".join(
        [
            *([re.sub(r"[^\w.-]+", "-", evidence.resolve().name).strip(".")] if evidence else []),
            source.stem,
        ]
    )
    notebook["metadata"]["postmortem"] = {"copy_of": source.stem, "parameters": values}
    for number in count(1):
        path = folder / f"{stem}{f'-{number}' if number > 1 else ''}.ipynb"
        if not path.exists():
            path.write_text(json.dumps(notebook, indent=1, ensure_ascii=False), "utf-8")
            break
        if (
            workbooks.read(path).get("metadata", {}).get("postmortem")
            == notebook["metadata"]["postmortem"]
        ):
            break
    return path


def launch(notebook: Path, arguments: Sequence[str]) -> int:
    """Run JupyterLab until it is closed, with this interpreter as its `python3` kernel."""
    kernel = {
        "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": "Python 3 (postmortem)",
        "language": "python",
    }
    with scratch.folder() as (folder, environment):
        spec = Path(folder, "kernels", "python3", "kernel.json")
        spec.parent.mkdir(parents=True)
        spec.write_text(json.dumps(kernel))
        search_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("JUPYTER_PATH")]))
        command = [sys.executable, "-P", "-m", "jupyterlab", str(notebook)]
        # So that the printed address opens the notebook too.
        command += [f"--LabApp.default_url=/lab/tree/{quote(notebook.name)}", *arguments]
        with subprocess.Popen(command, env=environment | {"JUPYTER_PATH": search_path}) as lab:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # JupyterLab asks before it stops
            signal.signal(signal.SIGTERM, lambda *_: lab.terminate())
            return lab.wait()
