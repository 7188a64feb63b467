"""The log explorer, without a browser: the widget is asked what its script would ask."""

import json
import shutil
import tomllib
from datetime import UTC, datetime

import pytest

import postmortem as pm
from postmortem import bundled, views
from postmortem.analysis.logs.search import request_ids
from postmortem.errors import InputError
from postmortem.evidence.settings import edits
from postmortem.views.widgets import saving
from postmortem.views.widgets.explorer import LogExplorer, filters, trail
from tests import writing

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
WEB, DB = "incident/web/app.log", "incident/db/db.log"


def web(second, message, level="INFO", thread="http-1", logger="shop.Cart"):
    time = f"2026-03-04 09:{15 + second // 60}:{second % 60:02}.000"
    return f"{time} {level} [{thread}] {logger} - {message}\n"


def db(second, message, **fields):
    time = f"2026-03-04T09:15:{second:02}.500Z"
    return json.dumps({"time": time, "level": "info", "msg": message, **fields}) + "\n"


FILES = {
    "baseline/web/app.log": "".join(web(n, f"served page {n}") for n in range(40)),
    WEB: "".join(web(n, f"served page {n}") for n in range(10))
    + web(10, f"<b>checkout</b> failed (a+b) trace_id={TRACE}", "ERROR", "pay-7", "shop.Till")
    + "java.lang.IllegalStateException: no stock\n\tat shop.Till.ring(Till.java:9)\n"
    + "".join(web(n, f"served page {n}") for n in range(11, 250)),
    DB: db(2, "vacuum done") + db(9, "lock wait", traceId=TRACE) + db(30, "vacuum done"),
    "incident/web/top.txt": writing.TOP,
    "incident/web/web.env": "PORT=8000\nDB_PASSWORD=tr0ub4dor-and-3\nWORKERS=4\n",
    "incident/web/core.bin": bytes(range(256)) * 8,
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    root = tmp_path_factory.mktemp("evidence")
    for name, content in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return pm.load(root)


@pytest.fixture
def case(loaded):
    yield loaded
    loaded.store.path.unlink(missing_ok=True)


@pytest.fixture
def explorer(case):
    return LogExplorer(case)


class Screen:
    def __init__(self, explorer):
        _, self.panel, keep = explorer.widget().children
        self.keep = keep.children[0].click

    def ask(self, **request):
        self.panel.answer(request)
        return json.loads(json.dumps(self.panel.shown))

    def rows(self, **request):
        return self.ask(**request)["page"]["rows"]


@pytest.fixture
def screen(explorer):
    return Screen(explorer)


def places(events):
    return list(zip(events["file"], events["line"], strict=True))


@pytest.mark.parametrize("text", ["PAY-7", "shop.till", "no stock", "(a+b)", "error"])
def test_text_is_found_in_any_part_of_an_event_and_in_any_case(explorer, text):
    assert places(explorer.select(text=text)) == [(WEB, 11)]


def test_the_context_is_searched(write):
    line = '203.0.113.{} - - [04/Mar/2026:09:15:00 +0000] "GET / HTTP/1.1" 200 7\n'
    case = pm.load(write("".join(map(line.format, range(5))), "access.log"))
    assert list(LogExplorer(case).select(text="113.2")["context"]) == ["203.0.113.2 - -"]


def test_the_selection_is_the_incidents_own_rows_in_time_order(case, explorer):
    selection = explorer.selection
    assert selection["time"].is_monotonic_increasing and places(selection)[3] == (DB, 1)
    assert selection.sort_index().equals(case.incident.logs)


@pytest.mark.parametrize(
    ("chosen", "count"),
    [
        ({"text": r"page \d$", "regex": True}, 10),
        ({"text": "ERROR.*checkout", "regex": True}, 1),
        ({"text": "(.*)*(x+x+)+y", "regex": True}, 0),
        ({"exclude": "SERVED"}, 4),
        ({"exclude": "served|vacuum", "regex": True}, 2),
        ({"level": "warning"}, 1),
        ({"level": "all", "origin": "all", "pattern": "all"}, 253),
        ({"service": "db"}, 3),
        ({"origin": "web/app.log"}, 250),
        ({"pattern": "vacuum done"}, 2),
        ({"hidden": ["vacuum done", "served page <*>"]}, 2),
        ({"new": True}, 4),
        ({"run": "baseline"}, 40),
        ({"window": ("09:15:09", "9:15:10")}, 3),
        ({"window": (datetime(2026, 3, 4, 9, 19, tzinfo=UTC), None)}, 10),
        ({"request": TRACE.upper()}, 2),
        ({"request": TRACE[:-1]}, 0),
    ],
)
def test_each_filter_selects_its_events(explorer, chosen, count):
    assert len(explorer.select(**chosen)) == count


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("23:55", "2026-03-04 23:55:00"),
        ("0:05:30", "2026-03-05 00:05:30"),
        ("23:55:01,25 UTC", "2026-03-04 23:55:01.25"),
        ("08:55+09:00", "2026-03-04 23:55:00"),
        ("2026-03-04T09:15:00Z", "2026-03-04 09:15:00"),
        ("2026-03-04 9:15", "2026-03-04 09:15:00"),
        (" ", ""),
    ],
)
def test_a_time_is_read_as_people_type_it_even_across_midnight(typed, meant):
    span = datetime(2026, 3, 4, 23, 50, tzinfo=UTC), datetime(2026, 3, 5, 0, 10, tzinfo=UTC)
    assert filters.spelt(filters.moment(typed, span)) == meant


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ({"text": "(a", "regex": True}, "unclosed group"),
        ({"exclude": "a{999}{999}{999}", "regex": True}, "size limit"),
        ({"since": "25:00"}, "is not a time such as 09:15"),
        ({"since": "09:16", "until": "09:15"}, "ends before it begins"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_nothing(screen, explorer, mistake, said):
    screen.ask(search={"service": "db"})
    assert said in screen.ask(search=mistake)["problem"]
    assert len(explorer.selection) == 3


def test_code_and_the_widget_stay_in_step(screen, explorer):
    explorer.select(text="vacuum", window=("09:15", "09:16"))
    assert screen.panel.shown["form"]["until"] == "2026-03-04 09:16:00"
    assert screen.ask(search={"until": "09:15:20"})["page"]["title"] == "1 event selected"
    assert places(explorer.selection) == [(DB, 1)]


def test_the_pages_hold_every_event_once(screen, explorer):
    rows = [row for start in (0, 100, 200) for row in screen.rows(turn_to=start)]
    assert [(row["file"], row["line"]) for row in rows] == places(explorer.selection)


def test_lines_around_a_hit_are_of_its_own_file_and_are_not_selected(screen, explorer):
    rows = screen.rows(search={"text": "vacuum|checkout|page 0", "regex": True}, around=1)
    assert [(row["who"], row["line"], row["is_hit"]) for row in rows] == [
        *[("web", 1, True), ("web", 2, False)],
        *[("db", 1, True), ("db", 2, False), ("db", 3, True)],
        *[("web", 10, False), ("web", 11, True), ("web", 14, False)],
    ]
    assert len({row["group"] for row in rows}) == 3 and len(explorer.selection) == 4


def test_a_hit_is_marked_and_shown_though_it_is_in_a_stack_trace(screen):
    (row,) = screen.rows(search={"text": "NO STOCK"})
    assert row["brief"][1::2] == row["whole"][1::2] == ["no stock"]


def test_a_structured_line_shows_its_fields_and_offers_its_trace(screen):
    (row,) = screen.rows(search={"text": "lock wait"})
    assert "".join(row["brief"]) == f"INFO lock wait traceId={TRACE}" and row["ids"] == [TRACE]


def test_patterns_are_counted_in_the_baseline(screen):
    counted = screen.ask(search={"pattern": "vacuum done"})["patterns"]["rows"]
    assert [(each["count"], each["usual"]) for each in counted[:2]] == [(249, 40), (2, 0)]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (f"[trace_id={TRACE} span_id=00f067aa0ba902b7] GET /", [TRACE]),
        (f'{{"traceparent": "00-{TRACE}-00f067aa0ba902b7-01"}}', [TRACE]),
        ('{"requestId": "req-7", "X-Correlation-ID": "c.19"}', ["req-7", "c.19"]),
        (f"[shop,{TRACE},00f067aa0ba902b7] paid", [TRACE]),
        (f"request_id=- trace_id={'0' * 32} correlation_id=null grid=4 Stack trace: at", []),
    ],
)
def test_a_line_offers_the_ids_that_it_states(text, ids):
    assert request_ids(text) == ids


