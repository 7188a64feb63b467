"""Each instance's resources, set against their limits."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from postmortem.analysis.state import limits
from postmortem.analysis.state.limits import Resource, State

if TYPE_CHECKING:
    from postmortem.evidence.model import Evidence

_OWNER = ["service", "instance"]
_COLUMNS = [*_OWNER, "resource", "used", "limit", "share", "unit", "file", "line"]


def resources(evidence: "Evidence") -> Iterator[Resource]:
    tables = State(*(getattr(evidence, name) for name in State._fields))
    names = set(tables.metrics["name"].unique())
    known = (*evidence.plugin.limits, *limits.paired_by_name(names))
    counted = tables.metrics["name"].isin([each.used for each in known])
    using = {
        (row.service, row.instance)
        for table in filter(len, (tables.metrics[counted], tables.sessions, tables.open_files))
        for row in table[_OWNER].drop_duplicates().itertuples()
    }
    if not using:
        return
    users = tables.metrics["service"].isin([service for service, _ in using])
    tables = tables._replace(metrics=tables.metrics[users])
    groups = [table.groupby(_OWNER).indices for table in tables]
    for service, instance in sorted(using):
        own = (t.iloc[g.get((service, instance), [])] for g, t in zip(groups, tables, strict=True))
        state = State(*own)
        if state.config.empty:  # settings are often saved once for all replicas
            state = state._replace(config=tables.config[tables.config["service"] == service])
        product = evidence.services["product"].get(service, "")
        yield from limits.usage(state, service, instance, product, evidence.plugin.limits)


def table(found: Sequence[Resource]) -> pd.DataFrame:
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
