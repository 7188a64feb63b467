"""Where the CPU, the allocations and the waiting go, and which commit put them there."""

from postmortem import wording
from postmortem.analysis import commits as commit_analysis
from postmortem.analysis import profiles
from postmortem.diagnosis.cpu import FEWEST_SAMPLES, GAIN, GROWTH, SAMPLING_ERRORS
from postmortem.evidence.model import Evidence
from postmortem.symbols import short
from postmortem.views import charts
from postmortem.views.blocks import Answer, Note, Section, Table, View
from postmortem.views.flame import flamegraph
from postmortem.views.sections import needs

_CALLED = {
    "cpu": "CPU samples",
    "wall": "wall-clock samples",
    "alloc": "allocations",
    "lock": "lock waits",
    "unknown": "samples",
}


@needs("stacks")
def hot_code(evidence: Evidence, profile: str | None = None) -> View:
    """A flame graph, against the baseline if there is one, charged to the nearest code of ours."""
    incident = profiles.one_profile(evidence.incident.stacks, profile)
    if incident.empty:
        return Note(
            f"There is no profile of {_CALLED.get(profile or '', profile)} in the evidence."
        )
    kind = incident["profile"].iloc[0]
    baseline = profiles.working(profiles.one_profile(evidence.baseline.stacks, kind))
    comparable = profiles.sample_count(baseline) >= FEWEST_SAMPLES
    graph = flamegraph(incident, baseline if comparable else None, code=evidence.code)
    working = profiles.working(incident)
    if profiles.sample_count(working) < FEWEST_SAMPLES:
        return Section(
            graph,
            Answer(
                f"The profile holds only {wording.count(profiles.sample_count(working), 'sample')}"
                " of work: the process was all but idle."
            ),
        )
    if not comparable:
        shares = (
            (profiles.charged(working, evidence.code) / working["weight"].sum())
            .rename("share")
            .reset_index()
        )
        top = shares.iloc[0]
        table = Table(
            shares.head(5), {"Charged to": ("frame", short), "Share": ("share", wording.percent)}
        )
        why = (
            "The baseline was too idle to compare with."
            if evidence.baseline.has("stacks")
            else "With no baseline, that may be as it should be."
        )
        return Section(
            graph,
            table,
            Answer(
                f"{short(top['frame'])} answers for {wording.percent(top['share'])} of the"
                f" {_CALLED[kind]}. {why}"
            ),
        )
    changes = profiles.regressions(baseline, working, evidence.code).reset_index()
    top = changes.iloc[0]
    shares = {
        name: (column, wording.percent)
        for name, column in (("Baseline", "share_before"), ("Incident", "share"))
    }
    table = Table(
        changes.nlargest(5, "share"),
        {
            "Charged to": ("frame", short),
            **shares,
            "Extra": ("gain", lambda gain: wording.percent(max(gain, 0))),
        },
    )
    if top["gain"] < GAIN or top["ratio"] < GROWTH or top["z"] < SAMPLING_ERRORS:
        return Section(
            graph,
            table,
            Answer(f"No function takes markedly more of the {_CALLED[kind]} than in the baseline."),
        )
    _, callees = profiles.heaviest_path(working, top["frame"])
    path = [
        callee for depth, callee in enumerate(callees) if depth == 0 or evidence.code.owns(callee)
    ]
    through = f", through {' → '.join(map(short, path[:4]))}" if path else ""
    return Section(
        graph,
        table,
        Answer(
            f"{wording.percent(top['gain'])} of the {_CALLED[kind]} are extra and beneath"
            f" {short(top['frame'])}{through}."
        ),
    )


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
    evidence = evidence.judged
    if not evidence.incident.has("stacks"):
        bisect = (
            "git bisect start BAD GOOD\ngit bisect run sh -c 'BUILD || exit 125; timeout LIMIT RUN'"
        )
        how = (
            "With no profile to rank commits by, let git search. Run on a small input, with a LIMIT"
            " of three times what the good release takes:"
        )
        return Section(Answer("No commit can be ranked without a profile."), Note(how, bisect))
    return ranked_commits(evidence)


@needs("changes")
def ranked_commits(evidence: Evidence) -> View:
    """By the time gained beneath the methods that they changed; with no profile, just listed."""
    if not evidence.incident.has("stacks"):
        listed = evidence.incident.changes.head(30)
        return Table(
            listed,
            {
                "Commit": ("commit", lambda name: name[:8]),
                "Subject": "subject",
                "File": "path",
                "Function": "function",
            },
        )
    incident = profiles.one_profile(evidence.incident.stacks)
    baseline = profiles.one_profile(evidence.baseline.stacks, incident["profile"].iloc[0])
    ranked = commit_analysis.rank_commits(
        evidence.incident.changes, incident, baseline, evidence.code
    )
    shown = ranked.head(8).assign(
        name=ranked["commit"].str[:8] + (" “" + ranked["subject"].astype("str") + "”").fillna("")
    )
    gains = shown.set_index("name")[["gain"]].clip(lower=0) * 100
    chart = charts.ranked(
        "time gained beneath each commit",
        gains,
        "% of the profile that is extra and beneath its changes",
        [charts.RED],
    )
    top = shown.iloc[0]
    if top["gain"] < GAIN:
        return Section(
            chart,
            Answer(
                f"None of the {wording.count(len(ranked), 'commit')} changed code that gained time."
            ),
        )
    return Section(
        chart,
        Answer(
            f"Commit {top['name']} ranks first of {len(ranked)}. It changed"
            f" {wording.listing(top['functions'])}, and {wording.percent(top['gain'])} of the"
            f" profile is {'extra and ' if len(baseline) else ''}beneath them."
        ),
    )
