"""Run a workbook on evidence, and export it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from postmortem import bundled
from postmortem.errors import InputError
from postmortem.report import copies, saving, scratch, workbooks
from postmortem.report.export import html, markdown
from postmortem.report.export.contents import contents
from postmortem.writing import write_whole

_EXPORTS = {".html": html.to_html, ".htm": html.to_html, ".md": markdown.to_markdown}


def render(
    evidence: Path,
    output: Path,
    workbook: str = "triage",
    parameters: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    command: str = "",
) -> Path:
    """Write the report and, beside it, the executed notebook, whose path is returned."""
    source = workbooks.find(workbook, settings or {})
    notebook = workbooks.read(source)
    given = workbooks.evidence_parameters(evidence, settings or {})
    if "settings" in given:  # on top of those that a copy holds
        given["settings"] = (workbooks.defaults(notebook).get("settings") or {}) | given["settings"]
    values = workbooks.checked(notebook, workbook, {**(parameters or {}), **given})
    _check_output(output)

    from postmortem.report.execution import execute  # papermill is slow to import

    home = source.absolute().parent if source == Path(workbook) else Path.cwd()
    with scratch.folder() as (empty, environment):
        environment |= {bundled.REPORT_COMMAND: command, bundled.WORKBOOK_FOLDER: str(home)}
        starts_empty = workbook in bundled.WORKBOOKS or (
            copies.is_a_copy(notebook) and workbooks.is_within(evidence)
        )
        executed, masks = execute(
            notebook, values, environment, empty if starts_empty else Path.cwd()
        )
    _mask(executed, masks)
    files = _EXPORTS[output.suffix.lower()](contents(executed, home), output)
    beside = saving.notebook_beside(output)
    files[output] = saving.checksummed(str(files[output]))
    write_whole({beside: saving.checksummed_notebook(executed), **files})
    return beside


def _mask(executed: workbooks.Notebook, masks: list[str]) -> None:
    """People paste commands into their notes, and a path may hold a secret as its files do."""
    from postmortem.masking import mask_all, prose  # Polars is slow to import

    del executed["metadata"]["papermill"]  # it has the parameters, and the whole workbook, again
    for cell in executed["cells"]:
        if cell["cell_type"] != "code":
            cell["source"] = prose.mask_prose(cell["source"], masks)
        elif {"parameters", "injected-parameters"} & {*workbooks.tags(cell)}:
            (cell["source"],) = mask_all([cell["source"]], masks)


def demo(folder: Path) -> Path:
    """Render every sample, and an index page, whose path is returned."""
    reports = {}
    for name, workbook in bundled.SAMPLES.items():
        page = folder / f"{name}.html"
        executed = render(bundled.sample(name), page, workbook, command="postmortem demo")
        reports[page.name] = contents(workbooks.read(executed, with_outputs=True), folder)
    write_whole({folder / "index.html": html.index(reports)})
    return folder / "index.html"


def _check_output(output: Path) -> None:
    if output.is_dir() or output.suffix.lower() not in _EXPORTS:
        raise InputError(f"{output}: the report must be a file named .html or .md")
    saving.check_page(output)
    output.parent.mkdir(parents=True, exist_ok=True)
