"""Rules on the GC log: time paused, explicit collections, and a rising floor."""

from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis.processes import memory
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.model import Citation
from postmortem.diagnosis.observations import (
    Cleared,
    Observation,
    Outcome,
    Unchecked,
    in_source,
    rule,
)
from postmortem.symbols import canonical, short
from postmortem.tables import TABLES

PAUSED_SHARE = 0.1
LONG_PAUSE_S = 1.0
THRASHING_SHARE = 0.25  # of the time paused is harm in itself
FULL_HEAP = 0.6  # of capacity in use after collections; an old generation is two thirds of it
EXPLICIT_PAUSES, EXPLICIT_SHARE = 3, 0.02
RISING_FLOOR = 1.2  # from the middle of the log to its end


@rule("GC pauses", needs="gc")
def gc_pauses(case: Case) -> Outcome:
    summary, usual = memory.gc_summary(case.incident.gc), memory.gc_summary(case.baseline.gc)
    usual_share, usual_longest = (
        usual[name].max() if len(usual) else 0 for name in ("paused_share", "longest_s")
    )
    found = []
    for process in summary.itertuples():
        pauses = memory.own_pauses(case.incident.only(run=process.run, source=process.source).gc)
        explicit = pauses[pauses["cause"].str.contains("System", na=False)]
        asked_share = explicit["pause_s"].sum() / process.seconds
        often = process.paused_share >= max(PAUSED_SHARE, 2 * usual_share)
        long = process.longest_s >= max(LONG_PAUSE_S, 2 * usual_longest)
        if len(explicit) >= EXPLICIT_PAUSES and asked_share >= max(EXPLICIT_SHARE, 2 * usual_share):
            found.append(_explicit(case, explicit, asked_share))
        elif often or long:
            found.append(_pressure(case, pauses, process))
    share, longest = summary["paused_share"].max(), wording.duration(summary["longest_s"].max())
    paused = "" if pd.isna(share) else f"{wording.percent(share)} of the time, "
    return found or Cleared(
        f"{paused}the longest {longest}, not counting those that diagnostic tools asked for"
    )


def _worst(case: Case, pauses: pd.DataFrame) -> list[Citation]:
    return [
        case.cite(row, f"a pause of {wording.duration(row.pause_s)}")
        for row in pauses.nlargest(2, "pause_s").itertuples()
    ]


def _explicit(case: Case, pauses: pd.DataFrame, share: float) -> Observation:
    stacks = [*case.incident.stacks["stack"], *case.incident.threads["stack"]]
    callers = (
        case.code.nearest(s)
        for s in stacks
        if any(canonical(f).endswith(("System.gc", "Runtime.gc")) for f in s[-4:])
    )
    caller = next(filter(None, callers), None)
    return Observation(
        kind="explicit-gc",
        subject=short(caller) if caller else "System.gc()",
        title=(
            f"{len(pauses)} calls to System.gc(){f' from {short(caller)}' if caller else ''}"
            f" stopped the process for {wording.percent(share)} of the time"
        ),
        evidence=_worst(case, pauses),
        next_step="Remove the call, or run with -XX:+ExplicitGCInvokesConcurrent.",
        strength=share,
        symbols=case.names([caller] if caller else []),
    )


def _pressure(case: Case, pauses: pd.DataFrame, process: Any) -> Observation:
    is_full = process.last_floor >= FULL_HEAP * process.capacity
    is_timed = pd.notna(process.paused_share)
    share = f"{wording.percent(process.paused_share)} of the time, and " if is_timed else ""
    found = Observation(
        kind="gc-pressure",
        tentative=not process.paused_share >= THRASHING_SHARE,
        subject="garbage collection",
        title=(
            f"GC pauses{in_source(process.source)} take {share}up to"
            f" {wording.duration(process.longest_s)} each, with"
            f" {wording.count(process.full, 'full collection')}"
        ),
        evidence=_worst(case, pauses),
        next_step=(
            "An allocation profile would show what makes the garbage: jcmd PID JFR.start"
            " settings=profile."
        ),
        strength=1 + min(process.paused_share, 1),
    )
    if not is_full:
        return found
    return replace(
        found,
        kind="small-heap",
        tentative=not process.paused_share >= PAUSED_SHARE,
        subject="the heap size (-Xmx)",
        title=(
            f"The heap is too small for its live data, {wording.size(process.last_floor)} of"
            f" {wording.size(process.capacity)}: {found.title}"
        ),
        next_step=(
            "Raise -Xmx, or hold less. Histograms would show whether the live data is still"
            " growing."
        ),
    )


@rule("Heap floor", needs="gc")
def heap_floor(case: Case) -> Outcome:
    """Young collections leave old garbage behind, so only a floor near the limit says much."""
    summary = memory.gc_summary(case.incident.gc).dropna(subset="last_floor")
    if summary.empty:
        return Unchecked("a GC log that states heap sizes: -Xlog:gc")
    first, middle, last = (summary[f"{part}_floor"] for part in ("first", "middle", "last"))
    rising = (first < middle) & (last >= RISING_FLOOR * middle) & (2 * last >= summary["capacity"])
    return [_rising_floor(case, row) for row in summary[rising].itertuples()] or Cleared(
        f"it ends at {wording.size(last.max())}, and is steady or under half of the heap's size"
    )


def _rising_floor(case: Case, process: Any) -> Observation:
    sizes = process.first_floor, process.last_floor, process.capacity
    first, last, capacity = map(wording.size, sizes)
    pauses = case.incident.only(run=process.run, source=process.source).gc
    return Observation(
        kind="heap-floor",
        subject="the live heap",
        title=(
            f"The heap left after collections rose from {first} to {last},"
            f" of {capacity}{in_source(process.source)}"
        ),
        evidence=[case.cite(next(pauses.tail(1).itertuples()), "the last collection")],
        next_step=f"See which classes grow: {TABLES['histograms'].capture()}.",
    )
