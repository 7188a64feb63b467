"""Why a container is not running, and the pods that only look unwell."""

import re

import pytest

from postmortem import knowledge
from postmortem.diagnosis.engine.kinds import KINDS
from postmortem.diagnosis.rules.containers import ailments, last_words
from postmortem.views.state.containers import containers
from tests import kubectl, writing
from tests.diagnosis.cases import CALM, FAILING, UNEXPLAINED
from tests.kubectl import POD, PODS, aligned, container, crashing, described, ended, got, waiting

SCHEDULED = "Normal|Scheduled|20s|Successfully assigned"
CREATING = container(waiting("ContainerCreating"))
UNREADY = container(ready=False, more="Readiness: http-get http://:80/ready delay=0s timeout=1s")
BACK_UP = f"{kubectl.RUNNING}\n{ended(137, 'OOMKilled', 'Last State')}"
REFUSED = 'Get "http://10.1.0.4:81/up": dial tcp 10.1.0.4:81: connect: connection refused'
NO_DATABASE = "FATAL: dial tcp db.store.svc:5432: connect: connection refused\n"


def pod(*containers, log=None, **more):
    return {"pod.txt": described(*containers, **more)} | ({"previous.log": log} if log else {})


def pods(*rows):
    return {"pods.txt": aligned(PODS, *rows)}


def unscheduled(why, *later, age="9s", more=""):
    said = [f"Warning|FailedScheduling|{age}|0/3 nodes are available: {why}.", *later]
    return pod(container(""), status="Pending", node="", said=said, more=more)


def unstarted(reason, *said):
    return pod(container(waiting(reason)), status="Pending", said=[SCHEDULED, *said])


def unpulled(why):
    failed = f'Warning|Failed|9s|Failed to pull image "registry.example/shop:1.9": {why}'
    return unstarted("ImagePullBackOff", failed, "Warning|Failed|5s|Error: ImagePullBackOff")


def killed_by(probe, saw):
    said = [
        f"Warning|Unhealthy|2m (x9 over 9m)|{probe} probe failed: {saw}",
        f"Normal|Killing|2m (x3 over 9m)|Container shop failed {probe.lower()} probe",
    ]
    return pod(container(crashing(137)), said=said)


def node(condition):
    conditions = f"  Type  Status  Reason  Message\n  {condition}\n"
    return {"node.txt": f"Name:  node-2\nRoles:  <none>\nConditions:\n{conditions}"}


def killed_and_up(restarts, started):
    last = {"exitCode": 137, "reason": "OOMKilled", "finishedAt": "2026-03-04T09:15:00Z"}
    past = {"restartCount": restarts, "lastState": {"terminated": last | {"startedAt": started}}}
    return {"pods.json": kubectl.listed(kubectl.pod(kubectl.ALIVE | past))}


def nodes(row):
    return {"nodes.txt": aligned("NAME|STATUS|ROLES|AGE", f"node-2|{row}")}


def other(key, *lines, said=()):
    body = "".join(f"{line}\n" for line in lines)
    return {"other.txt": f"Name:  shop\nNamespace:  store\n{key}\n{body}{kubectl.events(*said)}"}


