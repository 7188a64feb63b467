"""What a report costs beyond starting a kernel and exporting a notebook at all."""

import sys
from collections.abc import Iterator
from pathlib import Path

import nbformat

from benchmarks.speed.measuring import POSTMORTEM, Row, best_of, run
from postmortem import bundled


def samples(folder: Path) -> Iterator[Row]:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    empty = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell()], metadata={"kernelspec": kernel}
    )
    nbformat.write(empty, folder / "empty.ipynb")

    def nothing() -> None:
        run(sys.executable, "-m", "papermill", "empty.ipynb", "out.ipynb", cwd=folder)
        run(sys.executable, "-m", "nbconvert", "--to", "html", "out.ipynb", cwd=folder)

    peer_s, _ = best_of(3, nothing)
    for case in bundled.CASES:
        command = [*POSTMORTEM, "report", bundled.sample(case)]
        ours_s = min(run(*command, cwd=folder).seconds for _ in range(3))
        peer = f"papermill and nbconvert on an empty notebook, {peer_s:.1f} s"
        yield Row(
            f"`report` on `{case}`",
            f"{ours_s:.1f} s",
            peer,
            f"{ours_s / peer_s:.1f}× as long",
            "at most 2×",
        )
