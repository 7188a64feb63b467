"""Reports in a real browser."""

import select
import socket

import nbformat
import pytest
from markdown_it import MarkdownIt

from postmortem import bundled, report
from tests import writing


@pytest.fixture
def listener():
    """Where planted markup points. Nothing may connect to it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"
        waiting, _, _ = select.select([server], [], [], 0)
        assert not waiting


def opened(browser, path, **options):
    """The page, and a list of everything that it requested or complained of."""
    page, trouble = browser.new_page(**options), []
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.on("console", lambda message: message.type != "error" or trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.goto(path.as_uri())
    page.wait_for_function(
        "() => [...document.querySelectorAll('.chart')].every(chart =>"
        " chart.querySelector('.trace'))"
    )
    return page, trouble


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return report.demo(tmp_path_factory.mktemp("demo")).parent


@pytest.mark.parametrize("case", bundled.SAMPLES)
def test_a_demo_report_draws_offline_and_fits_a_phone_and_a_first_screen(case, browser, demo):
    page, trouble = opened(browser, demo / f"{case}.html", viewport={"width": 375, "height": 700})
    assert page.locator(".chart .main-svg").count() >= 5
    assert page.evaluate("() => document.documentElement.scrollWidth") == 375
    assert not [
        title
        for title in page.locator(".modebar-btn").evaluate_all("all => all.map(b => b.ariaLabel)")
        if "Share" in title
    ]
    page.set_viewport_size({"width": 1280, "height": 900})
    card, fix = page.locator(".cause").first, page.locator("dt:text-is('Fix') + dd").bounding_box()
    assert fix["y"] + fix["height"] <= 900
    assert card.locator("pre").first.is_visible() and "Next step" in card.inner_text()
    card.locator("summary").first.click()
    assert card.locator("details pre").first.is_visible()
    assert not trouble and (demo / f"{case}.html").stat().st_size < 8e6
    page.close()


def test_the_index_leads_to_each_report(browser, demo):
    page, trouble = opened(browser, demo / "index.html")
    assert [link.get_attribute("href") for link in page.locator("a").all()] == [
        f"{case}.html" for case in bundled.SAMPLES
    ]
    assert not trouble


def test_a_planted_secret_and_script_reach_no_output_as_such(browser, listener, folder, tmp_path):
    script = (
        f"<script>window.planted=1</script><img src=http://{listener}/x onerror=window.planted=1>"
    )
    planted = f"{script} [x](http://{listener}) password=hunter2"
    waiter = ["shop.Rates.get", "- waiting to lock <0x1> (a shop.Rates)"]
    evidence = folder(
        {
            "<b>a.log": writing.log(
                [*writing.traffic(), *writing.failures(30, 60, f"Failed {planted}\n```\n{planted}")]
            ),
            "cpu": writing.folded({f"shop.A.f;{planted}": 90}),
            "m.csv": f"time,errors {planted}\n"
            + "".join(f"{1772615700 + n},{n // 30 * 99}\n" for n in range(60)),
            "jstack": writing.dump(
                writing.thread(
                    planted, "RUNNABLE", "shop.Rates.reload", "- locked <0x1> (a shop.Rates)"
                ),
                *[writing.thread("w", "BLOCKED", *waiter)] * 7,
            ),
            "incident.toml": f"title = '{script}'",
        }
    )
    for name in ("report.md", "report.html"):
        notebook = report.render(evidence, tmp_path / name)
        assert "hunter2" not in (tmp_path / name).read_text("utf-8") + notebook.read_text("utf-8")
    page, trouble = opened(browser, tmp_path / "report.html")
    assert page.title() == page.inner_text("h1") == script
    assert (
        not page.evaluate("() => window.planted")
        and not page.locator("main img, main a[href^=http]").count()
        and not trouble
    )
    outputs = [
        output for cell in nbformat.read(notebook, 4).cells for output in cell.get("outputs", ())
    ]
    assert "<script" not in "".join(
        output.get("data", {}).get("text/html", "") for output in outputs
    )
    as_a_wiki_shows_it = (
        MarkdownIt("commonmark").enable("table").render((tmp_path / "report.md").read_text("utf-8"))
    )
    assert "&lt;script&gt;" in as_a_wiki_shows_it and not any(
        tag in as_a_wiki_shows_it for tag in ("<script", "<img", "<a ", "<b>")
    )
