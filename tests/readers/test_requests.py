import json
import pickle
import tomllib
from importlib.resources import files

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from postmortem.readers.files import HEAD_BYTES, File, Options
from postmortem.readers.logs import events, layout, requests, secrets
from postmortem.readers.logs.requests import routes

KNOWN = tomllib.loads(
    files("postmortem.knowledge").joinpath("access_logs.toml").read_text(encoding="utf-8")
)
EXAMPLES = [
    *({**each, "name": form["name"]} for form in KNOWN["format"] for each in form["example"]),
    *KNOWN["example"],
]
HEADER = "2026-03-04 09:15:07,120 INFO [main] shop.web - "


@pytest.fixture
def read(tmp_path):
    def read(*lines, **options):
        path = tmp_path / "access.log"
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        file = File(path, path.name, Options(year=2026, **options))
        form = layout.infer(file)
        units = pickle.loads(pickle.dumps(requests.infer(file, form)))
        found = secrets.masked(events.parse(path.read_bytes(), form).events, file.options)
        read.notes = file.notes
        return requests.parse(found, units, file.options)

    return read


def common(ending="", second=7, path="/cart"):
    return (
        f'10.0.0.4 - - [04/Mar/2026:09:15:{second:02} +0000] "GET {path} HTTP/1.1" 200 9 {ending}'
    )


def record(**fields):
    usual = {"time": "2026-03-04T09:15:07Z", "method": "GET", "path": "/cart", "status": 200}
    return json.dumps(usual | fields)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example["name"])
def test_each_example_gives_its_one_request(read, example):
    table = read(example["log"])
    (row,) = table.to_dicts()
    assert {name: row.get(name) for name in example["gives"]} == example["gives"]
    assert [name for name in example.get("lacks", "").split() if row.get(name) is not None] == []
    extras = dict.fromkeys(table.columns[len(requests.COLUMNS) :], pl.String)
    assert table.schema == pl.Schema({**requests.COLUMNS, **extras})


@pytest.mark.parametrize("line", [*KNOWN["counterexamples"], HEADER + "Cart is empty"])
def test_a_line_that_records_no_answer_gives_no_row(read, line):
    table = read(line)
    assert table.is_empty()
    assert table.schema == requests.COLUMNS


@pytest.mark.parametrize(
    ("path", "route"),
    [
        ("/", "/"),
        ("/v1/carts/12/items/7?page=2", "/v1/carts/*/items/*"),
        ("/apis/v2beta1/pods/web-7f9c", "/apis/v2beta1/pods/*"),
        ("/oauth2/s3/7d1e6a52-91c4-4f0b-8a3e-5b2c9d0e1f34", "/oauth2/s3/*"),
        ("/blobs/deadbeefdeadbeef/feed", "/blobs/*/feed"),
        ("/vouchers/V1877", "/vouchers/*"),
        (None, None),
    ],
)
def test_a_route_hides_ids_and_keeps_versions(path, route):
    assert routes.of(pl.Series([path], dtype=pl.String)).item() == route


@pytest.mark.parametrize(
    ("numbers", "unit", "last_s"),
    [
        ([850, 4100, 12_000, 30_000], "microseconds", 0.03),
        ([2, 15, 40, 30_000], "milliseconds", 30),
        ([0] * 20 + [30], "seconds", 30),
    ],
)
def test_a_lone_integer_takes_the_unit_that_the_quickest_requests_suggest(
    read, numbers, unit, last_s
):
    assert read(*map(common, numbers))["duration_s"][-1] == last_s
    assert f": {unit} inferred" in read.notes[-1]


def test_stamps_that_run_late_settle_the_unit_of_a_slow_service(read):
    lines = [(common(400, second), common(5000, second - 5)) for second in range(10, 20)]
    assert read(*(line for pair in lines for line in pair))["duration_s"].max() == 5


def test_a_unit_that_is_known_is_not_noted(read):
    read(record(responseTime=25), record(duration="3ms"))
    assert read.notes == []


