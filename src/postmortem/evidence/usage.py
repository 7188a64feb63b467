"""Each instance's resources, set against their limits."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from postmortem.analysis.state import limits
from postmortem.analysis.state.limits import State, Usage

if TYPE_CHECKING:
    from postmortem.evidence.model import Evidence

_COLUMNS = ["service", "instance", "resource", "used", "limit", "share", "unit", "file", "line"]


def resources(evidence: "Evidence") -> Iterator[Usage]:
    tables = State(*(getattr(evidence, name) for name in State._fields))
    groups = [table.groupby(["service", "instance"]).indices for table in tables]
    metrics, _, sessions, open_files = groups
    known = (*evidence.plugin.limits, *limits.paired_by_name(set(tables.metrics["name"])))
    is_counted = tables.metrics["name"].isin([each.used for each in known]).to_numpy()
    using = {*sessions, *open_files, *(key for key in metrics if is_counted[metrics[key]].any())}
    for service, instance in sorted(using):
        own = (t.iloc[g.get((service, instance), [])] for g, t in zip(groups, tables, strict=True))
        state = State(*own)
        if state.config.empty:  # settings are often saved once for all replicas
            state = state._replace(config=tables.config[tables.config["service"] == service])
        product = evidence.services["product"].get(service, "")
        yield from limits.usage(state, service, instance, product, evidence.plugin.limits)


def table(found: Sequence[Usage]) -> pd.DataFrame:
    rows = (
        (
            *(each.service, each.instance, each.name),
            *(each.used.value, each.bound and each.bound.value, each.share, each.limit.unit),
            *(each.used.row.file, each.used.row.line),
        )
        for each in found
    )
    usage = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[3:6], float))
    return usage.sort_values("share", ascending=False, kind="stable", ignore_index=True)
