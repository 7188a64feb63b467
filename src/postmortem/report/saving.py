"""Writing a report's files: whole, and never over anybody's work."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from postmortem import bundled
from postmortem.errors import InputError
from postmortem.report.workbooks import Notebook

_SEAL = re.compile(r"<!-- sha256 ([0-9a-f]{16}) -->\n")


def _digest(text: str) -> str:
    """Blind to line ends, which git may have changed."""
    return hashlib.sha256(text.replace("\r\n", "\n").encode("utf-8", "replace")).hexdigest()[:16]


def sealed(page: str) -> str:
    """With a last line by which a later edit shows."""
    return f"{page}<!-- sha256 {_digest(page)} -->\n"


def check_page(path: Path) -> None:
    if not path.exists() or not (text := path.read_text("utf-8", "replace")):
        return
    if bundled.OUTPUT_MARK not in text:
        raise InputError(f"{path}: is not a report of postmortem's, and will not be overwritten")
    if (seal := _SEAL.search(text)) and seal[1] != _digest(_SEAL.sub("", text)):
        raise InputError(f"{path}: has been edited, and will not be overwritten; choose another -o")


def _cells_digest(notebook: Notebook) -> str:
    """Of what people write. Opening, running and saving a notebook changes none of it."""
    cells = [
        ("".join(cell["source"]), cell["metadata"].get("tags", [])) for cell in notebook["cells"]
    ]
    return _digest(json.dumps(cells))


def sealed_notebook(notebook: Notebook) -> str:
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


def write_whole(files: Mapping[Path, str | bytes]) -> None:
    """Replace the files only once all are written, so that a full disk leaves the earlier ones."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in files}
    try:
        for path, data in files.items():
            try:
                path.parent.mkdir(exist_ok=True)
                drafts[path].write_bytes(
                    data if isinstance(data, bytes) else data.encode("utf-8", "replace")
                )
            except OSError as error:
                raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
