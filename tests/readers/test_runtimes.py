"""The threads and profiles of Go, Python, Node, PHP, Ruby and .NET, and whose code they show."""

import json

import pytest

import postmortem as pm
from postmortem import symbols
from postmortem.knowledge import runtimes
from tests import writing
from tests.readers.examples import threads as examples

PROFILE = """goroutine profile: total 4
3 @ 0x4bc44 0x5c824
#\t0x78c5b\ttime.Sleep+0x11b\t/usr/lib/go/src/runtime/time.go:195
#\t0x41d4d\tmain.poll+0x37\t\t/srv/shop/main.go:56

1 @ 0x4bc44 0x1b7a6
# labels: {"job":"main"}
#\t0x41e26\tmain.main+0xb3\t\t/srv/shop/main.go:9
#\t0x4b85f\truntime.main+0x24f\t/usr/lib/go/src/runtime/proc.go:250
"""
RUNNING = "goroutine 7 [running]:\nmain.price(0x0)\n\t/srv/shop/main.go:5 +0x1c\n"
SIGNS = [(name, sign) for name, each in runtimes.built_in().items() for sign in each.signs]


@pytest.fixture
def read(write):
    return lambda text: pm.read_thread_dump(write(text))


def in_a_log(text):
    return writing.log([(0, "INFO", "up"), (1, "INFO", "serving")]) + text


@pytest.mark.parametrize(("runtime", "sign"), SIGNS, ids=[f"{n}-{s.means}" for n, s in SIGNS])
def test_each_sign_is_the_first_to_fit_its_examples(runtime, sign):
    assert sign.means in list(runtimes.Activity) and bool(sign.examples) == bool(sign.frame)
    for frame in sign.examples:
        assert runtimes.activity(runtime, next(iter(sign.states), ""), (frame,)) == sign.means


@pytest.mark.parametrize(
    "text", [examples.GOROUTINES, examples.PYSPY, examples.FAULTHANDLER, examples.HS_ERR]
)
def test_a_paste_that_doubles_line_breaks_loses_no_frames(text, read):
    assert list(read(text.replace("\n", "\n\n"))["stack"]) == list(read(text)["stack"])


def test_a_goroutine_states_its_wait_and_its_mutex(read):
    main, waiter = read(examples.GOROUTINES).itertuples()
    assert (main.runtime, main.activity, main.waited_s) == ("go", "queue", 420)
    assert (waiter.activity, waiter.waiting_on) == ("lock", "0xc000012340")
    assert waiter.stack[0] == "shop/cart.(*Cart).Add (/srv/shop/cart/cart.go:12)"


def test_a_profile_of_goroutines_has_a_row_for_each(read):
    table = read(PROFILE * 2)
    assert list(table["snapshot"]) == [1] * 4 + [2] * 4
    assert list(table["activity"][:4]) == ["sleep"] * 3 + ["queue"]


def test_a_profile_that_lists_fewer_than_its_total_is_cut_short(read):
    with pytest.warns(pm.EvidenceWarning, match="cut short"):
        assert len(read(PROFILE.partition("\n\n")[0])) == 3


def test_only_a_panic_that_ended_the_process_is_taken_from_a_log(folder):
    survived = f"2026-03-04 09:15:09 http: panic serving 10.0.0.1:5: nil map\n{RUNNING}"
    text = in_a_log(f"{survived}panic: out of range\n\n{RUNNING}")
    assert list(pm.load(folder({"shop.log": text})).threads["failure"]) == ["panic: out of range"]


@pytest.mark.parametrize("top", [f"panic: out of range\n\n{RUNNING}", examples.GOROUTINES])
def test_a_log_that_opens_with_goroutines_keeps_its_events(top, folder):
    text = top + writing.log([(second, "INFO", "serving") for second in range(9)])
    evidence = pm.load(folder({"shop.log": text}))
    assert len(evidence.logs) == 9 and set(evidence.threads["service"]) == {"shop"}


@pytest.mark.parametrize(
    ("state", "frame", "activity"),
    [
        ("GC worker (idle)", "runtime.gcBgMarkWorker", "idle"),
        ("sync.Mutex.Lock", "sync.runtime_SemacquireMutex", "lock"),
        ("IO wait", "internal/poll.runtime_pollWait", "queue"),
    ],
)
def test_a_goroutine_that_is_parked_is_not_running(state, frame, activity, read):
    table = read(f"goroutine 3 [{state}]:\n{frame}()\n\t/usr/lib/go/src/runtime/a.go:7 +0x1\n")
    assert list(table["activity"]) == [activity]


def test_a_signal_catches_several_goroutines_running(read):
    table = read(f"SIGQUIT: quit\n\n{examples.GOROUTINES}\n{RUNNING}")
    assert list(table["snapshot"]) == [1] * 3 and table["failure"].isna().all()


