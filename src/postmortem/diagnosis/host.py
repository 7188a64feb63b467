"""Rules on the machine and its metrics: saturation, piled-up sockets, and levels that shift."""

import re

import pandas as pd

from postmortem import wording
from postmortem.analysis import host, metrics, threads
from postmortem.diagnosis.log_lines import telling_words
from postmortem.diagnosis.rules import (
    Case,
    Cleared,
    Observation,
    Outcome,
    Rank,
    Stage,
    Standing,
    Unchecked,
    in_source,
    rule,
)
from postmortem.evidence.captures import CAPTURES
from postmortem.symbols import short

BUSY_CPU, IO_WAIT, STEAL, LITTLE_MEMORY = 0.9, 0.25, 0.15, 0.05
PEGGED = 0.8  # of a core
UNCLOSED_SOCKETS = 100
PORTS_IN_USE = 20_000  # of the 28,000 that Linux gives out by default
MOST_SHIFTS = 4

_HARM = re.compile(r"(?i)err|fail|5xx|timeout|latency|duration|p9\d|drop|reject")
_BACKLOG = re.compile(r"(?i)queue|backlog|lag|pending|waiting|in.?flight")


@rule("Host CPU, disk or memory", needs="processes")
def saturation(case: Case) -> Outcome:
    hosts = case.incident.hosts.dropna(subset="cpu_busy")
    if hosts.empty:
        return Unchecked(CAPTURES["processes"].command)
    hosts = hosts.assign(free=hosts["available_bytes"] / hosts["memory_bytes"])
    found = []
    for source, rows in hosts.groupby("source"):
        usual = rows[["cpu_busy", "io_wait", "steal", "free"]].median()
        shortages = {
            f"CPU is {wording.percent(usual['cpu_busy'])} busy": usual["cpu_busy"] >= BUSY_CPU,
            f"CPU waits on the disk {wording.percent(usual['io_wait'])} of the time": (
                usual["io_wait"] >= IO_WAIT
            ),
            f"hypervisor takes {wording.percent(usual['steal'])} of the CPU": (
                usual["steal"] >= STEAL
            ),
            f"memory is down to {wording.percent(usual['free'])} available": (
                usual["free"] <= LITTLE_MEMORY
            ),
        }
        processes = case.incident.only(source=source).processes
        hog = processes.groupby("command")["cpu"].sum().idxmax() if len(processes) else "the host"
        found += [
            Observation(
                kind="host",
                standing=Standing.SUSPECT,
                stage=Stage.BACKLOG,
                subject=hog,
                title=f"The host's {what}{in_source(source)}; {hog} uses the most CPU",
                evidence=[case.cite(rows.iloc[-1], "top's summary", lines=10)],
                next_step="Find what uses it up before adding more of it.",
                rank=Rank.FIRST_FAILURE,
            )
            for what, is_short in shortages.items()
            if is_short
        ]
    usual = hosts[["cpu_busy", "io_wait", "free"]].median()
    memory = (
        "" if pd.isna(usual["free"]) else f", {wording.percent(usual['free'])} of memory available"
    )
    return found or Cleared(
        f"CPU {wording.percent(usual['cpu_busy'])} busy, {wording.percent(usual['io_wait'])}"
        f" waiting on the disk{memory}"
    )


@rule("A pegged thread in top", needs="processes")
def pegged_thread(case: Case) -> Outcome:
    """One thread at its limit hides in the low average of a host with many cores."""
    dumps = case.incident.threads
    row = host.busiest(case.incident.processes, dumps).iloc[0]
    name, cpu = row["name"], row["cpu"]
    if cpu < PEGGED:
        return Cleared(f"the busiest uses {wording.percent(cpu)} of a core")
    same = dumps[(dumps["source"] == row["source"]) & (dumps["thread"] == name)]
    frames = [frame for stack in same["stack"] if (frame := case.code.nearest(stack))]
    where = f", in {short(max(frames, key=frames.count))}" if frames else ""
    return [
        Observation(
            kind="pegged-thread",
            standing=Standing.CONTEXT,
            stage=Stage.WORK,
            subject=name,
            title=f"{name} uses {wording.percent(cpu)} of a core{where}",
            evidence=[case.cite(row, "in top")],
            symbols=case.names(frames),
            threads=frozenset([threads.family(name)]),
        )
    ]


@rule("Sockets", needs="sockets")
def sockets(case: Case) -> Outcome:
    last = host.latest(case.incident.sockets)
    found = []
    for (source, state), rows in last.groupby(["source", "state"]):
        limit = UNCLOSED_SOCKETS if state in ("CLOSE_WAIT", "SYN_SENT") else PORTS_IN_USE
        if len(rows) >= limit:
            peer = rows["peer"].mode()[0]
            found.append(
                Observation(
                    kind="sockets",
                    standing=Standing.SUSPECT,
                    stage=Stage.BACKLOG,
                    subject=f"connections to {peer}",
                    title=(
                        f"{len(rows):,} sockets are in {state}{in_source(source)}, most of them to"
                        f" {peer}"
                    ),
                    evidence=[case.cite(rows.iloc[0], "one of them")],
                    next_step="Find the client that opens these, and have it close or reuse them.",
                    rank=Rank.PRESSURE,
                )
            )
    return found or Cleared(
        f"{wording.count(len(last), 'socket')}, {(last['state'] == 'CLOSE_WAIT').sum()} of them in"
        " CLOSE_WAIT"
    )


@rule("Shifts in metrics", needs="metrics")
def level_shifts(case: Case) -> Outcome:
    shifts = metrics.level_shifts(case.incident.metrics, case.baseline.metrics)
    # A rise in traffic or in a cache's size is news to nobody.
    shifts = shifts[
        shifts["metric"]
        .map(lambda name: bool(_HARM.search(name) or _BACKLOG.search(name)))
        .astype(bool)
    ]
    found = [
        Observation(
            kind="level-shift",
            standing=(
                Standing.HARM if _HARM.search(row.metric) or row.level >= 10 else Standing.CONTEXT
            ),
            stage=Stage.IMPACT if _HARM.search(row.metric) else Stage.BACKLOG,
            subject=row.metric,
            title=(
                f"{row.metric} rose from {wording.number(row.level_before)} to"
                f" {wording.number(row.level)}{in_source(row.source)}"
            ),
            evidence=[case.cite(row, "where it rises")],
            words=telling_words(row.metric),
            onset=None if pd.isna(row.onset) else row.onset,
        )
        for row in shifts.sort_values("onset", kind="stable").head(MOST_SHIFTS).itertuples()
    ]
    count = wording.count(case.incident.metrics["metric"].nunique(), "metric")
    return found or Cleared(
        f"of {count}, none that measures errors, latency or a backlog rose"
        f" {wording.times(metrics.SHIFT_RATIO)}"
    )
