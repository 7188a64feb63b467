import json
import subprocess

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import postmortem as pm
from tests import writing
from tests.conftest import program
from tests.writing import dump, thread


def test_histogram_names_are_as_in_source_code(write):
    classes = {
        "[B (java.base@17)": (3, 96),
        "[[Ljava.lang.String;": (1, 24),
        "a.Cart$Line": (2, 2**33),
    }
    table = pm.read_heap_histogram(write(writing.histogram(classes)))
    assert list(table["class_name"]) == ["byte[]", "java.lang.String[][]", "a.Cart$Line"]
    assert table["bytes"].iloc[-1] == 2**33


def test_snapshots_go_by_natural_name_order(write, tmp_path):
    for number in (10, 2, 1):
        write(writing.histogram({"a.B": (number, 16)}), f"histo-{number}.txt")
    assert list(pm.read_heap_histogram(tmp_path)["instances"]) == [1, 2, 10]


def test_snapshots_go_by_stated_time_before_name(write, tmp_path):
    write(dump(thread("later"), at="2026-03-04 09:16:00"), "a.txt")
    write(dump(thread("earlier")), "b.txt")
    assert list(pm.read_thread_dump(tmp_path)["thread"]) == ["earlier", "later"]


@pytest.mark.parametrize(
    "names",
    [
        ("Cart$$Lambda$46/1402766141", "Cart$$Lambda$51/977993101"),
        ("a.Cart$$EnhancerBySpringCGLIB$$1a2b", "a.Cart$$EnhancerBySpringCGLIB$$ffe0"),
    ],
)
def test_generated_classes_are_one_class_when_compared(names, write):
    text = writing.histogram({names[0]: (1, 16)}) + writing.histogram({names[1]: (5, 80)})
    assert list(pm.analysis.heap_growth(pm.read_heap_histogram(write(text)))["grown_bytes"]) == [64]


@given(
    st.dictionaries(
        st.from_regex(r"a\.[A-Z][a-z]{0,5}", fullmatch=True),
        st.tuples(st.integers(1, 10**9), st.integers(1, 10**12)),
        min_size=1,
    )
)
def test_a_written_histogram_is_read(write, classes):
    table = pm.read_heap_histogram(write(writing.histogram(classes)))
    assert {row.class_name: (row.instances, row.bytes) for row in table.itertuples()} == classes


@given(
    st.lists(
        st.tuples(
            st.text('ab -"', min_size=1).map(lambda name: f"t{name}1"),
            st.sampled_from(["BLOCKED", "WAITING"]),
        ),
        min_size=1,
    )
)
def test_a_written_thread_dump_is_read(write, threads):
    table = pm.read_thread_dump(
        write(dump(*(thread(name, state, "a.B.inner", "a.B.outer") for name, state in threads)))
    )
    assert list(zip(table["thread"], table["state"], strict=True)) == threads
    assert set(table["stack"]) == {("a.B.outer(Source.java:1)", "a.B.inner(Source.java:1)")}


def test_headers_with_and_without_cpu_times_give_the_same_threads(write):
    plain = dump(thread("main", "RUNNABLE", "a.B.c"))
    old, new = (
        pm.read_thread_dump(write(text))
        for text in (plain, plain.replace("prio=5", "prio=5 cpu=1500,5ms elapsed=2.00s"))
    )
    pd.testing.assert_frame_equal(
        *(table.drop(columns=["cpu_s", "elapsed_s"]) for table in (old, new))
    )
    assert new["cpu_s"][0] == 1.5005


def test_a_cycle_through_a_monitor_and_a_synchronizer_leaves_out_the_bystander(write):
    text = dump(
        thread("a", "BLOCKED", "a.B.f", "- waiting to lock <0x1> (a a.M)", "- <0x2> (a a.Sync)"),
        thread(
            "b",
            "WAITING",
            "jdk.internal.misc.Unsafe.park",
            "- parking to wait for  <0x2> (a a.Sync)",
            "a.B.g",
            "- locked <0x1> (a a.M)",
        ),
        thread("bystander", "BLOCKED", "a.B.f", "- waiting to lock <0x1> (a a.M)"),
    )
    assert list(pm.deadlocks(pm.read_thread_dump(write(text)))["thread"]) == ["a", "b"]


def test_a_thread_in_object_wait_does_not_hold_its_monitor(write):
    waiting = thread(
        "t",
        "WAITING",
        "java.lang.Object.wait",
        "- waiting on <0x1> (a a.M)",
        "a.B.f",
        "- locked <0x1> (a a.M)",
    )
    assert pm.read_thread_dump(write(dump(waiting)))["holds"][0] == ()


def test_jmx_style_names_the_owner(write):
    text = (
        '"a" Id=1 BLOCKED on a.M@1f owned by "b" Id=2\n\tat a.B.f(B.java:1)\n\n"b" Id=2 BLOCKED on'
        ' a.M@2f owned by "a" Id=1\n\tat a.B.g(B.java:1)\n'
    )
    assert len(pm.deadlocks(pm.read_thread_dump(write(text)))) == 2


