"""When each trouble in the logs began: what the rules on the order of events start from."""

from typing import Any, NamedTuple

import pandas as pd

from postmortem.analysis import onsets
from postmortem.diagnosis import symptoms
from postmortem.diagnosis.log_lines import exemplars, label
from postmortem.diagnosis.rules import Case

NO_ONSET = "nothing begins partway through the logs"


class Trouble(NamedTuple):
    began: pd.Timestamp
    precision_s: float
    events: int
    label: str
    event: Any  # a row of the exemplars
    is_error: bool


def troubles(case: Case) -> list[Trouble]:
    """Earliest first, among the logs whose clocks can be compared."""
    surges, slowdowns = (table.dropna(subset="onset") for table in (case.surges, case.slowdowns))
    found = [_surge(case, row) for _, row in surges.iterrows() if symptoms.is_harmful(row)]
    found += [_slowdown(case, row) for _, row in slowdowns.iterrows()]
    aligned = [each for each in found if each.event.file not in case.incident.apart]
    first_log = [each for each in found if each.event.log == found[0].event.log]
    return sorted(aligned or first_log, key=lambda each: each.began)


def _surge(case: Case, surge: pd.Series) -> Trouble:
    began, event = symptoms.exact_onset(case, surge), symptoms.first_line(case, surge)
    return Trouble(began, surge["step_s"], surge["count"], label(surge), event, is_error=True)


def _slowdown(case: Case, slow: pd.Series) -> Trouble:
    """A slow request is logged when it ends, and began that much earlier."""
    step_s = slow["step_s"]
    began = slow["onset"] + pd.Timedelta(seconds=step_s / 2 - min(slow["mean_s"], 3 * step_s))
    slowest = exemplars(case, slow, onsets.OPERATION_KEYS).nlargest(1, "duration_s")
    return Trouble(
        began, step_s, slow["count"], label(slow), next(slowest.itertuples()), is_error=False
    )
