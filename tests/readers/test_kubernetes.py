"""What kubectl and helm print."""

import json

import pandas as pd
import pytest
import yaml

import postmortem as pm
from postmortem.readers.kubernetes import spelling
from tests import kubectl, writing
from tests.kubectl import (
    ALIVE,
    EVENTS,
    KILLED,
    POD,
    PODS,
    aligned,
    container,
    described,
    listed,
    pod,
)

pytestmark = pytest.mark.filterwarnings("ignore::postmortem.errors.EvidenceWarning")

LIMITED = pod(KILLED, resources={"limits": {"memory": "256Mi"}})
AS_YAML = yaml.safe_dump(LIMITED)
ONE_POD = {
    "described": kubectl.OUT_OF_MEMORY,
    "described under a prompt": f"$ kubectl describe pod {POD}\n{kubectl.OUT_OF_MEMORY}",
    "described and indented": kubectl.indented(kubectl.OUT_OF_MEMORY, 4),
    "a JSON list": listed(LIMITED),
    "JSON on one line": json.dumps(LIMITED, separators=(",", ":")),
    "JSON under a prompt": f"$ kubectl get pods -o json\n{listed(LIMITED)}$ \n",
    "a PodList": json.dumps(
        {"kind": "PodList", "apiVersion": "v1", "items": [LIMITED | {"kind": "Pod"}]}
    ).replace('"kind": "Pod",', ""),
    "YAML": AS_YAML,
    "YAML under a title, indented": f"Pods at noon\n\n{kubectl.indented(AS_YAML, 2)}",
}


@pytest.fixture
def load(write):
    return lambda text: pm.load(write(text, "file.txt"))


def rows(table, *columns):
    return [tuple(None if pd.isna(v) else v for v in row) for row in table[list(columns)].values]


@pytest.mark.parametrize("way", ONE_POD)
def test_a_pod_reads_the_same_however_it_was_printed(way, load):
    table = load(ONE_POD[way]).containers
    assert rows(table, "service", "instance", "container", "state", "reason", "last_reason") == [
        ("shop", POD, "shop", "waiting", "CrashLoopBackOff", "OOMKilled")
    ]
    assert rows(table, "exit_code", "restarts", "ready", "memory_limit_bytes") == [
        (137, 6, False, 256 * 2**20)
    ]


@pytest.mark.parametrize("between", ["---\n", "", "$ kubectl get pod -o yaml\n"])
def test_documents_that_follow_one_another_are_snapshots(between, load):
    evidence = load(AS_YAML + between + AS_YAML)
    assert list(evidence.containers["snapshot"]) == [1, 2]
    assert all("lastState" in evidence.quote("file.txt", n) for n in evidence.containers["line"])


@pytest.mark.parametrize(
    ("name", "service"),
    [
        (POD, "shop"),
        ("report-29012345-k8x2p", "report"),
        ("fluent-bit-x7k2p", "fluent-bit"),
        ("db-0", "db"),
        ("shop-admin", "shop-admin"),
        ("my-s3proxy-cache", "my-s3proxy-cache"),
    ],
)
def test_a_pod_belongs_to_its_workload(name, service):
    assert spelling.workload("pod", name) == service


def test_an_owner_wins_over_a_name(load):
    text = described(name="etl-nightly-abcde", more="Controlled By:  Job/etl-nightly\n")
    assert set(load(text).containers["service"]) == {"etl-nightly"}


def test_a_listing_of_every_namespace_gives_states_and_nodes(load):
    text = aligned(
        f"NAMESPACE|{PODS}|IP|NODE|NOMINATED NODE|READINESS GATES",
        f"store|{POD}|0/1|CrashLoopBackOff|6 (2m ago)|14m|10.1.0.4|node-2|<none>|<none>",
        "store|db-0|0/1|Init:0/2|0|3s|<none>|node-1|<none>|<none>",
        "tools|ui-0|1/2|Running|0|4d2h|10.1.0.5|node-1|<none>|<none>",
        "tools|ui-1|0/1|Pending|0|4d2h|<none>|<none>|<none>|<none>",
    )
    assert rows(
        load(text).containers, "state", "reason", "is_init", "ready", "restarts", "node"
    ) == [
        ("waiting", "CrashLoopBackOff", False, False, 6, "node-2"),
        ("waiting", "Init:0/2", True, False, 0, "node-1"),
        ("running", None, False, False, 0, "node-1"),
        ("pending", None, False, False, 0, None),
    ]


def test_get_all_gives_pods_and_workloads_and_says_what_it_leaves(load):
    parts = [
        aligned(PODS, f"pod/{POD}|1/1|Running|0|3d"),
        aligned("NAME|TYPE|CLUSTER-IP|PORT(S)|AGE", "service/shop|ClusterIP|10.9.0.1|80/TCP|3d"),
        aligned("NAME|READY|UP-TO-DATE|AVAILABLE|AGE", "deployment.apps/cart|0/2|2|0|3d"),
    ]
    evidence = load("\n".join(parts))
    warned = evidence.cluster_events.query("level == 'Warning'")
    assert list(evidence.containers["pod"]) == [POD] and evidence.files["skipped"].sum() == 1
    assert rows(warned, "object", "message") == [("deployment/cart", "READY is 0/2")]


