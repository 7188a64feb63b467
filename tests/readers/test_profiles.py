import cProfile
import json
import pstats
import struct
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import postmortem as pm
from tests import writing
from tests.conftest import program
from tests.readers.wire import field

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


def test_a_printed_table_may_have_a_prefix_on_each_line(write):
    text = "".join(f"job-1 | {line}\n" for line in writing.PRINTED_PROFILE.split("\n"))
    table = pm.read_cprofile(write(text))
    assert (list(table["self_s"]), len(table["callers"][1])) == ([1, 1.5, 0.5], 2)


def test_two_short_lists_of_one_run_are_one_snapshot(write):
    start = "9 function calls in 3.000 seconds\nList reduced from 5 to 2 due to restriction <2>\n"
    start += "ncalls tottime percall cumtime percall filename:lineno(function)\n"
    rows = (f"1 1.000 1.000 2.000 2.000 a.py:1({name})\n" for name in "fgfh")
    table = pm.read_cprofile(write((start + "{}{}\n" + start + "{}{}").format(*rows)))
    assert (list(table["function"]), set(table["snapshot"])) == (["f", "g", "h"], {1})


def test_a_row_that_is_cut_short_is_counted(write):
    text = writing.PRINTED_PROFILE.partition("0.500 {built")[0]
    with pytest.warns(pm.EvidenceWarning, match="1 skipped as no whole row"):
        assert len(pm.read_cprofile(write(text))) == 2


@given(st.dictionaries(st.text("abc", min_size=1), st.integers(1, 10**9), min_size=1))
def test_a_written_dump_is_read(write, calls):
    functions = {
        ("a.py", name): (1, {("b.py", "main"): (count, 1)}) for name, count in calls.items()
    }
    assert (
        pm.read_cprofile(write(writing.pstats(functions))).set_index("function")["calls"].to_dict()
        == calls
    )


def test_a_pure_python_profile_passes_over_the_scripts_code(write, tmp_path):
    script = """
def work(n, flags=(True, (None, 2**200, -(2**70), 1j, ...))):
    return sum(k for k in range(n)[1:9] if k in {1, 2.5, b"x"})
for n in range(7):
    work(n)
"""
    dump = tmp_path / "pure.prof"
    subprocess.run([sys.executable, "-m", "profile", "-o", dump, write(script, "a.py")], check=True)
    table = pm.read_cprofile(dump)
    assert table.loc[table["function"] == "work", "calls"].tolist() == [7]
    assert table["self_s"].sum() == pytest.approx(pstats.Stats(str(dump)).total_tt)


@pytest.mark.parametrize(
    ("name", "profile"),
    [
        ("namespace-sync-cpu.folded", "cpu"),
        ("wallet.folded", "unknown"),
        ("firewall-cpu-2.folded", "cpu"),
        ("memory-cache.folded", "unknown"),
        ("lock-service.folded", "unknown"),
        ("cpu-lock-keeper.folded", "cpu"),
        ("lock-keeper_CPU_2026-03-04T10.folded", "cpu"),
        ("cpu-scaler.wall.collapsed", "wall"),
        ("cartOffCPU.txt", "wall"),
        ("cart-heap.folded", "alloc"),
        ("memprofile.txt", "alloc"),
        ("locks-cart.txt", "lock"),
        ("before-lock.folded", "lock"),
        ("before-lock-fix.folded", "unknown"),
        ("after-lock-striping.folded", "unknown"),
        ("lock-fix.folded", "unknown"),
        ("alloc-fix-2.folded", "unknown"),
        ("cart-lock-keeper.folded", "unknown"),
        ("lock-fix-cpu-east.folded", "cpu"),
    ],
)
def test_only_a_whole_word_of_a_name_tells_the_kind_of_profile(name, profile, write):
    assert list(pm.read_stacks(write("a;b 5\n", name))["profile"]) == [profile]


@pytest.mark.parametrize("leaf", ["java.lang.Object", "sync.(*Mutex).Unlock"])
def test_frames_bear_out_a_lock_in_the_middle_of_a_name(leaf, write):
    path = write(f"a;{leaf} 5\n", "cart-lock-east.folded")
    assert list(pm.read_stacks(path)["profile"]) == ["lock"]


def test_exported_go_functions_are_not_allocated_classes(write):
    text = "".join(f"main.main;cart.{name} 2000\n" for name in ("Pay", "Ship", "Tax"))
    assert set(pm.read_stacks(write(text))["unit"]) == {"samples"}


