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
    groups = [dict(iter(table.groupby(["service", "instance"]))) for table in tables]
    for service, instance in sorted(set().union(*groups)):
        own = (g.get((service, instance), t.head(0)) for g, t in zip(groups, tables, strict=True))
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
