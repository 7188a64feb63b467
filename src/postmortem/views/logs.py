"""The logs' patterns, beside their counts in the baseline."""

import pandas as pd

from postmortem import wording
from postmortem.analysis import failures as failing_lines
from postmortem.evidence.model import Evidence
from postmortem.views.blocks import Answer, Column, Section, Table, View
from postmortem.views.sections import needs


def _by_pattern(activity: pd.DataFrame) -> pd.DataFrame:
    level = (activity["level"].fillna("") + " " + activity["status"].fillna("")).str.strip()
    groups = activity.assign(level=level, failing=failing_lines.is_failure(activity)).groupby(
        ["pattern", "level"]
    )
    return groups.agg(count=("count", "sum"), first=("time", "min"), failing=("failing", "any"))


@needs("activity")
def patterns(evidence: Evidence, most: int = 10) -> View:
    """The commonest warnings and errors, then the commonest of the rest."""
    activity, baseline = evidence.incident.activity, evidence.baseline.activity
    table = _by_pattern(activity).sort_values("count", ascending=False, kind="stable")
    table["usual"] = _by_pattern(baseline)["count"].reindex(table.index, fill_value=0)
    failing, others = (table[table["failing"] == side].reset_index() for side in (True, False))
    shown = pd.concat([failing.head(most * 2 // 3), others]).head(most)
    columns: dict[str, Column] = {
        "Pattern": ("pattern", lambda text: wording.clip(text, 160)),
        "Level": "level",
        "Lines": ("count", "{:,}".format),
        **({"In the baseline": ("usual", "{:,}".format)} if len(baseline) else {}),
        "First seen": ("first", wording.clock),
    }
    events, kinds = activity["count"].sum(), activity["pattern"].nunique()
    failures = "None is a warning or an error."
    if len(failing):
        surging = failing_lines.surges(activity, baseline)["pattern"].nunique()
        failures = f"Warnings or errors: {failing['pattern'].nunique()}. New or surging: {surging}."
    cut = "; the table has the commonest" if len(shown) < len(table) else ""
    follow = f"{wording.count(events, 'event')} follow {wording.count(kinds, 'pattern')}{cut}."
    return Section(Table(shown, columns), Answer(follow, failures))