def test_frames_that_end_in_numbers_at_the_start_are_no_second_column(write):
    text = "".join(f"pool;worker {n} 2\n" for n in range(400)) + "main;load 9\n"
    table = pm.read_stacks(write(text))
    assert (len(table), table["weight"].sum()) == (401, 809)


def test_a_count_with_no_frames_is_kept(write):
    assert weights(pm.read_stacks(write("a;b 4\n 2\n"))) == {("a", "b"): 4, ("(no frames)",): 2}


def test_counts_may_have_their_thousands_marked(write):
    text = "a;b 1,200\na;c 7\na;d 3,000,000\n"
    assert list(pm.read_stacks(write(text))["weight"]) == [1200, 7, 3e6]


CALLS = f"\t{'4f':>16} pay+0x1 (/bin/shop)\n\t{'2a':>16} main (/bin/shop)\n\n"


@pytest.mark.parametrize(
    ("header", "command", "weight"),
    [
        ("shop 7 [001] 5.5:  900 cpu_atom/cycles:P/: ", "shop", 900),
        ("io pool 3 7/8 5.5: cycles:ppp:", "io pool 3", 1),
        ("io pool 3 4100 cycles:", "io pool 3", 1),
        ("shop  4100     250000 cycles:", "shop", 250000),
        ("shop 7/8 [002] 900 cycles:", "shop", 900),
        ("shop 7 [002] U 5.5: 900 cycles:u:", "shop", 900),
        ("shop 7 5.5:        900", "shop", 900),
        ("shop 7 5.5:", "shop", 1),
        ("shop 5.5: cycles:", "shop", 1),
        ("shop cycles:", "shop", 1),
        ("shop 7", "shop", 1),
        ("4100 4100 5.5: cycles:", "4100", 1),
        (":-1    -1 [003] 5.5: cycles:", ":-1", 1),
        ("shop 7 [000] 5.5: sched:sched_switch: prev_comm=shop prev_pid=7 ==> x", "shop", 1),
        ("shop 7 5.5: 1 page-faults: 7f00 [unknown] (//anon)", "shop", 1),
        ("Failed to open /tmp/perf-7.map, continuing\nshop 7 5.5: cycles:", "shop", 1),
    ],
)
def test_perf_headers_of_any_choice_of_fields(header, command, weight, write):
    table = pm.read_stacks(write(f"{header}\n{CALLS}"))
    assert weights(table) == {(command, "main", "pay"): weight}