# The kind of its cause, and what the title must hold.
FAULTS = {
    "out-of-memory OOMKilled.*256Mi": {"pod.txt": kubectl.OUT_OF_MEMORY},
    "out-of-memory OOMKilled": pods(f"{POD}|0/1|OOMKilled|4 (20s ago)|9m"),
    "out-of-memory container shop was killed": pod(
        container(BACK_UP, ready=True),
        said=["Normal|Started|3m (x7 over 50m)|Started container shop"],
    ),
    "cannot-start shop:1.9.*not found": unpulled(
        "failed to resolve reference: shop:1.9: not found"
    ),
    "cannot-start denies.*401": unpulled(
        "failed to authorize: unexpected status: 401 Unauthorized"
    ),
    "cannot-start rate limit": unpulled("toomanyrequests: You have reached your pull rate limit"),
    "cannot-start cannot pull its image$": pods(f"{POD}|0/1|ErrImagePull|0|9s"),
    "exhausted enough memory": unscheduled("1 node(s) were unschedulable, 2 Insufficient memory"),
    "cannot-start selector.*disk=ssd": unscheduled(
        "1 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: },"
        " 2 node(s) didn't match Pod's node affinity/selector",
        more="Node-Selectors:  disk=ssd\n",
    ),
    "cannot-start taint gpu: true": unscheduled("3 node(s) had untolerated taint {gpu: true}"),
    "cannot-start fails its node selector.*gpu: true": unscheduled(
        "1 node(s) had untolerated taint {gpu: true},"
        " 2 node(s) didn't match Pod's node affinity/selector"
    ),
    "cannot-start NotReady .node-2": unscheduled(
        "1 node(s) had untolerated taint {node.kubernetes.io/unreachable: }"
    )
    | nodes("NotReady|<none>|9d"),
    "cannot-start on a node that is down": nodes("NotReady,SchedulingDisabled|<none>|9d")
    | pod(status="Terminating (lasts 20m)"),
    "stalled Terminating.*device is busy": pod(
        status="Terminating (lasts 3h)",
        said=["Warning|FailedKillPod|2m (x9 over 3h)|error killing pod: device is busy"],
    ),
    "out-of-memory lack of memory": {
        "a.txt": kubectl.OUT_OF_MEMORY,
        "b.txt": described().replace("store", "staging"),
    },
    "crash invalid value for PORT": pod(
        container(crashing(1)), log="WARN statsd:8125: connection refused\ninvalid value for PORT\n"
    ),
    "out-of-memory shop was killed for": killed_and_up(9, "2026-03-04T09:12:00Z"),
    "out-of-memory pod.*was killed": pods(
        f"{POD}|0/1|OOMKilled|3 (2m ago)|9m", f"{POD}|0/1|CrashLoopBackOff|3 (9s ago)|9m"
    ),
    "cannot-start anti-affinity": unscheduled("3 node(s) didn't match pod anti-affinity rules"),
    "cannot-start PersistentVolumeClaim": unscheduled(
        "pod has unbound immediate PersistentVolumeClaims", age="9m"
    ),
    "misconfiguration StorageClass fast": unscheduled(
        "pod has unbound immediate PersistentVolumeClaims", age="9m"
    )
    | other(
        "StorageClass:  fast",
        said=['Warning|ProvisioningFailed|5s|storageclass.storage.k8s.io "fast" not found'],
    ),
    "misconfiguration secret db-login": unstarted(
        "CreateContainerConfigError", 'Warning|Failed|2s|Error: secret "db-login" not found'
    ),
    "misconfiguration key region.*ConfigMap": unstarted(
        "CreateContainerConfigError",
        "Warning|Failed|2s|Error: couldn't find key region in ConfigMap store/settings",
    ),
    "misconfiguration configmap conf": unstarted(
        "ContainerCreating",
        'Warning|FailedMount|2s|SetUp failed for volume "c" : configmap "conf" not found',
    ),
    "cannot-start volume data.*exit status 32": unstarted(
        "ContainerCreating",
        'Warning|FailedMount|2s (x6 over 20s)|SetUp failed for volume "data" : exit status 32',
    ),
    "cannot-start runAsNonRoot": unstarted(
        "CreateContainerConfigError",
        "Warning|Failed|2s|Error: container has runAsNonRoot and image will run as root",
    ),
    "cannot-start command serve.*not found": pod(
        container(crashing(128, "StartError")),
        said=['Warning|Failed|9s|Error: exec: "serve": executable file not found in $PATH'],
    ),
    "cannot-start 127.*gunicorn: not found": pod(
        container(crashing(127)), log="/bin/sh: 1: gunicorn: not found\n"
    ),
    "cannot-start 126.*run.sh": pod(container(crashing(126), more="Command:\n  ./run.sh")),
    "crash init container migrate.*API_KEY": pod(
        container(waiting("PodInitializing")),
        init=container(crashing(1), "migrate"),
        status="Pending",
        log="Migrating\nAPI_KEY must be set\n",
    ),
    "killed-worker liveness.*404": killed_by("Liveness", "HTTP probe failed with statuscode: 404"),
    "killed-worker startup.*refused": killed_by("Startup", REFUSED),
    "own-words readiness.*/ready.*503": pod(
        UNREADY, said=["Warning|Unhealthy|2s (x9 over 1m)|Readiness probe failed: statuscode: 503"]
    ),
    "out-of-memory evicted.*using 2Gi": pod(
        container(ended(137, "ContainerStatusUnknown")),
        status="Failed\nReason:  Evicted\n"
        "Message:  The node was low on resource: memory. It was using 2Gi",
    ),
    "exhausted evicted.*ephemeral": {
        "events.txt": got(
            f"3m|Warning|Evicted|pod/{POD}|The node was low on resource: ephemeral-storage.",
            f"3m|Normal|Killing|pod/{POD}|Stopping container shop",
        )
    },
    "exhausted node-2.*DiskPressure": node("DiskPressure  True  KubeletHasDiskPressure  pressure"),
    "cannot-start node-2 is NotReady": node("Ready  Unknown  NodeStatusUnknown  Kubelet stopped")
    | pod(more="Conditions:\n  Type  Status\n  Ready  False\n"),
    "cannot-start refused.*PodSecurity": other(
        "Pods Status:  0 Running",
        said=['Warning|FailedCreate|9s|pods "shop-" is forbidden: violates PodSecurity'],
    ),
    "limit-reached job shop.*deadline": other(
        "Parallelism:  1",
        said=["Warning|DeadlineExceeded|9m|Job was active longer than specified deadline"],
    ),
    "own-words selector app=shpo": pod()
    | other("Selector:  app=shpo", "Type:  ClusterIP", "Endpoints:  <none>"),
    "crash exit code 0": pod(container(crashing(0, "Completed"))),
    "crash segmentation": pod(container(crashing(139))),
    "crash no tariff for NO": {
        "pods.json": kubectl.listed(
            kubectl.pod(
                kubectl.KILLED
                | {
                    "lastState": {
                        "terminated": {"exitCode": 2, "message": "panic: no tariff for NO"}
                    }
                }
            )
        )
    },
    "certificate has expired": pod(
        container(crashing(1)), log="x509: certificate has expired or is not yet valid\nexiting\n"
    ),
    "unreachable cannot reach db.store.svc:5432": pod(container(crashing(1)), log=NO_DATABASE),
    "crash KeyError: 'PORT'": {
        "terminal.txt": f"$ kubectl get pods\n{aligned(PODS, f'{POD}|0/1|CrashLoopBackOff|4|9m')}"
        f"$ kubectl logs -n store {POD} --previous\nKeyError: 'PORT'\n"
    },
    "killed-worker liveness.*deadline": {
        "events.txt": got(
            f"70s|Warning|Unhealthy|pod/{POD}|Liveness probe failed: context deadline exceeded",
            f"70s|Normal|Killing|pod/{POD}|Container shop failed liveness probe, will be restarted",
        )
    },
}
OPEN = {
    "a listing": pods(f"{POD}|0/1|CrashLoopBackOff|6 (2m ago)|14m"),
    "events": {
        "events.txt": got(f"9s|Warning|BackOff|pod/{POD}|Back-off restarting failed container")
    },
    "an exit code": pod(container(crashing(1))),
    "a log that tells nothing": pod(container(crashing(1)), log="Starting the server\n"),
    "a kill that is not for memory": pod(container(crashing(137))),
    "a warning that it survived": pod(
        container(crashing(137)), log="WARN collector: connection refused\nINFO processing\n"
    ),
    "an error that it got over": pod(
        container(crashing(1)),
        log=writing.log([(0, "ERROR", "db:5432: connection refused"), (1, "INFO", "connected")]),
    ),
    "a server that waits for work": pod(
        container(crashing(137)), log="waiting for connections on port 27017\n"
    ),
    "deleted long ago": pod(container(ended(0, "Completed")), status="Terminating (lasts 3h)"),
    "a routine line with a word of failure": pod(container(crashing(1)), log="INFO 0 failed\n"),
    "pending for long": pods(f"{POD}|0/1|Pending|0|2h"),
    "the last run of a CronJob": pods(
        "report-29012345-k8x2p|0/1|Completed|0|70m", "report-29012405-b8x2p|0/1|Error|0|10m"
    ),
    "the log of another pod": pod(container(crashing(1)))
    | {"cart-0.txt": described(name="cart-0"), "cart-0.log": "BASKET is not set\n"},
}
WELL = {
    "restarts of days ago": pods(f"{POD}|1/1|Running|14 (3d ago)|40d"),
    "one restart at its start": pods(f"{POD}|1/1|Running|1 (2m ago)|3m"),
    "a loop that ended": pods(f"{POD}|1/1|Running|5 (40m ago)|45m"),
    "a kill at no known time": pod(container(BACK_UP, ready=True)),
    "kills that a listing puts long ago": killed_and_up(9, "2026-03-04T09:12:00Z")
    | pods(f"{POD}|1/1|Running|9 (53d ago)|60d"),
    "kills long before its log": killed_and_up(9, "2026-03-04T09:12:00Z")
    | {"shop.log": "2026-04-26 09:15:00 INFO Served\n2026-04-26 09:15:01 INFO Served\n"},
    "kills that are days apart": killed_and_up(9, "2026-02-20T09:12:00Z"),
    "a sidecar that was stopped with its job": pod(
        container(ended(0, "Completed")), init=container(ended(137), "proxy"), status="Succeeded"
    ),
    "a pod that failed days ago": pods(
        "shop-7d9c5b6f4-b8x2p|0/1|Error|2 (5d ago)|6d", f"{POD}|1/1|Running|0|5d"
    ),
    "a job that is done": pod(container(ended(0, "Completed")), status="Succeeded"),
    "a job that passed at last": pods("etl-k8x2p|0/1|Error|0|9m", "etl-b8x2p|0/1|Completed|0|8m"),
    "an old failed job": pods("etl-k8x2p|0/1|Error|0|41d", f"{POD}|1/1|Running|0|3d"),
    "an old eviction": pods("shop-7d9c5b6f4-b8x2p|0/1|Evicted|0|9d", f"{POD}|1/1|Running|0|9d"),
    "a pod that its node lost track of": pods(
        "shop-7d9c5b6f4-b8x2p|0/1|ContainerStatusUnknown|1|6h", f"{POD}|1/1|Running|0|5h"
    ),
    "a pod that was just deleted": pod(status="Terminating (lasts 4s)"),
    "a node that joins": pod() | nodes("NotReady|<none>|12s"),
    "a node that leaves": pod() | nodes("NotReady,SchedulingDisabled|<none>|9d"),
    "a node that was removed": {
        "events.txt": got(
            "6m|Normal|NodeNotReady|node/node-2|Node node-2 status is now: NodeNotReady",
            "5m|Normal|RemovingNode|node/node-2|Removing Node node-2 from Controller",
        )
    },
    "a quota that no longer refuses": {"events.txt": got(kubectl.OVER_QUOTA.replace("2m", "41m"))},
    "a rollout": pods(
        "shop-5f6d7c8b9-b8x2p|1/1|Terminating|0|3d",
        "shop-5f6d7c8b9-c8x2p|0/1|Error|0|3d",
        "shop-5f6d7c8b9-d8x2p|1/1|Running|0|3d",
        "shop-7d9c5b6f4-f8x2p|0/1|ContainerCreating|0|2s",
        "shop-7d9c5b6f4-g8x2p|0/1|Init:0/1|0|5s",
        f"{POD}|0/1|Running|0|20s",
    ),
    "an init container that is done": pod(init=container(ended(0, "Completed"), "migrate", True)),
    "a server that starts": pod(
        UNREADY,
        said=[SCHEDULED, f"Warning|Unhealthy|2s (x6 over 12s)|Readiness probe failed: {REFUSED}"],
    ),
    "a node on its way": unscheduled("3 Insufficient cpu", "Normal|TriggeredScaleUp|5s|scale-up"),
    "old warnings": pod(
        said=[
            "Warning|FailedScheduling|50m|0/3 nodes are available: 3 Insufficient cpu.",
            "Normal|Started|45m|Started container shop",
            "Warning|Unhealthy|44m (x20 over 45m)|Readiness probe failed: statuscode: 503",
        ]
    ),
    "events that are over": {
        "events.txt": got(
            f"9m|Warning|FailedScheduling|pod/{POD}|0/3 nodes are available: 3 Insufficient cpu.",
            f"8m|Normal|Scheduled|pod/{POD}|Successfully assigned",
            f'8m|Warning|Failed|pod/{POD}|Failed to pull image "shop:1": not found',
            f"7m|Normal|Started|pod/{POD}|Started container shop",
            "6m|Normal|NodeNotReady|node/node-2|Node node-2 status is now: NodeNotReady",
            "5m|Normal|NodeReady|node/node-2|Node node-2 status is now: NodeReady",
            "2m|Normal|Killing|pod/cart-0|Stopping container cart",
            "2m (x9 over 3m)|Warning|Unhealthy|pod/cart-0|Readiness probe failed: statuscode: 503",
        )
    },
}
LAST_WORDS = {
    "KeyError: 'PORT'": "Traceback (most recent call last):\n"
    "  File \"a.py\", line 1\nKeyError: 'PORT'\n"
    "[2026-03-04 09:15:07 +0000] [7] [INFO] Worker exiting (pid: 7)\n"
    "[2026-03-04 09:15:07 +0000] [1] [ERROR] Reason: Worker failed to boot.",
    "panic: no tariff": "ready\npanic: no tariff\n\ngoroutine 1 [running]:\n"
    "main.main()\n\t/a.go:9\nexit status 2",
    "Error: Cannot find module 'pg'": "Error: Cannot find module 'pg'\n"
    "    at x (a.js:1)\n}\n\nNode.js v20.1.0",
    "Caused by: a.BadException: no rate": "a.WrapException: x\n\tat a.B.c(B.java:1)\n"
    "Caused by: a.BadException: no rate\n\t... 9 more",
    "no licence: file is empty": '{"level":"fatal","msg":"no licence","error":"file is empty"}',
    "failed: port is taken": '{"msg":"failed","err":{"message":"port is taken","stack":""}}',
    "ValidationError: 1 validation error for Settings: db_url": "ValidationError: 1 validation"
    " error for Settings\ndb_url\n  Field required",
    "Bad file format": "1:M 04 Mar 2026 09:15:07.104 # Bad file format",
    "FATAL: QUEUE is not set": "WARN Could not resolve host: statsd\nFATAL: QUEUE is not set",
    "thread 'main' panicked at a.rs:5:9: no key": "thread 'main' panicked at a.rs:5:9:\nno key\n"
    "note: run with `RUST_BACKTRACE=1`",
    "ERROR migration failed": "ERROR migration failed\nINFO Stopped listening",
    None: "ERROR one request failed\n" + "INFO served\n" * 9,
}