def test_an_event_reads_the_same_in_every_form(load):
    said, at = "Back-off restarting failed container", "2026-03-04T09:15:07Z"
    shared = {"kind": "Event", "metadata": {}, "reason": "BackOff", "type": "Warning"}
    about = {"kind": "Pod", "name": POD}
    core = {"involvedObject": about, "message": said, "count": 9, "lastTimestamp": at}
    newer = {"regarding": about, "note": said, "series": {"count": 9, "lastObservedTime": at}}
    aged = [
        aligned(EVENTS, f"2m5s (x9 over 1h)|Warning|BackOff|Pod/{POD}|{said}"),
        aligned(
            "LAST SEEN|TYPE|REASON|OBJECT|SUBOBJECT|SOURCE|MESSAGE|FIRST SEEN|COUNT|NAME",
            f"2m5s|Warning|BackOff|pod/{POD}||kubelet, node-2|{said}|1h|9|{POD}.17",
        ),
        described(said=[f"Warning|BackOff|2m5s (x9 over 1h)|{said}"]),
    ]
    timed = [
        listed(shared | core),
        yaml.safe_dump({"apiVersion": "events.k8s.io/v1"} | shared | newer),
    ]
    for text in [*aged, *timed]:
        when = (125, None) if text in aged else (None, pd.Timestamp(at))
        assert rows(load(text).cluster_events, "service", "message", "count", "age_s", "time") == [
            ("shop", said, 9, *when)
        ]


def test_messages_of_several_lines_stay_whole(load):
    last = "Last State: Terminated\n  Reason: Error\n  Message: one\n  Exit Code: 3"
    text = described(container(f"{kubectl.RUNNING}\n{last}"), said=["Warning|Unhealthy|1m|first"])
    evidence = load(
        text.replace("one\n", "one\nError: two\n").replace("first\n", "first\nsecond\n")
    )
    assert rows(evidence.containers, "message", "exit_code", "restarts") == [
        ("one\nError: two", 3, 6)
    ]
    assert list(evidence.cluster_events["message"]) == ["first\nsecond"]


def test_only_bad_conditions_are_kept(load):
    at = kubectl.STARTED
    conditions = aligned(
        "Type|Status|LastHeartbeatTime|LastTransitionTime|Reason|Message",
        f"MemoryPressure|False|{at}|{at}|KubeletHasSufficientMemory|enough",
        f"DiskPressure|True|{at}|{at}|KubeletHasDiskPressure|kubelet has disk pressure",
        f"Ready|True|{at}|{at}|KubeletReady|ready",
    )
    text = f"Name:   node-2\nRoles:  <none>\nConditions:\n{kubectl.indented(conditions, 2)}"
    assert rows(load(text).cluster_events, "object", "reason", "time") == [
        ("node/node-2", "KubeletHasDiskPressure", pd.Timestamp("2026-03-04T09:15:07Z"))
    ]


