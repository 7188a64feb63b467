"""Where failures begin: the failed spans beneath which nothing failed."""

from typing import NamedTuple

import pandas as pd

from postmortem.analysis.traces import scan
from postmortem.analysis.traces.requests import OUTGOING, unanswered
from postmortem.analysis.traces.scan import Rise

_ADDRESSES_READ = 5000  # spans


class Failure(NamedTuple):
    rise: Rise  # of the requests to one operation of a service
    spans: pd.DataFrame  # the deepest failed ones in those


def failures(spans: pd.DataFrame, test: scan.Test = scan.rises) -> list[Failure]:
    """Those that are commoner than they were, the clearest first."""
    failed = spans[spans["failed"]]
    deepest = failed[~failed.index.isin(failed["parent"])]
    # A client fails for its server, though a span in between may not say so.
    deepest = deepest[~deepest.index.isin(spans["parent"][failed["entry"]])]
    deepest = deepest[~deepest.index.isin(failed["entry"][failed["entry"] != failed.index])]
    entries = spans.loc[spans["entry"] == spans.index, "operation"]
    sampled = scan.samples(spans, entries, entries.index.to_series().isin(deepest["entry"]))
    return [
        Failure(rise, deepest[deepest["entry"].isin(rise.hits.index)])
        for rise in test(sampled, scan.YES)
    ]


def other_ends(spans: pd.DataFrame, calls: pd.DataFrame) -> pd.DataFrame:
    """For each call, its `peer`, `system` and `address`, and the `callee` that answered there.

    A call that nobody answered has the callee of others to the same address.
    """
    answered = spans[(spans["callee"] != "") & spans["service"].isin(calls["service"].unique())]
    answered = answered.groupby("callee").head(_ADDRESSES_READ)
    known, ends = (
        unanswered(rows[rows["kind"].isin(OUTGOING) | rows["kind"].isna()].assign(parent_id=None))
        for rows in (answered, calls)
    )
    callees = answered["callee"][known.index].groupby(known["address"]).first()
    ends = ends.reindex(calls.index)
    callee = calls["callee"].where(calls["callee"] != "", ends["address"].map(callees))
    return ends.assign(callee=callee).fillna("")