def test_a_short_id_is_followed_only_where_it_is_named(write):
    messages = ["rid=42 began", "took 42 ms", "rid=421 began", "request_id: 42 ended"]
    case = pm.load(write("".join(web(*each) for each in enumerate(messages)), "app.log"))
    assert list(LogExplorer(case).select(request="42")["line"]) == [1, 4]


def sought(shown):
    (row,) = (row for row in shown["page"]["rows"] if row["is_sought"])
    return row["line"], "".join(row["whole"])


def test_a_jump_clears_the_filters_and_back_restores_them(screen, explorer):
    explorer.select(service="db")
    explorer.go_to(WEB, 200)
    assert sought(screen.panel.shown) == (200, "INFO [http-1] shop.Cart served page 197")
    assert sought(screen.ask(search={"origin": ""}))[0] == 200
    screen.ask(back=True), screen.ask(back=True)
    assert len(explorer.selection) == 3


@pytest.mark.parametrize(
    ("file", "line", "text"),
    [
        ("baseline/web/app.log", 3, "INFO [http-1] shop.Cart served page 2"),
        (WEB, 13, "\tat shop.Till.ring(Till.java:9)"),
        ("incident/web/web.env", 2, "DB_PASSWORD=***"),
    ],
)
def test_a_jump_reaches_other_runs_and_lines_that_are_no_events(screen, file, line, text):
    assert sought(screen.ask(go_to=[file, line])) == (line, text)