def test_workers_share_a_snapshot_until_one_comes_again(read):
    both = examples.PYSPY + examples.PYSPY.replace("41", "51").replace("42", "52")
    table = read("$ py-spy dump -p 41\n" + both * 2).drop_duplicates(["snapshot", "process"])
    assert table[["snapshot", "process"]].to_numpy().tolist() == [
        [1, "41"],
        [1, "51"],
        [2, "41"],
        [2, "51"],
    ]


def test_local_variables_are_no_frames(read):
    local = "        Locals:\n            cart: (1, 2)\n"
    text = examples.PYSPY.replace("    <module>", f"{local}    <module>")
    assert list(read(text)["stack"]) == list(read(examples.PYSPY)["stack"])


def test_native_frames_do_not_hide_that_a_worker_is_idle():
    native = ("acquire_timed (libpython3.11.so.1.0)", "0xffffae78e834 (libc.so.6)")
    stack = ("_worker (concurrent/futures/thread.py:81)", *native)
    assert runtimes.activity("python", "idle", stack) == "idle"
    assert runtimes.activity("python", "idle", ("pay (shop.py:3)", *native)) == "lock"


def test_lists_that_were_appended_to_one_file_are_all_read(read):
    lists = (json.dumps([examples.PYSPY_THREAD | {"pid": pid}]) for pid in (41, 51))
    assert list(read("\n".join(lists))["process"]) == ["41", "51"]


def test_a_fatal_error_is_the_current_threads(folder):
    table = pm.load(folder({"shop.log": in_a_log(examples.FAULTHANDLER)})).threads
    assert list(table["failure"].fillna("")) == ["", "Fatal Python error: Segmentation fault"]


def test_a_php_function_is_in_the_file_that_the_line_above_names(read):
    assert read(examples.SLOW_LOG)["stack"][0] == (
        "{main} (/srv/shop/index.php:7)",
        "fetch (/srv/shop/src/Rates.php:42)",
        "curl_exec",
    )


def test_a_ruby_method_in_c_is_not_ours_for_being_called_from_our_file(read):
    (thread,) = read(examples.SIDEKIQ).itertuples()
    assert (thread.stack[-1], thread.activity) == ("sleep", "sleep")


def test_a_jvm_crash_has_its_native_frames_beneath_its_java_ones(read):
    (thread,) = read(examples.HS_ERR).itertuples()
    assert thread.stack == ("shop.Pages.photo", "shop.Images.scale", "scale (libthumb.so)")
    assert (thread.thread, thread.failure, thread.time.minute) == ("web-1", "SIGSEGV", 15)


def test_an_idle_event_loop_is_no_cpu_time(write):
    table = pm.read_stacks(write(examples.cpuprofile()))
    assert dict(zip(table["leaf"].map(symbols.short), table["weight"], strict=True)) == {
        "cart.pay": 40,
        "cart.pay.(anonymous)": 80,
    }


def test_tracemalloc_listed_twice_does_not_add_up(write):
    with pytest.warns(pm.EvidenceWarning, match="more than once"):
        assert pm.read_stacks(write(examples.TRACEMALLOC * 2))["weight"].max() == 1016 * 1024


@pytest.mark.parametrize(
    ("frame", "origin", "short"),
    [
        ("main.(*Server).account (/srv/main.go:80)", "application", "Server.account"),
        ("shop/internal/store.Open", "application", "store.Open"),
        ("store.Open (/srv/store/db.go:3)", "application", "Open"),
        ("main.Cart.Total", "application", "Cart.Total"),
        (
            "example.com/q.(*Q[...]).Pop (/go/pkg/mod/example.com/q@v1.2.0/q.go:3)",
            "library",
            "Q.Pop",
        ),
        ("github.com/jackc/pgx/v5.(*Conn).Query", "library", "Conn.Query"),
        ("database/sql.(*DB).conn", "runtime", "DB.conn"),
        ("pay (/srv/shop/cart.js:4:21)", "application", "cart.pay"),
        ("next (/srv/node_modules/express/lib/route.js:4:21)", "library", "route.next"),
        ("listOnTimeout (node:internal/timers:581:17)", "runtime", "timers.listOnTimeout"),
        ("send (/srv/shop/vendor/guzzle/Client.php:4)", "library", "Client.send"),
        ("read (/usr/lib/ruby/3.1.0/net/protocol.rb:4)", "runtime", "protocol.read"),
    ],
)
def test_whose_code_a_frame_is_and_its_short_name(frame, origin, short):
    assert (symbols.origin(frame), symbols.short(frame)) == (origin, short)


def test_two_releases_in_folders_of_their_own_are_the_same_code():
    frames = (f"pay (/srv/releases/{name}/cart.js:4:2)" for name in ("shop-1.0.0", "20260304"))
    assert len(set(map(symbols.canonical, frames))) == 1


def test_a_log_with_the_dumps_of_two_runtimes_gives_both(write):
    log, jvm = writing.log([(0, "INFO", "up")] * 30), writing.dump(writing.thread("main"))
    threads = pm.read_thread_dump(write(log + jvm + log + examples.GOROUTINES))
    assert set(threads["runtime"]) == {"go", "jvm"}