@pytest.mark.parametrize("ailment", ailments.known(), ids=lambda each: each.examples[0][:50])
def test_an_ailment_is_the_answer_to_its_own_examples(ailment):
    assert ailment.kind in KINDS and ailment.source and ailment.next_step
    for example in ailment.examples:
        texts = ["x: exit code 143: "] * bool(ailment.given) + [example]
        signs = [ailments.Sign(text, ailment.fewest, 0, None) for text in texts]
        match = ailments.first_match(signs, ailment.stage, {"image": "shop:1"})
        assert match.ailment is ailment and match.spell(ailment.subject)
        assert not re.search(r"[{}]|[.!?] ", re.sub("“.*”", "", match.spell(ailment.title)))


@pytest.mark.parametrize("expected", FAULTS)
def test_a_fault_is_named_with_what_is_particular_to_it(expected, diagnose):
    (cause,) = diagnose(FAULTS[expected]).with_role("cause")
    kind, _, title = expected.partition(" ")
    assert cause.kind == kind and re.search(title, cause.title), cause.title
    assert cause.next_step and all(each.quote for each in cause.evidence)


@pytest.mark.parametrize("name", OPEN)
def test_harm_with_no_reason_is_open_and_says_what_to_capture(name, diagnose):
    diagnosis = diagnose(OPEN[name])
    assert diagnosis.verdict == "open"
    assert "kubectl" in diagnosis.with_ids(diagnosis.leads)[0].next_step