def test_the_head_decides_the_unit_for_the_whole_file(read):
    quick = [common(3)] * (HEAD_BYTES // len(common(3)))
    assert read(*quick, *[common(9000)] * 20 * len(quick))["duration_s"][-1] == 9


def test_requests_that_begin_after_the_head_are_read(read):
    idle = ['{"time":"2026-03-04T09:15:07Z","msg":"idle"}'] * (HEAD_BYTES // 40)
    table = read(*idle, record(duration=12))
    assert table.select("line", "duration_s").rows() == [(len(idle) + 1, 0.012)]


def test_formats_in_one_file_come_out_in_its_order(read):
    table = read(HEADER + "GET /a 200 1ms", HEADER + common(path="/b"), HEADER + "GET /c 500 1ms")
    assert table.select("line", "path").rows() == [(1, "/a"), (2, "/b"), (3, "/c")]


def test_a_warning_counts_only_where_the_request_has_no_other_line(read):
    table = read(
        HEADER + "Slow request: GET /a took 2001 ms",
        HEADER + "GET /a 200 2003ms",
        HEADER + "returning 500 for GET /b id=7f",
        HEADER + "GET /b 500 3ms id=7f",
        HEADER + "Slow request: GET /a took 4000 ms",
    )
    assert table["line"].to_list() == [2, 4, 5]


def test_a_last_line_with_no_first_still_counts(read):
    table = read(HEADER + "GET /a 200 1ms", HEADER + "Completed 500 Internal Server Error in 9ms")
    assert table.select("path", "status").rows() == [("/a", 200), (None, 500)]


def test_a_rails_log_is_read_though_few_of_its_lines_state_a_time(read):
    request = [
        '[aaaa1111] Started GET "/cart" for 10.0.0.4 at 2026-03-04 09:15:07 +0000',
        *["[aaaa1111]   Rendered carts/_item.html.erb (Duration: 0.4ms)"] * 8,
        "[aaaa1111] Completed 200 OK in 12ms",
    ]
    assert read(*request * 3).select("line", "status").rows() == [(1, 200), (11, 200), (21, 200)]


def test_overlapping_rails_requests_are_told_apart_by_their_tags(read):
    table = read(
        '[aaaa1111] Started GET "/a" for 10.0.0.4 at 2026-03-04 09:15:07 +0000',
        '[bbbb2222] Started GET "/b" for 10.0.0.4 at 2026-03-04 09:15:07 +0000',
        "[aaaa1111] Completed 200 OK in 1ms",
        "[bbbb2222] Completed 500 Internal Server Error in 9ms",
    )
    assert table.select("path", "status").rows() == [("/a", 200), ("/b", 500)]


def test_a_few_access_lines_among_a_servers_own_are_read(read):
    own = ["[2026-03-04 09:15:07 +0000] [7] [INFO] Booting worker"] * 30
    assert read(*own, common(), common())["line"].to_list() == [31, 32]


def test_lines_with_no_time_take_their_containers(read):
    line = 'INFO:     10.0.0.4:51234 - "GET /cart HTTP/1.1" 200 OK'
    table = read(*(f"2026-03-04T09:15:0{n}.000000000Z stdout F {line}" for n in range(3)))
    assert table["time"].dt.second().to_list() == [0, 1, 2]


def test_a_field_of_one_rare_line_is_found(read):
    table = read(*[record()] * 501, record(status=500, shard="b"), *[record()] * 500)
    assert table.filter(status=500)["shard"].item() == "b"


def test_extras_are_bounded_and_the_fullest_are_kept(read):
    table = read(record(**{f"key{n}": "x" for n in range(50)}, zone="a"), record(zone="b"))
    assert table.width == len(requests.COLUMNS) + 20
    assert "zone" in table.columns


def test_a_torn_or_oddly_typed_record_spoils_no_other(read):
    table = read(record(user={"id": 1}), record(user="ann", status="odd"), record()[:-9], record())
    assert table["line"].to_list() == [1, 4]


@pytest.mark.parametrize(
    "line",
    [
        common(path="/login?password=hunter22"),
        common("api_key=hunter22"),
        common(path="/users/hunter22@shop.example"),
        record(path="/login?token=hunter22").replace("=", r"\u003d"),
        record(credentials={"plain": "hunter22", "secret": {"value": "hunter22"}}),
        record(headers={"Authorization": ["Basic hunter22"]}),
        record(path="https://ann:hunter22@shop.example/", ip="10.0.0.4"),
    ],
)
def test_secrets_are_masked(read, line):
    table = read(line)
    assert len(table) == 1
    assert "hunter22" not in table.write_csv()


def test_masking_follows_the_options(read):
    line = common(path="/acme/login?password=hunter22")
    assert read(line, mask=False)["path"].item() == "/acme/login?password=hunter22"
    assert "acme" not in read(line, mask_patterns=("acme",)).write_csv()


@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(EXAMPLES), st.data())
def test_a_damaged_line_never_raises(read, example, data):
    log = example["log"]
    start, stop = sorted(data.draw(st.integers(0, len(log))) for _ in range(2))
    damaged = log[:start] + data.draw(st.text('"=-{}[]| 09.e*^$\\', max_size=4)) + log[stop:]
    assert read(*[log] * 9, damaged)["line"].is_unique().all()
