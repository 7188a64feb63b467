"""The user's own copy of a workbook: one for each evidence, found again however it is named."""

import hashlib
import hmac
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from nbformat.sign import NotebookNotary

from postmortem import bundled
from postmortem.errors import InputError
from postmortem.report import workbooks
from postmortem.report.workbooks import Notebook
from postmortem.writing import numbered, write_whole


def own_copy(
    workbook: str | None, evidence: Path | None, settings: Mapping[str, Any], folder: Path
) -> Path:
    """A copy that is there for this evidence is the user's work, and gets only the new settings.

    With no `workbook` named, that is the copy saved last.
    """
    source = workbooks.find(name := workbook or bundled.WORKBOOKS[0], settings)
    given = workbooks.evidence_parameters(evidence, settings)
    if name not in bundled.WORKBOOKS and not given:
        return source
    for path, copy in _copies(evidence, folder):
        fits = not workbook or _mark(copy)["copy_of"] == source.stem
        may_be_evidence = evidence and path.resolve().is_relative_to(evidence.resolve())
        if path.samefile(source) or (fits and (_is_sealed(copy, evidence) or not may_be_evidence)):
            _update(path, _adopted(copy, evidence, given.get("settings", {})))
            return path
    notebook = workbooks.read(source)
    workbooks.fill_in(notebook, workbooks.checked(notebook, name, given))
    notebook["metadata"]["postmortem"] = {"copy_of": source.stem, "seal": _seal(evidence)}
    write_whole({(path := _free_name(source, evidence, folder)): _spelt(notebook)})
    return path


def to_report(evidence: Path, folder: Path) -> Path | None:
    """The copy that was saved last. One that merely came with the evidence is never run."""
    copies = _copies(evidence, folder)
    return next((path for path, copy in copies if _is_sealed(copy, evidence)), None)


def _is_sealed(copy: Notebook, evidence: Path | None) -> bool:
    return hmac.compare_digest(str(_mark(copy).get("seal")).encode(), _seal(evidence).encode())


def _adopted(copy: Notebook, evidence: Path | None, settings: Mapping[str, Any]) -> Notebook:
    """Whoever made it, it is the user's once they open it to run it."""
    stated = workbooks.defaults(copy).get("settings") or {}
    if (merged := {**stated, **settings}) != stated:
        workbooks.fill_in(copy, {"settings": merged})
    copy["metadata"]["postmortem"]["seal"] = _seal(evidence)
    return copy


def _update(path: Path, copy: Notebook) -> None:
    """JupyterLab shows saved outputs in full only while the notebook's signature holds."""
    if copy == workbooks.read(path, with_outputs=True):
        return
    notary = NotebookNotary()
    was_trusted = notary.check_signature(nbformat.read(path, nbformat.NO_CONVERT))
    write_whole({path: _spelt(copy)})
    if was_trusted:
        notary.sign(nbformat.read(path, nbformat.NO_CONVERT))


def _copies(evidence: Path | None, folder: Path) -> Iterator[tuple[Path, Notebook]]:
    paths = filter(Path.is_file, folder.glob("*.ipynb"))
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime):
        with suppress(InputError):
            notebook = workbooks.read(path, with_outputs=True)
            if is_a_copy(notebook):
                named = workbooks.defaults(notebook).get("evidence")
                own = (folder / Path(str(named)).expanduser()).resolve() if named else None
                if own == (evidence and evidence.resolve()):
                    yield path, notebook


def is_a_copy(notebook: Notebook) -> bool:
    return "copy_of" in _mark(notebook)


def _mark(notebook: Notebook) -> Mapping[str, Any]:
    mark = notebook.get("metadata", {}).get("postmortem")
    return mark if isinstance(mark, dict) else {}


def _seal(evidence: Path | None) -> str:
    """Made with the secret by which Jupyter tells this account's notebooks from others'."""
    whose = str(evidence and evidence.resolve()).encode("utf-8", "replace")
    return hmac.new(NotebookNotary().secret, whose, hashlib.sha256).hexdigest()


def _free_name(source: Path, evidence: Path | None, folder: Path) -> Path:
    stem = f"{evidence.resolve().name}-{source.stem}" if evidence else source.stem
    return next(path for path in numbered(folder, stem, "ipynb") if not path.exists())


def _spelt(notebook: Notebook) -> str:
    return json.dumps(notebook, indent=1, ensure_ascii=False)
