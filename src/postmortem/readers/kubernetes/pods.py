"""A pod as a row for each of its containers."""

from collections.abc import Iterator
from datetime import timedelta

from postmortem.readers.kubernetes import spelling
from postmortem.readers.kubernetes.documents import Fields
from postmortem.readers.tables import Row

_STATES = ("waiting", "terminated", "running")
_OF_A_PHASE = {"Pending": "pending", "Failed": "terminated", "Succeeded": "terminated"}
_SHORT_RUN = timedelta(hours=1)
_AGAIN_AND_AGAIN = 3
_LISTS = {"initContainers": "initContainerStatuses", "containers": "containerStatuses"}


def service_of(pod: Fields) -> str:
    name = pod.text("metadata", "name")
    for owner in pod.each("metadata", "ownerReferences"):
        if owner.text("kind") == "Node":  # a static pod
            return name.removesuffix(f"-{owner.text('name')}")
        if (service := spelling.workload(owner.text("kind"), owner.text("name"))) not in (
            spelling.CLUSTER,
            "",
        ):
            return service
    return spelling.workload("pod", name)


def containers(pod: Fields) -> list[Row]:
    """None for a manifest, which says what should run and not what does."""
    if not pod.at("status"):
        return []
    name = pod.text("metadata", "name")
    shared = {
        "namespace": pod.text("metadata", "namespace") or None,
        "pod": name,
        "node": pod.text("spec", "nodeName") or None,
        "service": service_of(pod),
        "instance": name,
    }
    rows = list(_each_container(pod)) or [{"line": pod.line, "state": None, "ready": False}]
    # Nobody updates the containers of a node that is gone, so only their pod says so.
    is_lost = _failed_condition(pod, "Ready") and all(row["ready"] for row in rows)
    lost = {"ready": False} if is_lost else {}
    return [shared | row | lost | _said_of_the_pod(pod, row["state"]) for row in rows]


def quick_kills(pod: Fields) -> Iterator[Row]:
    """An event for each container that is killed for memory again and again, soon after it starts.

    Such a one is ready most of the time, and JSON and YAML come with no events to tell of it.
    """
    for status in pod.each("status", "containerStatuses"):
        last = status.at("lastState", "terminated")
        start, end = (spelling.moment(last.text(key)) for key in ("startedAt", "finishedAt"))
        count = spelling.whole(status.text("restartCount")) or 0
        is_quick = start and end and end - start < _SHORT_RUN
        if is_quick and count >= _AGAIN_AND_AGAIN and last.text("reason") == "OOMKilled":
            said = f"Container {status.text('name')} last restarted"
            told = {"level": "Normal", "reason": "Restarted", "message": said, "count": count}
            yield told | {"time": end, "line": last.line}


def _each_container(pod: Fields) -> Iterator[Row]:
    for specified, observed in _LISTS.items():
        specs = {each.text("name"): each for each in pod.each("spec", specified)}
        statuses = {each.text("name"): each for each in pod.each("status", observed)}
        for name in specs | statuses:
            spec, status = specs.get(name, Fields()), statuses.get(name, Fields())
            yield _state(status) | {
                "container": name,
                "is_init": specified == "initContainers",
                "image": spec.text("image") or status.text("image") or None,
                "memory_limit_bytes": spelling.amount(spec.text("resources", "limits", "memory")),
                "line": status.line or spec.line,
            }


def _state(status: Fields) -> Row:
    state = next((each for each in _STATES if each in status.at("state")), None)
    now, last = status.at("state", state or ""), status.at("lastState", "terminated")
    ended = now if state == "terminated" else last
    # That it backs off says nothing, and what it left as it died may say all.
    is_backing_off = now.text("reason") == "CrashLoopBackOff"
    messages = [ended.text("message"), now.text("message")][:: 1 if is_backing_off else -1]
    return {
        "state": state,
        "ready": status.text("ready").lower() == "true"
        or (state == "running" and "ready" not in status),
        "reason": now.text("reason") or None,
        "message": next(filter(None, messages), "").strip() or None,
        "last_reason": last.text("reason") or None,
        "exit_code": spelling.whole(ended.text("exitCode")),
        "restarts": spelling.whole(status.text("restartCount")),
        "started": spelling.moment(now.text("startedAt") or last.text("startedAt")),
        "finished": spelling.moment(ended.text("finishedAt")),
    }


def _said_of_the_pod(pod: Fields, state: str | None) -> Row:
    """An eviction, a deadline or the lack of a node, of which its containers know nothing."""
    phase = pod.text("status", "phase")
    if pod.text("metadata", "deletionTimestamp"):
        return {"state": "terminating"}
    whole = pod.at("status") if pod.text("status", "reason") else Fields()
    if whole := whole or _failed_condition(pod, "PodScheduled"):
        said = {name: whole.text(name) or None for name in ("reason", "message")}
        return said | {"state": _OF_A_PHASE.get(phase, state), "ready": False}
    if state:
        return {}
    return {"state": _OF_A_PHASE.get(phase), "reason": {"Succeeded": "Completed"}.get(phase)}


def _failed_condition(pod: Fields, name: str) -> Fields:
    conditions = (each for each in pod.each("status", "conditions") if each.text("type") == name)
    return next((each for each in conditions if each.text("status") == "False"), Fields())


def in_snapshots(rows: list[Row]) -> list[Row]:
    """A container that comes a second time begins the next snapshot."""
    number, seen, numbered = 1, set[object](), []
    for row in rows:
        if (key := (row["namespace"], row["pod"], row.get("container"))) in seen:
            number, seen = number + 1, set()
        seen.add(key)
        numbered.append(row | {"snapshot": number})
    return numbered