@pytest.mark.parametrize(
    ("line", "leaf"),
    [
        ("\t 4f pay+0x1 (/opt/shop (old)/a.so (deleted))", "pay"),
        ("\t 4f pay (/opt/1) shop/a.so)", "pay"),
        ("\t 4f f<void (int)>::g (inlined)", "f<void (int)>::g"),
        ("\t 4f JS:*pay (/a.js:1) (/tmp/perf-7.map)", "JS:*pay (/a.js:1)"),
        ("\t 4f [unknown] (/opt/shop (old)/a.so)", "[a.so]"),
        ("\t 4f pay (/bin/shop)\n  cart.c:12", "pay"),
        ("\t 4f pay+0x1", "pay"),
        ("     4f pay (/bin/shop)", "pay"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_perf_frames_of_any_choice_of_fields(line, leaf, write):
    table = pm.read_stacks(write(f"shop 7 5.5: cycles:\n{line}\n\t 2a main (/bin/shop)\n"))
    assert weights(table) == {("shop", "main", leaf): 1}


def test_perf_frames_alone_are_parted_by_blank_lines(write):
    text = "".join(f"\n\t{'4f':>16} {name}\n\t{'2a':>16} main\n\n" for name in "fgf")
    assert weights(pm.read_stacks(write(text))) == {("main", "f"): 2, ("main", "g"): 1}


def test_a_summary_of_tests_is_not_perf_output(write):
    with pytest.raises(pm.InputError, match="not a profile"):
        pm.read_stacks(write("Results\n  12 passed (3s)\n  1 failed (/tmp/a)\n"))


def test_perf_adds_an_event_over_cores_and_modes_and_reads_the_commonest(write):
    events = ["instructions", "cpu/cache-misses/", "cpu_atom/cycles/P", "cpu_core/cycles/u"]
    text = "".join(f"shop 7 5.5: 10 {event}:\n{CALLS}" for event in events)
    table = pm.read_stacks(write(f"{text}shop 7 5.6: PERF_RECORD_EXIT(7:7):(1:1)\n"))
    assert table[["weight", "unit", "profile"]].to_numpy().tolist() == [[20, "cycles", "cpu"]]


def speedscope(*profiles):
    frames = [{"name": name} for name in "abc"]
    return json.dumps({"name": "x" * 300, "shared": {"frames": frames}, "profiles": profiles})


def sampled(unit, frame, weight):
    return {"type": "sampled", "unit": unit, "samples": [[frame]], "weights": [weight]}


def test_speedscope_times_share_a_unit_and_bytes_are_a_profile_of_their_own(write):
    profiles = sampled("bytes", 2, 64), sampled("milliseconds", 0, 5), sampled("seconds", 1, 3)
    path = write(speedscope(*profiles))
    assert weights(pm.read_stacks(path)) == {("a",): 5, ("b",): 3000}
    assert weights(pm.read_stacks(path, profile="alloc")) == {("c",): 64}


def test_weights_that_do_not_convert_are_left_out_aloud(write):
    with pytest.warns(pm.EvidenceWarning, match="'none' were left out"):
        table = pm.read_stacks(write(speedscope(sampled("seconds", 0, 1), sampled("none", 1, 9))))
    assert weights(table) == {("a",): 1}


def test_a_speedscope_frame_closes_by_name_or_at_the_end(write):
    order = [("O", 0, 0), ("O", 1, 2), ("O", 2, 5), ("C", 1, 5), ("C", 2, 6)]
    events = [dict(zip(("type", "frame", "at"), each, strict=True)) for each in order]
    profile = {"type": "evented", "unit": "none", "events": events, "endValue": 10}
    expected = {("a",): 6, ("a", "b"): 3, ("a", "c"): 1}
    assert weights(pm.read_stacks(write(speedscope(profile)))) == expected


def pprof(types, values, default=""):
    """One sample, in `pay` inlined into `main`, beneath a kernel address that has no name."""
    strings = ["", "main", "pay", default, *"/".join(types).split("/")]
    return b"".join(
        [
            *(field(1, field(1, 4 + 2 * n) + field(2, 5 + 2 * n)) for n in range(len(types))),
            field(2, field(1, b"\1\2") + b"".join(field(2, value) for value in values)),
            field(4, field(1, 1) + field(3, 2**64 - 16) + field(4, field(2, 7))),
            field(4, field(1, 2) + field(4, field(1, 2)) + field(4, field(1, 1))),
            field(5, field(1, 1) + field(2, 1)),
            field(5, field(1, 2) + field(3, 2)),
            *(field(6, text.encode()) for text in strings),
            field(13, b"\1\2"),
            field(14, 3),
        ]
    )


@pytest.mark.parametrize(
    ("types", "default", "read"),
    [
        (["samples/count", "cpu/nanoseconds"], "", [2, "nanoseconds", "cpu"]),
        (["samples/count", "cpu/nanoseconds"], "samples", [1, "count", "cpu"]),
        (["alloc_space/bytes", "inuse_space/bytes"], "alloc_space", [1, "bytes", "alloc"]),
        (["objects/count", "space/bytes"], "", [2, "bytes", "alloc"]),
        (
            ["wall-time/nanoseconds", "cpu-time/nanoseconds"],
            "wall-time",
            [1, "nanoseconds", "wall"],
        ),
    ],
)
def test_pprof_gives_its_default_sample_type(types, default, read, write):
    table = pm.read_stacks(write(pprof(types, [1, 2], default)))
    assert table[["weight", "unit", "profile"]].to_numpy().tolist() == [read]
    assert list(table["stack"]) == [("main", "pay", "0xfffffffffffffff0")]


def test_pprof_gives_another_kind_of_profile_when_asked(write):
    path = write(pprof(["cpu-time/nanoseconds", "alloc-space/bytes"], [1, 2]))
    assert list(pm.read_stacks(path, profile="cpu")["weight"]) == [1]


def test_a_difference_of_pprof_profiles_is_named(write):
    with pytest.warns(pm.EvidenceWarning) as told:
        assert pm.read_stacks(write(pprof(["cpu/nanoseconds"], [-5]))).empty
    assert "difference of two profiles" in str(told[0].message)
