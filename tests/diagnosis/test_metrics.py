"""Which shifts in metrics are harm, and what is said where there is none."""

import json

import numpy as np
import pandas as pd
import pytest

import postmortem as pm
from postmortem.analysis import metrics

START = 1773446400  # a midnight
DAY = 1440  # minutes


def noise(size, spread=0.08, seed=1):
    return np.random.default_rng(seed).lognormal(0, spread, size)


def step(before, during, start=40, stop=None, size=80):
    values = np.full(size, float(before))
    values[start:stop] = during
    return values


def daily(size, swing=0.7, phase=0.0):
    return 1 + swing * np.sin(2 * np.pi * (np.arange(size) / DAY + phase))


def table(series, step_s=60):
    rows = pd.DataFrame({name: pd.Series(values) for name, values in series.items()})
    rows["time"] = pd.to_datetime(START + step_s * rows.index, unit="s", utc=True)
    return rows.melt("time", var_name="metric").dropna()


def csv(series):
    return table(series).to_csv(index=False)


def harmful(series, baseline=None, step_s=60):
    shifts = pm.analysis.level_shifts(table(series, step_s), baseline and table(baseline, step_s))
    return shifts[(shifts["doubt"] == "") & (shifts["measure"] != "usage")]


@pytest.fixture
def diagnosed(folder):
    return lambda files: pm.diagnose(pm.load(folder(files)))


def titles(diagnosis, role="symptom"):
    return [each.title for each in diagnosis.findings if each.role == role]


def cleared(diagnosis):
    return next(e.because for e in diagnosis.ruled_out if e.check == "Shifts in metrics")


@pytest.mark.parametrize(
    ("name", "before", "during"),
    [
        ("checkout p99", 0.2, 1.5),
        ("user-info-api latency", 0.2, 1.5),
        ("TargetResponseTime", 0.2, 1.5),
        ("HTTPCode_Target_5XX_Count", 0, 40),
        ('http_requests{status="503"}', 0, 40),
        ("error_count", 0, 25),
        ("consumer_lag", 40, 9000),
        ("orders per minute", 900, 200),
        ("requests", 900, 0),
        ("availability", 99.98, 97.5),
        ("login_success_ratio", 0.999, 0.6),
        ("cache hit ratio", 0.95, 0.5),
        ('up{job="cart"}', 1, 0),
        ("healthy_host_count", 6, 3),
        ("node_filesystem_avail_bytes", 4e10, 1e6),
        ("latency of GET /account/info", 0.2, 1.5),
        ("failures_tenant_quota", 0, 40),
        ("gc_pause_ms_max", 15, 4000),
        ("cpu throttled %", 1, 80),
        ("ThrottledRequests", 0, 40),
        ("jobs consumed from the queue", 300, 0),
        ("crash_free_users_pct", 99.5, 70),
        ('rpc_handled{grpc_code="RESOURCE_EXHAUSTED"}', 0, 40),
        ('http_requests{status="429"}', 0, 40),
    ],
)
def test_a_turn_for_the_worse_is_found_with_its_onset(name, before, during):
    (shift,) = harmful({name: step(before, during)}).itertuples()
    assert (shift.level_before, shift.level) == (before, during)
    assert shift.onset == pd.Timestamp(START + 40 * 60, unit="s", tz="UTC")


@pytest.mark.parametrize(("name", "factor"), [("latency", 0.1), ("requests", 9), ("queue", 0)])
def test_a_turn_for_the_better_is_no_harm(name, factor):
    assert harmful({name: step(100, 100 * factor)}).empty


@pytest.mark.parametrize(
    "name",
    ["interrupts_cpu", 'cpu{job="error-tracker"}', "cpu error-pages-503", "response size p99"],
)
def test_a_harmless_name_that_holds_a_harmful_word_is_no_harm(name):
    assert harmful({name: step(1, 30)}).empty


@pytest.mark.parametrize("name", ["failed_by_limit", "latency_user_info", "delay over threshold"])
def test_a_name_is_that_of_a_setting_only_if_its_values_are_held(name):
    assert len(harmful({name: step(2, 200) * noise(80)})) == 1
    assert list(harmful({name: step(2, 200)})["measure"]) == ["fact"]


