"""JupyterLab, opened on a workbook."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from postmortem.report import scratch


def launch(notebook: Path, arguments: Sequence[str], is_in_the_evidence: bool) -> int:
    """Run JupyterLab until it is closed, with this interpreter as its `python3` kernel."""
    start = ["-m", "ipykernel_launcher", "-f", "{connection_file}"]
    if is_in_the_evidence:
        start = ["-P", *start, "--InteractiveShellApp.ignore_cwd=True"]
    kernel = {
        "argv": [sys.executable, *start],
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
