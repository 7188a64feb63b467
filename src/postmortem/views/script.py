"""A slow Python script: time by backend, round trips, and what each remedy can give."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from postmortem import wording
from postmortem.analysis import calls, messages, models, profiles
from postmortem.diagnosis import recovery
from postmortem.diagnosis.calls import LOOPING_SHARE, MANY_CALLS
from postmortem.evidence.model import Evidence
from postmortem.symbols import short
from postmortem.views import charts
from postmortem.views.blocks import Answer, Column, Missing, Note, Section, Table, View
from postmortem.views.sections import Slider, WhatIf, needs

MINOR_SHARE = 0.01
_THREADED = Missing(
    "stacks of every thread, because cProfile cannot time the workers of a threaded program",
    "py-spy record --idle --full-filenames -f raw -o wall.folded -- python SCRIPT",
)
_VARIANTS = Missing(
    "a profile of the slow run and of each variant",
    "python -m cProfile -o fixed-1-NAME/run.prof SCRIPT",
)


def shares_of(run: Evidence) -> pd.DataFrame | None:
    """From cProfile where it can be trusted, else from sampled stacks."""
    if run.has("cprofile") and not calls.is_threaded(run.cprofile):
        return calls.backend_shares(run.cprofile, run.code, run.settings.backends)
    sampled = calls.sampled_backend_shares(
        profiles.one_profile(run.stacks), run.code, run.settings.backends
    )
    return sampled if len(sampled) else None


@needs("cprofile", "stacks")
def backends(evidence: Evidence) -> View:
    """Every second of the run, charged once, to the backend that our code was calling."""
    table = shares_of(evidence.incident)
    if table is None:
        return _THREADED
    minor = table["share"] < MINOR_SHARE
    table = table.groupby(
        table.index.where(~minor | (minor.sum() < 2), "all the rest"), sort=False
    ).sum()
    top = table.iloc[0]
    answer = (
        "The run divides into"
        f" {wording.listing((f'{name} {share:.1%}' for name, share in table['share'].items()), 12)}."
    )
    if "seconds" not in table:
        return Section(
            charts.ranked("time by backend", table[["share"]] * 100, "% of the threads' time"),
            Answer(f"{answer} These shares come from sampled stacks."),
        )
    split = pd.DataFrame(
        {"waiting": table["waiting_s"], "computing": table["seconds"] - table["waiting_s"]}
    )
    chart = charts.ranked("time by backend", split, "Seconds", barmode="stack")
    waiting = (
        f"Of the {wording.duration(top['seconds'])} in {top.name},"
        f" {wording.percent(top['waiting_s'] / top['seconds'])} is waiting and the rest is"
        " computing in this process."
    )
    return Section(
        chart,
        Answer(f"{answer} {waiting}"),
        Note("cProfile slows Python code but not waiting, so it overstates the computing."),
    )


def _trips(evidence: Evidence) -> pd.DataFrame | None:
    profile = evidence.incident.cprofile
    if profile.empty or calls.is_threaded(profile):
        return None
    return calls.round_trips(profile, evidence.code, evidence.settings.backends)


@needs("cprofile")
def round_trips(evidence: Evidence) -> View:
    """The calls that leave our code: how many, how long each, and who makes them."""
    trips = _trips(evidence)
    if trips is None:
        return _THREADED
    if trips.empty:
        return Answer(
            "The profile shows no call from our code into a library. A printed table has no"
            " callers; a binary dump does."
        )
    trips = trips[trips["share"] >= min(MINOR_SHARE, trips["share"].max())].head(6)
    where = [
        f"{short(row.caller)} ({row.path.replace(chr(92), '/').rpartition('/')[2]}:{row.lineno})"
        for row in trips.itertuples()
    ]
    trips, top = trips.assign(where=where), trips.iloc[0]
    columns: dict[str, Column] = {
        "Our function": "where",
        "Calls into": "backend",
        "Calls": ("calls", "{:,.0f}".format),
        "Each": ("each_s", wording.duration),
        "Share": ("share", wording.percent),
        "Repeated by": ("loop", short),
    }
    figures = (
        f"{where[0]} calls {top['backend']} {top['calls']:,.0f} times, at"
        f" {wording.duration(top['each_s'])} each"
    )
    is_loop = top["calls"] >= MANY_CALLS and top["share"] >= LOOPING_SHARE and pd.notna(top["loop"])
    answer = (
        f"Yes. {figures}, from a loop in {short(top['loop'])}."
        if is_loop
        else f"No. At most, {figures}."
    )
    chart = charts.ranked(
        "calls by caller", trips.set_index("where")[["calls"]], "Calls out of our code"
    )
    return Section(chart, Table(trips, columns), Answer(answer))


@needs("cprofile")
def remedies_what_if(evidence: Evidence) -> View:
    """Amdahl's bound on batching the costliest round trip, and on overlapping it in threads."""
    trips = _trips(evidence)
    if trips is None or trips.empty:
        return _THREADED if trips is None else Answer("There is no round trip to batch.")
    top = trips.iloc[0]
    total_s = top["seconds"] / top["share"]
    other_s = total_s - top["seconds"]

    def answer(page: float, latency_s: float, threads: float) -> View:
        pages = np.unique(np.geomspace(1, 10_000, 60).round())
        seconds = models.batched_s(top["calls"], latency_s, other_s, int(page), int(threads))
        curve = [
            models.batched_s(top["calls"], latency_s, other_s, int(each), int(threads))
            for each in pages
        ]
        traces = [
            charts.line(pages, curve, "at best", charts.BLUE),
            charts.line(
                pages[[0, -1]],
                [other_s] * 2,
                "all other work",
                line={"dash": "dash", "color": charts.GREY},
            ),
            charts.dots(
                [page], [seconds], "these settings", marker={"size": 11, "color": charts.RED}
            ),
        ]
        chart = charts.xy(
            "run time against page size",
            traces,
            charts.log_axis("Items a call"),
            charts.axis("Run time (s)", rangemode="tozero"),
        )
        limit = models.amdahl(top["share"])
        bound = (
            ""
            if math.isinf(limit)
            else (
                f" Even free calls to {top['backend']} could not make it more than"
                f" {wording.times(limit)} as fast."
            )
        )
        return Section(
            chart,
            Answer(
                f"At best the run goes from {wording.duration(total_s)} to"
                f" {wording.duration(seconds)}: {_gain(total_s, seconds)}.{bound}"
            ),
        )

    return WhatIf(
        answer,
        page=Slider("Page size", 100, 1, 10_000, whole=True),
        latency_s=Slider("Time a call", top["each_s"], 1e-5, 10, wording.duration),
        threads=Slider("Threads", 1, 1, 100, whole=True),
    )


