import struct
import subprocess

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


def test_a_histogram_in_a_unified_gc_log(write):
    lines = writing.histogram({"a.B": (3, 48)}).splitlines()
    text = "".join(f"[2026-03-04T09:15:07.000+0000][8.1s] GC(4) {line}\n" for line in lines)
    (row,) = pm.read_heap_histogram(write(text)).itertuples()
    assert (row.instances, row.time.minute) == (3, 15)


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
    ("flags", "pair", "array"),
    [
        ([], 24, 32),
        (["-XX:-UseCompressedOops"], 32, 40),
        (["-XX:ObjectAlignmentInBytes=32"], 32, 32),
    ],
)
def test_sizes_follow_the_layout_that_the_dump_states(flags, pair, array, write, tmp_path):
    source = """public class Pair { Object left, right;
        static Pair[] kept = {new Pair(), null, null};
        public static void main(String[] a) throws Exception {
            java.lang.management.ManagementFactory
                .getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class)
                .dumpHeap("pair.hprof", true); } }"""
    subprocess.run([program("javac"), write(source, "Pair.java")], check=True)
    subprocess.run([program("java"), "-Xmx64m", *flags, "Pair"], cwd=tmp_path, check=True)
    sizes = pm.read_heap_dump(tmp_path / "pair.hprof").classes.set_index("class_name")["bytes"]
    assert (sizes["Pair"], sizes["Pair[]"]) == (pair, array)


def small_dump(version, class_name, statics, body):
    """One class, with these static ints, and an array of 20 bytes whose id is 0x108."""

    def record(tag, content):
        return struct.pack(">BII", tag, 0, len(content)) + content

    names = enumerate([class_name, *statics], 1)
    head = b"".join(record(1, struct.pack(">I", n) + name.encode()) for n, name in names)
    heap = struct.pack(">B9IHH", 0x20, 8, *[0] * 8, 0, len(statics))
    heap += b"".join(struct.pack(">IBI", n, 10, v) for n, v in enumerate(statics.values(), 2))
    heap += struct.pack(">HBIIIB", 0, 0x23, 0x108, 0, 20, 8) + bytes(20) + body
    head += record(2, struct.pack(">4I", 1, 8, 0, 1))
    return b"JAVA PROFILE %s\0" % version + struct.pack(">IQ", 4, 0) + head + record(0x0C, heap)


@pytest.mark.parametrize(("start", "size"), [(12, 32), (16, 40), (24, 48)])
def test_an_arrays_header_is_as_long_as_the_dump_says(start, size, write):
    statics = {"ARRAY_BYTE_BASE_OFFSET": start, "ARRAY_OBJECT_INDEX_SCALE": 4}
    data = small_dump(b"1.0.2", "jdk/internal/misc/Unsafe", statics, b"")
    classes = pm.read_heap_dump(write(data)).classes.set_index("class_name")
    assert classes.at["byte[]", "bytes"] == size


@pytest.mark.parametrize(("tag", "retained"), [(0x89, 32), (0x8D, 32), (0x90, 0)])
def test_androids_own_records_are_read(tag, retained, write):
    body = struct.pack(">BIIBI", 0xFE, ord("Z"), 1, tag, 0x108)
    classes = pm.read_heap_dump(write(small_dump(b"1.0.3", "shop.App", {}, body))).classes
    assert classes.set_index("class_name").at["byte[]", "retained_bytes"] == retained
