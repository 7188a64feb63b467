"""Which of a recording's events make which profile."""

import pytest

import postmortem as pm
from postmortem.readers.stacks.jfr_chunk import HEADER, MAGIC
from tests.readers.wire import varint

ASYNC_STATES = ["DEFAULT", "RUNNABLE", "SLEEPING"]
TYPES = {  # a star marks the key of a pooled value, and a plus a list
    "boolean": "",
    "long": "",
    "java.lang.String": "",
    "java.lang.Class": "name:*jdk.types.Symbol",
    "jdk.types.Symbol": "string:java.lang.String",
    "jdk.types.ThreadState": "name:java.lang.String",
    "jdk.types.Method": "type:*java.lang.Class name:*jdk.types.Symbol",
    "Frame": "method:*jdk.types.Method",
    "jdk.types.StackTrace": "truncated:boolean frames:+Frame",
    "jdk.ActiveSetting": "name:java.lang.String value:java.lang.String",
    "jdk.ExecutionSample": "stackTrace:long state:long",
    "jdk.NativeMethodSample": "stackTrace:long",
    "jdk.CPUTimeSample": "stackTrace:long samplingPeriod:long",
    "jdk.CPUTimeSamplesLost": "lostSamples:long",
    "profiler.WallClockSample": "stackTrace:long samples:long",
    "jdk.ObjectAllocationSample": "stackTrace:long weight:long",
    "jdk.ObjectAllocationOutsideTLAB": "stackTrace:long allocationSize:long",
    "jdk.ThreadPark": "stackTrace:long duration:long parkedClass:long",
}
IDS = {name: number for number, name in enumerate(TYPES, 2)}
NAMES = ["pay", "nap", "deep", "ReentrantLock$NonfairSync", "CountDownLatch$Sync"]
PAY, NAP, DEEP, LOCK, LATCH = range(1, 6)  # keys of stacks, and of classes


def packed(*values):
    return b"".join(
        varint(v) if isinstance(v, int) else b"\3" + packed(len(v)) + v.encode() for v in values
    )


def record(body):
    size = len(body) + 2
    return bytes([size & 127 | 128, size >> 7]) + body


def metadata():
    strings = {}

    def element(name, attributes=(), children=()):
        texts = [name, *(str(each) for pair in dict(attributes).items() for each in pair)]
        tag, *pairs = (strings.setdefault(text, len(strings)) for text in texts)
        return packed(tag, len(pairs) // 2, *pairs, len(children)) + b"".join(children)

    def declared(field):
        name, kind = field.split(":")
        flag = {"*": {"constantPool": "true"}, "+": {"dimension": 1}}.get(kind[0], {})
        return element("field", {"name": name, "class": IDS[kind.lstrip("*+")]} | flag)

    classes = [
        element("class", {"id": IDS[name], "name": name}, list(map(declared, fields.split())))
        for name, fields in TYPES.items()
    ]
    root = element("root", children=[element("metadata", children=classes)])
    return record(packed(0, 0, 0, 0, len(strings), *strings) + root)


def chunk(*events, states=ASYNC_STATES):
    keys = range(1, len(NAMES) + 1)
    pools = {
        "jdk.types.ThreadState": [(key, f"STATE_{name}") for key, name in enumerate(states)],
        "jdk.types.Symbol": list(enumerate(NAMES, 1)),
        "java.lang.Class": [(key, key) for key in keys],
        "jdk.types.Method": [(key, 0, key) for key in keys],
        "jdk.types.StackTrace": [(key, int(key == DEEP), 1, key) for key in keys],
    }
    constants = packed(1, 0, 0, 0, 0, len(pools))
    for name, entries in pools.items():
        constants += packed(IDS[name], len(entries), *(each for row in entries for each in row))
    body = metadata() + record(constants)
    body += b"".join(record(packed(IDS[name], *values)) for name, *values in events)
    return (
        HEADER.pack(MAGIC, 2, 1, HEADER.size + len(body), 0, HEADER.size, 0, 0, 0, 10**9, 1) + body
    )


def execution(stack, state):
    return "jdk.ExecutionSample", stack, ASYNC_STATES.index(state)


@pytest.fixture
def profiles(folder):
    def read(*chunks):
        stacks = pm.load(folder({"a.jfr": b"".join(chunks)})).stacks
        return stacks.groupby(["profile", "leaf"])["weight"].sum().to_dict()

    return read


def test_samples_with_a_state_are_wall_clock_ones_in_every_chunk(profiles):
    first = chunk(execution(PAY, "RUNNABLE"))
    second = chunk(execution(PAY, "DEFAULT"), execution(NAP, "SLEEPING"))
    assert profiles(first, second) == {("cpu", "pay"): 1, ("wall", "pay"): 1, ("wall", "nap"): 1}


@pytest.mark.parametrize(
    ("event", "profile"), [("itimer", "cpu"), ("wall", "wall"), ("cache-misses", "unknown")]
)
def test_the_recorded_setting_says_what_was_sampled(event, profile, profiles):
    recording = chunk(("jdk.ActiveSetting", "event", event), execution(PAY, "RUNNABLE"))
    assert profiles(recording) == {(profile, "pay"): 1}


def test_a_batched_wall_sample_counts_for_all_that_it_stands_for(write):
    table = pm.read_stacks(write(chunk(("profiler.WallClockSample", NAP, 70))))
    assert list(table.iloc[0][["profile", "weight", "samples"]]) == ["wall", 70, 70]


def test_cpu_time_samples_go_by_their_period_and_replace_the_older_kind(profiles):
    timed = ("jdk.CPUTimeSample", PAY, 30), ("jdk.CPUTimeSample", NAP, 10)
    recording = chunk(*timed, ("jdk.ExecutionSample", PAY, 1), states=["NEW", "RUNNABLE"])
    assert profiles(recording) == {("cpu", "pay"): 1.5, ("cpu", "nap"): 0.5}


def test_threads_in_native_code_are_read_when_asked_for(write):
    path = write(chunk(("jdk.NativeMethodSample", NAP)))
    with pytest.warns(pm.EvidenceWarning, match="native code|no samples"):
        assert pm.read_stacks(path).empty
    assert list(pm.read_stacks(path, profile="wall")["leaf"]) == ["nap"]


def test_the_same_bytes_are_allocated_once(profiles):
    events = ("jdk.ObjectAllocationSample", PAY, 900), ("jdk.ObjectAllocationOutsideTLAB", PAY, 800)
    assert profiles(chunk(*events)) == {("alloc", "pay"): 900}


def test_waiting_for_a_latch_is_not_contention(profiles):
    events = ("jdk.ThreadPark", PAY, 5, LOCK), ("jdk.ThreadPark", NAP, 900, LATCH)
    assert profiles(chunk(*events)) == {("lock", "pay"): 5}


def test_what_the_recorder_cut_or_lost_is_said(write):
    table = pm.read_stacks(write(chunk(execution(DEEP, "DEFAULT"), ("jdk.CPUTimeSamplesLost", 4))))
    lost, cut = table.attrs["notes"]
    assert "lost 4 CPU samples" in lost and "outermost callers" in cut
