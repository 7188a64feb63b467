"""Whose a series is, and whom it calls, as far as its labels say."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from postmortem.readers.kubernetes.spelling import workload
from postmortem.readers.selectors import Labels

# Labels by their letters alone, the most telling first.
_SERVICES = """sourceworkload exportedservice service microservice svc app application
    appkubernetesio deployment statefulset daemonset workload
    containerlabelcomdockercomposeservice exportedjob""".split()
_PODS = ("exportedpod", "pod")
_HOSTS = ("serviceinstanceid", "instance", "host", "node")
_CALLEES = """upstream destinationworkload destinationservice destination dstdeployment dstservice
    targetservice target callee dependency downstream backend""".split()
_OTHER_ENDS = "peerservice peer netpeer remoteservice".split()  # a server's are its callers
_OF_A_SERVER = re.compile(r"(?i)(?<![a-z])(?:server|inbound|incoming|handled)(?![a-z])")
# These report on others. What is left of `redis-exporter` is the name of one.
_COLLECTOR = re.compile(
    r"(?i)(?:.*[-_/])?(?:node[-_]?exporter|kubelet|cadvisor|kube-state-metrics|blackbox.*"
    r"|pushgateway|federate|otel-?collector|envoy-stats|istio-proxy)"
    r"|nodes?|prometheus|kubernetes-.*|unknown|app|main|server|POD|"
)
_EXPORTER = re.compile(r"^prometheus-(?=.*exporter$)|[-_](?:exporter|metrics|headless)$")
_PORT = re.compile(r":\d+$")


@lru_cache(maxsize=1024)
def _plain(key: str) -> str:
    """`k8s.pod.name` and `PodName` as `pod`."""
    return re.sub("^(?:k8s|kubernetes)|(?<=.)name$", "", re.sub(r"[\W_]", "", key.lower()))


def _stated(labels: Labels, keys: Sequence[str]) -> Iterator[str]:
    plain = {_plain(key): text for key, text in labels}
    return (plain[key] for key in keys if plain.get(key))


def _first(names: Iterable[str]) -> str:
    return next((name for name in names if not _COLLECTOR.fullmatch(name)), "")


def owner(labels: Labels) -> dict[str, str | None]:
    """The `service` and the `instance`. A job may scrape many services, so a pod says more."""
    pod, job = next(_stated(labels, _PODS), ""), _first(_stated(labels, ["job"]))
    names = (
        *_stated(labels, _SERVICES),
        workload("pod", pod),
        *(workload("pod", name) for name in _stated(labels, ["container"])),
        job.rpartition("/")[2],
    )
    if not (service := _EXPORTER.sub("", _first(names))):
        return {}
    return {"service": service, "instance": pod or next(_stated(labels, _HOSTS), service)}


def callee(name: str, labels: Labels) -> str:
    """The name or the address that a client's series is about."""
    keys = _CALLEES if _OF_A_SERVER.search(name) else [*_CALLEES, *_OTHER_ENDS]
    named = _first(_stated(labels, keys))
    return _PORT.sub("", named).partition(".")[0] if ".svc" in named else named
