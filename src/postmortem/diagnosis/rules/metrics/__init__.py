"""The rule on metrics: which series shifted, and in which service that began."""

from dataclasses import replace

from postmortem.analysis import metrics
from postmortem.analysis.metrics import volumes
from postmortem.analysis.metrics.series import Series
from postmortem.analysis.metrics.survey import FEWEST_TO_JUDGE, Survey
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Observation, Outcome, rule
from postmortem.diagnosis.rules.metrics import origin, restarts, shifts
from postmortem.evidence.model import Evidence


@rule("Shifts in metrics", needs="metrics")
def level_shifts(case: Case) -> Outcome:
    ranges = {each.file.name: span for each in case.incident.readings if (span := each.exported_s)}
    survey = Survey(_series(case.incident), _series(case.baseline), ranges)
    moved, traced = survey.shifts(), origin.observed(case, survey)
    found = [*traced, *shifts.observed(case, moved, {each.service for each in traced})]
    found += () if traced or case.harm.felt else shifts.alone(case, moved)
    found += restarts.observed(case, survey, {e.service for e in traced if e.kind != "level-shift"})
    return [_counted(each, survey) for each in found] or shifts.cleared(survey, moved)


def _series(evidence: Evidence) -> list[Series]:
    """A status page counts from the server's start, so a look or two at it is no level."""
    pages, found = set(evidence.counters["file"]), metrics.levels(evidence.metrics)
    return [each for each in found if each.file not in pages or len(each.values) >= FEWEST_TO_JUDGE]


def _counted(one: Observation, survey: Survey) -> Observation:
    """A harm, with the requests that its service counted meanwhile."""
    if one.kind != "level-shift":
        return one
    own = [each for each in survey.series if each.service == one.service]
    start_s, end_s = (time.timestamp() if time else None for time in (one.onset, one.end))
    return replace(one, figures={**one.figures, **volumes.counted(own, start_s, end_s)})


RULES = (level_shifts,)
