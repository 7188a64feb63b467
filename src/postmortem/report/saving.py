"""A report's files carry a checksum, so that none is written over anybody's work."""

import hashlib
import json
import re
from pathlib import Path

from postmortem import bundled
from postmortem.errors import InputError
from postmortem.report.workbooks import Notebook

_MARK = f"<!-- {bundled.OUTPUT_MARK} -->"
_CHECKSUM = re.compile(rf"(?<={_MARK})<!-- sha256 ([0-9a-f]{{16}}) -->")


def _digest(text: str) -> str:
    """Blind to line ends, which git may have changed."""
    return hashlib.sha256(text.replace("\r\n", "\n").encode("utf-8", "replace")).hexdigest()[:16]


def checksummed(page: str) -> str:
    """So that a later edit shows."""
    return page.replace(_MARK, f"{_MARK}<!-- sha256 {_digest(page)} -->", 1)


def check_page(path: Path) -> None:
    if not path.exists() or not (text := path.read_text("utf-8", "replace")):
        return
    if bundled.OUTPUT_MARK not in text:
        raise InputError(f"{path}: is not a report of postmortem's, and will not be overwritten")
    if (stated := _CHECKSUM.search(text)) and stated[1] != _digest(_CHECKSUM.sub("", text, 1)):
        raise InputError(f"{path}: has been edited, and will not be overwritten; choose another -o")


def _cells_digest(notebook: Notebook) -> str:
    """Of what people write. Opening, running and saving a notebook changes none of it."""
    cells = [
        ("".join(cell["source"]), cell["metadata"].get("tags", [])) for cell in notebook["cells"]
    ]
    return _digest(json.dumps(cells))


def checksummed_notebook(notebook: Notebook) -> str:
    mark = {"is": bundled.OUTPUT_MARK, "sha256": _cells_digest(notebook)}
    marked = notebook | {"metadata": notebook["metadata"] | {"postmortem": mark}}
    return json.dumps(marked, indent=1, sort_keys=True)


def notebook_beside(page: Path) -> Path:
    """Never over a notebook that somebody wrote, or has edited since we did."""
    path = page.with_suffix(".ipynb")
    while path.exists() and not _is_as_we_left_it(path):
        path = path.with_suffix(".executed.ipynb")
    return path


def _is_as_we_left_it(path: Path) -> bool:
    try:
        notebook = json.loads(path.read_bytes())
        return bool(notebook["metadata"]["postmortem"]["sha256"] == _cells_digest(notebook))
    except (ValueError, KeyError, TypeError):
        return False
