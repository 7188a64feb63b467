"""Run a workbook on evidence, and export it."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from postmortem import bundled
from postmortem.errors import InputError
from postmortem.report import export, scratch, workbooks

_EXPORTS = {".html": export.to_html, ".htm": export.to_html, ".md": export.to_markdown}


def evidence_parameters(evidence: Path | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Absolute paths, since a kernel has a working folder of its own."""
    for path in filter(None, [evidence, settings.get("config"), *(settings.get("plugins") or ())]):
        if not Path(path).exists():
            raise InputError(f"{path}: no such file or folder")
    stated = {key: _absolute(value) for key, value in settings.items() if value}
    return ({"evidence": str(evidence.absolute())} if evidence else {}) | (
        {"settings": stated} if stated else {}
    )


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_absolute, value))
    return str(value.absolute()) if isinstance(value, Path) else value


def render(
    evidence: Path,
    output: Path,
    workbook: str = "triage",
    parameters: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    command: str = "",
) -> Path:
    """Write the report and, beside it, the executed notebook, whose path is returned."""
    notebook = workbooks.read(workbooks.find(workbook, settings or {}))
    values = workbooks.checked(
        notebook, workbook, {**(parameters or {}), **evidence_parameters(evidence, settings or {})}
    )
    _check_output(output)

    from postmortem.report.execution import execute  # papermill is slow to import

    with scratch.folder() as (empty, environment):
        # Python imports from its working folder, and the current one may be the evidence.
        folder = empty if workbook in bundled.WORKBOOKS else Path.cwd()
        executed = execute(
            notebook, values, environment | {bundled.REPORT_COMMAND: command}, folder
        )
    _mask_parameters(executed)
    executed["metadata"]["postmortem"] = bundled.OUTPUT_MARK
    beside = _notebook_beside(output)
    write_whole(
        {
            beside: json.dumps(executed, indent=1, sort_keys=True),
            output: _EXPORTS[output.suffix.lower()](executed),
        }
    )
    return beside


def _mask_parameters(executed: workbooks.Notebook) -> None:
    """papermill records them twice, and the evidence's path may hold a secret as its files do."""
    from postmortem import masking  # Polars is slow to import

    del executed["metadata"]["papermill"]["parameters"]
    for cell in executed["cells"]:
        if "injected-parameters" in workbooks.tags(cell):
            (cell["source"],) = masking.mask_all([cell["source"]])


def demo(folder: Path) -> Path:
    """Render every sample, and an index page, whose path is returned."""
    reports = {name: folder / f"{name}.html" for name in bundled.SAMPLES}
    for name, output in reports.items():
        render(bundled.sample(name), output, bundled.SAMPLES[name], command="postmortem demo")
    index = folder / "index.html"
    write_whole(
        {
            index: export.index_html(
                [(path.name, path.read_text("utf-8")) for path in reports.values()]
            )
        }
    )
    return index


def _is_ours(path: Path) -> bool:
    return bundled.OUTPUT_MARK.encode() in path.read_bytes()


def _check_output(output: Path) -> None:
    if output.is_dir() or output.suffix.lower() not in _EXPORTS:
        raise InputError(f"{output}: the report must be a file named .html or .md")
    if output.exists() and output.stat().st_size and not _is_ours(output):
        raise InputError(f"{output}: is not a report of postmortem's, and will not be overwritten")
    output.parent.mkdir(parents=True, exist_ok=True)


def _notebook_beside(output: Path) -> Path:
    """Never over a notebook that somebody wrote."""
    path = output.with_suffix(".ipynb")
    while path.exists() and not _is_ours(path):
        path = path.with_suffix(".executed.ipynb")
    return path


def write_whole(texts: Mapping[Path, str]) -> None:
    """Replace the files only once all are written, so that a full disk leaves the earlier ones."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in texts}
    try:
        for path, text in texts.items():
            try:
                drafts[path].write_bytes(text.encode("utf-8", "replace"))
            except OSError as error:
                raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