def _gain(before_s: float, after_s: float) -> str:
    """Both ways of saying it, since 50% of the time saved is 100% more speed."""
    if after_s > before_s:
        return f"{wording.percent(after_s / before_s - 1)} more time"
    return (
        f"{wording.percent(1 - after_s / before_s)} of the time saved, or"
        f" {wording.times(before_s / after_s)} the speed"
    )


def memory_what_if(keys: float = 100_000_000, key_length: int = 22, budget_gb: float = 4) -> View:
    """Whether every key fits in memory at once, at a cost a key that is measured here and now."""

    def answer(keys: float, key_length: float, budget: float) -> View:
        each = models.bytes_per_key(int(key_length))
        needed = pd.DataFrame(
            {"GB": [keys * each / 1e9, budget / 1e9]}, ["All keys at once", "The budget"]
        )
        page = models.largest_page(budget, each)
        verdict = "fit" if keys <= page else "do not fit safely"
        measured = (
            f"A key costs {each:.0f} bytes in a dict on this Python, so they need"
            f" {wording.size(keys * each)}. Keeping half the budget free for resizing, the largest"
            f" safe page is {page:,} keys."
        )
        return Section(
            charts.ranked("memory needed and available", needed, "GB"),
            Answer(f"{keys:,.0f} keys {verdict} in {wording.size(budget)}."),
            Note(measured),
        )

    return WhatIf(
        answer,
        keys=Slider("Keys", keys, 1e4, 1e10),
        key_length=Slider("Characters a key", key_length, 5, 200, whole=True),
        budget=Slider("Memory budget", budget_gb * 1e9, 1e8, 1e12, wording.size),
    )


def _profiled_runs(evidence: Evidence) -> dict[str, Evidence]:
    runs = {
        name: evidence.only(run=name)
        for name in [*evidence.incident.runs[-1:], *evidence.fixed.runs]
    }
    return {name: run for name, run in runs.items() if run.has("cprofile")}


