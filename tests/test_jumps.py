"""From a citation to its line, in JupyterLab as it is set up by default."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

from tests import writing
from tests.lab import opened

LOG = "".join(f"2026-03-04 09:15:{n:02} INFO served <b>page</b> {n + 1}\n" for n in range(60))


def write_notebook(path, file, line):
    """A citation at the top, and the explorer many screens below it."""
    citation = f'<code class="place" data-file="{file}" data-line="{line}">see here</code>'
    cells = [
        new_code_cell(f"from IPython.display import HTML\nHTML({citation!r})"),
        *(new_markdown_cell("More.\n\n" * 12) for _ in range(20)),
        new_code_cell(
            "import postmortem as pm\nfrom postmortem import views\n"
            f"views.optional(views.LogExplorer(pm.load({path.stem!r})))"
        ),
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(new_notebook(cells=cells, metadata=kernel), path)


@pytest.fixture
def lab(browser, tmp_path, write):
    write(LOG, "logs/app.log")
    write(writing.TOP, "host/top.txt")
    write_notebook(tmp_path / "logs.ipynb", "app.log", 40)
    write_notebook(tmp_path / "host.ipynb", "top.txt", 2)
    with opened(browser, tmp_path, "--workbook", "logs.ipynb", windowing=None) as lab:
        yield lab


def test_a_citation_leads_to_its_line_in_its_own_notebooks_explorer(lab, tmp_path):
    link, sought = lab.notebook.locator("code[role=link]"), lab.notebook.locator(".sought")
    lab.run_all()
    link.scroll_into_view_if_needed()
    link.press("Enter")
    expect(sought.locator("summary")).to_be_focused()
    expect(sought).to_be_in_viewport()
    expect(sought).to_contain_text("served <b>page</b> 40")

    lab.page.keyboard.press("Enter")
    expect(sought.locator("code")).to_have_text("app.log:40")
    lab.page.keyboard.press("Tab")
    lab.page.keyboard.type("The last page.\n")
    expect(sought).to_contain_text("Saved in")
    assert "The last page." in (tmp_path / "logs/incident.toml").read_text()
    lab.notebook.get_by_text("Return to the citation").click()
    expect(link).to_be_focused()

    lab.execute("docmanager:open", path="host.ipynb")
    expect(lab.notebook.locator(".pm-explorer")).to_have_count(0)
    lab.run_all()
    link.click()
    expect(sought.locator(".at")).to_have_text("2")
    expect(lab.page.locator(".problem:not(:empty)")).to_have_count(0)

    lab.page.evaluate("() => jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(link).to_have_count(0)
    expect(lab.page.locator("code[role=link]")).to_have_count(1)
