from functools import partial

import postmortem as pm
from tests import kubectl

read_containers = partial(pm.read_table, table="containers")

FILES = {
    "kubectl output": (
        read_containers,
        kubectl.aligned(kubectl.PODS, "cart-0|1/1|Running|2 (3d ago)|9d") + kubectl.OUT_OF_MEMORY,
    ),
    "Kubernetes objects": (
        read_containers,
        kubectl.listed(kubectl.pod(kubectl.KILLED, env=[{"name": "MODE", "value": "fast"}])),
    ),
    "Helm releases": (partial(pm.read_table, table="cluster_events"), kubectl.HISTORY),
}
