"""`postmortem lab`, driven in a real browser."""

import pytest
from playwright.sync_api import expect

import postmortem as pm
from tests.lab import opened


@pytest.fixture(scope="module")
def notebook(browser, tmp_path_factory):
    """The broker's workbook, opened by the command and run from top to bottom."""
    words = [pm.sample("broker-timeouts"), "--workbook", "broker-timeouts"]
    with opened(browser, tmp_path_factory.mktemp("lab"), *words) as lab:
        lab.run_all()
        expect(lab.page.get_by_text("To make it again")).to_be_attached()
        yield lab.notebook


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
    answer = notebook.locator(".pm-live .answer", has_text="At a utilisation of")
    expect(answer).to_contain_text("past the timeout")
    notebook.locator(".widget-slider", has_text="Arrivals a second").locator(".noUi-base").click(
        position={"x": 30, "y": 1}
    )
    expect(answer).to_contain_text("the queue stays short")


def test_filtering_logs_narrows_to_a_line_and_a_dataframe(notebook):
    explorer = notebook.locator(".pm-explorer")
    expect(explorer).to_contain_text("56,219 events selected")
    explorer.get_by_label("At least").select_option("WARN")
    explorer.get_by_label("Find").fill("type=close")
    explorer.get_by_label("Find").press("Enter")
    expect(explorer).to_contain_text("622 events selected")
    expect(explorer.locator("mark").first).to_have_text("type=CLOSE")
    brush = explorer.locator(".brush")
    brush.drag_to(brush, source_position={"x": 10, "y": 40}, target_position={"x": 100, "y": 40})
    expect(explorer.get_by_text("0 events selected", exact=True)).to_be_visible()
    expect(explorer.get_by_label("From")).not_to_have_value("")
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
