"""From an analyst's clicks in JupyterLab to the report that is sent."""

import base64
import subprocess
import sys
import tomllib

import pytest
from playwright.sync_api import expect

from tests import lab as jupyter
from tests import writing

LOG = writing.log(
    [
        *writing.traffic(),
        *writing.failures(30, 60, "No price for the item"),
        *writing.failures(35, 60, "java.io.IOException: No space left on device"),
    ]
)
SELECTED = LOG.count("200 8ms")
PASTE = """async (cell) => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 7, height: 7 });
  const blob = await new Promise((done) => canvas.toBlob(done));
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([blob], "image.png", { type: "image/png" }));
  cell.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""
TYPED = {
    "reason": "Only the scratch disk was full.",
    "cause": "The price feed sent an empty file",
    "entry": "Paged by the checkout alarm",
    "action": "Refuse an empty feed",
    "chart": "Errors begin here.",
    "line": "The first of them.",
    "lesson": "Alert on the feed's size.",
    "note": "The night shift saw this first.",
}


def submit(desk, tab, button, **fields):
    desk.get_by_role("tab", name=tab).click()
    for label, words in fields.items():
        desk.get_by_label(label.replace("_", " ")).locator("visible=true").first.fill(words)
    desk.get_by_role("button", name=button).click()


def decide(notebook):
    desk, cause = notebook.locator(".pm-desk"), notebook.locator(".card.cause")
    expect(cause.first).to_contain_text("No space left")
    submit(desk, "Cause", "Dismiss")
    expect(desk).to_contain_text("fill in “Reason” first")
    submit(desk, "Cause", "Dismiss", Reason=TYPED["reason"])
    expect(cause.last).to_contain_text("No price for the item")
    submit(desk, "Cause", "Confirm as the cause")
    expect(cause.first).to_contain_text("confirmed by the analyst")
    submit(desk, "Cause", "Save as the cause", Own_cause=TYPED["cause"])
    expect(cause.last).to_contain_text(TYPED["cause"])

    desk.get_by_role("tab", name="Timeline").click()
    desk.get_by_label("Marks").select_option("detected")
    submit(desk, "Timeline", "Add to the timeline", Time="9:16", What=TYPED["entry"])
    expect(notebook.get_by_text("30 s, from 09:15:30 UTC")).to_be_attached()
    submit(desk, "Actions", "Add the action", Due="2026-03-11", Who="feeds", What=TYPED["action"])
    submit(desk, "Notes", "Save the notes", Severity="SEV-2", Lessons=TYPED["lesson"])
    expect(notebook.locator(".byline")).to_contain_text("SEV-2")


def pin_a_chart(notebook):
    chart = notebook.locator(".js-plotly-plot").first
    chart.scroll_into_view_if_needed()
    area = chart.locator(".nsewdrag").first.bounding_box()
    mouse, middle = notebook.page.mouse, area["y"] + area["height"] / 2
    mouse.move(area["x"] + area["width"] * 0.4, middle)
    mouse.down()
    mouse.move(area["x"] + area["width"] * 0.7, middle, steps=5)
    mouse.up()
    chart.get_by_role("button", name="Pin this view").click()
    notebook.page.keyboard.type(TYPED["chart"] + "\n")
    expect(chart).to_contain_text("Saved in")


def pin_a_line(notebook):
    explorer = notebook.locator(".pm-explorer")
    symptom = notebook.locator(".card.symptom .line").first
    symptom.locator("summary").click()
    symptom.locator(".place").first.click()
    explorer.locator(".sought summary").click()
    explorer.get_by_label("Note").locator("visible=true").fill(TYPED["line"])
    explorer.get_by_role("button", name="Pin this line").locator("visible=true").click()
    expect(notebook.locator(".card", has_text="Pinned by the analyst")).to_be_attached()
    explorer.get_by_role("button", name="Clear filters").click()
    explorer.get_by_label("Find").fill("200 [89]ms")
    explorer.get_by_label("Regular expressions").check()
    expect(explorer).to_contain_text(f"{SELECTED} events selected")
    notebook.get_by_role("button", name="Keep for the report").click()
    expect(notebook.get_by_role("button", name="Keep for the report")).to_be_disabled()


def note(notebook):
    cell = notebook.locator(".jp-MarkdownCell", has_text="What happened when?")
    cell.locator("h2").dblclick()
    cell.locator(".cm-content").click()
    notebook.page.keyboard.press("Control+End")
    notebook.page.keyboard.type(f" {TYPED['note']} password=hunter2 ")
    cell.locator(".cm-content").evaluate(PASTE)
    expect(cell).to_contain_text("attachment:")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "outage/web").mkdir(parents=True)
    (home / "outage/web/app.log").write_text(LOG)
    return home


def test_what_is_done_in_lab_outlives_a_restart_and_reaches_the_report(browser, home):
    with jupyter.opened(browser, home, "outage") as lab:
        lab.run_all()
        for step in (decide, pin_a_chart, pin_a_line, note):
            step(lab.notebook)
        lab.execute("docmanager:save")

    with jupyter.opened(browser, home, f"../{home.name}/outage", "--tz", "UTC") as lab:
        expect(lab.notebook.locator(".card.cause").first).to_contain_text(TYPED["cause"])
        expect(lab.notebook.get_by_text("model not found").first).to_be_attached()
        expect(lab.notebook.get_by_text("model not found").locator("visible=true")).to_have_count(0)
        lab.run_all()
        expect(lab.notebook.locator(".pm-desk")).to_contain_text(f"Cause: {TYPED['cause']}")

    for name in ("report.html", "report.md"):
        command = [sys.executable, "-m", "postmortem", "report", "outage", "-o", name]
        subprocess.run(command, cwd=home, check=True)
    page = browser.new_page()
    page.goto((home / "report.html").as_uri())
    for text in (page.inner_text("main"), (home / "report.md").read_text("utf-8")):
        assert not [words for words in (*TYPED.values(), "SEV-2") if words not in text]
        assert "hunter2" not in text and "Analysis said" in text and "No space left" in text
        assert f"{SELECTED} events" in text and "200 8ms" in text and "200 5ms" not in text

    assert {each.name for each in (home / "outage").rglob("*.*")} == {"app.log", "incident.toml"}
    pins = tomllib.loads((home / "outage/incident.toml").read_text("utf-8"))["pins"]
    page.wait_for_function("() => document.querySelectorAll('.js-plotly-plot')[1]")
    drawn = page.evaluate(
        "() => document.querySelectorAll('.js-plotly-plot')[1].layout.xaxis.range"
    )
    assert drawn == pins[0]["ranges"]["xaxis"]
    (picture,) = (home / "report-images").iterdir()
    assert base64.b64encode(picture.read_bytes()).decode() in page.get_attribute("main img", "src")
