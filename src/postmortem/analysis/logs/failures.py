"""Each kind of warning and error in a log summary, and whether it is new, surging or chronic."""

import re
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from postmortem.analysis.logs import bursts
from postmortem.analysis.logs.messages import FAILED_STATUSES, FAILURE, saying
from postmortem.analysis.series import Grid, Stretch, Values, busiest_stretch, covered_s, span

FEWEST_FAILURES = 8  # fewer cannot be told from bad luck
SURGE_RATIO = 3  # chronic errors vary by less than this between healthy periods
SURGE_SCORE = 12  # a log-likelihood ratio set high because every stretch of the log is tried
FAILING_SHARE = 0.1  # of requests answered 5xx: failing, even with nothing to compare with
ERRING_SHARE = 0.15  # and of all lines, for one error
OUTRIGHT_SHARE = 0.4  # or for all that tell of a failure together
CALM_SHARE, CALM_S = 0.05, 300  # must come before an onset, or it is the process warming up
_ERRORS = ("ERROR", "FATAL")
# A tally has its successes too, and neither a fallback nor a stranger's login is our failure.
_OUTRIGHT = re.compile(
    r"(?i)^(?!.*(?:succe|passed|default|fall.?back|password|authentic)).*\bfailed\b"
)
_OPENING = 40  # characters; what follows an error's own words is often its parameters
_ENDING = 50
_KEYS = ["level", "status", "error", "frame", "signature"]
_COLUMNS = [
    *("service", "kind", "source", "log", "pattern", *_KEYS, "is_request", "count", "first", "end"),
    *("onset", "step_s", "before", "seen", "share", "rate", "rate_before"),
]

Row = dict[str, Any]


def is_failure(activity: pd.DataFrame) -> pd.Series:
    """Warnings and worse, failed requests and jobs, and unlevelled lines that speak of failing."""
    is_worded = saying(FAILURE, activity["pattern"])
    unlevelled = activity["level"].isna() & activity["status"].isna() & is_worded
    return (
        activity["level"].isin(["WARN", "ERROR", "FATAL"])
        | activity["status"].isin(FAILED_STATUSES)
        | (activity["frame"].notna() & ~activity["level"].isin(["TRACE", "DEBUG"]))
        | unlevelled
    )


def failure_count(activity: pd.DataFrame) -> int:
    return int(activity.loc[is_failure(activity), "count"].sum())


def kinds_of(events: pd.DataFrame) -> pd.Series:
    """A key that the events of one failure share, whichever replica logged them."""
    if events.empty:
        return events["pattern"]
    is_named = events["error"].notna() | events["signature"].notna()
    words = events["pattern"].mask(is_named, events["pattern"].str[:_OPENING])
    return reduce(lambda key, name: key + "\n" + events[name].fillna(""), _KEYS, words)


def counterpart(baseline: pd.DataFrame, incident: pd.DataFrame, service: str) -> pd.DataFrame:
    """The baseline's rows of a service; or all of them, where everything was named anew."""
    is_renamed = set(baseline["service"].unique()).isdisjoint(incident["service"].unique())
    return baseline if is_renamed else baseline[baseline["service"] == service]


def surges(incident: pd.DataFrame, baseline: pd.DataFrame | None = None) -> pd.DataFrame:
    """Failures that are new or far commoner than before, both by the second and by the request.

    `incident` and `baseline` are log summaries. `before` says what the failures are compared with:
    the baseline, or the rest of the same log. `onset` is missing where they were under way when the
    log begins.

    >>> analysis.surges(case.incident.activity, case.baseline.activity)
    """
    table = failures(incident, baseline)
    return table[table["before"].notna() & is_failure(table)]


