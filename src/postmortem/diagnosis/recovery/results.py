"""What a job says it did. A quicker run is no fix if it reports another result."""

import re

import pandas as pd

from postmortem import wording
from postmortem.analysis.logs import messages
from postmortem.evidence.model import Evidence

# What a run cost, how it went about it, and who it was: a fix may well change these.
_NO_RESULT = re.compile(
    r"(?i)time|elapsed|took|duration|latency|cost|second|milli|memory|rss|cpu|rate|error|fail"
    r"|retr(?:y|ies)|attempt|call|quer(?:y|ies)|request|trip|batch|page|chunk|thread|worker"
    r"|status|code|port\b|(?:^|_)(?:p?id|ts|[mun]?s|secs?|[kmg]b)$"
)


def totals(evidence: Evidence) -> pd.DataFrame:
    """A row for each `name=number` in the line that closes a log, with its run and phase."""
    counts = evidence.activity.groupby(["file", "pattern"])["count"].sum()
    closing = evidence.exemplars.sort_values("line").groupby("file", sort=False).tail(1)
    rows = [
        (last.phase, last.run, name, value)
        for last in closing.sort_index().itertuples()
        if counts.get((last.file, last.pattern)) == 1  # a line that recurs sums nothing up
        for name, value in messages.stated_numbers(last.message).items()
        if not _NO_RESULT.search(name)
    ]
    return pd.DataFrame(rows, columns=["phase", "run", "name", "value"])


def changed(evidence: Evidence) -> dict[str, str]:
    """Only a job has a result: a server's last line is whatever it happened to be doing."""
    if evidence.incident.has("traffic"):
        return {}
    is_a_job = any(map(evidence.incident.has, ("cprofile", "spark_stages")))
    return departures(totals(evidence), agreeing=1 if is_a_job else 2)


def departures(totals: pd.DataFrame, agreeing: int = 1) -> dict[str, str]:
    """The fixed runs that change a total on which all the runs before the fix agree, and how."""
    is_fixed = totals["phase"] == "fixed"
    before = totals[~is_fixed].groupby("name")["value"]
    agreed = before.first()[(before.nunique() == 1) & (before.size() >= agreeing)]
    after = totals[is_fixed].assign(usual=totals["name"].map(agreed)).dropna()
    changed = after[after["value"] != after["usual"]].drop_duplicates(["run", "name"])
    return {
        str(run): wording.listing(
            (f"{e.name}={e.value:.12g} in place of {e.usual:.12g}" for e in rows.itertuples()), 2
        )
        for run, rows in changed.groupby("run", sort=False)
    }
