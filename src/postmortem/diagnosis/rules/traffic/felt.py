"""The rule on what users felt, and how the other rules on requests speak of harmed ones."""

from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis.requests import impact
from postmortem.analysis.requests.harms import Harmed
from postmortem.analysis.requests.outages import Wave
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine.harm import FEWEST_REQUESTS
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, Unchecked, rule
from postmortem.tables import CAPTURE

MOST_OF_THEM, MINORITY = 0.9, 0.6  # of the harmed requests have a value, and of the others at most
NAMED_SHARE = 0.05  # of the harmed requests; a rarer route or status is not theirs
ABOUT_AS_LONG = 1.5
UNHARMED = Cleared("no requests were harmed")


@rule("Failed, slow or missing requests", needs="traffic")
def harmed_requests(case: Case) -> Outcome:
    harm = case.harm
    if not harm.entry:
        return Unchecked(
            f"{CAPTURE} --log GLOB  # an access log with {FEWEST_REQUESTS} requests or more"
        )
    if harm.felt:
        others = (_another_outage(case, each) for side in harm.others for each in side)
        return [*(_felt(case, each) for each in harm.felt), *others]
    rows = harm.requests[harm.entry]
    failed, total = rows["count"][impact.is_failed(rows)].sum(), rows["count"].sum()
    rise = "failures or delays" if rows["duration_s"].count() else "failures"
    return Cleared(
        f"{failed:,} of {total:,} requests at {harm.entry} failed, with no rise in {rise}"
    )


def _felt(case: Case, harmed: Harmed) -> Observation:
    found = observe(case, case.harm.entry, harmed)
    if harmed.kind == "refused-requests":
        return replace(found, subject=f"status {harmed.rows['status'].iloc[0]}")
    upstreams = harmed.rows["upstream"].dropna().map(case.incident.directory.at).dropna()
    return replace(found, blames=next(iter(upstreams.mode()), ""))


def _another_outage(case: Case, wave: Wave) -> Observation:
    harm = case.harm
    which, option = ("An earlier", "--until") if wave.end < harm.start else ("A later", "--since")
    midway = pd.Series([min(wave.end, harm.end), max(wave.start, harm.start)]).mean()
    return Observation(
        kind="note",
        subject=f"the outage of {wording.moment(wave.start)}",
        title=(
            f"{which} outage of another sort harmed {wording.count(wave.harmed, 'request')} at"
            f" {harm.entry} from {wording.moment(wave.start)} to {wording.clock(wave.end)}, and is"
            f" not explained here: for its cause, add {option} {midway:%FT%TZ}"
        ),
        evidence=[case.cite(wave.rows.iloc[0], "the first of them")],
        service=harm.entry,
        onset=wave.start,
        end=wave.end,
        figures={"harmed": wave.harmed},
    )


def observe(case: Case, service: str, harmed: Harmed) -> Observation:
    episode, rows = harmed.episode, harmed.rows
    statuses = rows["status"].dropna().unique()
    if harmed.kind == "missing-requests":
        gap = wording.duration((episode.end - episode.start).total_seconds())
        title = f"{service} logged {episode.total:,} requests in {gap}, of {episode.harmed:,} due"
        cited = case.cite(harmed.others.iloc[-1], "the last before the gap")
    else:
        share = wording.percent(episode.harmed / episode.total)
        title = f"{episode.harmed:,} of {episode.total:,} requests at {service} ({share})"
        title += f" {what_happened(harmed)}{_which(harmed)}"
        cited = case.cite(rows.iloc[0], "the first of them")
    return Observation(
        kind=harmed.kind,
        subject="requests",
        title=title,
        evidence=[cited],
        service=service,
        strength=episode.harmed,
        routes=frozenset(_common(rows, rows["route"])),
        onset=episode.start if episode.has_onset else None,
        end=episode.end,
        figures={"harmed": episode.harmed, "requests": episode.total, **_cut_after(harmed)},
        where={"status": str(statuses[0])} if len(statuses) == 1 else {},
    )


def _cut_after(harmed: Harmed) -> dict[str, float]:
    """Requests that time out about when they used to be answered met too short a timeout."""
    took, usual = (harmed.rows[name].dropna().median() for name in ("duration_s", "usual_s"))
    is_cut = harmed.kind == "timed-out-requests" and took <= ABOUT_AS_LONG * usual
    return {"cut_after_s": took} if is_cut else {}


def what_happened(harmed: Harmed) -> str:
    rows = harmed.rows
    if harmed.kind == "slow-requests":
        took, usual = (rows[name].dropna().median() for name in ("duration_s", "usual_s"))
        against = f" against a usual {wording.duration(usual)}" if pd.notna(usual) else ""
        return f"were slow, at {wording.duration(took)}{against}"
    statuses = _common(rows, rows["status"].fillna(0))
    if statuses == [0]:
        return "were never answered"
    return f"failed with {wording.listing(str(status or 'no answer') for status in statuses)}"


def mostly(harmed: Harmed) -> pd.DataFrame:
    """The values that nearly all of the harmed requests have, and few of the others."""
    table = harmed.set_apart_by
    return table[(table["harmed_share"] >= MOST_OF_THEM) & (table["others_share"] <= MINORITY)]


def _which(harmed: Harmed) -> str:
    for each in mostly(harmed).itertuples():
        part = "all" if each.harmed_share == 1 else wording.percent(each.harmed_share)
        return f", {part} of them with {each.column} {wording.clip(str(each.value), 60)}"
    return ""


def _common(rows: pd.DataFrame, values: pd.Series) -> list[Any]:
    counts = rows["count"].groupby(values).sum().sort_values(ascending=False, kind="stable")
    return list(counts.index[counts >= NAMED_SHARE * counts.sum()])