@pytest.mark.parametrize(
    ("file", "line", "said"),
    [
        ("incident/web/core.bin", 0, "is binary"),
        ("incident/web/web.env", 4, "nothing to show at line 4"),
        ("../elsewhere.log", 1, "has no file named"),
    ],
)
def test_a_jump_to_no_line_says_why(screen, explorer, file, line, said):
    assert said in screen.ask(go_to=[file, line])["problem"]
    with pytest.raises(InputError, match=said):
        explorer.go_to(file, line)


def test_an_exports_records_keep_their_own_numbers(write):
    rows = (f"2026-03-04T09:15:{n:02}Z,h,{'ab'[n % 2]},INFO line {n}\n" for n in range(2, 30))
    export = write("Date,Host,Service,Content\n" + "".join(rows), "export.csv")
    screen = Screen(LogExplorer(pm.load(export)))
    assert sought(screen.ask(go_to=["export.csv", 0])) == (2, "INFO line 2")
    for way in ("go_to", "open"):
        assert sought(screen.ask(**{way: ["export.csv", 7]})) == (7, "INFO line 7")


def test_dismissing_a_finding_redraws_the_patterns(tmp_path, monkeypatch):
    case = pm.load(shutil.copytree(pm.sample("checkout-outage"), tmp_path / "shop"))
    explorer, stills = LogExplorer(case), []
    monkeypatch.setattr(explorer, "update_still", lambda: stills.append(str(explorer)))
    explorer.widget()
    before, found = str(explorer), pm.diagnose(case).findings
    saving.save(case, *(edits.put("dismissed", each.id, value="No.") for each in found))
    assert stills == [str(views.patterns(case))] != [before]


def test_with_no_logs_it_opens_citations_and_is_left_out_of_the_report(write, monkeypatch):
    explorer = LogExplorer(pm.load(write(writing.TOP, "top.txt")))
    assert not explorer.lacks_evidence and explorer.selection.empty
    assert sought(Screen(explorer).ask(go_to=["top.txt", 1]))[1].startswith("top - ")
    monkeypatch.setenv(bundled.REPORT_COMMAND, "postmortem report")
    assert explorer.lacks_evidence


def test_large_logs_are_read_only_on_a_click(folder, monkeypatch):
    case = pm.load(folder(FILES))
    monkeypatch.setattr(trail, "LOADED_AT_ONCE", 100)
    screen = Screen(LogExplorer(case))
    assert screen.panel.shown["unloaded"] == 293
    assert sought(screen.ask(go_to=[WEB, 1]))[0] == 1 and "logs" not in vars(case.incident)
    screen.ask(back=True)
    assert screen.ask(load=True)["page"]["count"] == 253


def test_a_pin_is_saved_and_says_where(screen, case):
    assert "Saved in" in screen.ask(pin=[WEB, 11], note="The first failure.")["pinned"]
    saved = tomllib.loads(case.store.path.read_text())
    assert saved["pins"][0].pop("begins") in case.quote(WEB, 11)
    assert saved["pins"] == [{"file": WEB, "line": 11, "note": "The first failure."}]


def test_a_kept_filter_reaches_a_new_explorer_and_the_report(screen, explorer, case):
    chosen = explorer.select(exclude="page 1", hidden=["vacuum done"], window=("09:15:09", None))
    screen.keep()
    again = LogExplorer(pm.load(case.path))
    assert again.selection.equals(chosen)
    assert Screen(again).panel.shown["form"]["exclude"] == "page 1"
    for form in (again.html(), again.markdown()):
        assert "selected 133 events: those from 2026-03-04 09:15:09 UTC; not holding" in form
        assert f"{DB}:2" in form and "Not shown: 103 later events" in form
    assert "<b>" not in again.html()


def test_with_nothing_kept_the_report_has_the_patterns(explorer, case):
    assert explorer.html() == views.patterns(case).html()


@pytest.mark.parametrize("text", ["password=hunter2hunter2", "tr0ub4dor-and-3"])
def test_a_secret_that_was_searched_for_is_masked(explorer, text):
    explorer.select(text=text)
    assert "***" in str(explorer) and text not in str(explorer)


@pytest.mark.parametrize(
    "kept",
    [
        "text = 5",
        'txet = "a"',
        'level = "LOUD"',
        'run = "tuesday"',
        "hidden = [1]",
        "since = [1]",
        'regex = "yes"',
        'regex = true\ntext = "["',
    ],
)
def test_a_kept_filter_that_makes_no_sense_is_reported(case, kept):
    case.store.path.write_text(f'[views."log explorer"]\n{kept}')
    explorer = LogExplorer(case)
    assert "is not used" in explorer.markdown()
    assert "is not used" in Screen(explorer).panel.shown["problem"]
