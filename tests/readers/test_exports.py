"""What log platforms, pagers and chats export."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import postmortem as pm
from postmortem.readers.exports import unwrapping
from postmortem.views.narrative.timeline.notices import notice_moments
from tests.readers import exporting
from tests.readers.exporting import Line, document, table

pytestmark = pytest.mark.filterwarnings("ignore::postmortem.errors.EvidenceWarning")

START = datetime(2026, 3, 4, 9, 15, tzinfo=UTC)
TRACE = [
    "java.lang.IllegalStateException: no price",
    "\tat a.B.c(B.java:1)",
    "  at a.B.d(B.java:2)",
]
REQUEST = '10.0.0.1 - - [04/Mar/2026:09:15:02 +0000] "GET /cart HTTP/1.1" 500 12 "-" "curl/8"'


def lines(*logged):
    found = [Line(START + timedelta(seconds=at), who, "app.log", text) for at, who, text in logged]
    return found[::-1]


# The shop writes the time of a zone five hours behind, and does not say so.
LINES = lines(
    (0, "shop", "2026-03-04 04:15:00,250 INFO started"),
    *((1, "shop", text) for text in ["2026-03-04 04:15:01,000 ERROR failed", *TRACE]),
    (2, "edge", REQUEST),
    (3, "cron", "done"),
)


@pytest.mark.parametrize("platform", exporting.PLATFORMS)
def test_each_service_is_read_as_its_own_log_would_be(platform, write):
    events = pm.read_logs(write(platform(LINES)))
    assert [(time - START).total_seconds() for time in events["time"]] == [0.25, 1, 2, 3]
    assert list(events["level"][:2]) == ["INFO", "ERROR"]
    assert events["detail"][1] == "\n".join(TRACE)
    assert events["message"][3] == "done"


def test_services_come_from_labels_and_rows_cite_the_export(write):
    case = pm.load(write(exporting.splunk_csv(LINES), "elasticsearch.csv"))
    assert case.services["product"].to_dict() == {"cron": "", "edge": "", "shop": ""}
    request = case.requests.iloc[0]
    assert list(request[["service", "instance", "status", "line"]]) == ["edge", "h1/edge", 500, 3]
    assert case.quote(request["file"], 3) == REQUEST
    assert case.quote(request["file"], 6, 2) == "\n".join(TRACE[:2])
    assert case.files[["file", "rows"]].to_numpy().tolist() == [["elasticsearch.csv", 4]]


def test_a_services_other_files_are_of_the_one_instance_that_logged(folder):
    files = {"export.csv": exporting.splunk_csv(LINES), "shop/cpu.folded": "main;work 3\n"}
    assert pm.load(folder(files)).services["instances"]["shop"] == ("h1/shop",)


def test_labels_may_be_padded_to_a_width_that_none_has_and_that_changes(write):
    pages = (exporting.logcli(each) for each in (LINES[:1], LINES[1:]))
    text = next(pages) + next(pages).replace('"} ', '"}       ')
    assert pm.read_logs(write(text))["detail"].dropna().tolist() == ["\n".join(TRACE)]


def test_the_line_of_a_record_counts_the_breaks_in_those_before(write):
    text = exporting.splunk_csv(lines((0, "shop", "INFO one"), (1, "shop", "ERROR two\n  three")))
    assert list(pm.read_logs(write(text))["line"]) == [4, 2]


def test_a_time_that_a_line_states_wins_over_its_arrival(write):
    late = lines((1200, "shop", "2026-03-04T09:15:00Z INFO started"))
    assert list(pm.read_logs(write(exporting.logcli_jsonl(late)))["time"]) == [START]


def test_a_collectors_own_json_is_taken_off_too(write):
    pod = {"pod_name": "edge-0", "container_name": "edge"}
    shipped = json.dumps({"log": f"{REQUEST}\n", "stream": "stdout", "kubernetes": pod})
    case = pm.load(write(exporting.insights_csv(lines((2, "cluster", shipped)))))
    assert list(case.requests[["service", "instance", "status"]].iloc[0]) == ["edge", "edge-0", 500]


def test_a_quote_is_masked_though_the_export_escapes_it(write):
    said = json.dumps({"time": "2026-03-04T09:15:00Z", "msg": "in", "password": "Pl4nt3dX9y"})
    quote = pm.load(write(exporting.splunk_csv(lines((0, "shop", said))))).quote("file", 2)
    assert '"password"' in quote and "Pl4nt3d" not in quote


def test_columns_with_no_raw_line_are_a_structured_log(write):
    row = ["Mar 4, 2026 @ 09:15:07.407", "error", "request", "GET", "/cart", "500", "3,045.5"]
    case = pm.load(write(table("@timestamp,level,message,method,path,status,duration_ms", [row])))
    assert list(case.logs[["level", "message"]].iloc[0]) == ["ERROR", "request"]
    assert list(case.requests[["status", "duration_s"]].iloc[0]) == [500, pytest.approx(3.0455)]


@pytest.mark.parametrize(
    "text",
    [
        "_time,count\n2026-03-04T09:15:00Z,1\n2026-03-04T09:16:00Z,2\n",
        "time,log,line\n2026-03-04T09:15:00Z,1,5\n2026-03-04T09:16:00Z,2,6\n",
        "Date,Host,Service,cpu\n2026-03-04T09:15:00Z,a,b,1\n2026-03-04T09:16:00Z,a,b,2\n",
    ],
)
def test_metrics_stay_metrics(text, write):
    assert list(pm.load(write(text)).files["kind"]) == ["metrics CSV"]


@pytest.mark.parametrize("platform", [exporting.splunk_json, exporting.search_hits])
def test_one_that_is_cut_short_gives_the_records_before_the_cut(platform, write):
    text = platform(LINES)
    files = pm.load(write(text[: text.index("started")])).files
    assert list(files[["rows", "skipped"]].iloc[0]) == [3, 1]


def test_past_the_limit_instances_are_read_as_one(write, monkeypatch):
    monkeypatch.setattr(unwrapping, "MOST_WRITERS", 1)
    rows = [(f"2026-03-04T09:15:0{n}Z", f"pod-{n}", "shop", "up") for n in range(4)]
    case = pm.load(write(table("Date,Host,Service,Content", rows)))
    assert list(case.logs["service"]) == ["shop"] * 4 and case.logs["instance"].nunique() == 2


SAID, AT = "FATAL:  sorry, too many clients already", "2026-03-04T09:15:00Z"
ALERT = {"labels": {"alertname": "Full"}, "annotations": {"summary": SAID}}
NOTICES = {
    "PagerDuty": table("incident_number,description,created_on", [(1, SAID, AT)]),
    "Opsgenie": table("Alert ID,TinyID,Message,CreatedAt", [("a", 1, SAID, 1772615700000)]),
    "Alertmanager": document([ALERT | {"startsAt": AT}]),
    "Prometheus": document({"status": "success", "data": {"alerts": [ALERT | {"activeAt": AT}]}}),
    "Slack": document([{"type": "message", "user": "U1", "text": SAID, "ts": "1772615700.000000"}]),
}


@pytest.mark.parametrize("source", NOTICES)
def test_the_words_of_a_notice_reach_no_other_table(source, write):
    case = pm.load(write(NOTICES[source]))
    assert list(case.notices["time"]) == [START] and SAID in case.notices["text"][0]
    assert not case.has("exemplars") and case.services.empty


def test_only_notices_near_the_incident_are_on_its_timeline(folder):
    pages = table(
        "incident_number,description,service_name,created_on",
        [(1, "Last week", "shop", "2026-02-25T09:15:00Z"), (2, SAID, "shop", AT)],
    )
    case = pm.load(folder({"pages.csv": pages, "shop.log": f"{AT} INFO started\n"}))
    diagnosis = pm.diagnose(case)
    assert notice_moments(case, diagnosis) == [(START, "Page", f"shop: {SAID}")]
    assert not diagnosis.findings


@pytest.mark.parametrize("column", ["cache_hits", "country", "total_bytes"])
def test_a_table_of_requests_may_have_a_column_that_sounds_like_a_count(column, write):
    row = ["2026-03-04T09:15:07Z", "GET", "/cart", "500", "1"]
    case = pm.load(write(table(f"@timestamp,method,path,status,{column}", [row])))
    assert list(case.requests["status"]) == [500]


def test_labels_may_follow_their_lines(write):
    answer = json.loads(exporting.loki_answer(LINES))
    answer["data"]["result"] = [dict(reversed(each.items())) for each in answer["data"]["result"]]
    assert set(pm.load(write(json.dumps(answer))).logs["service"]) == {"shop", "edge", "cron"}


@pytest.mark.parametrize("saved", [str.upper, lambda text: text.replace(",", ", ")])
def test_a_header_in_another_case_or_with_spaces_still_names_the_service(saved, write):
    header, rest = exporting.google_csv(lines((0, "cron", "done"))).split("\n", 1)
    text = f"{saved(header)}\n{rest if saved is str.upper else saved(rest)}"
    assert pm.load(write(text)).logs[["service", "message"]].values.tolist() == [["cron", "done"]]