@pytest.mark.parametrize(
    ("text", "kind", "pause_s", "after"),
    [
        (
            "1,5: [GC (Allocation Failure) 2048K->1024K(4096K), 0,0215 secs]\n",
            "Young",
            0.0215,
            2**20,
        ),
        (
            (
                "1.5: [Full GC 1.5: [CMS1.6: [CMS-concurrent-sweep: 1.1/1.3 secs]\n (concurrent"
                " mode failure): 9K->8K(9K), 4.6 secs] 9K->2K(9K), [Metaspace: 5K->5K(6K)], 4.7"
                " secs]\n"
            ),
            "Full",
            4.7,
            2048,
        ),
        (
            (
                "1.5: [GC pause (young), 0.005 secs]\n   [Eden: 2.0M(2.0M)->0.0B(3.0M) Heap:"
                " 3.0M(9.0M)->1.0M(9.0M)]\n"
            ),
            "Young",
            0.005,
            2**20,
        ),
        (
            (
                "[1.5s] GC(0) Y: Pause Mark End 0.006ms\n[1.6s] Allocation Stall (main)"
                " 9.1ms\n[1.7s] GC(0) Major Collection (Warmup) 30M(31%)->2M(2%) 0.03s\n"
            ),
            "Mark End",
            6e-6,
            2**21,
        ),
    ],
)
def test_one_pause_of_each_collector(text, kind, pause_s, after, write):
    (row,) = pm.read_gc_log(write(text)).itertuples()
    assert (row.kind, row.pause_s, row.heap_after) == (kind, pytest.approx(pause_s), after)


@given(st.lists(st.integers(1, 10**5), min_size=1))
def test_written_pauses_are_read(write, pauses):
    table = pm.read_gc_log(
        write(writing.gc_log([(200 * n + 200, ms) for n, ms in enumerate(pauses)]))
    )
    assert list(table["pause_s"] * 1000) == pytest.approx(pauses)


@settings(max_examples=60)
@given(
    st.integers(2, 12).flatmap(
        lambda n: st.lists(st.lists(st.integers(0, n - 1), max_size=3), min_size=n, max_size=n)
    )
)
def test_an_object_retains_what_its_removal_would_free(write, edges):
    def reachable(without=None):
        seen = [0] if without != 0 else []
        for node in seen:
            seen += [
                target
                for target in dict.fromkeys(edges[node])
                if target not in seen and target != without
            ]
        return len(seen)

    retained = pm.read_heap_dump(write(writing.hprof(edges))).classes.set_index("class_name")[
        "retained_bytes"
    ]
    assert [retained[f"N{node}"] for node in range(len(edges))] == [
        24 * (reachable() - reachable(node)) for node in range(len(edges))
    ]


def test_a_heap_that_we_know(write, tmp_path):
    source = """package shop; import java.util.*; import java.util.concurrent.*;
    public class Known { record Item(long id) {}
        static Map<Item, String> map = new ConcurrentHashMap<>();
        Set<Item> set = new HashSet<>();
        Queue<Item> deque = new ArrayDeque<>(), linked = new ConcurrentLinkedQueue<>();
        static Known self = new Known();
        public static void main(String[] a) throws Exception {
            for (int i = 0; i < 30000; i++) { map.put(new Item(i), "hunter2");
                if (i < 9000) self.set.add(new Item(i));
                if (i < 8000) self.deque.add(new Item(i));
                if (i < 7000) self.linked.add(new Item(i)); }
            java.lang.management.ManagementFactory
                .getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class)
                .dumpHeap(a[0], true); } }"""
    subprocess.run([program("javac"), "-d", tmp_path, write(source, "Known.java")], check=True)
    subprocess.run(
        [program("java"), "-Xmx256m", "-cp", tmp_path, "shop.Known", tmp_path / "known.hprof"],
        check=True,
    )
    classes, collections = pm.read_heap_dump(tmp_path / "known.hprof")
    ours = collections[collections["owner"].str.startswith("shop.")].set_index("owner")
    assert ours["entries"].to_dict() == {
        "shop.Known.map": 30000,
        "shop.Known.set": 9000,
        "shop.Known.deque": 8000,
        "shop.Known.linked": 7000,
    }
    assert list(classes.set_index("class_name").loc["shop.Known$Item", ["instances", "bytes"]]) == [
        54000,
        54000 * 24,
    ]
    assert ours.at["shop.Known.linked", "retained_bytes"] == 24 + 7001 * 24 + 7000 * 24
    assert "hunter2" not in classes.to_csv() + collections.to_csv()


def test_the_brokers_dump_names_the_field_and_its_exact_size():
    largest = pm.read_heap_dump(
        pm.sample("broker-timeouts") / "incident/broker/heap.hprof.gz"
    ).collections.iloc[0]
    assert (largest["owner"], largest["entries"]) == (
        "org.example.broker.ProducerRegistry.groupChannelTable",
        30_000,
    )


def test_a_cut_dump_gives_its_whole_objects_and_a_corrupt_one_its_position(write):
    whole = writing.hprof([[1], [2], []])
    with pytest.warns(pm.EvidenceWarning, match="cut short"):
        assert {"N0", "N1"} == set(pm.read_heap_dump(write(whole[:-20])).classes["class_name"]) - {
            "java.lang.Class"
        }
    at = whole.rindex(b"\x21\0")
    with pytest.raises(pm.InputError, match=f"corrupt heap dump at byte {at}"):
        pm.read_heap_dump(write(whole[:at] + b"\x77" + whole[at + 1 :]))


@pytest.mark.parametrize(
    "wrap",
    [
        "web-1 | {}".format,
        "2026-03-04T09:15:07.000000000Z {}".format,
        "2026-03-04T09:15:07.0Z stdout F {}".format,
        lambda line: json.dumps(
            {"log": f"{line}\n", "stream": "stdout", "time": "2026-03-04T09:15:07Z"}
        ),
    ],
)
def test_a_thread_dump_in_a_containers_log(wrap, write):
    dump = writing.dump(writing.thread("main", "RUNNABLE", "shop.Cart.pay", "shop.Web.handle"))
    text = writing.log([(0, "INFO", "Started")] * 30) + dump
    bare = pm.load(write(text)).threads
    wrapped = pm.load(write("".join(f"{wrap(line)}\n" for line in text.splitlines()))).threads
    assert len(bare) == 1
    assert wrapped[["thread", "stack", "line"]].equals(bare[["thread", "stack", "line"]])