def failures(incident: pd.DataFrame, baseline: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each kind of failure or known message, the commonest first.

    `seen` is how often the baseline has it, and is missing where the service has no baseline.
    `before` is missing unless it surged. Else it is "baseline" or "earlier", what it surged
    against; "silence", where its log began with it while others were running; or "nothing", where
    it is too common to be chronic.
    """
    found: list[Row] = []
    baseline = incident.head(0) if baseline is None else baseline
    whole = _Whole(incident)
    for service, rows in incident.groupby("service"):
        logs, usual = _Logs(rows), counterpart(baseline, incident, service)
        earlier = _Logs(usual, covered_s(baseline)) if len(usual) else None
        firsts = logs.failing.drop_duplicates("kind").sort_values("kind").to_dict("records")
        kinds = logs.failing[["time", "count"]].groupby(logs.failing["kind"])
        found += (
            _judged(first, own, logs, earlier, whole)
            for first, (_, own) in zip(firsts, kinds, strict=True)
        )
    table = pd.DataFrame(found, columns=_COLUMNS).astype(dict.fromkeys(["pattern", *_KEYS], "str"))
    return table.sort_values("count", ascending=False, kind="stable", ignore_index=True)


@dataclass(frozen=True)
class _Whole:
    """The time that all the services' logs cover."""

    rows: pd.DataFrame

    @cached_property
    def start(self) -> pd.Timestamp:
        return span(self.rows)[0]

    @cached_property
    def seconds(self) -> float:
        return covered_s(self.rows)


class _Logs:
    """One service's summary: its failures, and its ordinary traffic."""

    def __init__(self, rows: pd.DataFrame, whole_s: float = 0) -> None:
        is_ordinary = ~is_failure(rows)
        failing = rows[~is_ordinary | rows["signature"].notna()]
        self.rows, self.traffic = rows, rows[is_ordinary]
        self.failing = failing.assign(kind=kinds_of(failing))
        self.counts = self.failing.groupby("kind")["count"].sum()
        self.grid, self.seconds = Grid.over(rows), covered_s(rows)
        self.lines, self.ordinary = rows["count"].sum(), self.traffic["count"].sum()
        # A log of little but errors was being written for longer than its lines show.
        self.seconds = (
            self.seconds if 2 * self.ordinary > self.lines else max(self.seconds, whole_s)
        )

    @cached_property
    def traffic_by_step(self) -> Values:
        return self.grid.total(self.traffic)

    @cached_property
    def outright(self) -> pd.Series:
        """The count of each kind that is an error, or that says in so many words that it failed."""
        rows = self.failing[is_failure(self.failing) & ~self.failing["is_request"]]
        worded = list(filter(_OUTRIGHT.search, rows["pattern"].unique()))
        says_so = rows["pattern"].isin(worded) & (rows["level"] != "INFO")
        return rows[rows["level"].isin(_ERRORS) | says_so].groupby("kind")["count"].sum()

    @cached_property
    def _by_ending(self) -> dict[tuple[str, str], int]:
        counts = self.rows.groupby(["pattern", self.rows["error"].fillna("")])["count"].sum()
        return {(_ending(pattern), error): count for (pattern, error), count in counts.items()}

    def times_logged(self, row: Row) -> int:
        """Two short files may be read with other headers, so a line also counts by how it ends."""
        if row["kind"] in self.counts or pd.notna(row["frame"]):
            return int(self.counts.get(row["kind"], 0))
        key = _ending(row["pattern"]), "" if pd.isna(row["error"]) else row["error"]
        return int(self._by_ending.get(key, 0))


def _ending(pattern: str) -> str:
    return " ".join(re.findall(r"[^\W\d]+", pattern))[-_ENDING:]


def _judged(
    first: Row, rows: pd.DataFrame, logs: _Logs, baseline: _Logs | None, whole: _Whole
) -> Row:
    count = int(rows["count"].sum())
    row: Row = first | {
        "count": count,
        "share": count / logs.lines,
        "first": rows["time"].min(),
        "end": rows["time"].max(),
        "onset": pd.NaT,
        "step_s": logs.grid.step_s,
        "rate": count / logs.seconds,
        "seen": baseline.times_logged(first) if baseline else np.nan,
    }
    if count < FEWEST_FAILURES:
        says_little_else = not baseline and not logs.ordinary and count > 1
        return row | ({"before": "nothing"} if says_little_else and _is_failing(row, logs) else {})
    row |= (
        _within_the_log(rows, logs) or _in_a_burst(rows, logs) or _after_silence(rows, logs, whole)
    )
    if baseline:
        row |= _against_baseline(row, logs, baseline)
    if "before" not in row and _is_failing(row, logs):
        row["before"] = "nothing"
    return row


def _is_failing(row: Row, logs: _Logs) -> bool:
    """Too common to be chronic, as in a log that was saved in the middle of an outage."""
    if row["status"] == "5xx":
        same_log = logs.rows[logs.rows["status"].notna() & (logs.rows["log"] == row["log"])]
        return bool(row["count"] >= FAILING_SHARE * same_log["count"].sum())
    if row["level"] in _ERRORS and row["count"] >= ERRING_SHARE * logs.lines:
        return True
    return row["kind"] in logs.outright and logs.outright.sum() >= OUTRIGHT_SHARE * logs.lines


def is_past_warm_up(place: int, grid: Grid) -> bool:
    return place > 0 and place >= min(CALM_SHARE * grid.size, CALM_S / grid.step_s)


def _within_the_log(rows: pd.DataFrame, logs: _Logs) -> Row:
    grid = logs.grid
    counts = grid.total(rows)
    rise = busiest_stretch(counts)
    if not rise or rise.score < SURGE_SCORE or rise.inside < SURGE_RATIO * rise.outside:
        return {}
    if _is_a_moment(rise, counts) or _follows_traffic(rise, logs.traffic_by_step):
        return {}
    start = _first_trickle(rise, counts)
    found = {
        "onset": grid.time(start),
        "before": "earlier",
        "rate": rise.inside / grid.step_s,
        "rate_before": counts[:start].mean() / grid.step_s if start else 0,
    }
    if counts[:start].any():  # it goes on at its chronic rate, which is not the surge
        found["end"] = grid.time(rise.stop)
        if start == rise.start and grid.step_s > 1:
            found |= {"onset": bursts.first_of(rise, rows, grid), "step_s": 1}
    return found if is_past_warm_up(start, grid) else {}


def _in_a_burst(rows: pd.DataFrame, logs: _Logs) -> Row:
    burst = bursts.burst(rows, logs.grid)
    return burst._asdict() | {"before": "earlier"} if burst else {}


def _after_silence(rows: pd.DataFrame, logs: _Logs, whole: _Whole) -> Row:
    """A service that logs only when something is wrong has no calm lines to be compared with."""
    first, last, count = rows["time"].min(), rows["time"].max(), rows["count"].sum()
    silent_s = (first - whole.start).total_seconds()
    expected = count * silent_s / ((last - first).total_seconds() + logs.grid.step_s)
    if expected < SURGE_SCORE or silent_s < min(CALM_SHARE * whole.seconds, CALM_S):
        return {}
    is_sparse = logs.traffic["count"][logs.traffic["time"].between(first, last)].sum() < count
    return {"onset": first, "before": "silence", "rate_before": 0} if is_sparse else {}


def _is_a_moment(rise: Stretch, counts: Values) -> bool:
    """A chronic error bunches up when a pause ends and the waiting requests all run."""
    earlier, during = counts[: rise.start].sum(), counts[rise.start : rise.stop].sum()
    return bool(
        earlier > 2 and rise.stop - rise.start < CALM_SHARE * len(counts) and during < 5 * earlier
    )


def _follows_traffic(rise: Stretch, traffic: Values) -> bool:
    during = np.s_[rise.start : rise.stop]
    inside, outside = traffic[during].mean(), np.delete(traffic, during).mean()
    return bool(inside > outside and rise.inside * outside < SURGE_RATIO * rise.outside * inside)


def _first_trickle(rise: Stretch, counts: Values) -> int:
    """A ramp starts with its first few events, if nothing at all came for long before them."""
    first = int(np.flatnonzero(counts)[0])
    is_ramp = counts[: rise.start].sum() <= 0.1 * counts.sum() and first > 2 * (rise.start - first)
    is_new = first * counts.sum() / (len(counts) - first) >= 2 * SURGE_SCORE
    is_wave = is_new and counts[first : rise.start].sum() * first >= SURGE_SCORE * (
        rise.start - first
    )
    return min(first, rise.start) if is_ramp or is_wave else rise.start


def _against_baseline(row: Row, logs: _Logs, baseline: _Logs) -> Row:
    count, seen = row["count"], row["seen"]
    by_time = logs.seconds / baseline.seconds
    by_traffic = logs.ordinary / max(baseline.ordinary, 1)
    expected = (seen + 1) * np.clip(by_traffic, by_time, 10 * by_time)
    score = count * np.log(count / expected) - count + expected
    if count >= SURGE_RATIO * expected and score >= SURGE_SCORE / 2:
        return {"before": "baseline", "rate_before": seen / baseline.seconds}
    return {"before": None} if seen and count < 1.5 * expected else {}  # its bursts are usual