@pytest.mark.parametrize(
    ("name", "before", "during"),
    [
        ("gc_pause_ms_max", 2, 20),
        ("cpu throttled %", 0.1, 0.9),
        ("gc_pause_seconds_count", 50, 5),
        ("gc_pause_total_ms", 900, 9000),
        ("failover-db requests", 2, 90),
        ("jobs consumed from the queue", 30, 900),
    ],
)
def test_slight_stalls_and_more_traffic_are_no_harm(name, before, during):
    assert harmful({name: step(before, during)}).empty


def test_errors_that_only_add_up_are_judged_by_their_rate():
    (shift,) = harmful({"refused_clients": 9e5 + step(0, 600).cumsum()}).itertuples()
    assert shift.level == 10
    assert harmful({"refused_clients": 9e5 + step(600, 600).cumsum()}).empty


@pytest.mark.parametrize(
    ("name", "values", "roles"),
    [
        ("volume used %", np.linspace(70, 110, 80).clip(max=100), ["symptom"]),
        ("inode_usage_ratio", step(0.8, 1), ["symptom"]),
        ("volume used %", step(100, 100), ["context"]),
        ("cpu %", step(50, 100), ["context"]),
        ("cpu %", step(50, 340), []),
        ("volume used %", step(0.5, 1), []),
        ("volume used %", step(70, 90), []),
        ("p95", step(0.3, np.inf), ["symptom"]),
        ("p95", step(0.3, np.inf, 30, 50), ["symptom"]),
        ("p95", step(np.inf, 0.3), ["symptom"]),
        ("p95", step(np.inf, np.inf), ["symptom"]),
        ("p95", step(0.3, np.inf, 30, 32), []),
        ("hit ratio", step(0.9, np.inf), ["context"]),
    ],
)
def test_a_series_that_goes_as_far_as_it_can_is_reported(name, values, roles, diagnosed):
    diagnosis = diagnosed({"m.csv": csv({name: values})})
    assert [each.role for each in diagnosis.findings if name in each.title] == roles
    assert "Infinity" not in diagnosis.to_json()


def test_only_a_share_near_its_ceiling_is_given_more_digits(diagnosed):
    series = {"latency_ms": step(99.512, 800.25), "availability": step(99.987, 91.5)}
    assert sorted(titles(diagnosed({"m.csv": csv(series)}))) == [
        "availability fell from 99.987 to 91.5",
        "latency_ms rose from 99.5 to 800",
    ]


def test_the_last_of_many_noisy_series_is_examined_and_the_others_raise_no_alarm():
    series = {f"latency pod-{n}": noise(120, 0.5, seed=n) for n in range(600)}
    series["latency zone"] = step(1, 30, size=120) * noise(120)
    assert list(harmful(series)["metric"]) == ["latency zone"]


@pytest.mark.parametrize("days", [1, 3])
def test_a_daily_cycle_is_no_shift(days):
    series = {
        f"{name} {n}": 100 * daily(days * DAY, phase=n / 8) * noise(days * DAY, seed=n)
        for name in ("latency", "requests", "errors")
        for n in range(8)
    }
    assert pm.analysis.level_shifts(table(series)).empty


@pytest.mark.parametrize(("name", "factor"), [("latency", 6), ("requests", 0.2)])
def test_five_minutes_are_found_in_a_week_of_cycles(name, factor):
    values = daily(7 * DAY) * noise(7 * DAY) * step(1, factor, 6000, 6005, 7 * DAY)
    (shift,) = harmful({name: values}).itertuples()
    assert abs((shift.end - shift.onset).total_seconds() - 300) <= 120


def test_a_slow_climb_is_found_though_it_takes_a_day():
    assert len(harmful({"queue": np.linspace(20, 2000, DAY) * noise(DAY)})) == 1


@pytest.mark.parametrize(("name", "first", "last"), [("lag", 90, 50_000), ("p95", 0.1, 6)])
def test_a_climb_that_began_before_the_export_is_found(name, first, last):
    values = np.linspace(first, last, 240) * noise(240, 0.02)
    assert list(harmful({name: values}, step_s=15)["change"]) == ["rose"]
    assert harmful({name: values}, {name: np.tile(values, 3)}, step_s=15).empty


