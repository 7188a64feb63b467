"""A few views as a report's page, without the wait for a workbook to run."""

from contextlib import contextmanager

from postmortem.report.export.html import to_html

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}
DESK = {"viewport": {"width": 1000, "height": 700}}


@contextmanager
def showing(browser, folder, *bundles, device=DESK):
    """It fails if the page asks for anything or complains. Below the views is room to scroll."""
    room = {"text/html": '<div style="height: 900px"></div>'}
    path = folder / "page.html"
    path.write_text(to_html([*bundles, room], path)[path], "utf-8")
    trouble = []
    with browser.new_page(**device) as page:
        page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))
        page.on("console", lambda said: said.type != "error" or trouble.append(said.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.goto(path.as_uri())
        yield page
    assert not trouble


def swipe_up(page, target):
    """With a finger, aslant, from the lowest part of the target that is in sight."""
    box, screen = target.bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, min(box["y"] + 0.7 * box["height"], 650)
    for step in range(10):
        finger = {"x": x + 4 * step, "y": y - 12 * step}
        kind = "touchMove" if step else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def on_paper(page, script):
    """What the script gives while the page is being printed."""
    page.evaluate(f"() => addEventListener('beforeprint', () => window.seen = ({script})())")
    page.pdf(format="Letter")
    return page.evaluate("() => window.seen")
