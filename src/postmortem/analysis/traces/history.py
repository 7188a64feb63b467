"""The baseline's spans and the incident's as one table, with what comparing them needs."""

import numpy as np
import pandas as pd

from postmortem.analysis.traces.requests import OUTGOING
from postmortem.analysis.traces.trees import NO_PARENT, Places, attributes, parents

SLOTS = 24  # into which the incident's traces are cut, as many in each; the baseline is slot 0
_KEPT = """time span_id trace_id service instance name kind duration_s self_s failed error
attributes file line""".split()


def history(incident: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """The spans by place, with these columns besides their own.

    `parent`, `root` and `entry` are places; the entry is the span at which the trace came into the
    service. `trace` and `operation` are numbers. A span that only stands for a call to another
    service's span has a `callee`. `own_s` is the time that no other span accounts for.
    """
    linked = [_linked(incident, 0)]
    if len(baseline):
        linked.append(_linked(baseline, len(incident)).assign(slot=0))
    spans = pd.concat(linked, ignore_index=True)
    answers = spans[~spans["kind"].isin(OUTGOING)]
    route = attributes(answers, "http.route")["http.route"].reindex(spans.index).fillna("")
    spans["operation"] = spans.groupby(["service", "name", "callee", route], sort=False).ngroup()
    return spans


def _linked(table: pd.DataFrame, offset: int) -> pd.DataFrame:
    spans = table[_KEPT].reset_index(drop=True)
    parent, service = parents(table), pd.factorize(spans["service"])[0]
    is_root = parent == NO_PARENT
    is_remote = ~is_root & (service != service[parent])
    start = (spans["time"] - spans["time"].min()).dt.total_seconds()
    spans = spans.assign(start_s=start, end_s=start + spans["duration_s"], parent=parent)
    trace = pd.factorize(spans["trace_id"])[0]
    first = start.groupby(trace).min()
    slots = (first.rank(method="first").to_numpy() - 1) * SLOTS // len(first)
    return spans.assign(
        callee=_callees(spans, is_remote),
        own_s=_own_s(spans),
        trace=trace + offset,
        trace_s=(spans["end_s"].groupby(trace).max() - first).to_numpy()[trace],
        slot=1 + slots.astype(int)[trace],
        parent=np.where(is_root, NO_PARENT, parent + offset),
        root=_nearest(parent, is_root) + offset,
        entry=_nearest(parent, is_root | is_remote) + offset,
    )


def _nearest(parent: Places, is_wanted: np.ndarray) -> Places:
    """Of each span and its ancestors."""
    found = np.where(is_wanted, np.arange(len(parent)), parent)
    while not np.array_equal(higher := found[found], found):
        found = higher
    return found


def _callees(spans: pd.DataFrame, is_remote: np.ndarray) -> pd.Series:
    answers = spans.loc[is_remote, ["parent", "service"]].drop_duplicates("parent")
    callee = answers.set_index("parent")["service"].reindex(spans.index)
    children = spans["parent"].value_counts().reindex(spans.index)
    is_inner = spans["kind"].isna() & (children == 1) & ~is_remote & (spans["parent"] != NO_PARENT)
    return callee.where(spans["kind"].isin(OUTGOING) | is_inner).fillna("")


def _own_s(spans: pd.DataFrame) -> pd.Series:
    """Self time, but a message's time in its queue is the hop's, and a wait is nobody's.

    Asynchronous code records a wait as a span with no children, beside the one that it waits for.
    """
    has_children = spans.index.isin(spans["parent"])
    inner = spans.loc[has_children & (spans["parent"] != NO_PARENT), ["parent", "start_s", "end_s"]]
    longest = inner.loc[spans["duration_s"][inner.index].sort_values(kind="stable").index]
    beside = longest.drop_duplicates("parent", keep="last").set_index("parent")
    beside = beside.reindex(spans["parent"]).set_axis(spans.index)
    shared = np.minimum(spans["end_s"], beside["end_s"]) - np.maximum(
        spans["start_s"], beside["start_s"]
    )
    may_wait = ~has_children & ~spans["kind"].isin(OUTGOING)
    own = spans["self_s"] - shared.clip(lower=0).where(may_wait).fillna(0)
    taken = spans.loc[spans["kind"] == "consumer", ["parent", "start_s"]].groupby("parent").min()
    queued = taken["start_s"].reindex(spans.index) - spans["start_s"]
    return np.fmax(own, queued.where(spans["kind"] == "producer")).clip(lower=0)
