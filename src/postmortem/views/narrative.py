"""The parts of a report that make it a postmortem: summary, fix, actions and appendix."""

import math
import os
import shlex
from importlib import metadata

import pandas as pd

from postmortem import bundled, wording
from postmortem.analysis.failures import FEWEST_FAILURES, failure_count
from postmortem.analysis.series import span
from postmortem.diagnosis import recovery
from postmortem.diagnosis.model import Diagnosis
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import (
    Answer,
    Column,
    Facts,
    Folded,
    Missing,
    Note,
    Section,
    Table,
    Title,
    View,
)
from postmortem.views.findings import NOTHING, Card, Chain

MOST_FILES = 1500  # in the appendix; `evidence.files` has them all
_FIRST_SCREEN_NOTES = ("summary", "impact", "customer_impact")


def _heading(key: str) -> str:
    return key.replace("_", " ").capitalize()


def summary(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """The first screen: what happened, when, the impact, the leading cause and how sure that is."""
    cause, symptoms = diagnosis.cause, diagnosis.with_role("symptom")
    # A metric's name and a log's template tell a reader less than a stage, a route or an error.
    felt = sorted(
        symptoms, key=lambda each: (each.id.startswith("level-shift"), "…" in each.subject)
    )
    happened = Chain([[Card(each, quoted=False) for each in felt[:2]]]) if felt else None
    notes = evidence.settings.notes
    facts = [
        *((_heading(key), " ".join(notes[key])) for key in _FIRST_SCREEN_NOTES if key in notes),
        ("When", _when(evidence.judged.incident, diagnosis)),
        ("Measured impact", _impact(evidence.judged, diagnosis)),
    ]
    if cause:
        facts += [
            ("How sure", f"{cause.confidence.capitalize()}: {cause.basis}."),
            ("Next step", cause.next_step),
        ]
        lead: View = Card(cause)
    else:
        verdict = (
            "Something went wrong, but this evidence does not show why." if symptoms else NOTHING
        )
        cleared, unchecked = (
            wording.count(len(diagnosis.ruled_out), "check"),
            len(diagnosis.not_checked),
        )
        lead = Answer(
            f"{verdict} {cleared} came back clear, and {unchecked} lacked the evidence that they"
            " need."
        )
    if diagnosis.unread:
        names = wording.listing((each.file for each in diagnosis.unread), 3)
        facts.append(("Not read", f"{names}. The appendix says why."))
    return Section(
        Title(evidence.title), happened, lead, Facts([fact for fact in facts if fact[1]])
    )


def _symptom_times(diagnosis: Diagnosis, side: str) -> list[pd.Timestamp]:
    times = (getattr(each, side) for each in diagnosis.with_role("symptom"))
    return [pd.Timestamp(time) for time in times if time]


def _when(incident: Evidence, diagnosis: Diagnosis) -> str:
    spans = [reading.span for reading in incident.readings if reading.span and not reading.apart]
    if incident.has("activity"):
        spans = [span(incident.activity)]
    if not spans:
        return "The evidence states no times."
    first, last = min(start for start, _ in spans), max(end for _, end in spans)
    covered = f"The evidence covers {_period(first, last)}."
    starts, ends = _symptom_times(diagnosis, "onset"), _symptom_times(diagnosis, "end")
    if not starts:
        return covered + (
            " The trouble was already under way." if diagnosis.with_role("symptom") else ""
        )
    lasted = ""
    if ends:
        over = last - max(ends) > (last - first) / 20
        lasted = (
            f" and was last seen at {wording.clock(max(ends))}"
            if over
            else " and lasted to the end of the evidence"
        )
    return f"It began at {wording.moment(min(starts))}{lasted}. {covered}"


def _period(start: pd.Timestamp, end: pd.Timestamp) -> str:
    last = wording.clock(end) if start.date() == end.date() else wording.moment(end)
    return f"{start:%Y-%m-%d %H:%M:%S} to {last}"


def _impact(evidence: Evidence, diagnosis: Diagnosis) -> str:
    """What the logs count from the onset on, and the measure that moved most from the baseline."""
    activity, sentences = evidence.incident.activity, []
    if diagnosis.with_role("symptom") and len(activity):
        onsets = _symptom_times(diagnosis, "onset")
        during = activity[activity["time"] >= min(onsets).floor("s")] if onsets else activity
        failed = failure_count(during)
        answers = during.groupby("status")["count"].sum()
        counted = [
            f"{failed:,} of {during['count'].sum():,} log lines are warnings or errors"
        ] * bool(failed >= FEWEST_FAILURES)
        if "5xx" in answers:
            counted.append(
                f"{wording.percent(answers['5xx'] / answers.sum())} of logged HTTP answers are 5xx"
            )
        if counted:
            sentences.append(f"{'From then on, ' if onsets else ''}{wording.listing(counted)}.")
    for name, rows in recovery.measures(evidence).groupby("measure", sort=False):
        means, spell = rows.groupby("phase")["value"].mean(), recovery.SPELL[name]
        if "incident" not in means or (sentences and name == recovery.FAILURE_RATE):
            continue
        if "baseline" not in means and not sentences:
            sentences.append(f"{name}: {spell(means['incident'])}.")
        elif means["incident"] > recovery.BETTER * means.get("baseline", math.inf):
            sentences.append(
                f"{name}: {spell(means['incident'])}, against {spell(means['baseline'])} in the"
                " baseline."
            )
    return " ".join(sentences[:2])


def fix(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """Every run side by side, and whether the cause is gone from the last."""
    if not evidence.fixed.runs or not evidence.incident.runs:
        return Missing(
            "a recording of the incident and one made after the fix",
            "the same files again, under fixed/",
        )
    table = recovery.measures(evidence)
    verdict = Answer(recovery.verdict(evidence, diagnosis, table))
    if table.empty:
        return verdict
    means = (
        table.groupby(["run", "measure"], sort=False)["value"]
        .mean()
        .unstack(sort=False)
        .reindex(evidence.runs)
    )
    first = table[table["measure"] == table["measure"].iloc[0]]
    side_by_side = Table(
        means.reset_index(), {"Run": "run"} | {name: (name, recovery.SPELL[name]) for name in means}
    )
    return Section(runs_chart(first), side_by_side, verdict)


def runs_chart(rows: pd.DataFrame) -> View:
    """One measure: a bar for each run's mean, and a whisker over its repeats."""
    name = rows["measure"].iloc[0]
    spell, traces = recovery.SPELL[name], []
    for phase, runs in rows.groupby("phase", sort=False):
        each = runs.groupby("run", sort=False)["value"].agg(["mean", "min", "max"])
        above, below = (charts.values(abs(each[end] - each["mean"])) for end in ("max", "min"))
        whiskers = {
            "array": above,
            "arrayminus": below,
            "visible": any(above),
            "color": charts.GREY,
        }
        labels = [
            f"{charts.label(run, 30)}<br><b>{spell(mean)}</b>" for run, mean in each["mean"].items()
        ]
        traces.append(
            charts.bars(labels, each["mean"], phase, charts.PHASE_COLOURS[phase], error_y=whiskers)
        )
    unit = {wording.duration: " (s)", wording.size: " (bytes)", wording.percent: " (share)"}.get(
        spell, ""
    )
    return charts.xy(
        f"{name} by run",
        traces,
        charts.axis(type="category"),
        charts.axis(name + unit),
        showlegend=False,
    )


def actions(evidence: Evidence, diagnosis: Diagnosis) -> View:
    """What the findings suggest, then what the people who were there wrote in `incident.toml`."""
    acted_on = [
        each
        for each in diagnosis.findings
        if each.next_step and (each.role == "cause" or each.links)
    ]
    steps = pd.DataFrame(
        [(each.subject, each.next_step) for each in acted_on], columns=["About", "Suggested action"]
    )
    notes = evidence.settings.notes
    written = [
        (_heading(key), "; ".join(notes[key])) for key in notes if key not in _FIRST_SCREEN_NOTES
    ]
    return Section(
        (
            Table(steps.drop_duplicates("About"))
            if len(steps)
            else Answer("The evidence suggests no action.")
        ),
        (
            Facts(written)
            if written
            else Note(
                "Owners, customer impact and lessons are not in the evidence. Add them under"
                " [notes] in incident.toml."
            )
        ),
    )


def inventory(evidence: Evidence) -> View:
    files = evidence.files
    kinds = (
        files.dropna(subset="kind")
        .groupby(["run", "kind"], sort=False, as_index=False)
        .agg(files=("file", "size"), rows=("rows", "sum"))
    )
    by_run = kinds.groupby("run", sort=False).apply(
        lambda run: ", ".join(f"{row.kind} ({row.files})" for row in run.itertuples())
    )
    unread = files.dropna(subset="problem").head(200)
    return Section(
        (
            Table(by_run.rename("kinds").reset_index(), {"Run": "run", "Files by kind": "kinds"})
            if len(kinds)
            else None
        ),
        Table(unread, {"Not read": "file", "Because": "problem"}) if len(unread) else None,
    )


def appendix(evidence: Evidence) -> View:
    """Each file, all that was assumed about it, and how to make this report again."""
    files = evidence.files.head(MOST_FILES)
    remarks = (
        files[["clock", "notes"]]
        .replace("stated", "")
        .apply(lambda row: "; ".join(filter(None, row)), axis="columns")
    )
    assumed = files.assign(remarks=remarks)[
        remarks.str.contains("inferred|apart") | (files["notes"] != "")
    ].head(200)
    columns: dict[str, Column] = {
        "File": "file",
        "Kind": "kind",
        "Rows": ("rows", "{:,}".format),
        "Skipped": "skipped",
        "Clock": "clock",
        "SHA-256": "sha256",
    }
    shown = (
        f"All {len(files)} files"
        if len(files) == len(evidence.files)
        else f"The first {len(files):,} of {len(evidence.files):,} files"
    )
    command = os.environ.get(bundled.REPORT_COMMAND) or shlex.join(
        ["postmortem", "report", str(evidence.path)]
    )
    return Section(
        inventory(evidence),
        (
            Folded(
                "What was inferred, skipped or cut short",
                Table(assumed, {"File": "file", "Remarks": "remarks"}),
            )
            if len(assumed)
            else None
        ),
        Folded(shown, Table(files, columns)),
        Note(
            f"Made with postmortem {metadata.version('postmortem-workbook')}. To make it again:",
            command,
        ),
    )