@pytest.mark.parametrize("name", WELL)
def test_a_cluster_that_is_well_raises_no_alarm(name, diagnose):
    assert diagnose(WELL[name]).verdict == ("unknown" if "events.txt" in WELL[name] else "healthy")


@pytest.mark.parametrize("expected", LAST_WORDS)
def test_last_words_are_the_reason_and_not_what_a_launcher_adds(expected):
    words = last_words.among(LAST_WORDS[expected].split("\n"), knowledge.built_in().signatures)
    assert (words and words.text) == expected


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (crashing(137, "OOMKilled"), "out-of-memory:db:memory-limit"),
        (crashing(1), "unreachable:db:db"),
    ],
)
def test_a_pod_that_cannot_reach_its_database_blames_it(state, cause, causes):
    database = described(container(state, "db"), name="db-0")
    files = {"pods.txt": described(container(crashing(1))) + database, f"{POD}.log": NO_DATABASE}
    assert causes(files) == [cause]


def test_two_broken_services_are_two_causes(causes):
    files = pods(f"{POD}|0/1|OOMKilled|4|9m", "cart-0|0/1|ImagePullBackOff|0|9m")
    assert sorted(causes(files)) == ["cannot-start:cart:image", "out-of-memory:shop:memory-limit"]


def test_an_unrelated_pod_does_not_explain_failed_requests(diagnose):
    diagnosis = diagnose(UNEXPLAINED | {"pod.txt": kubectl.OUT_OF_MEMORY})
    assert diagnosis.verdict == "open"
    assert [each.role for each in diagnosis.findings if each.service == "shop"] == ["context"]


