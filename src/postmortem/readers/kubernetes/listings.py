"""A row of `kubectl get`, `events` or `top`, as rows of our tables."""

import re
from collections.abc import Callable, Iterator, Mapping

from postmortem.readers import selectors
from postmortem.readers.kubernetes import spelling
from postmortem.readers.kubernetes.objects import NO_ENDPOINTS
from postmortem.readers.tables import Row

Cells = Mapping[str, str]
Placed = Iterator[tuple[str, Row]]  # each row with its table
Reader = Callable[[Cells], Placed]

NEW_S = 120  # for which a node, a claim or a workload is not expected to be ready

_STATES = {
    "running": "Running|NotReady",
    "pending": "Pending|SchedulingGated",
    "terminating": "Terminating",
    "terminated": (
        r"Completed|Succeeded|Failed|Error|OOMKilled|Evicted|StartError|ContainerCannotRun"
        r"|DeadlineExceeded|ContainerStatusUnknown|Unknown|OutOf\w+|Unexpected\w+|NodeAffinity"
        r"|NodeLost|(?:Node)?Shutdown|Terminated|Preempting|(?:ExitCode|Signal):\d+"
    ),
}
_USAGE = {
    "CPU(cores)": "cpu_usage_cores",
    "MEMORY(bytes)": "memory_working_set_bytes",
    **dict.fromkeys(["CPU%", "CPU(%)"], "cpu_usage_percent"),
    **dict.fromkeys(["MEMORY%", "MEMORY(%)"], "memory_usage_percent"),
}


def _name(cells: Cells) -> str:
    return cells.get("NAME", "").rpartition("/")[2]


def _event_row(kind: str, cells: Cells, reason: str, message: str, **more: object) -> Row:
    stated = {"level": "Warning", "reason": reason, "message": message, "age_s": 0, "count": 1}
    return spelling.about(kind, _name(cells)) | stated | more


def _pod(cells: Cells) -> Placed:
    ready = re.fullmatch(r"(\d+)/(\d+)", cells["READY"])
    count, _, last = cells["RESTARTS"].partition(" ")
    if not ready or (restarts := spelling.whole(count)) is None:
        return
    status = cells["STATUS"].removeprefix("Init:")
    state = next((name for name, of in _STATES.items() if re.fullmatch(of, status)), "waiting")
    code = re.fullmatch(r"ExitCode:(\d{1,3})", status)
    row = spelling.about("pod", _name(cells)) | {
        "namespace": cells.get("NAMESPACE"),
        "pod": _name(cells),
        "is_init": status != cells["STATUS"],
        "state": state,
        "ready": state == "running" and ready[1] == ready[2],
        "reason": None if status.lower() == state else cells["STATUS"] if "/" in status else status,
        "exit_code": int(code[1]) if code else None,
        "restarts": restarts,
        "node": None if cells.get("NODE") == "<none>" else cells.get("NODE"),
    }
    yield "containers", row
    for reason, age, times in (("Listed", cells.get("AGE", ""), 1), ("Restarted", last, restarts)):
        if (age_s := spelling.age_s(age)) is not None:
            said = "The pod was created" if reason == "Listed" else "A container last restarted"
            happened = {"level": "Normal", "age_s": age_s, "count": times}
            yield "cluster_events", _event_row("pod", cells, reason, said, **happened)


def _event(cells: Cells) -> Placed:
    if cells["TYPE"] in ("Normal", "Warning") and (age := cells.get("LAST SEEN")):
        whole_name = cells.get("OBJECT") or f"{cells.get('KIND')}/{cells.get('NAME', '')}"
        kind, _, name = whole_name.partition("/")
        row = spelling.about(kind.partition(".")[0], name) | {
            "time": spelling.moment(age),
            "age_s": spelling.age_s(age),
            "level": cells["TYPE"],
            "reason": cells["REASON"],
            "message": cells["MESSAGE"],
            "count": spelling.whole(cells.get("COUNT", "")) or spelling.repeats(age),
        }
        yield "cluster_events", row


def _usage(cells: Cells) -> Placed:
    """Only nodes have shares. With `--containers`, NAME is the container's."""
    kind = "node" if any("%" in name for name in cells) else "pod"
    name = cells.get("POD") or _name(cells)
    stated = {kind: name, "namespace": cells.get("NAMESPACE")}
    stated |= {"container": cells.get("NAME")} if "POD" in cells else {}
    labels = {label: text for label, text in stated.items() if text}
    for column, metric in _USAGE.items():
        if (value := spelling.amount(cells.get(column, "").removesuffix("%"))) is not None:
            sample = {"metric": selectors.spelt(f"{kind}_{metric}", labels), "value": value}
            yield "metrics", spelling.about(kind, name) | sample


def _status(kind: str, column: str, bad: str, reason: str = "") -> Reader:
    """For kinds of which a listing tells only whether each is well."""

    def read(cells: Cells) -> Placed:
        status = cells[column]
        row = _event_row(kind, cells, status.partition(",")[0], f"{column} is {status}")
        age_s = spelling.age_s(cells.get("AGE", ""))
        if kind == "job":  # its status stays, long after it ended
            row["age_s"] = age_s
        is_new = kind != "job" and age_s is not None and age_s < NEW_S
        verdict = {"reason": reason or row["reason"]}
        well = {"level": "Normal", "reason": "Status"}
        yield "cluster_events", row | (verdict if re.match(bad, status) and not is_new else well)

    return read


_NONE_READY = "0/[1-9]", "MinimumReplicasUnavailable"
# By the columns that tell each apart.
READERS: dict[tuple[str, ...], Reader] = {
    ("NAME", "READY", "STATUS", "RESTARTS"): _pod,
    ("TYPE", "REASON", "MESSAGE"): _event,
    ("NAME", "CPU(cores)"): _usage,
    ("NAME", "STATUS", "ROLES"): _status("node", "STATUS", "NotReady|Unknown", "NodeNotReady"),
    ("NAME", "STATUS", "VOLUME"): _status("persistentvolumeclaim", "STATUS", "Pending|Lost"),
    ("NAME", "STATUS", "COMPLETIONS"): _status("job", "STATUS", "Failed"),
    ("NAME", "COMPLETIONS"): _status("job", "COMPLETIONS", "$^"),
    ("NAME", "NODE SELECTOR", "READY"): _status("daemonset", "READY", "$^"),
    ("NAME", "READY", "UP-TO-DATE"): _status("deployment", "READY", *_NONE_READY),
    ("NAME", "DESIRED", "READY"): _status("replicaset", "READY", "$^"),
    ("NAME", "READY", "AGE"): _status("statefulset", "READY", *_NONE_READY),
    ("NAME", "ENDPOINTS", "AGE"): _status("endpoints", "ENDPOINTS", "<none>|$", NO_ENDPOINTS),
    ("NAME", "TARGETS", "MAXPODS"): _status(
        "horizontalpodautoscaler", "TARGETS", ".*<unknown>", "FailedGetResourceMetric"
    ),
}
