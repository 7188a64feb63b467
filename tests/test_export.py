"""From an executed notebook to a report: what is kept, and in which order."""

import base64
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from postmortem import bundled
from postmortem.evidence.settings.review import Pin
from postmortem.report import workbooks
from postmortem.report.export import html, markdown
from postmortem.report.export.contents import contents
from postmortem.views import charts
from postmortem.views.blocks import Answer, Heading, Hint, Missing, Nothing, Part, Title
from postmortem.views.narrative.pins import PinnedChart

PICTURE = base64.b64encode(b"\x89PNG and so on").decode()
INTRO, HARM = (
    cell["source"]
    for cell in workbooks.read(bundled.workbook("triage"))["cells"][:4]
    if cell["cell_type"] == "markdown"
)


def prose(source, *tags, **more):
    return new_markdown_cell(source, metadata={"tags": list(tags)}, **more)


def shows(*blocks):
    return new_code_cell(outputs=[new_output("display_data", each.bundle()) for each in blocks])


@pytest.fixture
def told(tmp_path):
    return lambda *cells: contents(nbformat.v4.new_notebook(cells=list(cells)), tmp_path)


@pytest.fixture
def page(told, tmp_path):
    def page(*cells):
        text = markdown.to_markdown(told(*cells), tmp_path / "r.md")[tmp_path / "r.md"]
        return text.strip().split("\n\n")[1:]

    return page


def test_the_answer_comes_first_and_prose_stays_with_its_section(page):
    assert page(
        shows(Title("Outage")),
        prose("## Where?"),
        shows(Answer("There.")),
        prose("## Actions"),
        shows(Part("actions"), Answer("Mend it.")),
        prose("## Thanks\nTo all."),
        prose("## When?"),
        shows(Part("timeline"), Answer("Then.")),
    ) == [
        *("# Outage", "## When?", "Then.", "## Actions", "Mend it.", "## Thanks\nTo all."),
        *("## Where?", "There."),
    ]


def test_a_section_with_nothing_to_tell_is_left_out(page):
    lacks = shows(Missing("a profile", "py-spy"))
    assert page(
        *(prose("## A", "optional"), lacks),
        *(prose("## B"), shows(Nothing("Nothing."), Hint("Click."))),
        *(prose("## C"), shows(Part("actions"), Nothing("None."), Heading("Lessons"))),
        *(prose("## D"), lacks),
    ) == ["## Lessons", "## D", "This step needs a profile. To capture: py-spy"]


def test_notes_typed_among_the_teaching_are_kept_and_the_teaching_is_not(page):
    assert page(
        prose(f"{INTRO}\n\nSeen by the night shift."),
        shows(Title("Outage")),
        prose(f"{HARM} Only the EU was hit.", "optional"),
        shows(Missing("an access log", "cp")),
        prose("Not for the report.", "workbook-only"),
    ) == ["# Outage", "Seen by the night shift.", HARM.splitlines()[0], "Only the EU was hit."]


def test_pictures_reach_both_forms(told, write, tmp_path):
    write(b"a picture on disk", "my shot.png")
    pasted = {"image.png": {"image/png": PICTURE}}
    bundles = told(prose("![a](attachment:image.png) ![b](my%20shot.png)", attachments=pasted))
    (page,) = html.to_html(bundles, tmp_path / "r.html").values()
    assert page.count('<img src="data:image/png;base64,') == 2 and PICTURE in page
    files = markdown.to_markdown(bundles, tmp_path / "r.md")
    linked = re.findall(r"\]\((.*?)\)", files[tmp_path / "r.md"])
    assert [files[tmp_path / each] for each in linked] == [
        b"\x89PNG and so on",
        b"a picture on disk",
    ]


def test_a_pinned_chart_is_drawn_again_as_it_was_pinned(told):
    lines = [charts.line([1, 9], [1, 2], name) for name in ("p50", "p99")]
    chart = charts.xy("latency", lines, charts.axis(), charts.axis())
    pins = Pin(chart="latency", ranges={"xaxis": [2, 3]}, hidden=["p50"]), Pin(chart="gone")
    _, pinned, _, lost, whole = told(shows(*map(PinnedChart, pins), chart))
    figure = pinned[bundled.PLOTLY_TYPE]
    assert figure["layout"]["xaxis"]["range"] == [2, 3]
    assert [each.get("visible") for each in figure["data"]] == ["legendonly", None]
    assert "range" not in whole[bundled.PLOTLY_TYPE]["layout"]["xaxis"]
    assert "no longer matches" in lost["text/markdown"]


def test_markdown_has_the_figures_of_a_pinned_range(page):
    chart = charts.panels("load", [("Rate", [charts.lone_line([1, 2, 3, 4], [9, 5, 6, 70])])], "s")
    pinned, whole = page(shows(PinnedChart(Pin(chart="load", ranges={"xaxis": [2, 3]})), chart))[1:]
    assert "| Rate | 5 | 6 |" in pinned and "| Rate | 5 | 70 |" in whole


def test_a_pin_is_never_given_another_chart(page):
    one, other = (charts.xy("a", [charts.line([1], [y], "")], {}, {}) for y in (1, 2))
    assert "Several charts" in page(shows(PinnedChart(Pin(chart="a")), one, other))[-1]