def steps(evidence: Evidence) -> View:
    """Every variant in order, with its gain over the one before and Amdahl's bound on that gain."""
    runs = _profiled_runs(evidence)
    if len(runs) < 2:
        return _VARIANTS
    seconds = {name: calls.run_times(run.cprofile) for name, run in runs.items()}
    rows = [
        {"run": name, "time": recovery.spread(each, wording.duration)}
        for name, each in seconds.items()
    ]
    for before, row in pairwise(rows):
        old, new = seconds[before["run"]], seconds[row["run"]]
        row |= {"gain": _gain_between(old, new), "speed": old.mean() / new.mean()}
        row |= _bound(runs[before["run"]], runs[row["run"]]) if new.max() < old.min() else {}
    table = pd.DataFrame(rows, columns=["run", "time", "gain", "speed", "bound", "because"])
    later, names = table[1:], table["run"][1:].map(charts.label)
    traces = [
        charts.dots(names, later["speed"], "measured", marker={"size": 11, "color": charts.BLUE}),
        charts.dots(
            names,
            later["bound"],
            "Amdahl's bound",
            marker={"size": 26, "symbol": "line-ew-open", "color": charts.RED},
        ),
    ]
    chart = charts.xy(
        "the speed-up of each step",
        traces,
        charts.axis(type="category"),
        charts.log_axis("Speed-up (×)"),
    )
    best = later.loc[later["speed"].idxmax()]
    overall = _gain_between(seconds[rows[0]["run"]], seconds[rows[-1]["run"]])
    return Section(
        chart,
        Table(
            table,
            {"Run": "run", "Time": "time", "Against the run before": "gain", "Bound": "because"},
        ),
        Answer(
            f"From {rows[0]['run']} to {rows[-1]['run']}: {overall}. The largest step is"
            f" {best['run']}, at {wording.times(best['speed'])} the speed."
        ),
        Note(
            "The bound is the speed-up if what the step attacked became free. A step passes it only"
            " by making other work cheaper too."
        ),
    )


def _gain_between(before: pd.Series, after: pd.Series) -> str:
    overlap = after.max() >= before.min() and before.max() >= after.min()
    return (
        "no change beyond the spread between runs"
        if overlap
        else _gain(before.mean(), after.mean())
    )


def _bound(before: Evidence, after: Evidence) -> dict[str, Any]:
    old, new = shares_of(before), shares_of(after)
    if old is None:
        return {"because": "unknown: the run before is threaded"}
    if calls.is_threaded(after.cprofile) and "waiting_s" in old:
        target, share = "waiting", old["waiting_s"].sum() / old["seconds"].sum()
    else:
        ratio = calls.run_times(after.cprofile).mean() / calls.run_times(before.cprofile).mean()
        target = (
            old["share"]
            .sub(0 if new is None else new["share"] * ratio, fill_value=0)[old.index]
            .idxmax()
        )
        share = old.at[target, "share"]
    bound = min(models.amdahl(share), 1e6)
    return {
        "bound": bound,
        "because": f"{wording.times(bound)}, as {target} was {wording.percent(share)}",
    }


def shortcut(evidence: Evidence) -> View:
    """What the last variant saves, and whether its closing log line reports the same totals."""
    runs = _profiled_runs(evidence)
    if len(runs) < 2:
        return _VARIANTS
    totals = pd.DataFrame({name: _closing_numbers(run) for name, run in runs.items()}).T.dropna(
        axis="columns"
    )
    *_, (before, earlier), (last, latest) = runs.items()
    saving = _gain_between(calls.run_times(earlier.cprofile), calls.run_times(latest.cprofile))
    differing = [
        f"{name}={totals.at[last, name]:g} where {before} reports {totals.at[before, name]:g}"
        for name in totals
        if totals.at[last, name] != totals.at[before, name]
    ]
    result = (
        f"It reports {wording.listing(differing)}."
        if differing
        else (
            "It reports the same totals."
            if totals.shape[1]
            else "The logs end with no name=number totals, so what it misses is not shown."
        )
    )
    table = (
        Table(
            totals.rename_axis("Run").reset_index(),
            {"Run": "Run"} | {name: (name, wording.number) for name in totals},
        )
        if totals.shape[1]
        else None
    )
    return Section(table, Answer(f"Against {before}, {last} gives {saving}. {result}"))


def _closing_numbers(run: Evidence) -> dict[str, float]:
    return (
        messages.stated_numbers(run.exemplars["message"].iloc[-1]) if run.has("exemplars") else {}
    )


def blind_spot_what_if(owners: float = 1_000_000, records: int = 100, loss: float = 0.001) -> View:
    """How often equal counts hide a difference, if two stores lose records at random."""

    def answer(owners: float, records: float, loss: float) -> View:
        unnoticed = models.unnoticed_by_counts(int(records), loss, loss)
        differing = 1 - (1 - 2 * loss * (1 - loss)) ** records
        return Answer(
            f"Of {owners:,.0f} owners, about {owners * differing:,.0f} differ between the stores,"
            f" and comparing counts passes over {owners * unnoticed:,.0f} of them."
        )

    return WhatIf(
        answer,
        owners=Slider("Owners", owners, 100, 1e9),
        records=Slider("Records an owner", records, 2, 10_000, whole=True),
        loss=Slider("Each store loses", loss, 1e-6, 0.1, lambda share: f"{share * 100:g}%"),
    )
