"""Where the CPU, the allocations and the waiting go, and which commit put them there."""

from collections.abc import Sequence

import pandas as pd

from postmortem import wording
from postmortem.analysis.processes import profiles
from postmortem.analysis.processes.commits import rank_commits
from postmortem.diagnosis.model import Finding
from postmortem.evidence.model import Evidence
from postmortem.symbols import short
from postmortem.views import charts
from postmortem.views.blocks import Answer, Column, Note, Section, Table, View
from postmortem.views.outcomes import Check, found_by, outcomes
from postmortem.views.sections import needs
from postmortem.views.widgets.flame import flamegraph

FEWEST_DRAWN = 30  # samples in the baseline; fewer would colour the graph with noise

_CHECKS = {"alloc": Check.ALLOCATION, "lock": Check.LOCK_WAITS}
_CALLED = {
    "cpu": "CPU samples",
    "wall": "wall-clock samples",
    "alloc": "allocations",
    "lock": "lock waits",
    "unknown": "samples",
}
_LISTED: dict[str, Column] = {
    "Commit": ("commit", lambda name: name[:8]),
    "Subject": "subject",
    "File": "path",
    "Function": "function",
}
_BISECT = Note(
    "With no profile to rank commits by, let git search. Run on a small input, with a LIMIT of"
    " three times what the good release takes:",
    "git bisect start BAD GOOD\ngit bisect run sh -c 'BUILD || exit 125; timeout LIMIT RUN'",
)


@needs("stacks")
def hot_code(evidence: Evidence, profile: str | None = None) -> View:
    """A flame graph, against the baseline if there is one, charged to the nearest code of ours."""
    incident = profiles.one_profile(evidence.incident.stacks, profile)
    if incident.empty:
        wanted = _CALLED.get(profile or "", profile)
        return Note(f"There is no profile of {wanted} in the evidence.")
    kind, services = incident["profile"].iloc[0], incident["service"].nunique()
    check = _CHECKS.get(kind, Check.CPU)
    service = _service_to_draw(incident, found_by(evidence, check))
    incident = incident[incident["service"] == service]
    baseline = profiles.working(profiles.one_profile(evidence.baseline.stacks, kind))
    if services > 1 or service in set(baseline["service"]):
        baseline = baseline[baseline["service"] == service]
    comparable = profiles.sample_count(baseline) >= FEWEST_DRAWN
    before = baseline if comparable else None
    return Section(
        flamegraph(incident, before, code=evidence.code),
        Note(f"Of {services} services with a profile, this is {service}.")
        if services > 1
        else None,
        _shares(evidence, profiles.working(incident), before),
        outcomes(evidence, check),
    )


def _service_to_draw(stacks: pd.DataFrame, findings: Sequence[Finding]) -> str:
    """The one that a finding names, or else the busiest: two services' profiles do not add up."""
    weights = stacks.groupby("service")["weight"].sum()
    named = (each.service for each in findings if each.service in weights)
    return next(named, str(weights.idxmax()))


def _shares(
    evidence: Evidence, stacks: pd.DataFrame, baseline: pd.DataFrame | None
) -> Table | None:
    if stacks.empty:
        return None
    frame: dict[str, Column] = {"Charged to": ("frame", short)}
    if baseline is None:
        shares = profiles.charged(stacks, evidence.code) / stacks["weight"].sum()
        top = shares.head(5).rename("share").reset_index()
        return Table(top, frame | {"Share": ("share", wording.percent)})
    changes = profiles.regressions(baseline, stacks, evidence.code).reset_index()
    columns: dict[str, Column] = {
        "Baseline": ("share_before", wording.percent),
        "Incident": ("share", wording.percent),
        "Extra": ("gain", lambda gain: wording.percent(max(gain, 0))),
    }
    return Table(changes.nlargest(5, "share"), frame | columns)


@needs("stacks")
def all_profiles(evidence: Evidence) -> View:
    """`hot_code` for the time profile, and for allocations and locks where they were recorded."""
    kinds = set(evidence.incident.stacks["profile"])
    timed = [kind for kind in ("cpu", "unknown", "wall") if kind in kinds][:1]
    return Section(
        *(hot_code(evidence, kind) for kind in [*timed, *sorted(kinds & {"alloc", "lock"})])
    )


def commits(evidence: Evidence) -> View:
    """`ranked_commits`; or with no profile, how to bisect."""
    if evidence.judged.incident.has("stacks"):
        return ranked_commits(evidence.judged)
    return Section(Answer("No commit can be ranked without a profile."), _BISECT)


@needs("changes")
def ranked_commits(evidence: Evidence) -> View:
    """By the time gained beneath the methods that they changed; with no profile, just listed."""
    changes = evidence.incident.changes
    if not evidence.incident.has("stacks"):
        return Table(changes.head(30), _LISTED)
    incident = profiles.one_profile(evidence.incident.stacks)
    baseline = profiles.one_profile(evidence.baseline.stacks, incident["profile"].iloc[0])
    ranked = rank_commits(changes, incident, baseline, evidence.code)
    subjects = (" “" + ranked["subject"].astype("str") + "”").fillna("")
    ranked = ranked.set_index(ranked["commit"].str[:8] + subjects)
    gains = ranked[["gain"]].head(8).clip(lower=0) * 100
    unit = "% of the profile that is extra and beneath its changes"
    chart = charts.ranked("time gained beneath each commit", gains, unit, [charts.RED])
    return Section(chart, outcomes(evidence, Check.COMMIT))
