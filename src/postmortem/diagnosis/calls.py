"""Rules on cProfile: many small calls, and a function that got dearer."""

import re

import pandas as pd

from postmortem import wording
from postmortem.analysis import calls, profiles
from postmortem.diagnosis.cpu import GAIN, GROWTH, HOT_SHARE
from postmortem.diagnosis.model import Citation
from postmortem.diagnosis.rules import (
    Case,
    Cleared,
    Observation,
    Outcome,
    Rank,
    Stage,
    Standing,
    Unchecked,
    rule,
)
from postmortem.symbols import short

MANY_CALLS = 200
SMALL_CALL_S = 0.1
LOOPING_SHARE = 0.3  # of the working time, where no baseline shows that the calls are new
MORE_CALLS = 3  # times the baseline's, for the same amount of other work
_LEAVES_THE_PROCESS = re.compile(
    r"(?i)execute|query|request|urlopen|fetch|send|recv|commit|^(?:get|post|put|run) "
)
_THREADED = Unchecked(
    "py-spy record --idle --full-filenames -f raw -o wall.folded -- python SCRIPT, as cProfile"
    " cannot time worker threads"
)


@rule("Many small calls", needs="cprofile")
def small_calls(case: Case) -> Outcome:
    profile, backends = case.incident.cprofile, case.incident.settings.backends
    if calls.is_threaded(profile):
        return _THREADED
    trips = calls.round_trips(profile, case.code, backends)
    remote = (trips["waiting_s"] >= 0.1 * trips["seconds"]) | trips["callee"].str.contains(
        _LEAVES_THE_PROCESS
    )
    trips = trips[
        remote
        & (trips["each_s"] <= SMALL_CALL_S)
        & (trips["calls"] >= MANY_CALLS)
        & trips["loop"].notna()
    ]
    enough = GAIN if case.baseline.has("cprofile") else LOOPING_SHARE
    if trips.empty or trips["share"].iloc[0] < enough:
        share = wording.percent(trips["share"].iloc[0]) if len(trips) else "none"
        return Cleared(f"round trips repeated in a loop take {share} of the working time")
    trip, earlier = trips.iloc[0], ""
    if case.baseline.has("cprofile"):
        before = calls.round_trips(case.baseline.cprofile, case.code, backends)
        same = before[
            (before["caller"].map(short) == short(trip["caller"]))
            & (before["backend"] == trip["backend"])
        ]
        scale = profiles.common_scale(
            _charged(case, case.baseline.cprofile), _charged(case, profile)
        )
        if trip["calls"] < MORE_CALLS * scale * same["calls"].sum():
            return Cleared(
                f"the baseline makes as many such calls for its work, {same['calls'].sum():,.0f}"
                " in all"
            )
        earlier = f", against {same['calls'].sum():,.0f} in the baseline"
    loop = trip["loop"]
    through = f" through {' → '.join(map(short, trip['through'][-3:]))}" if trip["through"] else ""
    return [
        Observation(
            kind="small-calls",
            standing=Standing.FAULT,
            stage=Stage.WORK,
            subject=short(loop),
            title=(
                f"{short(loop)} calls {trip['backend']} in a loop{through}: {trip['calls']:,.0f}"
                f" calls{earlier}, at {wording.duration(trip['each_s'])} each and"
                f" {wording.percent(trip['share'])} of the working time"
            ),
            evidence=_cite(case, [loop, *trip["through"]]),
            next_step=f"Have {short(loop)} ask for a page of items in one call.",
            rank=Rank.REGRESSION,
            strength=1 + trip["share"],
            symbols=case.names([loop, *trip["through"]]),
        )
    ]


@rule("A function that got dearer", needs="cprofile")
def regression(case: Case) -> Outcome:
    profile, earlier = case.incident.cprofile, case.baseline.cprofile
    if calls.is_threaded(profile) or calls.is_threaded(earlier):
        return _THREADED
    now, links = _charged(case, profile), calls.edges(profile)
    frames = {
        short(frame): frame for frame in calls.functions(profile).index if case.code.owns(frame)
    }
    if now.empty:
        return Unchecked(
            "a binary dump (python -m cProfile -o run.prof SCRIPT), and app_packages if your code"
            " is installed"
        )
    if earlier.empty or (before := _charged(case, earlier)).empty:
        name, share = now.idxmax(), now.max() / now.sum()
        if share < HOT_SHARE:
            return Cleared(
                f"no function of ours takes more than {wording.percent(share)} of the working time"
            )
        standing, rank, change, chain = Standing.SUSPECT, Rank.PRESSURE, "", [frames[name]]
    else:
        changes = profiles.compare_charges(before, now)
        grown = changes[(changes["gain"] >= GAIN) & (changes["ratio"] >= GROWTH)]
        if grown.empty:
            return Cleared(
                f"none that matters costs {wording.times(GROWTH)} what it did, for the same other"
                " work"
            )
        name, top = grown.index[0], grown.iloc[0]
        standing, rank, share = Standing.FAULT, Rank.REGRESSION, top["share"]
        change, chain = f", up from {wording.percent(top['share_before'])}", [frames[name]]
    while len(chain) < 3 and len(above := links[links["callee"] == chain[-1]]):
        chain.append(calls.named_caller(above.loc[above["total_s"].idxmax(), "caller"], links))
    chain = list(filter(case.code.owns, chain))
    times = calls.functions(profile).at[chain[0], "calls"]
    called = f" from {' ← '.join(map(short, chain[1:]))}" if chain[1:] else ""
    return [
        Observation(
            kind="dearer-function",
            standing=standing,
            stage=Stage.WORK,
            subject=name,
            title=(
                f"{name} takes {wording.percent(share)} of the working time{change}, in"
                f" {wording.count(times, 'call')}{called}"
            ),
            evidence=_cite(case, chain),
            next_step=f"Compare {name} and its callers with the last good release.",
            rank=rank,
            strength=share,
            symbols=case.names(chain[:2]),
            aside=f"{name} takes {wording.percent(share)} of the time{change}." if change else "",
        )
    ]


def _charged(case: Case, profile: pd.DataFrame) -> pd.Series:
    """Working seconds by short name, since two releases seldom live at the same path."""
    table, links = calls.charges(profile, case.code), calls.edges(profile)
    table = table[table["caller"] != calls.OUTSIDE]
    names = {
        frame: short(named if case.code.owns(named := calls.named_caller(frame, links)) else frame)
        for frame in table["caller"].unique()
    }
    seconds = (table["seconds"] - table["idle_s"]).groupby(table["caller"].map(names)).sum()
    return seconds[seconds > 0]


def _cite(case: Case, frames: list[str]) -> list[Citation]:
    rows = calls.functions(case.incident.cprofile)
    return [
        case.cite(
            row,
            f"{row.calls:,.0f} calls, {wording.duration(row.total_s)} in all",
            f"{row.calls:.0f}  {row.self_s:.3f}  {row.total_s:.3f} "
            f" {row.path}:{row.lineno}({row.function})",
        )
        for row in rows.loc[
            [frame for frame in dict.fromkeys(frames) if frame in rows.index]
        ].itertuples()
    ]
