"""Metrics as dashboards and spreadsheets export them."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import postmortem as pm
from postmortem.readers.metrics import owners

MOMENT = pd.Timestamp("2026-03-14 09:15:00Z")


@pytest.mark.parametrize(
    "text",
    [
        "Time,lag\n2026-03-14 09:15:00,1234.5\n",
        'sep=,\n"Time","lag"\n2026-03-14T10:15:00+01:00,"1,234.5"\n',
        "Consumer lag;\n\nTime;lag\n\n14.03.2026 09:15;1.234,5\n",
        "lag\tTime\n1.2345 K\t1773479700000\n",
        "Date,Time,lag\n3/14/2026,9:15:00 AM,1234.5\n",
        "time,lag\n,records\n46095.3854166667,1234.5\n",
        "metric,time,value\nlag,1773479700,1234.5\n",
    ],
)
def test_metrics_as_spreadsheets_save_them(text, write):
    (row,) = pm.read_metrics(write(text)).itertuples()
    assert (row.time, row.metric, row.value) == (MOMENT, "lag", pytest.approx(1234.5))


def test_units_in_cells_become_the_columns_own_or_else_base_units(write):
    table = pm.read_metrics(write("time,wait (ms),wait\n1773479700,1.5 s,250 ms\n"))
    assert list(table["value"]) == [1500, 0.25]


def test_an_ambiguous_number_is_refused(write):
    with pytest.raises(pm.InputError, match="1,234 could group thousands or mark decimals"):
        pm.read_metrics(write("time;lag\n2026-03-14 09:15:00;1,234\n"))


@given(st.lists(st.floats(-1e12, 1e12), min_size=1))
def test_written_metrics_are_read(write, values):
    text = "time,lag\n" + "".join(f"{1773479700 + n},{value!r}\n" for n, value in enumerate(values))
    assert list(pm.read_metrics(write(text))["value"]) == values


def export(name, *cells, delimiter=","):
    rows = (f'{1773479700 + 60 * n}{delimiter}"{cell}"\n' for n, cell in enumerate(cells))
    return f'Time{delimiter}"{name}"\n' + "".join(rows)


def by_name(path):
    return pm.read_metrics(path).groupby("metric")["value"].apply(list).to_dict()


@pytest.mark.parametrize(
    "expected",
    [
        {"812": 812, "1.5 K": 1500, "2 Mil": 2e6, "3 Bil": 3e9, "4 Tri": 4e12, "1 Quadr": 1e15},
        {"7 B": 7, "2 KiB": 2048, "1 PiB": 2**50, "3 kB": 3000, "1 EB": 1e18},
        {"700 B": 700, "1.5 K": 1500, "4 M": 4e6},
        {"800 M": 8e8, "1.1 B": 1.1e9},
        {"950 B": 9.5e11, "1.2 T": 1.2e12},
        {"2 ms": 0.002, "+Inf": float("inf"), "-∞": -float("inf"), "3 s": 3},
        {"640 b/s": 640, "2 kb/s": 2000, "1 Gib/s": 2**30},
        {"80 p/s": 80, "3.5 kp/s": 3500, "250 mp/s": 0.25},
        {"12 ops/s": 12, "4.5K ops/s": 4500, "2M ops/s": 2e6, "1.5B ops/s": 1.5e9},
        {"30 req/m": 30, "2K req/m": 2000},
        {"5 req/s": 5, "120 req/m": 2},
        {"90 ns": 9e-8, "3 µs": 3e-6, "3 μs": 3e-6, "2 min": 120, "1.5 day": 129_600, "0": 0},
        {"1 week": 604_800, "2 hours, 5 minutes": 7500, "40 milliseconds": 0.04, "2 s ago": -2},
        {"00:01:30": 90, "2 d 01:00:00": 176_400, "100:00:00": 360_000},
        {"045ms": 0.045, "02s:500ms": 2.5, "01h:02m:03s:000ms": 3723, "05m": 300, "1m30s": 90},
        {"$12": 12, "$1.5K": 1500, "-$2B": -2e9, "$-3M": -3e6},
        {"40kr": 40, "1.5Kkr": 1500},
        {"800 mW": 0.8, "3 W": 3, "2 kW": 2000},
        {"900 MHz": 9e8, "2.4 GHz": 2.4e9},
        {"9 jobs": 9, "2 kjobs": 2000},
        {"7 open carts": 7, "2 K open carts": 2000},
        {"250m": 0.25, "2": 2},
        {"512Mi": 2**29, "1Gi": 2**30},
        {"99.5%": 99.5, "21 %": 21},
        {"21 °C": 21, "-4 °C": -4},
        {"0x1F": 31, "1.5e+3": 1500, "'-2": -2, "(7)": -7, "−8": -8, "１２": 12},
        {"True": 1, "False": 0, "On": 1, "No": 0},
        {"1,234,567": 1234567, "12,34,567": 1234567, "1'234.5": 1234.5, "1,234": 1234},
        {"0,5": 0.5, "1.234": 1234, "1\u202f234,5": 1234.5},
    ],
    ids=lambda cells: next(iter(cells)),
)
def test_a_formatted_column_is_read_in_one_unit(expected, write):
    assert by_name(write(export("x", *expected))) == {"x": pytest.approx(list(expected.values()))}


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        ("rss [MiB]", "2 GiB", 2048),
        ("rss_kb", "3 MB", 3000),
        ("rx (kB/s)", "500 B/s", 0.5),
        ("waitMs", "2 s", 2000),
        ("wait_ms{zone=us}", "2 s", 2000),
        ("wait (min)", "90 s", 1.5),
        ("wait min", "90 ms", 0.09),
        ("wait us", "90 ms", 0.09),
        ("wait_us", "2 ms", 2000),
        ("wait (MB)", "90 ms", 0.09),
        ("sent in ms", "2 kB", 2000),
    ],
)
def test_a_name_ends_in_a_unit_only_of_what_its_cells_measure(name, cell, value, write):
    assert by_name(write(export(name, cell))) == {name: [pytest.approx(value)]}


def test_min_beside_max_is_a_statistic(write):
    path = write("Time,wait (min),wait (max)\n1773479700,30 ms,2 s\n")
    assert by_name(path) == {"wait (min)": [0.03], "wait (max)": [2]}


@pytest.mark.parametrize(
    ("cell", "because"),
    [
        ("#DIV/0!", "not a number"),
        ("10.0.0.1", "not a number"),
        ("-∞", "infinite"),
        ("+Inf", "infinite"),
        ("1e999", "infinite"),
        ("3 MB", "in another unit"),
        ("15", "in another unit"),
    ],
)
def test_a_cell_that_cannot_be_read_is_counted(cell, because, write):
    with pytest.warns(pm.EvidenceWarning, match=f"1 skipped as {because}.* line 3"):
        assert by_name(write(export("x", "1 ms", cell, "NaN", "2 s"))) == {"x": [0.001, 2]}


def test_a_point_that_may_group_thousands_is_refused_among_semicolons(write):
    with pytest.raises(pm.InputError, match=r"line 3: the point in 1\.200 could group"):
        pm.read_metrics(write(export("x", "950", "1.200", delimiter=";")))
    assert by_name(write("sep=;\n" + export("x", "1.200", delimiter=";"))) == {"x": [1.2]}


def test_each_column_keeps_its_own_decimal_mark(write):
    path = write("time;a;b\n1773479700;0,5;0.5\n1773479760;1,250;1,250\n")
    assert by_name(path) == {"a": [0.5, 1.25], "b": [0.5, 1250]}


def test_a_header_longer_than_the_head_of_the_file_is_read(write):
    names = [f"errors of {'a long deployment name ' * 9}{n}" for n in range(1500)]
    text = f"Time,{','.join(names)}\n1773479700{',1' * len(names)}\n"
    assert list(pm.read_metrics(write(text))["metric"]) == names


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Time,lag,lag\n1773479700,1,2\n", {"lag": [1], "lag #2": [2]}),
        (",a,,b,\n,p50,p99,p50,p99\nts,,,,\n1773479700,1,2,3,4\n",
         {"a p50": [1], "a p99": [2], "b p50": [3], "b p99": [4]}),
        ("Time,wait\nUTC,ms\n1773479700,2 s\n", {"wait": [2000]}),
        (",time,lag\n0,1773479700,5\n1,1773479760,6\n", {"lag": [5, 6]}),
        ("Time,a\n1773479700,1\n\nTime,b,c\n1773479700,2,3\n", {"a": [1], "b": [2], "c": [3]}),
        ("Time,a,Time,b\n1773479700,1,1773479730,2\n,,1773479790,4\n", {"a": [1], "b": [2, 4]}),
        ("time,level,n\n1773479700,error,1\n1773479700,info,9\n", {"error n": [1], "info n": [9]}),
        ("rss,time\n1500000000,1773479700\n", {"rss": [1.5e9]}),
        ("Exported,2026-03-15 10:00:00\n\nTime,a\n1773479700,1\n", {"a": [1]}),
        ("Time,a\n2026-03-14 09:15:00,1\n14 Mar 2026 09:16,2\n1773479820,3\n", {"a": [1, 2, 3]}),
        ("time,status,n\n1773479700,200,9\n1773479700,500,1\n", {"200 n": [9], "500 n": [1]}),
        ("time,core,busy\n1773479700,0,9\n1773479700,1,7\n1773479760,0,8\n1773479760,1,6\n",
         {"0 busy": [9, 8], "1 busy": [7, 6]}),
        ("time,class,n\n1773479700,2xx,9\n1773479700,5xx,1\n", {"2xx n": [9], "5xx n": [1]}),
        ("value,host,metric,time\n1 s,a,wait,1773479700\n2 kB,a,sent,1773479700\n",
         {"wait a": [1], "sent a": [2000]}),
        ("_start,_time,_value,_field\n2026-03-14T00:00:00Z,2026-03-14T09:15:00Z,4,lag\n",
         {"lag": [4]}),
    ],
)  # fmt: skip
def test_columns_are_told_apart_and_named(text, expected, write):
    assert by_name(write(text)) == expected


def test_a_state_beside_a_series_does_not_cut_it_in_two(write):
    rows = (f"{1773479700 + n},{'calm' if n < 6 else 'storm'},{n}\n" for n in range(12))
    with pytest.warns(pm.EvidenceWarning, match="names no series: weather"):
        assert list(by_name(write("time,weather,lag\n" + "".join(rows)))) == ["lag"]


def test_times_that_a_spreadsheet_rounded_are_refused(write):
    with pytest.raises(pm.InputError, match="rounded its times"):
        pm.read_metrics(write("time,lag\n1.77348E+12,1\n1.77348E+12,2\n"))


def test_rows_after_a_quote_that_never_closes_are_counted(write):
    text = 'time,lag\n1773479700,1\n1773479760,"2\n1773479820,3\n1773479880,4\n'
    with pytest.warns(pm.EvidenceWarning, match="2 skipped as inside an unclosed quote"):
        pm.read_metrics(write(text))


@pytest.mark.parametrize(
    "text",
    [
        " pid | state | began | query\n-----+---\n 7 | idle | 2026-03-14 09:15:00+00 | commit\n",
        "_time,_raw,linecount\n2026-03-14T09:15:00Z,started,1\n",
        "@timestamp,@message,bytes\n2026-03-14 09:15:00,started,12\n",
        "n,opened,closed\n1,2026-03-14,2026-03-15\n2,2026-03-14,2026-03-17\n",
        "time,path,status,ms\n1773479700,/a,200,3\n1773479701,/a,200,4\n",
        "time,user,amount\n1773479700,ann,3\n1773479711,bo,4\n1773479790,cy,9\n",
        "Starting, please wait\n2026-03-14 09:15:00,123 INFO ready\n",
    ],
    ids=["sessions", "raw", "message", "tickets", "requests", "payments", "log"],
)
def test_a_listing_or_a_log_is_not_metrics(text, write):
    with pytest.raises(pm.InputError, match="not a metrics export"):
        pm.read_metrics(write(text))


def sampled(header, *labels, step_s=30, apart_s=0):
    times = range(1773479700, 1773479700 + 8 * step_s, step_s)
    rows = (f"{t + n * apart_s},{label},{t % 7}\n" for t in times for n, label in enumerate(labels))
    return f"time,{header},n\n" + "".join(rows)


@pytest.mark.parametrize("column", ["reason", "query", "description", "title", "level"])
@pytest.mark.parametrize("labels", [["a"], ["a", "b", "c"]])
def test_labels_that_are_sampled_regularly_may_be_called_anything(column, labels, write):
    assert list(by_name(write(sampled(column, *labels)))) == [f"{each} n" for each in labels]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (sampled("message", "full", "gone"), ["full n", "gone n"]),
        (sampled("reason", "full", "gone", apart_s=1), ["full n", "gone n"]),
        (sampled("path,status", "/pay,503"), ["/pay 503 n"]),
        ("time,n,summary\n1773479700,1,calm\n1773479760,2,calm\n1773479820,9,release\n", ["n"]),
    ],
    ids=["messages", "staggered", "route", "remark"],
)
def test_a_regular_table_with_a_logs_names_is_metrics(text, names, write):
    assert list(by_name(write(text))) == names


@pytest.mark.parametrize(
    "text",
    [
        sampled("message", "still alive"),
        sampled("path,status", "/pay,200", step_s=1),
        sampled("path,status", "/pay,200", "/pay,503", apart_s=15),
        sampled("query", "select 1", "select 2", "commit", apart_s=10),
        sampled("query", "commit", "commit"),
    ],
    ids=["heartbeat", "every tick", "probe", "in turn", "repeated"],
)
def test_a_log_that_is_written_like_clockwork_is_not_metrics(text, write):
    with pytest.raises(pm.InputError, match="not a metrics export"):
        pm.read_metrics(write(text))


def answer(kind, result, **more):
    return json.dumps({"status": "success", "data": {"resultType": kind, "result": result}} | more)


INSTANT = {"metric": {"__name__": "lag"}, "value": [1773479700, "4"]}


@pytest.mark.parametrize(
    "text",
    [
        answer("vector", [INSTANT]),
        answer("scalar", INSTANT["value"]),
        answer("matrix", [{"metric": {}, "values": [INSTANT["value"], [1773479715, "NaN"]]}]),
        json.dumps([INSTANT], indent=2),
        json.dumps({"data": {"result": [INSTANT], "zeal": "z" * 300_000, "resultType": "vector"}}),
    ],
    ids=["vector", "scalar", "unnamed", "result alone", "sorted keys"],
)
def test_every_shape_of_prometheus_answer_is_read(text, write):
    (row,) = pm.read_metrics(write(text, "lag-before.json")).itertuples()
    assert (row.time, row.metric, row.value) == (MOMENT, "lag", 4)


def test_a_native_histogram_gives_its_count_and_sum(write):
    points = [[1773479700, {"count": "8", "sum": "2.5", "buckets": [[0, "0.25", "0.5", "8"]]}]]
    text = answer("matrix", [{"metric": {"__name__": "wait", "a": "b"}, "histograms": points}])
    assert by_name(write(text)) == {'wait_count{a="b"}': [8], 'wait_sum{a="b"}': [2.5]}


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (answer("vector", [INSTANT], warnings=["shard 3 timed out"]), "shard 3 timed out"),
        (answer("vector", [INSTANT], infos=["might not be a counter"]), "not be a counter"),
        (answer("vector", [INSTANT], isPartial=True), "partial"),
        (answer("vector", []), "matched no series"),
        (answer("scalar", [1773479700, "-Inf"]), "1 skipped as infinite"),
        (answer("scalar", [1773479700, "soon"]), "1 skipped as not a number"),
    ],
)
def test_what_an_answer_lacks_is_noted(text, note, write):
    with pytest.warns(pm.EvidenceWarning, match=note):
        pm.read_metrics(write(text))


def test_infinite_samples_in_a_row_are_kept(write):
    points = [[1773479700 + n, text] for n, text in enumerate(["+Inf", "2", "+Inf", "+Inf"])]
    text = answer("matrix", [{"metric": {"__name__": "wait"}, "values": points}])
    assert by_name(write(text)) == {"wait": [2, float("inf"), float("inf")]}


def test_a_failed_query_is_refused_with_the_servers_reason(write):
    text = json.dumps({"status": "error", "errorType": "timeout", "error": "took too long"})
    with pytest.raises(pm.InputError, match=r"query failed \(timeout\): took too long"):
        pm.read_metrics(write(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("time,PodName,cpu\n1773479700,cart-7d9f8b6c5-x2x4z,1\n",
         ("cart-7d9f8b6c5-x2x4z cpu", "cpu", {"PodName": "cart-7d9f8b6c5-x2x4z"}, "cart")),
        ("time,metric,app,value\n1773479700,lag,cart,1\n",
         ("lag cart", "lag", {"app": "cart"}, "cart")),
        ('time,"lag{job=""cart""}"\n1773479700,1\n',
         ('lag{job="cart"}', "lag", {"job": "cart"}, "cart")),
        ("service,a,b\nmetric,lag,lag\nstat,p50,p50\ntime,,\n1773479700,1,2\n",
         ("a lag p50", "lag", {"service": "a", "stat": "p50"}, "a")),
    ],
    ids=["column", "long", "selector", "header rows"],
)  # fmt: skip
def test_a_csv_gives_names_labels_and_services(text, expected, write):
    row = next(pm.read_metrics(write(text)).itertuples())
    assert (row.metric, row.name, dict(row.labels), row.service) == expected


@pytest.mark.parametrize(
    ("labels", "service"),
    [
        ({"job": "kubelet", "service": "kubelet", "pod": "cart-0", "container": "app"}, "cart"),
        (
            {"job": "kube-state-metrics", "pod": "ksm-0", "deployment": "cart"},
            "cart",
        ),
        ({"job": "redis-exporter", "instance": "10.0.0.1:9121"}, "redis"),
        ({"job": "node", "instance": "10.0.0.1:9100"}, None),
    ],
)
def test_an_exporter_is_no_service(labels, service):
    assert owners.owner(tuple(labels.items())).get("service") == service


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_very_long_table_reads_as_a_short_one_does(quote, write, monkeypatch):
    rows = (
        f"2026-03-04 09:15:{at:02},{quote}cpu{quote},{job},{at * 1.5}\n" + "\n" * (at == 3)
        for job in ("cart", "stock")
        for at in range(9)
    )
    path = write("time,metric,job,value\n" + "".join(rows))
    short = pm.read_metrics(path)
    monkeypatch.setattr("postmortem.readers.metrics._LONG_ROWS", 2)
    monkeypatch.setattr("postmortem.readers.metrics.rows._CELLS_AT_ONCE", 8)
    assert pm.read_metrics(path).equals(short)
    assert list(short.iloc[-1][["metric", "value", "line"]]) == ["cpu stock", 12, 21]


def test_a_query_that_gave_nothing_leaves_the_one_beside_it(write):
    rows = "".join(f"2026-03-04 09:15:0{at},{at},,\n" for at in range(5))
    assert list(pm.read_metrics(write(f"Time,p95,Time,5xx\n{rows}"))["value"]) == [0, 1, 2, 3, 4]