@pytest.mark.parametrize("upstream", ["shop:80", "10.1.0.4:80"])
def test_the_pod_behind_a_proxy_explains_its_failed_requests(upstream, diagnose):
    requests = [each._replace(upstream=upstream) for each in writing.harmed(CALM, status=502)]
    files = {"nginx/access.log": writing.access(requests), "pod.txt": kubectl.OUT_OF_MEMORY}
    cause = diagnose(files).cause
    assert (cause.id, cause.confidence) == ("out-of-memory:shop:memory-limit", "medium")


def test_a_new_pod_that_never_started_failed_no_request(diagnose):
    stuck = pods(
        "api-5f6d7c8b9-d8x2p|1/1|Running|0|3d", "api-7d9c5b6f4-x2x7q|0/1|ErrImagePull|0|2d"
    )
    trace = (
        "Checkout failed\njava.lang.IllegalStateException: no tariff\n\tat a.Tax.rate(Tax.java:7)"
    )
    files = writing.shop(FAILING, *writing.failures(30, 60, trace, rate=3)) | stuck
    assert "no tariff" in diagnose(files).cause.title


def test_a_release_before_failed_requests_is_on_the_timeline(diagnose):
    diagnosis = diagnose(UNEXPLAINED | {"history.txt": kubectl.HISTORY})
    assert diagnosis.verdict == "open"
    assert [e.subject for e in diagnosis.findings if e.kind == "change"] == ["Revision 8 of shop"]


def test_the_view_puts_the_unwell_first_and_answers_with_the_cause(judge):
    said = ["Warning|BackOff|9s|Back-off restarting failed container"]
    text = described(name="cart-0") + described(container(crashing(137, "OOMKilled")), said=said)
    shown = containers(judge({"pods.txt": text}).evidence).text()
    assert "2 pods: 1 down and 1 well" in shown and shown.index(POD) < shown.index("cart-0")
    assert "Back-off restarting" in shown and "lack of memory" in shown


def test_another_pods_errors_do_not_take_the_cause_from_one_that_crashes(diagnose):
    noise = writing.log(writing.failures(0, 60, "plugin/errors: read udp: bad packet", rate=3))
    files = pod(container(crashing(1)), log="Setting REGION is missing\n") | {
        **pods("resolver-0|1/1|Running|0|9d"),
        "resolver-0.log": noise,
    }
    found = diagnose(files)
    assert "REGION" in found.cause.title and not found.unread
