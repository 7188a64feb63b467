"""`postmortem lab`, driven in a real browser."""

import os
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

import postmortem as pm

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def notebook(browser, tmp_path_factory):
    """The broker's workbook, opened by the command and run from top to bottom."""
    home = tmp_path_factory.mktemp("lab")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (home / "lab/user-settings/@jupyterlab/notebook-extension").mkdir(parents=True)
    (
        home / "lab/user-settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    ).write_text('{"windowingMode": "none"}')
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--IdentityProvider.token=test",
    ]
    options += [
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [
        sys.executable,
        "-m",
        "postmortem",
        "lab",
        pm.sample("broker-timeouts"),
        "--workbook",
        "broker-timeouts",
        "--",
        *options,
    ]
    with subprocess.Popen(
        command, cwd=home, env=os.environ | {"JUPYTER_CONFIG_DIR": str(home)}
    ) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.2)
            page = browser.new_page(viewport={"width": 1300, "height": 2000})
            page.set_default_timeout(PATIENCE_MS)
            page.goto(
                f"http://127.0.0.1:{port}/lab/tree/{next(home.glob('*.ipynb')).name}?token=test"
            )
            page.wait_for_function(
                "() =>"
                " window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
                " === 'idle'"
            )
            page.evaluate("() => jupyterapp.commands.execute('notebook:run-all-cells')")
            expect(page.get_by_text("To make it again")).to_be_attached()
            yield page.locator(".jp-Notebook")
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_run_all_shows_the_cause_and_the_charts(notebook):
    expect(notebook.locator(".card.cause").first).to_contain_text(
        "ProducerRegistry.onClose holds a lock"
    )
    expect(notebook.locator(".js-plotly-plot .trace.bars").first).to_be_visible()
    assert notebook.locator(".js-plotly-plot").first.bounding_box()["height"] > 500
    expect(
        notebook.locator("[data-mime-type='application/vnd.jupyter.stderr']", has_text="Error")
    ).to_have_count(0)
    expect(notebook.locator(".modebar-btn[aria-label*=Share]")).to_have_count(0)


def test_moving_a_slider_changes_the_answer(notebook):
    answer = notebook.locator(".answer", has_text="At a utilisation of")
    expect(answer).to_contain_text("past the timeout")
    notebook.locator(".widget-slider", has_text="Arrivals a second").locator(".noUi-base").click(
        position={"x": 30, "y": 1}
    )
    expect(answer).to_contain_text("the queue stays short")


def test_filtering_logs_narrows_to_a_line_and_a_dataframe(notebook):
    explorer = notebook.locator(".pm-explorer")
    expect(explorer).to_contain_text("56,219 events selected")
    explorer.get_by_label("At least").select_option("WARN")
    explorer.get_by_label("Text").fill("type=close")
    explorer.get_by_label("Text").press("Enter")
    expect(explorer).to_contain_text("622 events selected")
    expect(explorer.locator("pre b")).to_contain_text("so drop this event")
    brush = explorer.locator(".pm-brush")
    brush.drag_to(brush, source_position={"x": 10, "y": 40}, target_position={"x": 100, "y": 40})
    expect(explorer.get_by_text("0 events selected", exact=True)).to_be_visible()
    brush.click()
    expect(explorer).to_contain_text("622 events selected")

    page = notebook.page
    notebook.locator(".jp-CodeCell .cm-content").last.fill(
        "print('rows:', len(explorer.selection)); diagnosis.findings[1]"
    )
    page.keyboard.press("Control+Enter")
    expect(notebook.locator(".jp-CodeCell").last).to_contain_text("rows: 622")
    expect(notebook.locator(".jp-CodeCell").last.locator(".card")).to_be_visible()


def test_clicking_the_flame_graph_zooms_it(notebook):
    graph = notebook.locator(".pm-flame")
    expect(graph.locator(".status")).to_contain_text("all: ")
    graph.locator("canvas").click(position={"x": 20, "y": 19 * 5 + 9})
    graph.locator("canvas").hover(
        position={"x": graph.bounding_box()["width"] - 30, "y": 19 * 5 + 9}
    )
    expect(graph.locator(".status")).to_contain_text("EntryIterator.next")


def test_a_section_with_no_evidence_takes_no_space_until_it_is_chosen(notebook):
    heading, cell = notebook.locator(".jp-MarkdownCell").last, notebook.locator(".jp-CodeCell").last
    cell.locator(".cm-content").fill("views.optional(views.waterfall(case))")
    notebook.page.keyboard.press("Control+Enter")
    expect(cell.get_by_text("This step needs")).to_be_visible()
    select = "index => { jupyterapp.shell.currentWidget.content.activeCellIndex = index }"
    notebook.page.evaluate(select, 0)
    expect(heading).to_have_css("height", "0px")
    expect(cell).to_have_css("height", "0px")
    notebook.page.evaluate(select, notebook.locator(".jp-Cell").count() - 2)
    expect(cell).not_to_have_css("height", "0px")
