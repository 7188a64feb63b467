"""Charts on a phone, on paper and in Markdown, and `df.plot()`."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import postmortem as pm
from postmortem import bundled, views
from postmortem.views import charts
from postmortem.views.charts import backend
from postmortem.views.wait_graph import wait_graph
from tests import writing
from tests.pages import DESK, PHONE, on_paper, showing, swipe_up

TIMES = pd.date_range("2026-03-04 09:00", periods=300, freq="s", tz="UTC")
LONG = "com.example.warehouse.ReplenishmentSchedulerFactory$Worker.awaitNextDelivery"

# The texts that leave their chart, and those that lie on another.
MISPLACED = """() => [...document.querySelectorAll('.chart')].flatMap((chart) => {
    const frame = chart.querySelector('.main-svg').getBoundingClientRect();
    const texts = [...chart.querySelectorAll('text')]
        .map((text) => [text.textContent, text.getBoundingClientRect()]).filter(([words]) => words);
    const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
    const across = (a, b) => shared(a, b, 'left', 'right');
    const down = (a, b) => shared(a, b, 'top', 'bottom');
    return texts.filter(([, box], index) =>
        across(box, frame) < box.width - 1 || down(box, frame) < box.height - 1
        || texts.slice(0, index).some(([, other]) => across(box, other) > 1 && down(box, other) > 3)
    ).map(([words]) => `${chart.layout.meta.chart}: ${words}`);
})"""


def panels(count, title="Requests"):
    lines = [charts.line(TIMES, range(300), name) for name in ("p50", "p99")]
    rows = [(f"{title} {number}", lines) for number in range(count)]
    return charts.panels("panels", rows, shapes=[charts.onset_at(TIMES[100])])


def waiters():
    names = [f"http-nio-8080-exec-{LONG[-n:]}" for n in (9, 12, 20, 30)]
    nodes = pd.DataFrame({"name": names, "family": names, "at": LONG})
    return wait_graph(nodes, pd.Series({1: 0, 2: 0, 3: 0}), "", "thread").parts()[0]


def row_of(y, x=TIMES, **more):
    chart = charts.panels("panels", [("Depth", [charts.lone_line(x, y, **more)])])
    return [cell.strip(" `") for cell in chart.markdown().splitlines()[2].split("|")[1:-1]]


@pytest.fixture
def plotted(monkeypatch):
    """`df.plot()` is ours, and this gives the output that showing its result makes."""
    shown = []
    monkeypatch.setattr(charts.Chart, "display", lambda chart: shown.append(chart.bundle()))

    def plotted(figure):
        figure._ipython_display_()
        return shown.pop()

    with pd.option_context("plotting.backend", backend.__name__):
        yield plotted


@pytest.mark.parametrize("device", [PHONE, DESK], ids=["phone", "desk"])
def test_no_label_is_cut_or_covered(device, browser, folder, tmp_path):
    callees = [f"{name}-reconciliation-service" for name in "tax fee loan card cash bond".split()]
    files = {f"{name}/app.log": writing.log([*writing.traffic()][:9]) for name in ["web", *callees]}
    case = pm.load(folder(files | {"incident.toml": f"[calls]\nweb = {callees}"}))
    table = pd.DataFrame({"baseline": [1, 2, 3], "incident": 4}, [LONG, LONG.lower(), "short"])
    curve = charts.line([1000, 300_000], [0.0001, 50], "a search for each row")
    drawn = [
        waiters(),
        charts.xy("curve", [curve], charts.log_axis("Rows"), charts.log_axis("Seconds")),
        views.service_map(case).parts()[0],
        charts.ranked("ranked", table, "% of the profile that is extra and beneath its changes"),
        panels(3, f"warehouse-7d97b69596-lmsfv: {LONG}"),
    ]
    with showing(browser, tmp_path, *(each.bundle() for each in drawn), device=device) as page:
        expect(page.locator(".chart .cartesianlayer")).to_have_count(len(drawn))
        assert page.evaluate(MISPLACED) == []
        assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
        assert on_paper(page, MISPLACED) == []


def test_on_a_phone_a_tap_gives_values_and_a_swipe_scrolls_the_page(browser, tmp_path):
    bars = charts.ranked("ranked", pd.DataFrame({"calls": [41] * 9}), "Calls")
    with showing(browser, tmp_path, bars.bundle(), device=PHONE) as page:
        box = page.locator(".point").first.bounding_box()
        # The headless shell keeps a mouse, which no phone has, and moves it off after a tap.
        page.evaluate("() => addEventListener('mouseout', (e) => e.stopPropagation(), true)")
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(page.locator(".hoverlayer")).to_contain_text("41")
        swipe_up(page, page.locator(".chart"))
        page.wait_for_function("() => scrollY > 50")
        assert page.locator(".chart").evaluate("chart => chart.layout.xaxis.autorange")


def test_a_chart_taller_than_a_page_is_printed_on_one(browser, tmp_path):
    script = "() => document.querySelector('.chart').layout"
    with showing(browser, tmp_path, panels(14).bundle(), device=PHONE) as page:
        layout = on_paper(page, script)
        assert layout["height"] / layout["width"] < 900 / 710  # the room on Letter, the shorter
        assert on_paper(page, MISPLACED) == []
        assert page.evaluate(script)["width"] < 375


def test_only_the_details_that_ask_for_it_are_opened_on_paper(browser, tmp_path):
    html = {"text/html": "<details data-print>proof</details><details>hashes</details>"}
    script = "() => [...document.querySelectorAll('main details[open]')].map(d => d.textContent)"
    with showing(browser, tmp_path, html) as page:
        assert on_paper(page, script) == ["proof"]
        assert page.evaluate(script) == []


def test_a_pinned_view_and_the_readers_own_outlast_a_redraw(browser, tmp_path):
    bundle, window = panels(1).bundle(), ["2026-03-04 09:01", "2026-03-04 09:02"]
    bundle[bundled.PLOTLY_TYPE]["layout"]["xaxis"] |= {"range": window, "autorange": False}
    bundle[bundled.PLOTLY_TYPE]["data"][0]["visible"] = "legendonly"
    script = """() => {
        const { layout, data } = document.querySelector('.chart');
        return [layout.xaxis.range, layout.yaxis.range, data[0].visible];
    }"""
    with showing(browser, tmp_path, bundle, device=PHONE) as page:
        page.locator(".chart").evaluate("chart => Plotly.relayout(chart, 'yaxis.range', [5, 9])")
        assert page.evaluate(script) == on_paper(page, script) == [window, [5, 9], "legendonly"]


def test_markdown_tells_the_span_the_least_the_most_a_spike_and_a_dip():
    y = np.full(300, 40.0)
    y[[55, 255]] = 70, 0
    assert row_of(y) == ["Depth", "0", "70", "▅" * 5 + "█" + "▅" * 19 + "▁" + "▅" * 4]
    assert "| 2026-03-04 09:00:00 to 09:04:59 UTC |" in panels(1).markdown()


def test_missing_samples_are_a_gap_and_rare_ones_are_not():
    with_gap = "█" * 10 + "·" * 10 + "█" * 10
    assert row_of([1] * 100 + [None] * 100 + [1] * 100)[-1] == with_gap
    assert row_of([1] * 200, TIMES.delete(range(100, 200)))[-1] == with_gap
    assert row_of([1] * 4, TIMES[::99])[-1] == "█" * 30
    assert row_of([1, 1], TIMES[::299], mode="markers")[-1] == "█" + "·" * 28 + "█"


def test_markdown_copes_with_one_sample_and_with_none():
    assert row_of([2_345_678], TIMES[:1])[1:] == ["2.35 million"] * 2 + ["█" + "·" * 29]
    assert charts.panels("panels", [("Depth", [charts.lone_line([], [])])]).markdown() == ""


def test_markdown_has_the_figures_of_bars_and_of_waits_and_no_word_of_other_pictures():
    ranked = charts.ranked("time by class", pd.DataFrame({"s": [1.5]}, ["a|__init__"]), "Seconds")
    assert ranked.markdown().splitlines()[::2] == [
        "| Time by class | Seconds |",
        r"| a\|\_\_init\_\_ | 1.5 |",
    ]
    assert waiters().markdown().count("| http-nio-8080-exec-tDelivery |") == 3
    assert charts.xy("a curve", [], charts.axis(), charts.axis()).markdown() == ""


def test_plotly_is_not_imported_until_the_first_plot():
    script = (
        "import sys, pandas; from postmortem.views import charts;"
        "sys.modules['matplotlib'] = None; charts.plot_with_plotly();"
        "assert 'plotly' not in sys.modules; print(pandas.Series([1, 2]).plot().data[0].type)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "scatter\n"


@pytest.mark.parametrize(("chosen", "has_matplotlib"), [("plotly", False), ("matplotlib", True)])
def test_a_backend_that_works_is_left_alone(chosen, has_matplotlib, monkeypatch):
    monkeypatch.setattr(backend, "find_spec", lambda name: has_matplotlib)
    with pd.option_context("plotting.backend", chosen):
        charts.plot_with_plotly()
        assert pd.get_option("plotting.backend") == chosen


@pytest.mark.parametrize(
    "plot",
    [
        lambda frame: frame.plot(figsize=(9, 3), logy=True, xlabel="When", legend=False, grid=True),
        lambda frame: frame.plot(subplots=True),
        lambda frame: (1 / frame).plot().add_scatter(y=[1, 2]),
        lambda frame: frame.plot.area(),
        lambda frame: frame.plot.scatter("a", "b"),
        lambda frame: frame.head().plot.bar(stacked=True),
        lambda frame: frame.value_counts().head().plot.barh(),
        lambda frame: frame.resample("min").agg(["min", "max"]).plot(),
        lambda frame: frame.plot.box(),
        lambda frame: frame.boxplot("a"),
        lambda frame: frame.hist(),
        lambda frame: frame["a"].hist(bins=5),
        lambda frame: frame["a"].plot.hist(bins=5),
        lambda frame: frame["a"].rename(None).plot().update_layout(height=200),
    ],
)
def test_the_usual_plots_are_small_and_offer_no_upload(plot, plotted):
    bundle = plotted(plot(pd.DataFrame({"a": range(300), "b": 2.5}, TIMES)))
    figure = bundle[bundled.PLOTLY_TYPE]
    assert figure["data"] and figure["config"]["showSendToCloud"] is False
    assert len(json.dumps(bundle)) < 50_000


def test_a_plot_draws_in_the_report_and_its_text_stays_text(plotted, browser, tmp_path):
    planted = '<a href="x">a&amp;b</a>'
    lines = plotted(pd.DataFrame({planted: range(2000)}).plot())
    bars = plotted(pd.Series([1], [planted]).plot.barh())
    with showing(browser, tmp_path, lines, bars) as page:
        expect(page.locator(".chart .trace")).to_have_count(2)
        assert page.locator(".legendtext").first.text_content() == planted
        assert page.locator(".ytick").last.text_content() == planted
        assert not page.locator(".chart svg a, .modebar-btn[aria-label*=Share]").count()
    assert "| 0 | 1,999 | `▁" in lines[bundled.MARKDOWN_TYPE]
