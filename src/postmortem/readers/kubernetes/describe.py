"""A description, as the object that it describes."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from postmortem.readers.files import Line
from postmortem.readers.kubernetes import outline, settings, spelling
from postmortem.readers.kubernetes.documents import Fields, fields
from postmortem.readers.kubernetes.outline import Entry

# A description does not state its kind, but each has a key that those after it lack.
_KINDS = {
    "Schedule": "CronJob",
    "Parallelism": "Job",
    "StrategyType": "Deployment",
    "Desired Number of Nodes Scheduled": "DaemonSet",
    "Update Strategy": "StatefulSet",
    "Pods Status": "ReplicaSet",
    "Roles": "Node",
    "Node": "Pod",
    "Containers": "Pod",
    "Reference": "HorizontalPodAutoscaler",
    "Reclaim Policy": "PersistentVolume",
    "StorageClass": "PersistentVolumeClaim",
    "Subsets": "Endpoints",
    "Selector": "Service",
    "Rules": "Ingress",
    "Type": "Secret",
    "Data": "ConfigMap",
}
_STATE = {
    "reason": "Reason",
    "message": "Message",
    "exitCode": "Exit Code",
    "startedAt": "Started",
    "finishedAt": "Finished",
}
_EVENT = re.compile(
    rf"(?s)(?P<type>Normal|Warning)\s+(?P<reason>\S+)\s+(?P<age>(?:{spelling.AGE}|<\w+>)"
    r"(?: \(x\d+ over \S+\))?)(?:\s+[\w./-]+(?:, \S+)?(?=\s\s|\t))?\s*(?P<message>.*)"
)
_TIME = r"\w{3}, \d\d \w{3} \d{4} [\d:]{8} \S+"
_CONDITION = re.compile(
    rf"(?P<type>\w+)\s+(?P<status>True|False|Unknown)(?:\s+{_TIME}\s+(?P<lastTransitionTime>{_TIME}))?"
    r"\s*(?P<reason>\w*)\s*(?P<message>.*)"
)
_FROM_ELSEWHERE = re.compile(r"(<set to the key .*>)\s+Optional: \w+|.*\(v1:(\S+)\)")


def object_in(lines: Sequence[Line]) -> Fields:
    root = outline.of(lines)
    kind = root["Kind"].value or next((kind for key, kind in _KINDS.items() if key in root), "")
    owner, _, name = root["Controlled By"].value.partition("/")
    phase = root["Status"].value
    is_deleted = phase.startswith("Terminating")
    deleted = fields(root["Status"].line, type="Normal", reason="Deleted", age=phase, message=phase)
    metadata = fields(
        name=root["Name"].value,
        namespace=root["Namespace"].value,
        ownerReferences=[fields(kind=owner, name=name)],
        deletionTimestamp=phase if is_deleted else "",
    )
    status = fields(
        phase=phase,
        reason=root["Reason"].value,
        message=" ".join(root["Message"].lines()),
        conditions=list(_rows(root["Conditions"], _CONDITION)),
        initContainerStatuses=list(map(_status, root["Init Containers"].children)),
        containerStatuses=list(map(_status, root["Containers"].children)),
    )
    template = fields(template=fields(spec=_spec(root["Pod Template"])))
    addresses = [fields() for each in root["Subsets"].below() if _has_addresses(each)]
    return fields(
        root.line,
        kind=kind or "object",
        metadata=metadata,
        spec=fields(**_spec(root), **template, jobTemplate=fields(spec=template)),
        status=status,
        events=[*map(_counted, _rows(root["Events"], _EVENT)), *[deleted] * is_deleted],
        selector=root["Selector"].value,
        endpoints=root["Endpoints"].lines() if "Endpoints" in root else None,
        subsets=[fields(addresses=addresses)],
        data=_data(root, lines, kind),
    )


def _has_addresses(entry: Entry) -> bool:
    return entry.key == "Addresses" and bool(entry.value)


def _rows(table: Entry, row: re.Pattern[str]) -> Iterator[Fields]:
    for entry in table.below():
        if found := row.match(entry.text):
            yield fields(entry.line, **found.groupdict())


def _counted(event: Fields) -> Fields:
    event["count"] = str(spelling.repeats(event.text("age")))
    return event


def _spec(pod: Entry) -> Fields:
    selector = pod["Node-Selectors"]
    return fields(
        nodeName=pod["Node"].value.partition("/")[0],
        nodeSelector=fields(selector.line, **dict(x.partition("=")[::2] for x in selector.lines())),
        initContainers=list(map(_container, pod["Init Containers"].children)),
        containers=list(map(_container, pod["Containers"].children)),
    )


def _container(entry: Entry) -> Fields:
    bounds = {
        name.lower(): fields(entry[name].line, **{e.key: e.value for e in entry[name].children})
        for name in ("Limits", "Requests")
    }
    return fields(
        entry.line,
        name=entry.key,
        image=entry["Image"].value,
        command=entry["Command"].lines(),
        args=entry["Args"].lines(),
        resources=fields(**bounds),
        env=list(map(_variable, entry["Environment"].children)),
        **{key: entry[key.removesuffix("Probe").title()].value for key in settings.PROBES},
    )


def _variable(entry: Entry) -> Fields:
    """One that is set to the pod's own name is the same setting in every pod."""
    value = "\n".join(entry.lines())
    if source := _FROM_ELSEWHERE.fullmatch(value):
        value = source[1] or f"({source[2]})"
    return fields(entry.line, name=entry.key, value=value)


def _status(entry: Entry) -> Fields:
    status = fields(
        entry["State"].line,
        name=entry.key,
        state=_state(entry["State"]),
        lastState=_state(entry["Last State"]),
        restartCount=entry["Restart Count"].value,
    )
    if entry["Ready"].value in ("True", "False"):
        status["ready"] = entry["Ready"].value
    return status


def _state(entry: Entry) -> Fields:
    stated = {name: entry[key].value for name, key in _STATE.items()}
    return fields(**{entry.value.lower(): fields(**stated)})


def _data(root: Entry, lines: Sequence[Line], kind: str) -> Fields:
    """A ConfigMap's keys are underlined. A Secret's give their size, but for a token."""
    data = fields(root["Data"].line)
    if kind == "Secret":
        data |= {e.key: e.value for e in root.children if e.line > data.line and ":" in e.text}
    elif kind == "ConfigMap":
        texts = (text for number, text in lines if number > data.line)
        body = takewhile(lambda text: not re.match(r"\s*(?:BinaryData$|Events:)", text), texts)
        parts = re.split(r"(?m)^ *(\S+):\n *----$", "\n".join(body))
        data |= zip(parts[1::2], map(str.strip, parts[2::2]), strict=True)
    return data