def test_settings_are_spelt_alike_in_a_description_and_an_object(load):
    probe = "http-get http://:80/up delay=0s timeout=1s period=5s #success=1 #failure=3"
    more = (
        f"Args:\n  --port\n  80\nLiveness: {probe}\nEnvironment:\n  MODE: fast\n"
        f"  HOST: <set to the key 'host' of config map 'db'>  Optional: false\n"
        f"  ME: {POD} (v1:metadata.name)"
    )
    env = [
        {"name": "MODE", "value": "fast"},
        {"name": "HOST", "valueFrom": {"configMapKeyRef": {"key": "host", "name": "db"}}},
        {"name": "ME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
    ]
    asks = {"httpGet": {"port": 80, "path": "/up"}, "periodSeconds": 5}
    stated = listed(pod(ALIVE, args=["--port", "80"], env=env, livenessProbe=asks))
    one, other = (
        rows(load(t).config, "key", "value") for t in (stated, described(container(more=more)))
    )
    assert one == other and len(one) == 6 and ("shop.env.MODE", "fast") in one


def test_a_described_config_map_gives_its_values(load):
    text = (
        "Name:  db\nNamespace:  store\n\nData\n====\nhost:\n----\ndb.store\n\npool:\n----\n20\n\n"
        "BinaryData\n====\n\nEvents:  <none>\n"
    )
    expected = [("configmap.db.host", "db.store"), ("configmap.db.pool", "20")]
    assert rows(load(text).config, "key", "value") == expected


SECRET = {"apiVersion": "v1", "data": {"url": "UGw0bnQzZA=="}, "kind": "Secret"}
APPLIED = {"kubectl.kubernetes.io/last-applied-configuration": '{"stringData":{"url":"Pl4nt3d"}}\n'}
ANNOTATED = SECRET | {"metadata": {"name": "db", "annotations": APPLIED}}


def templated(kind):
    spec = {"containers": [{"name": "shop", "args": ["--password", "Pl4nt3d"]}]}
    template = {"metadata": {"name": "shop"}, "spec": {"template": {"spec": spec}}}
    return {"apiVersion": "apps/v1", "kind": kind, **template}


@pytest.mark.parametrize(
    "text",
    [
        listed(ANNOTATED),
        yaml.safe_dump(ANNOTATED),
        listed(ANNOTATED).partition('"kind"')[0],
        yaml.safe_dump(SECRET | {"metadata": {}, "stringData": {"a": "Pl4nt3d one\ntwo Pl4nt3d"}}),
        yaml.safe_dump(pod(ALIVE, args=["--password", "Pl4nt3d"])),
        "Name:  db\nNamespace:  store\nType:  Opaque\n\nData\n====\nurl:  Pl4nt3d\n",
        listed(pod(ALIVE), templated("Deployment")),
        listed(templated("ReplicaSet")),
        listed(pod(ALIVE, args=["--password", "x&Pl4nt3d"])).replace("&", "\\u0026"),
    ],
    ids=["JSON", "YAML", "cut", "lines", "argument", "described", "template", "set", "escaped"],
)
def test_a_secret_is_in_no_row_and_no_quote(text, load):
    evidence = load(text)
    shown = evidence.config.to_csv() + evidence.quote("file.txt", 1, 99)
    assert "Pl4nt3d" not in shown and "UGw0" not in shown and "***" in shown


@pytest.mark.parametrize("dump", [listed, lambda *pods: yaml.safe_dump_all(pods)])
def test_a_list_that_is_cut_gives_the_pods_before_the_cut_and_calls_none_unwell(dump, load):
    text = dump(pod(ALIVE, "a-0"), pod(ALIVE, "b-0"))
    for cut in range(text.index("b-0"), len(text), 37):
        evidence = load(text[:cut])
        assert evidence.containers["pod"][0] == "a-0"
        assert not evidence.containers.dropna(subset="state").query("not ready").size


def test_aliases_are_followed_but_cannot_multiply(load):
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: db}\n"
    assert list(load(f"{head}x: &a {{pool: 5}}\ndata: {{<<: *a}}\n").config["value"]) == ["5"]
    levels = "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 9}]\n" for n in range(12))
    for text in (f"{head}l0: &l0 [x]\n{levels}", f"{head}a: {'[' * 300}{']' * 300}"):
        with pytest.raises(pm.InputError, match="nested too deep, or repeats too much"):
            load(text)


def test_a_dump_is_opened_into_its_objects_and_each_log(load):
    def section(name, text):
        mark = f"logs for container shop of pod store/{name} ====\n"
        return f"==== START {mark}{text}==== END {mark}"

    def of(kind, *items):
        return json.dumps({"kind": kind, "apiVersion": "v1", "items": items}, indent=4) + "\n"

    log = writing.log([(0, "INFO", "one"), (1, "ERROR", "two")])
    evidence = load(
        of("NodeList")
        + of("PodList", pod(KILLED))
        + section(POD, log.rstrip())
        + of("PodList", pod(ALIVE, "cart-0"))
        + section("../../cart-0", "")
    )
    assert list(evidence.containers["service"]) == ["shop", "cart"] and not evidence.unread
    assert rows(evidence.logs, "service", "message") == [("shop", "one"), ("shop", "two")]


def test_top_gives_cores_and_bytes(load):
    text = aligned("POD|NAME|CPU(cores)|MEMORY(bytes)", f"{POD}|web|250m|2Mi")
    labels = f'{{container="web",pod="{POD}"}}'
    assert rows(load(text).metrics, "service", "metric", "value") == [
        ("shop", f"pod_cpu_usage_cores{labels}", 0.25),
        ("shop", f"pod_memory_working_set_bytes{labels}", 2 * 2**20),
    ]


RELEASE = {"revision": 8, "updated": "2026-03-04T10:15:20.5+01:00", "status": "deployed"}
RELEASE |= {"chart": "shop-1.1.0", "app_version": "1.9"}


@pytest.mark.parametrize(
    "text",
    [
        kubectl.HISTORY,
        kubectl.HISTORY.replace("\t", "    "),
        json.dumps([RELEASE]),
        yaml.safe_dump([RELEASE]),
        "NAME\tNAMESPACE\tREVISION\tUPDATED\tSTATUS\tCHART\tAPP VERSION\n"
        "shop\tstore\t8\t2026-03-04 10:15:20.5 +0100 CET\tdeployed\tshop-1.1.0\t1.9\n",
    ],
    ids=["history", "pasted", "JSON", "YAML", "list"],
)
def test_a_release_has_its_time_and_its_service(text, load):
    last = load(text).cluster_events.iloc[-1]
    assert (last["service"], f"{last['time']:%F %T}") == ("shop", "2026-03-04 09:15:20")
    assert last["message"].startswith("Revision 8 of shop, chart shop-1.1.0, app version 1.9")


def test_a_log_of_objects_is_still_a_log(load):
    line = '{"kind":"Event","apiVersion":"audit.k8s.io/v1","metadata":{},'
    line += '"time":"2026-03-04T09:15:0%dZ"}\n'
    assert list(load("".join(line % n for n in range(5))).files["kind"]) == ["log"]
