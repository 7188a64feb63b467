"""A bad trace and a typical one, chosen to be looked at, and lined up step by step."""

import numpy as np
import pandas as pd

from postmortem.analysis.traces.trees import NO_PARENT, in_order, parents, roots, unwrapped

DEEPEST = 50  # of the steps that are told apart
SLOW = 2  # times an operation's usual duration
CHRONIC = 0.5  # of an operation's traces usually hold a failure
FAILURE_WEIGHT = 4  # slow traces that matter as much as one that fails
_SAYS_NOTHING = r"(?:HTTP )?[A-Z]* ?/?\**"  # a gateway names all its spans alike

Path = tuple[str, ...]


def overview(spans: pd.DataFrame) -> pd.DataFrame:
    """The root of each trace, by `trace_id`, with its `operation` and whether any span `erred`."""
    tops = roots(spans).set_index("trace_id")
    label = tops["service"] + ": " + tops["name"]
    is_vague = tops["name"].str.fullmatch(_SAYS_NOTHING)
    inner = spans[spans["trace_id"].isin(tops.index[is_vague])]
    inner = inner[inner["service"] != inner["trace_id"].map(tops["service"])].sort_values("time")
    passed_to = inner.drop_duplicates("trace_id").set_index("trace_id")["name"]
    return tops.assign(
        operation=(label + " to " + passed_to.reindex(tops.index)).fillna(label),
        erred=tops.index.isin(spans.loc[spans["failed"], "trace_id"]),
    )


def bad_one(traces: pd.DataFrame, usual: pd.DataFrame) -> str:
    """Of two overviews: a middling trace of the operation that fails most, or is slow most.

    Failing those, one with a failure within it; or else the one furthest over its usual time.
    """
    by_operation = usual.groupby("operation")
    usual_s = traces["operation"].map(by_operation["duration_s"].median())
    usual_s = usual_s.fillna(traces.groupby("operation")["duration_s"].transform("median"))
    is_chronic = traces["operation"].map(by_operation["erred"].mean()) >= CHRONIC
    erred = traces[traces["erred"] & ~is_chronic]
    failed, slow = erred[erred["failed"]], traces[traces["duration_s"] > SLOW * usual_s]
    extra_s = traces["duration_s"] - usual_s
    if len(slow) > FAILURE_WEIGHT * len(failed):
        worst = extra_s[slow.index].groupby(slow["operation"]).sum().idxmax()
        return middling(slow[slow["operation"] == worst])
    if len(bad := failed if len(failed) else erred):
        return middling(bad[bad["operation"] == bad["operation"].mode()[0]])
    return str(extra_s.idxmax())


def middling(traces: pd.DataFrame) -> str:
    return str(traces["duration_s"].sort_values(kind="stable").index[len(traces) // 2])


def steps(trace: pd.DataFrame) -> pd.DataFrame:
    """A trace's spans in order, each with its `start_s` and the `path` of names that leads to it.

    Clients name their spans little more than `GET`, so a call goes by its callee as well.
    """
    rows = in_order(unwrapped(trace)).reset_index(drop=True)
    parent, service = parents(rows), rows["service"].to_numpy()
    crosses = np.flatnonzero((parent != NO_PARENT) & (service != service[parent]))
    callees = pd.Series(service[crosses], parent[crosses], "str").groupby(level=0).first()
    is_call = (rows["kind"] != "server") & (parent != NO_PARENT)
    names = (rows["name"] + " → " + callees.reindex(rows.index).where(is_call)).fillna(rows["name"])
    paths: list[Path] = []
    for above, name in zip(parent, rows["service"] + ": " + names, strict=True):
        paths.append((*(() if above == NO_PARENT else paths[above][:DEEPEST]), name))
    start_s = (rows["time"] - rows["time"].min()).dt.total_seconds()
    return rows.assign(path=pd.Series(paths, dtype=object), start_s=start_s)


def lined_up(one: pd.DataFrame, other: pd.DataFrame) -> list[Path]:
    """The paths of two traces' steps as one tree. Those that only the other has come last."""
    rank = {path: n for n, path in enumerate(dict.fromkeys([*one["path"], *other["path"]]))}
    return sorted(rank, key=lambda path: [rank[path[: n + 1]] for n in range(len(path))])
