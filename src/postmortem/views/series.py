"""The incident's metrics."""

import pandas as pd

from postmortem.analysis import metrics
from postmortem.analysis.metrics.series import Series
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Section, View
from postmortem.views.charts import Panel
from postmortem.views.outcomes import Check, found_by, outcomes
from postmortem.views.sections import missing, needs


@needs("metrics")
def metric_series(evidence: Evidence, most: int = 6) -> View:
    """The incident's metrics, those that a finding names first."""
    samples = evidence.incident.metrics
    found = found_by(evidence, Check.METRICS)
    named = {each.rows.where.get("metric") for each in found if each.rows}
    series = [each for each in metrics.levels(samples) if len(each.values)]
    if not series:  # a status page has one sample of each, and no time
        return missing(evidence, "metrics")
    series.sort(key=lambda each: each.metric not in named)
    caption = f"{most} of {len(series):,} metrics" if len(series) > most else "metrics"
    panels = [_panel(each, samples) for each in series[:most]]
    return Section(charts.panels(caption, panels), outcomes(evidence, Check.METRICS))


def metric_panels(samples: pd.DataFrame, most: int) -> list[Panel]:
    return [_panel(each, samples) for each in metrics.levels(samples)[:most]]


def _panel(series: Series, samples: pd.DataFrame) -> Panel:
    points = metrics.thinned(metrics.samples_of(series, samples))
    names = series.place[1], series.title(series.description)
    return ": ".join(filter(None, names)), [charts.lone_line(points["time"], points["value"])]
