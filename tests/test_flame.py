"""Flame graphs in a real browser."""

import postmortem as pm
from tests import writing


def test_the_flame_graph_zooms_searches_folds_and_inverts(browser, write, tmp_path):
    stacks = {
        "java.lang.Thread.run;shop.A.f;java.util.Map.get;java.util.Map.hash": 75,
        "java.lang.Thread.run;shop.B.g;shop.A.f": 25,
    }
    pm.flamegraph(pm.read_stacks(write(writing.folded(stacks)))).save(tmp_path / "flame.html")
    page = browser.new_page()
    page.goto((tmp_path / "flame.html").as_uri())

    def at(x, row):
        page.locator("canvas").hover(position={"x": x, "y": 19 * row + 9})
        return page.inner_text(".status")

    page.fill("[type=search]", "A.f")
    assert page.inner_text(".matched") == "Matched 100.0%"
    assert at(1200, 2) == "shop.B.g: 25 samples, 25.0%"
    page.locator("canvas").click(position={"x": 20, "y": 47})
    assert at(1200, 2).startswith("shop.A.f: 75")
    page.select_option("select", "callers")
    assert at(20, 1).startswith("shop.A.f: 100") and at(1200, 2).startswith("shop.B.g")
    page.select_option("select", "up")
    assert at(20, 1).startswith("java.util.Map.hash")
    page.check("[name=fold]")
    assert at(20, 1).startswith("java.util.Map.get")
