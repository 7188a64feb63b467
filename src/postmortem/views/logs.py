"""The logs' patterns, beside their counts in the baseline."""

import pandas as pd

from postmortem import wording
from postmortem.analysis.logs import failures as failing_lines
from postmortem.diagnosis import diagnose
from postmortem.evidence.model import Evidence
from postmortem.views.blocks import Answer, Column, Section, Table, View
from postmortem.views.sections import needs
from postmortem.views.telling.following import Following


def _by_pattern(activity: pd.DataFrame) -> pd.DataFrame:
    level = (activity["level"].fillna("") + " " + activity["status"].fillna("")).str.strip()
    groups = activity.assign(level=level, failing=failing_lines.is_failure(activity)).groupby(
        ["pattern", "level"]
    )
    return groups.agg(count=("count", "sum"), first=("time", "min"), failing=("failing", "any"))


def _roles(evidence: Evidence) -> dict[str, str]:
    """For each pattern that a finding rests on, the role of the first such finding."""
    return {
        each.rows.where["pattern"]: each.role
        for each in reversed(diagnose(evidence).findings)
        if each.rows and "pattern" in each.rows.where
    }


@needs("activity")
def patterns(evidence: Evidence, most: int = 10) -> View:
    """The patterns that findings rest on, then the commonest warnings and errors, then the rest.

    It lists the first `most`.

    >>> views.patterns(case)
    """
    return Following(lambda: _patterns(evidence, most))


def _patterns(evidence: Evidence, most: int) -> View:
    activity, baseline = evidence.incident.activity, evidence.baseline.activity
    table = _by_pattern(activity).sort_values("count", ascending=False, kind="stable")
    table["usual"] = _by_pattern(baseline)["count"].reindex(table.index, fill_value=0)
    table = table.reset_index()
    table["role"] = table["pattern"].map(_roles(evidence))
    named, rest = table[table["role"].notna()], table[table["role"].isna()]
    failing, others = (rest[rest["failing"] == side] for side in (True, False))
    shown = pd.concat([pd.concat([named, failing]).head(most * 2 // 3), others]).head(most)
    columns: dict[str, Column] = {
        "Pattern": ("pattern", lambda text: wording.clip(text, 160)),
        "Level": "level",
        "Lines": ("count", "{:,}".format),
        **({"In the baseline": ("usual", "{:,}".format)} if len(baseline) else {}),
        "First seen": ("first", wording.clock),
        **({"Finding": "role"} if len(named) else {}),
    }
    events, kinds = activity["count"].sum(), activity["pattern"].nunique()
    verb = "follows" if events == 1 else "follow"
    follow = f"{wording.count(events, 'event')} {verb} {wording.count(kinds, 'pattern')}."
    failures = table.loc[table["failing"], "pattern"].nunique()
    behind = named["pattern"].nunique()
    counts = f"Of the patterns, {failures} warn or fail, and findings rest on {behind}."
    return Section(Table(shown, columns), Answer(follow, counts))
