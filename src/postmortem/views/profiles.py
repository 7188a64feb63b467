"""Where the CPU, the allocations and the waiting go, and which commit put them there."""

import pandas as pd

from postmortem import wording
from postmortem.analysis import profiles
from postmortem.analysis.commits import rank_commits
from postmortem.diagnosis.rules.cpu import FEWEST_SAMPLES, GAIN, GROWTH, SAMPLING_ERRORS
from postmortem.evidence.model import Evidence
from postmortem.symbols import short
from postmortem.views import charts
from postmortem.views.blocks import Answer, Column, Note, Section, Table, View
from postmortem.views.flame import flamegraph
from postmortem.views.sections import needs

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
    kind, working = incident["profile"].iloc[0], profiles.working(incident)
    baseline = profiles.working(profiles.one_profile(evidence.baseline.stacks, kind))
    comparable = profiles.sample_count(baseline) >= FEWEST_SAMPLES
    graph = flamegraph(incident, baseline if comparable else None, code=evidence.code)
    if (samples := profiles.sample_count(working)) < FEWEST_SAMPLES:
        few = f"The profile holds only {wording.count(samples, 'sample')} of work"
        return Section(graph, Answer(f"{few}: the process was all but idle."))
    if comparable:
        return Section(graph, *_compared(evidence, baseline, working, _CALLED[kind]))
    return Section(graph, *_alone(evidence, working, _CALLED[kind]))


def _alone(evidence: Evidence, stacks: pd.DataFrame, called: str) -> tuple[Table, Answer]:
    shares = profiles.charged(stacks, evidence.code) / stacks["weight"].sum()
    columns: dict[str, Column] = {
        "Charged to": ("frame", short),
        "Share": ("share", wording.percent),
    }
    top = f"{short(shares.index[0])} answers for {wording.percent(shares.iloc[0])} of the {called}."
    caveat = "With no baseline, that may be as it should be."
    if evidence.baseline.has("stacks"):
        caveat = "The baseline was too idle to compare with."
    return Table(shares.head(5).rename("share").reset_index(), columns), Answer(top, caveat)


def _compared(
    evidence: Evidence, baseline: pd.DataFrame, stacks: pd.DataFrame, called: str
) -> tuple[Table, Answer]:
    changes = profiles.regressions(baseline, stacks, evidence.code).reset_index()
    columns: dict[str, Column] = {
        "Charged to": ("frame", short),
        "Baseline": ("share_before", wording.percent),
        "Incident": ("share", wording.percent),
        "Extra": ("gain", lambda gain: wording.percent(max(gain, 0))),
    }
    table, top = Table(changes.nlargest(5, "share"), columns), changes.iloc[0]
    if top["gain"] < GAIN or top["ratio"] < GROWTH or top["z"] < SAMPLING_ERRORS:
        return table, Answer(
            f"No function takes markedly more of the {called} than in the baseline."
        )
    _, callees = profiles.heaviest_path(stacks, top["frame"])
    path = [*callees[:1], *filter(evidence.code.owns, callees[1:])]
    through = f", through {' → '.join(map(short, path[:4]))}" if path else ""
    extra = f"{wording.percent(top['gain'])} of the {called} are extra"
    return table, Answer(f"{extra} and beneath {short(top['frame'])}{through}.")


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
    gains, top = ranked[["gain"]].head(8).clip(lower=0) * 100, ranked.iloc[0]
    unit = "% of the profile that is extra and beneath its changes"
    chart = charts.ranked("time gained beneath each commit", gains, unit, [charts.RED])
    if top["gain"] < GAIN:
        count = wording.count(len(ranked), "commit")
        return Section(chart, Answer(f"None of the {count} changed code that gained time."))
    first = f"Commit {top.name} ranks first of {len(ranked)}."
    changed, share = wording.listing(top["functions"]), wording.percent(top["gain"])
    beneath = "extra and beneath" if len(baseline) else "beneath"
    why = f"It changed {changed}, and {share} of the profile is {beneath} them."
    return Section(chart, Answer(first, why))