@pytest.mark.parametrize(("since", "is_harm"), [(50, True), (0, False)])
def test_spikes_are_harm_if_they_set_in(since, is_harm):
    values = 0.002 * noise(140)
    values[since::3] = 0.3
    assert len(harmful({"error_ratio": values})) == is_harm


def test_stray_errors_that_follow_the_day_are_no_spikes():
    assert harmful({"errors": np.random.default_rng(1).poisson(0.1 * daily(DAY, 0.9))}).empty


def test_errors_that_come_and_go_are_found():
    assert len(harmful({"errors": np.tile(step(0, 60, 20, size=30), 5)})) == 1


def test_a_nightly_spike_is_doubted():
    values = np.tile(step(1, 20, 120, 130, DAY), 3) * noise(3 * DAY)
    assert list(pm.analysis.level_shifts(table({"latency": values}))["doubt"]) == [
        "it does so daily"
    ]


def test_a_blip_in_latency_is_harm_only_if_it_is_felt():
    series = {"p95_ms": step(5, 90, 40, 50), "p99": step(0.2, 6, 40, 50)}
    assert list(harmful(series, step_s=2)["metric"]) == ["p99"]


def test_stray_errors_and_lone_spikes_are_no_shift():
    strays = np.random.default_rng(3).poisson(0.05, 500)
    spiky = np.where(np.arange(500) % 97 == 50, 40, 1) * noise(500)
    assert harmful({"errors": strays, "failures_total": strays.cumsum(), "latency": spiky}).empty


def test_a_counter_is_judged_by_its_rate_across_a_reset():
    steady = np.tile(np.arange(40) * 600, 2)
    burst = step(3, 900, start=50)
    found = harmful({"requests_total": steady, "errors_total": burst, "t_bucket": steady})
    assert list(found["metric"]) == ["errors_total"]
    assert set(metrics.as_rates(table({"requests_total": steady}))["value"]) == {10}


def test_a_histogram_is_judged_by_its_mean_and_not_by_its_traffic():
    def histogram(requests, seconds):
        return {
            "call_seconds_count": requests.cumsum(),
            "call_seconds_sum": (requests * seconds).cumsum(),
        }

    assert harmful(histogram(step(100, 900), 0.1)).query("measure == 'latency'").empty
    (shift,) = harmful(histogram(step(100, 100), step(0.1, 2))).itertuples()
    assert (shift.level_before, shift.level) == pytest.approx((0.1, 2))


def test_buckets_alone_show_that_calls_slowed():
    counts = {"0.1": step(95, 2), "1": step(100, 10), "+Inf": step(100, 100)}
    buckets = {f'call_seconds_bucket{{le="{le}"}}': each.cumsum() for le, each in counts.items()}
    assert list(harmful(buckets)["measure"]) == ["latency"]


def test_an_error_series_that_is_born_midway_rose_from_zero():
    series = {
        'calls_total{code="200"}': np.arange(80) * 500.0,
        'calls_total{code="500"}': np.append(np.full(40, np.nan), np.arange(40) * 90),
    }
    assert list(harmful(series)["level_before"]) == [0]


def test_a_series_that_stops_is_harm_unless_another_takes_its_place():
    series = {'up{pod="a"}': step(1, np.nan), 'up{pod="b"}': step(1, 1)}
    assert list(harmful(series)["change"]) == ["stopped"]
    assert harmful(series | {'up{pod="c"}': step(np.nan, 1)}).empty


def test_traffic_that_moves_to_another_replica_is_not_lost():
    assert harmful({"requests web-1": step(500, 0), "requests web-2": step(500, 1000)}).empty
    assert len(harmful({"requests web-1": step(500, 0), "requests web-2": step(500, 500)})) == 1


@pytest.mark.parametrize("pod", ["old", "new"])
@pytest.mark.parametrize("size", [1, 30])
def test_a_series_is_bad_against_the_baseline_from_its_first_sample(pod, size):
    baseline = {'latency{pod="old"}': noise(size)}
    (shift,) = harmful({f'latency{{pod="{pod}"}}': 9 * noise(size)}, baseline).itertuples()
    assert pd.isna(shift.onset)
    assert harmful({f'latency{{pod="{pod}"}}': noise(size, seed=2)}, baseline).empty


