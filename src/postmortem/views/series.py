"""The incident's metrics."""

from itertools import islice

import pandas as pd

from postmortem.analysis import metrics
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Section, View
from postmortem.views.charts import Panel
from postmortem.views.outcomes import Check, found_by, outcomes
from postmortem.views.sections import needs


@needs("metrics")
def metric_series(evidence: Evidence, most: int = 6) -> View:
    """The incident's metrics, those that a finding names first."""
    samples = evidence.incident.metrics
    first = samples["metric"].isin([each.subject for each in found_by(evidence, Check.METRICS)])
    panels = [*metric_panels(samples[first], most), *metric_panels(samples[~first], most)][:most]
    chart = charts.panels("metrics", panels) if panels else None
    return Section(chart, outcomes(evidence, Check.METRICS))


def metric_panels(samples: pd.DataFrame, most: int) -> list[Panel]:
    groups = metrics.as_rates(samples).groupby(["source", "metric"], sort=False)
    thinned = ((names, metrics.thinned(series)) for names, series in islice(groups, most))
    return [
        (": ".join(filter(None, names)), [charts.lone_line(points["time"], points["value"])])
        for names, points in thinned
    ]
