"""Who was harmed: the requests where users enter, and what sets the harmed ones apart."""

from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis import over_time
from postmortem.analysis.requests.harms import Harmed
from postmortem.diagnosis import harm_in
from postmortem.diagnosis.engine.harm import Harm
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Answer, Column, Section, Table, View
from postmortem.views.sections import missing

PERCENTILE_OF = 50  # requests a point, where there are enough; fewer draw only noise
MOST_DIFFERENCES = 4  # for each kind of harm

_PERCENTILES = {"p99": charts.PINK, "p95": charts.ORANGE, "p50": charts.GREEN}
_FATES = {"slow-requests": "slow", "missing-requests": "missing", "refused-requests": "refused"}
_COLUMNS: dict[str, Column] = {
    "Requests": "fate",
    "Field": "column",
    "Value": ("value", lambda value: wording.clip(str(value), 80)),
    "Share of them": ("harmed_share", wording.percent),
    "Share of the others": ("others_share", wording.percent),
}


def harmed_requests(evidence: Evidence) -> View:
    """Rate, failures and percentiles where users enter, and how the harmed requests differ.

    >>> views.harmed_requests(case)
    """
    harm = harm_in(evidence)
    if not harm.entry:
        return missing(evidence, "requests")
    if not harm.felt:
        count = wording.count(harm.requests[harm.entry]["count"].sum(), "request")
        return Section(_chart(harm), Answer(f"The {count} that {harm.entry} logged show no harm."))
    tables = [each.set_apart_by.head(MOST_DIFFERENCES) for each in harm.felt]
    pairs = list(zip(harm.felt, tables, strict=True))
    table = pd.concat(table.assign(fate=_fate(each)) for each, table in pairs)
    return Section(
        _chart(harm),
        Table(table, _COLUMNS) if len(table) else None,
        Answer(*(_set_apart(*pair) for pair in pairs)),
    )


def _fate(harmed: Harmed) -> str:
    return f"{harmed.episode.harmed:,} {_FATES.get(harmed.kind, 'failed')}"


def _set_apart(harmed: Harmed, differences: pd.DataFrame) -> str:
    requests = f"the {_fate(harmed)} requests"
    if harmed.rows.empty:
        return f"No line records {requests}, so they cannot be compared."
    if harmed.others.empty:
        return f"No other request came meanwhile to compare {requests} with."
    if differences.empty:
        return f"No field sets {requests} apart from the others of that time."
    top = differences.iloc[0]
    return (
        f"Of {requests}, {wording.percent(top['harmed_share'])} have {top['column']}"
        f" {wording.clip(str(top['value']), 80)}, against {wording.percent(top['others_share'])}"
        " of the others of that time."
    )


def rate_line(table: pd.DataFrame, name: str, colour: str, **more: Any) -> charts.Trace:
    """From `over_time`, without the first and last period, which a log covers only in part."""
    whole = table[1:-1] if len(table) > 4 else table
    return charts.line(whole["time"], whole["rate"], name, colour, **more)


def _chart(harm: Harm) -> View:
    rows = _with_refusals_as_failures(harm)
    table = over_time(rows)
    coarse = over_time(rows, min(max(rows["count"].sum() // PERCENTILE_OF, 30), 90))
    rate = rate_line(table, "", charts.BLUE, showlegend=False)
    failed = charts.bars(table["time"], table["failed"], "failed", charts.RED, showlegend=False)
    durations = [
        charts.line(coarse["time"], 1000 * coarse[f"{name}_s"], name, colour)
        for name, colour in _PERCENTILES.items()
    ]
    panels = [(f"Requests a second at {harm.entry}", [rate])]
    if table["failed"].any():
        panels.append(("Failures a second", [failed]))
    if table["p50_s"].count():
        panels.append(("Duration (ms)", durations))
    marks = [charts.onset_at(harm.start)] if harm.has_onset else []
    return charts.panels(f"requests at {harm.entry}", panels, shapes=marks, showlegend=True)


def _with_refusals_as_failures(harm: Harm) -> pd.DataFrame:
    """A 4xx is the client's mistake, unless the diagnosis counted it as harm."""
    rows = harm.requests[harm.entry]
    for each in harm.felt:
        if each.kind != "slow-requests":
            rows = rows.assign(status=rows["status"].mask(rows.index.isin(each.rows.index), 500))
    return rows
