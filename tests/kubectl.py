"""What kubectl prints, for pods that are made up."""

import json

POD = "shop-7d9c5b6f4-x2x7q"
STARTED = "Wed, 04 Mar 2026 09:15:07 +0000"
RUNNING = f"State: Running\n  Started: {STARTED}"
EVENTS = "LAST SEEN|TYPE|REASON|OBJECT|MESSAGE"
PODS = "NAME|READY|STATUS|RESTARTS|AGE"


def aligned(*rows, gap=3):
    cells = [row.split("|") for row in rows]
    widths = [max(map(len, column)) + gap for column in zip(*cells, strict=True)]
    return "".join("".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)


def got(*rows):
    return aligned(EVENTS, *rows)


def indented(text, by):
    return "".join(f"{' ' * by}{line}\n" for line in text.splitlines())


def waiting(reason):
    return f"State: Waiting\n  Reason: {reason}"


def ended(code, reason="Error", heading="State", at=STARTED):
    return f"{heading}: Terminated\n  Reason: {reason}\n  Exit Code: {code}\n  Finished: {at}"


def crashing(code, reason="Error"):
    return f"{waiting('CrashLoopBackOff')}\n{ended(code, reason, 'Last State')}"


def container(state=RUNNING, name="shop", ready=None, restarts=None, more=""):
    ready = state == RUNNING if ready is None else ready
    restarts = 6 * ("Last State" in state) if restarts is None else restarts
    status = f"{state}\nReady: {ready}\nRestart Count: {restarts}\n" if state else ""
    return f"{name}:\n" + indented(f"Image: registry.example/{name}:1.9\n{status}{more}", 2)


def events(*rows):
    """Each is `type|reason|age|message`."""
    sourced = ("{}|{}|{}|kubelet|{}".format(*row.split("|")) for row in rows)
    table = aligned(
        "Type|Reason|Age|From|Message", "----|------|----|----|-------", *sourced, gap=2
    )
    return f"Events:\n{indented(table, 2)}" if rows else "Events:  <none>\n"


def described(*containers, said=(), name=POD, init="", status="Running", node="node-2", more=""):
    return "".join(
        [
            f"Name:         {name}\nNamespace:    store\n",
            f"Node:         {node}/10.0.0.2\n" if node else "Node:         <none>\n",
            f"Status:       {status}\n",
            f"Init Containers:\n{indented(init, 2)}" if init else "",
            f"Containers:\n{indented(''.join(containers or [container()]), 2)}",
            f"QoS Class:    Burstable\n{more}",
            events(*said),
            "\n\n",
        ]
    )


def pod(status, name=POD, phase="Running", **spec):
    specified = {"name": "shop", "image": "registry.example/shop:1.9", **spec}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "store"},
        "spec": {"containers": [specified], "nodeName": "node-2"},
        "status": {"containerStatuses": [{"name": "shop", **status}], "phase": phase},
    }


def listed(*items):
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4) + "\n"


ALIVE = {"ready": True, "restartCount": 0, "state": {"running": {}}}
KILLED = {
    "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
    "ready": False,
    "restartCount": 6,
    "state": {"waiting": {"reason": "CrashLoopBackOff"}},
}
OUT_OF_MEMORY = described(container(crashing(137, "OOMKilled"), more="Limits:\n  memory: 256Mi"))
HISTORY = (
    "REVISION\tUPDATED                 \tSTATUS    \tCHART     \tAPP VERSION\tDESCRIPTION     \n"
    "7       \tMon Mar  2 10:00:00 2026\tsuperseded\tshop-1.0.0\t1.8        \tUpgrade complete\n"
    "8       \tWed Mar  4 09:15:20 2026\tdeployed  \tshop-1.1.0\t1.9        \tUpgrade complete\n"
)
OVER_QUOTA = (
    '2m|Warning|FailedCreate|replicaset/shop-7d9c5b6f4|Error creating: pods "shop-x2x7q" is'
    " forbidden: exceeded quota: compute, requested: cpu=1, used: cpu=8, limited: cpu=8"
)
CREATED = f"1m|Normal|SuccessfulCreate|replicaset/shop-7d9c5b6f4|Created pod: {POD}"
ROLLED_OUT = "9m|Normal|ScalingReplicaSet|deployment/shop|Scaled up replica set shop-7d9c5b6f4 to 1"