def test_an_export_that_begins_in_the_incident_shows_it():
    assert list(harmful({"errors": step(80, 1, start=25)})["change"]) == ["recovered"]


def test_a_file_names_the_series_that_do_not_name_themselves(diagnosed):
    def answer(values):
        points = [[START + 15 * n, str(value)] for n, value in enumerate(values)]
        result = [{"metric": {"pod": "a"}, "values": points}]
        return json.dumps({"data": {"resultType": "matrix", "result": result}})

    files = {
        "p95.json": answer(step(0.1, 3)),
        "cpu.json": answer(step(9, 9)),
        "Error rate-data-2026-03-14 09_15_00.csv": csv({"web-1": step(1, 50)}),
        "Memory-data-2026-03-14 09_15_00.csv": csv({"web-1": step(700, 700)}),
    }
    assert sorted(titles(diagnosed(files))) == [
        "Error rate web-1 rose from 1 to 50",
        "p95 rose from 0.1 to 3 in a",
    ]


def test_a_shift_in_a_series_with_no_name_is_not_called_healthy(diagnosed):
    diagnosis = diagnosed({"export.csv": csv({"A-series": step(40, 2)})})
    assert diagnosis.verdict == "open" and "does not say" in titles(diagnosis)[0]


def test_a_shift_under_a_name_that_is_not_understood_is_context(diagnosed):
    diagnosis = diagnosed({"m.csv": csv({"sprockets": step(2, 40)})})
    assert "sprockets rose from 2 to 40" in titles(diagnosis, "context")[0]


def test_what_is_not_shown_is_counted_and_each_measure_has_its_turn(diagnosed):
    series = {f"latency web-{n}": step(1, 9, start=20) for n in range(9)}
    shown = titles(diagnosed({"m.csv": csv(series | {"errors": step(1, 70)})}))
    assert shown[0].startswith("errors rose") and "7 more series shifted too" in shown[1]


def test_ruling_out_says_what_was_examined_and_what_was_not(diagnosed):
    series = {"errors": step(2, 2), "sprockets": step(5, 5), "cpu": step(5, 90), "lag": [1, 2]}
    because = cleared(diagnosed({"m.csv": csv(series)}))
    assert because.startswith("of 3 series")
    for words in ("sprockets, of unknown meaning", "cpu shifted", "no baseline", "1 more had too"):
        assert words in because
    assert "in errors;" in because and "latency" not in because and "no harm" not in because


def test_one_instant_rules_nothing_out(diagnosed):
    diagnosis = diagnosed({"m.csv": csv({"errors": [500], "latency": [9]})})
    assert "Shifts in metrics" in [each.check for each in diagnosis.not_checked]


def test_thinning_for_a_chart_keeps_a_short_spike():
    points = metrics.thinned(table({"latency": step(1, 50, 7000, 7002, 7 * DAY)}))
    assert len(points) <= 200 and points["value"].max() == 50


def blank(name, values):
    times = pd.to_datetime(START + 60 * np.arange(len(values)), unit="s", utc=True)
    return pd.DataFrame({"time": times, name: values}).to_csv(index=False)


def test_errors_that_an_export_leaves_blank_were_none(diagnosed, folder):
    export = {"m.csv": blank("HTTPCode_ELB_5XX_Count", step(np.nan, 300))}
    assert titles(diagnosed(export)) == ["HTTPCode_ELB_5XX_Count rose from 0 to 300"]
    assert not titles(pm.diagnose(pm.load(folder(export), since="2026-03-14T00:45:00Z")))


def test_an_export_whose_every_series_ends_early_says_so(diagnosed):
    diagnosis = diagnosed({"m.csv": blank("orders", step(90, np.nan))})
    assert titles(diagnosis, "context") == ["orders stopped, though nothing else has any then"]


@pytest.mark.parametrize(
    ("name", "level", "is_harm"),
    [
        ("5xx ratio", 0.4, True),
        ("success %", 61, True),
        ("error %", 0.4, False),
        ("errors", 9, False),
        ("error budget burn ratio", 0.4, False),
        ("availability_percent", 0.9, False),
    ],
)
def test_a_share_that_fails_throughout_needs_no_baseline(name, level, is_harm):
    assert len(harmful({name: level * noise(80, 0.02)})) == is_harm
