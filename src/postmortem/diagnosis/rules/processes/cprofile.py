"""Rules on cProfile: many small calls, and a function that got more expensive."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis.processes import calls, loops, profiles
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.model import Citation
from postmortem.diagnosis.observations import (
    Cleared,
    Observation,
    Outcome,
    Unchecked,
    rule,
)
from postmortem.diagnosis.rules import repeats
from postmortem.diagnosis.rules.processes.cpu import GAIN, GROWTH, HOT_SHARE
from postmortem.symbols import short

MANY_CALLS = 200
SMALL_CALL_S = 0.1
WAITING_SHARE = 0.1  # of a call, spent on a socket, shows that it leaves the process
LOOPING_SHARE = 0.3  # of the working time, where no baseline shows that the calls are new
MORE_CALLS = 3  # times the baseline's, for the same amount of other work
_LEAVES_THE_PROCESS = re.compile(
    r"(?i)execute|query|request|urlopen|fetch|send|recv|commit|^(?:get|post|put|run) "
)
_THREADED = Unchecked(
    "py-spy record --idle --full-filenames -f raw -o wall.folded -- python SCRIPT, as cProfile"
    " cannot time worker threads"
)
_NO_CODE_OF_OURS = Unchecked(
    "python -m cProfile -o run.prof SCRIPT, as no function of yours is in this profile"
)


@rule("Many small calls", needs="cprofile")
def small_calls(case: Case) -> Outcome:
    if calls.is_threaded(case.incident.cprofile):
        return _THREADED
    trips, has_baseline = _looped_trips(case), case.baseline.has("cprofile")
    if trips.empty or trips["share"].iloc[0] < (GAIN if has_baseline else LOOPING_SHARE):
        share = wording.percent(trips["share"].iloc[0]) if len(trips) else "none"
        return Cleared(f"round trips repeated in a loop take {share} of the working time")
    trip = trips.iloc[0]
    if not has_baseline:
        return [_loop(case, trip)]
    usual = _usual_calls(case, trip)
    charges = (_charged(case, phase.cprofile) for phase in (case.baseline, case.incident))
    if trip["calls"] < MORE_CALLS * profiles.common_scale(*charges) * usual:
        return Cleared(f"the baseline makes as many such calls for its work, {usual:,.0f} in all")
    return [_loop(case, trip, against=f", against {usual:,.0f} in the baseline")]


def _looped_trips(case: Case) -> pd.DataFrame:
    trips = calls.round_trips(case.incident.cprofile, case.code, case.incident.settings.backends)
    waits = trips["waiting_s"] >= WAITING_SHARE * trips["seconds"]
    is_remote = waits | trips["callee"].str.contains(_LEAVES_THE_PROCESS)
    many_small = (trips["each_s"] <= SMALL_CALL_S) & (trips["calls"] >= MANY_CALLS)
    return trips[is_remote & many_small & trips["loop"].notna()]


def _usual_calls(case: Case, trip: pd.Series) -> float:
    trips = calls.round_trips(case.baseline.cprofile, case.code, case.incident.settings.backends)
    same_caller = trips["caller"].map(short) == short(trip["caller"])
    return float(trips.loc[same_caller & (trips["backend"] == trip["backend"]), "calls"].sum())


def _loop(case: Case, trip: pd.Series, against: str = "") -> Observation:
    loop, frames = short(trip["loop"]), [trip["loop"], *trip["through"]]
    through = f" through {' → '.join(map(short, trip['through'][-3:]))}" if trip["through"] else ""
    each, share = wording.duration(trip["each_s"]), wording.percent(trip["share"])
    return Observation(
        kind="small-calls",
        subject=loop,
        title=(
            f"{loop} calls {trip['backend']} in a loop{through}: {trip['calls']:,.0f}"
            f" calls{against}, at {each} each and {share} of the working time{_of_runs(case)}"
        ),
        evidence=_cite(case, frames),
        next_step=f"Have {loop} ask for a page of items in one call.",
        strength=1 + trip["share"],
        symbols=case.names(frames),
    )


@rule("A costly function", needs="cprofile")
def regression(case: Case) -> Outcome:
    profile, earlier = case.incident.cprofile, case.baseline.cprofile
    if calls.is_threaded(profile) or calls.is_threaded(earlier):
        return _THREADED
    if (now := _charged(case, profile)).empty:
        return _NO_CODE_OF_OURS
    if earlier.empty or (before := _charged(case, earlier)).empty:
        if (share := now.max() / now.sum()) >= HOT_SHARE:
            return [_expensive(case, now.idxmax(), share)]
        most = wording.percent(share)
        return Cleared(f"no function of ours takes more than {most} of the working time")
    changes = profiles.compare_charges(before, now)
    grown = changes[(changes["gain"] >= GAIN) & (changes["ratio"] >= GROWTH)]
    if grown.empty:
        ratio = wording.times(GROWTH)
        return Cleared(f"none that matters costs {ratio} what it did, for the same other work")
    name, top = grown.index[0], grown.iloc[0]
    change = f", up from {wording.percent(top['share_before'])}"
    found = _expensive(case, name, top["share"], change)
    return [replace(found, kind="regression")]


def _expensive(case: Case, name: str, share: float, change: str = "") -> Observation:
    functions = calls.functions(case.incident.cprofile)
    ours = {short(frame): frame for frame in functions.index if case.code.owns(frame)}
    chain = _with_callers(case, ours[name])
    times = wording.count(functions.at[chain[0], "calls"], "call")
    called = f" from {' ← '.join(map(short, chain[1:]))}" if chain[1:] else ""
    takes = f"takes {wording.percent(share)} of the working time"
    return Observation(
        kind="hot-path",
        subject=name,
        title=f"{name} {takes}{change}, in {times}{called}{_of_runs(case)}",
        evidence=_cite(case, chain),
        next_step=f"Compare {name} and its callers with the last good release.",
        strength=share,
        symbols=case.names(chain[:2]),
    )


def _with_callers(case: Case, frame: str) -> list[str]:
    chain, links = [frame], calls.edges(case.incident.cprofile)
    while len(chain) < 3 and len(above := links[links["callee"] == chain[-1]]):
        chain.append(loops.named_caller(above.loc[above["total_s"].idxmax(), "caller"], links))
    return list(filter(case.code.owns, chain))


def _charged(case: Case, profile: pd.DataFrame) -> pd.Series:
    """Working seconds by short name, since two releases seldom live at the same path."""
    table, links = calls.charges(profile, case.code), calls.edges(profile)
    table = table[table["caller"] != calls.OUTSIDE]
    names = {
        frame: short(named if case.code.owns(named := loops.named_caller(frame, links)) else frame)
        for frame in table["caller"].unique()
    }
    seconds = (table["seconds"] - table["idle_s"]).groupby(table["caller"].map(names)).sum()
    return seconds[seconds > 0]


def _of_runs(case: Case) -> str:
    return repeats.as_a_mean(len(calls.run_times(case.incident.cprofile)))


def _cite(case: Case, frames: list[str]) -> list[Citation]:
    """Each function's row in the first run that has it."""
    profile = case.incident.cprofile
    rows = profile.set_index(calls.frames(profile))
    rows = rows[~rows.index.duplicated()]
    return [
        case.cite(
            row,
            f"{wording.count(row.calls, 'call')}, {wording.duration(row.total_s)} in all",
            _as_printed(row) if pd.isna(row.line) else "",
        )
        for row in rows.loc[[e for e in dict.fromkeys(frames) if e in rows.index]].itertuples()
    ]


def _as_printed(row: Any) -> str:
    figures = f"ncalls {row.calls}  tottime {row.self_s:.3f}  cumtime {row.total_s:.3f}"
    return f"{figures}  {row.path}:{row.lineno}({row.function})"
