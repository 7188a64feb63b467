from functools import partial

import postmortem as pm
from tests import kubectl


def read(table, source):
    """Only a table that has rows has the columns for their owner."""
    return pm.read_table(source, table=table).drop(columns=["service", "instance"], errors="ignore")


FILES = {
    "kubectl output": (
        partial(read, "containers"),
        kubectl.aligned(kubectl.PODS, "cart-0|1/1|Running|2 (3d ago)|9d") + kubectl.OUT_OF_MEMORY,
    ),
    "Kubernetes objects": (
        partial(read, "containers"),
        kubectl.listed(kubectl.pod(kubectl.KILLED, env=[{"name": "MODE", "value": "fast"}])),
    ),
    "Helm releases": (partial(read, "cluster_events"), kubectl.HISTORY),
}
