import cProfile
import pstats
import struct
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

import postmortem as pm
from tests import writing
from tests.conftest import program

frames = st.lists(
    st.sampled_from(["main", "a.B.run", "parse line", "x"]), min_size=2, max_size=6
).map(tuple)
profiles = st.dictionaries(frames, st.integers(1, 5000), min_size=1, max_size=8)

WRITERS = {
    "collapsed": lambda stacks: writing.folded(
        {";".join(stack): weight for stack, weight in stacks.items()}
    ),
    "speedscope": writing.speedscope,
    "pprof": writing.pprof,
    "svg": writing.svg,
    "svg, root on top": lambda stacks: writing.svg(stacks, root_on_top=True),
    "html": writing.async_html,
    "perf": writing.perf,
}


def weights(table):
    return dict(zip(table["stack"], table["weight"], strict=True))


@pytest.mark.parametrize("kind", WRITERS)
@given(stacks=profiles)
def test_what_is_written_is_read(kind, write, stacks):
    process = ("app",) if kind == "perf" else ()
    assert weights(pm.read_stacks(write(WRITERS[kind](stacks)))) == {
        process + s: w for s, w in stacks.items()
    }


@pytest.mark.parametrize(
    "saved",
    [
        b"a;b c 2  \na;d 1.5\t\n",
        b"a;b c 2\r\na;d 1,5\r\n",
        "a;b c 2\na;d 1.5\n".encode("utf-16"),
        b"a;b c 9 2\na;d 7 1.5\n",
        b"a;b c 1\n\na;d 1.5\na;b c 1",
    ],
)
def test_folded_stacks_as_people_save_them(saved, write):
    assert weights(pm.read_stacks(write(saved))) == {("a", "b c"): 2, ("a", "d"): 1.5}


def test_a_rust_array_type_is_one_frame(write):
    assert weights(pm.read_stacks(write("main;<[T; 4]>::map 3\n"))) == {
        ("main", "<[T; 4]>::map"): 3
    }


@pytest.mark.parametrize(
    ("name", "profile", "unit"),
    [
        ("cpu.txt", "cpu", "samples"),
        ("alloc.txt", "alloc", "bytes"),
        ("block-7.txt", "unknown", "samples"),
    ],
)
def test_a_folded_profile_is_named_by_its_file(name, profile, unit, write):
    assert list(pm.read_stacks(write("a;b 50000\n", name)).iloc[0][["profile", "unit"]]) == [
        profile,
        unit,
    ]


def test_packed_html_names_share_prefixes_and_places_are_deltas(write):
    pool = "const cpool = [\n'all',\n' shop.pay',\n'%ship'\n];\n"
    page = (
        "<html><canvas></canvas><script>function f(key)"
        f" {{}}\n{pool}n(0,10)\nu(8,7)\nn(16,3)\n</script></html>"
    )
    assert weights(pm.read_stacks(write(page))) == {("shop.pay",): 7, ("shop.ship",): 3}


def test_evented_speedscope_is_weighed_by_time_between_events(write):
    events = ",".join(
        f'{{"type":"{t}","frame":{f},"at":{at}}}'
        for t, f, at in [("O", 0, 0), ("O", 1, 2), ("C", 1, 7), ("C", 0, 8)]
    )
    text = '{"shared":{"frames":[{"name":"a"},{"name":"b"}]},'
    text += f'"profiles":[{{"type":"evented","unit":"none","events":[{events}]}}]}}'
    assert weights(pm.read_stacks(write(text))) == {("a",): 3, ("a", "b"): 5}


def test_perf_events_of_different_kinds_do_not_add_up(write):
    text = writing.perf({("f",): 5}) + writing.perf({("g",): 7}).replace(
        "cpu-clock", "instructions"
    )
    with pytest.warns(pm.EvidenceWarning, match="instructions events were left out"):
        assert weights(pm.read_stacks(write(text))) == {("app", "f"): 5}


def test_jfr_agrees_with_the_jdks_own_reader(write, tmp_path):
    source = """public class Busy { static byte[] kept;
        public static void main(String[] a) throws Exception {
            Runnable work = () -> { for (int i = 0; i < 20; i++) hold(); };
            Thread other = new Thread(work); other.start(); work.run(); other.join(); }
        static synchronized void hold() {
            for (long t = System.nanoTime(); System.nanoTime() - t < 3e7;)
                kept = new byte[999]; } }"""
    recording = tmp_path / "busy.jfr"
    subprocess.run(
        [
            program("java"),
            f"-XX:StartFlightRecording:settings=profile,filename={recording}",
            write(source, "Busy.java"),
        ],
        check=True,
    )

    def printed(event):
        return subprocess.run(
            [program("jfr"), "print", "--events", event, recording], capture_output=True, text=True
        ).stdout.count(f"{event} {{")

    assert pm.read_stacks(recording)["weight"].sum() == printed("jdk.ExecutionSample") > 0
    allocations, waits = (
        pm.read_stacks(recording, profile=profile) for profile in ("alloc", "lock")
    )
    assert allocations["samples"].sum() == printed("jdk.ObjectAllocationSample")
    assert allocations.nlargest(1, "weight")["stack"].iloc[0][-2:] == ("Busy.hold", "byte[]")
    assert waits.nlargest(1, "weight")["leaf"].iloc[0] == "Busy.hold"


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def test_a_recursive_profile_agrees_with_pstats_and_totals_its_self_times(tmp_path):
    profile = cProfile.Profile()
    profile.runcall(fibonacci, 12)
    profile.dump_stats(path := tmp_path / "run")
    table, reference = pm.read_cprofile(path), pstats.Stats(str(path))
    row = table.set_index("function").loc["fibonacci"]
    assert (row["calls"], row["primitive_calls"], [edge.calls for edge in row["callers"]]) == (
        465,
        1,
        [464],
    )
    assert table["self_s"].sum() == pytest.approx(reference.total_tt)
    assert pm.analysis.charges(table)["seconds"].sum() == pytest.approx(reference.total_tt)


def test_a_python_2_dump_refers_back_to_its_strings(write):
    def number(code, value):
        return code + struct.pack("<i", value)

    key = number(b"(", 3) + number(b"t", 1) + b"f" + number(b"i", 7) + number(b"R", 0)
    stats = number(b"(", 5) + number(b"i", 2) * 2 + (b"g" + struct.pack("<d", 0.5)) * 2 + b"{0"
    row = pm.read_cprofile(write(b"{" + key + stats + b"0")).iloc[0]
    assert list(row[["path", "lineno", "function", "calls", "self_s"]]) == ["f", 7, "f", 2, 0.5]


def test_a_printed_table_has_its_caller_edges(write):
    table = pm.read_cprofile(write(writing.PRINTED_PROFILE)).set_index("function")
    assert list(table.index) == ["main", "walk", "<built-in method time.sleep>"]
    assert [(edge.function, edge.calls, edge.total_s) for edge in table.at["walk", "callers"]] == [
        ("main", 3, 2.0),
        ("walk", 2, 0.7),
    ]


@given(st.dictionaries(st.text("abc", min_size=1), st.integers(1, 10**9), min_size=1))
def test_a_written_dump_is_read(write, calls):
    functions = {
        ("a.py", name): (1, {("b.py", "main"): (count, 1)}) for name, count in calls.items()
    }
    assert (
        pm.read_cprofile(write(writing.pstats(functions))).set_index("function")["calls"].to_dict()
        == calls
    )
