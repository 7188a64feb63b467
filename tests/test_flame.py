"""Flame graphs in a real browser."""

import tomllib

import nbformat
import pytest
from playwright.sync_api import expect

import postmortem as pm
from postmortem.views.widgets import saving
from tests import lab, writing
from tests.pages import DESK, PHONE, on_paper, showing, swipe_up

STACKS = {
    "java.lang.Thread.run;shop.A.f;java.util.Map.get;java.util.Map.hash": 75,
    "java.lang.Thread.run;shop.B.g;shop.A.f": 25,
}
DEEP = {";".join(f"step{depth}" for depth in range(60)): 10}


@pytest.fixture
def stacks(write):
    return lambda counts: pm.read_stacks(write(writing.folded(counts)))


@pytest.fixture
def shown(browser, tmp_path):
    return lambda graph, device=DESK: showing(
        browser, tmp_path, graph.static().bundle(), device=device
    )


def at(page, x, row):
    page.locator("canvas").hover(position={"x": x, "y": 19 * row + 9})
    return page.inner_text(".status")


def after(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return page.inner_text(".status")


def colour_at(page, x, row):
    return page.locator("canvas").evaluate(
        "(canvas, [x, y]) => canvas.getContext('2d').getImageData(x, y, 1, 1).data.slice(0, 3)"
        ".join(', ')",
        [x, 19 * row + 2],
    )


def colour_for(page, words):
    entry = page.locator(".colours").get_by_text(words, exact=True)
    return entry.evaluate("entry => getComputedStyle(entry).backgroundColor")[4:-1]


def test_a_saved_graph_zooms_searches_folds_and_inverts(browser, stacks, tmp_path):
    title = "</title><b>CPU</b></script>"
    pm.flamegraph(stacks(STACKS), title=title).save(tmp_path / "flame.html")
    page = browser.new_page()
    page.goto((tmp_path / "flame.html").as_uri())
    assert page.title() == page.inner_text(".title") == title
    page.fill("[type=search]", "A.f")
    assert page.inner_text(".matched") == "Matched 100.0%"
    assert at(page, 1200, 2) == "shop.B.g: 25 samples, 25.0%"
    page.locator("canvas").click(position={"x": 20, "y": 47})
    assert at(page, 1200, 2).startswith("shop.A.f: 75")
    page.select_option("select", "callers")
    assert at(page, 20, 1).startswith("shop.A.f: 100") and at(page, 1200, 2).startswith("shop.B.g")
    assert page.inner_text(".key") == "The callers of A.f are below it."
    page.select_option("select", "up")
    assert at(page, 20, 1).startswith("java.util.Map.hash")
    assert page.inner_text(".key").endswith("their callers below them.")
    page.check("[name=fold]")
    assert at(page, 20, 1).startswith("java.util.Map.get")


def test_the_keyboard_moves_zooms_searches_and_resets(shown, stacks):
    with shown(pm.flamegraph(stacks(STACKS))) as page:
        page.locator(".pm-flame button").focus()
        assert after(page, "Tab", "ArrowDown", "ArrowDown").startswith("shop.A.f: 75")
        assert after(page, "ArrowRight", "ArrowRight").startswith("shop.B.g")
        assert after(page, "Enter", "ArrowLeft").startswith("shop.B.g")  # it fills the row
        assert after(page, "ArrowUp").startswith("java.lang.Thread.run")
        assert after(page, "Escape").startswith("all: ")
        assert after(page, "/", *"hash", "Enter").startswith("java.util.Map.hash")
        assert page.input_value("[type=search]") == "hash"
        assert page.get_attribute(".status", "aria-live") == "polite"


@pytest.mark.parametrize("sought", ["java/util/Map.hash", "java.util.map.hash"])
def test_a_search_marks_the_frame_that_holds_a_folded_match(sought, shown, stacks):
    with shown(pm.flamegraph(stacks(STACKS))) as page:
        page.check("[name=fold]")
        page.fill("[type=search]", sought)
        assert page.inner_text(".matched") == "Matched 75.0%"
        assert at(page, 20, 2) == "java.util.Map.get: 75 samples, 75.0%, holds a folded match"
        marked = colour_for(page, "holds a folded match")
        assert colour_at(page, 20, 2) == marked != colour_at(page, 20, 1)


def test_the_scale_has_the_colours_of_the_frames(shown, stacks):
    now = stacks({"shop.A.same": 600, "shop.A.twice": 300, "shop.A.added": 100})
    graph = pm.flamegraph(now, stacks({"shop.A.same": 600, "shop.A.twice": 150}))
    with shown(graph) as page:
        drawn = [colour_at(page, x, 1) for x in (20, 600, 850)]
        assert drawn == [colour_for(page, words) for words in ("same", "2×", "new")]


def test_a_deep_graph_is_printed_whole(shown, stacks):
    script = """() => {
        const canvas = document.querySelector('canvas'), viewport = canvas.closest('.viewport');
        return [viewport.scrollHeight, viewport.clientHeight, canvas.clientHeight];
    }"""
    with shown(pm.flamegraph(stacks(DEEP))) as page:
        (height,) = set(on_paper(page, script))
        assert 440 < height < 900
        assert page.evaluate(script) == [61 * 19, 440, 440]


def test_on_a_phone_a_swipe_scrolls_the_page_and_a_tap_tells_the_frame(shown, stacks):
    with shown(pm.flamegraph(stacks(DEEP)), PHONE) as page:
        page.locator("canvas").tap(position={"x": 50, "y": 19 * 3 + 9})
        expect(page.locator(".status")).to_contain_text("step2: ")
        expect(page.locator(".status")).to_be_in_viewport()
        swipe_up(page, page.locator("canvas"))
        page.wait_for_function("() => scrollY > 50")


@pytest.mark.parametrize(
    ("kept", "status", "remark"),
    [
        ({"zoom": ["shop.B.g", "shop.A.f"]}, "shop.A.f: 25", ""),
        ({"view": "callers", "selected": "shop.A.f", "zoom": ["shop.B.g"]}, "shop.B.g: 25", ""),
        ({"zoom": ["<b>gone"]}, "all: 100", "The kept frame <b>gone is not in this graph."),
        ({"view": "callees", "diff": True}, "all: 100", ""),
        ({"view": ["up"], "zoom": [1], "search": 5, "fold": "no", "other": 1}, "all: 100", ""),
    ],
)
def test_it_opens_on_what_was_kept_as_far_as_that_makes_sense(
    kept, status, remark, shown, stacks, monkeypatch
):
    monkeypatch.setattr(saving, "kept", lambda name: kept)
    with shown(pm.flamegraph(stacks(STACKS))) as page:
        assert page.inner_text(".status").startswith(status)
        assert page.inner_text(".matched") == remark


def test_markdown_has_no_word_of_the_picture(stacks):
    assert pm.flamegraph(stacks(STACKS)).markdown() == ""


def test_in_lab_the_keys_stay_in_the_graph_and_its_view_is_kept(browser, folder, tmp_path):
    evidence = folder({"cpu.folded": writing.folded(STACKS)})
    cells = [
        f"import postmortem as pm\ncase = pm.load({str(evidence)!r})",
        "pm.flamegraph(case.incident.stacks, title='CPU')",
        "pass",
    ]
    workbook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    workbook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(workbook, tmp_path / "own.ipynb")
    with lab.opened(browser, tmp_path, evidence) as opened:
        opened.execute("docmanager:open", path="own.ipynb")
        opened.run_all()
        page, status = opened.page, opened.notebook.locator(".pm-flame .status")
        opened.notebook.locator("canvas").click(position={"x": 20, "y": 9})
        after(page, "d", "d", "ArrowDown", "ArrowDown", "ArrowRight", "Enter", "/", *"map")
        expect(status).to_contain_text("shop.B.g")
        assert page.evaluate("() => jupyterapp.shell.currentWidget.content.activeCellIndex") == 1
        opened.notebook.get_by_text("Keep for the report").click()
        expect(opened.notebook.get_by_text("Saved in")).to_be_visible()
        assert tomllib.loads((evidence / "incident.toml").read_text())["views"] == {
            "flame graph: CPU": {"fold": False, "search": "map", "zoom": ["shop.B.g"]}
        }
        opened.notebook.locator(".pm-flame [type=search]").focus()
        after(page, "Escape", "Escape")
        expect(status).to_contain_text("all: ")
        opened.run_all()
        expect(status).to_contain_text("shop.B.g")
