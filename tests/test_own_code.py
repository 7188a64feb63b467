"""The entry point says whose code a profile shows."""

import pstats
import subprocess
import sys

import pytest

import postmortem as pm
from postmortem import analysis, symbols
from tests import writing


def stack(text):
    """`f@shop/cart` is a function of an installed module, and `f@/srv/a.py` of any other file."""

    def frame(word):
        function, _, module = word.partition("@")
        path = f"/opt/shop/lib/python3.12/site-packages/{module}.py"
        return f"{function} ({module if module[0] in '/<' else path}:7)" if module else word

    return ";".join(map(frame, text.split()))


def folded(*stacks):
    return writing.folded(dict.fromkeys(map(stack, stacks), 100))


SCRIPT = "<module>@/opt/shop/bin/shop"
GUNICORN = "<module>@/opt/shop/bin/gunicorn run@gunicorn/arbiter handle@gunicorn/workers/sync"
DJANGO = "inner@django/core/handlers/exception _get_response@django/core/handlers/base"
MANAGE = "execute@django/core/management/__init__ execute@django/core/management/base"
PAYING = "pay@shop/cart send@carrier/client loads@/usr/lib/python3.12/json/__init__.py"
THREAD = "_bootstrap@/usr/lib/python3.12/threading.py"
TASK = "java.lang.Thread.run org.apache.spark.executor.Executor$TaskRunner.run"


@pytest.mark.parametrize(
    "start",
    [
        f"{SCRIPT} main@shop/cli",
        f"{SCRIPT} main@click/core invoke@click/core",
        "_run_code@<runpy> <module>@shop/__main__",
        "<module>@/srv/start.py main@shop/cli",
        "main@shop/cli",
        THREAD,
        GUNICORN,
        f"{GUNICORN} __call__@some_middleware/wsgi {DJANGO}",
        f"{GUNICORN} wsgi_app@flask/app wrap@guard/checks",
        f"{GUNICORN} __call__@guard/wsgi __call__@meter/wsgi",
        f"{GUNICORN} {DJANGO} check@guard/decorators inner@meter/timing",
        f"{GUNICORN} dispatch_request@flask/app wrapper@sentry_sdk/tracing",
        f"<module>@/srv/manage.py main@/srv/manage.py {MANAGE}",
        "main@celery/__main__ workloop@billiard/pool trace_task@celery/app/trace",
        "<module>@pytest/__main__ _multicall@pluggy/_callers pytest_pyfunc_call@_pytest/python",
    ],
)
def test_installed_code_is_ours_however_it_is_started(start, write):
    assert list(analysis.charged(pm.read_stacks(write(folded(f"{start} {PAYING}")))).index) == [
        "pay (/opt/shop/lib/python3.12/site-packages/shop/cart.py)"
    ]


@pytest.mark.parametrize(
    ("stacks", "ours"),
    [
        ([f"{GUNICORN} {DJANGO} pay@/srv/cart.py send@carrier/client"], {"cart.pay"}),
        ([f"{GUNICORN} {DJANGO} render@django/template/base", GUNICORN], set()),
        (["<module>@/srv/job.py send@carrier/client"], {"job.<module>"}),
        (["work@/srv/job.py", *(f"{THREAD} {f}@carrier/client" for f in "abc")], {"job.work"}),
        ([f"{SCRIPT} {PAYING}", *(f"{THREAD} {f}@agent/flush" for f in "abc")], {"cart.pay"}),
        ([f"{GUNICORN} {PAYING}", f"{GUNICORN} ping@carrier/pool"], {"cart.pay"}),
        (
            [f"{GUNICORN} admit@guard/gate {view}" for view in (PAYING, "show@shop/pages")],
            {"cart.pay", "pages.show"},
        ),
        (
            [f"{GUNICORN} {DJANGO} pay@shop/cart {f}@carrier/client" for f in ("get", "put")],
            {"cart.pay"},
        ),
        (
            [f"{GUNICORN} wrap@shop/auth {rest}" for rest in (PAYING, "send@carrier/client")],
            {"auth.wrap", "cart.pay"},
        ),
        ([f"{SCRIPT} main@runner/cli job@/srv/a.py", f"{SCRIPT} main@runner/cli"], {"a.job"}),
        (
            [f"{SCRIPT} {MANAGE} apply@django/db/graph split@sqlparse/engine"],
            {"management.execute", "base.execute", "graph.apply"},
        ),
        (
            ["kafka.server.Apis.handle org.apache.kafka.Log.add org.slf4j.L.f"],
            {"Apis.handle", "Log.add"},
        ),
        (
            ["org.apache.spark.Master.main org.apache.spark.Rpc.ask org.apache.hadoop.Fs.open"],
            {"Master.main", "Rpc.ask"},
        ),
        ([f"{TASK} com.google.common.Cache.get"], {"Executor$TaskRunner.run"}),
        ([f"{TASK} a.Udf.call org.apache.spark.Row.get", TASK, f"{TASK} java.A.f"], {"Udf.call"}),
        (["org.apache.spark.Submit.main a.Job.main org.apache.spark.Rdd.count"], {"Job.main"}),
        (["a.App.main", "java.lang.Thread.run org.apache.kafka.Sender.run"], {"App.main"}),
        (["org.apache.catalina.Bootstrap.main org.hibernate.Session.flush"], set()),
        (["org.springframework.JarLauncher.main a.App.main org.slf4j.L.f"], {"App.main"}),
        (["java.lang.Thread.run libjava.so.Java_java_io_read"], set()),
    ],
)
def test_what_starts_or_serves_our_code_is_not_ours(stacks, ours, folder):
    case = pm.load(folder({"cpu.folded": folded(*stacks)}))
    owned = set(filter(case.code.owns, set().union(*case.stacks["stack"])))
    assert set(map(symbols.short, owned)) == ours


def test_a_named_package_is_not_the_folder_that_holds_the_libraries():
    code = symbols.Codebase(("shop",))
    assert symbols.short(code.nearest(stack(PAYING).split(";"))) == "cart.pay"


def test_a_frozen_method_is_pythons_own_and_no_java_class():
    frame = symbols.frame_in("Finder.find_spec", "<frozen importlib._bootstrap>")
    assert symbols.origin(frame) == "runtime"


def test_a_path_may_hold_brackets():
    frame = r"get (C:\Program Files (x86)\Python312\Lib\site-packages\carrier\api.py:3)"
    assert (symbols.short(frame), symbols.origin(frame)) == ("api.get", "library")


def test_a_project_is_ours_in_its_server_and_a_library_in_its_client(folder):
    sending = "org.apache.kafka.Record.write"
    files = {
        "broker/cpu.folded": folded(f"kafka.server.Apis.handle {sending}"),
        "shop/cpu.folded": folded(f"a.App.main {sending}"),
    }
    case = pm.load(folder(files))
    parts = case.only(service="broker"), case.only(service="shop")
    assert [part.code.owns(sending) for part in parts] == [True, False]


def test_every_phase_agrees_on_whose_code_it_is(folder):
    files = {"baseline/cpu.folded": folded(f"{TASK} a.Udf.call"), "cpu.folded": folded(TASK)}
    case = pm.load(folder(files))
    assert case.code == case.baseline.code == case.incident.code


def test_a_stuck_thread_is_at_the_code_of_the_project_that_was_started(write):
    frames = "org.slf4j.Log.info", "org.apache.ant.Build.step", "org.apache.ant.Main.main"
    dump = 'Full thread dump OpenJDK:\n\n"main" #1 prio=5 tid=0x1 nid=0x2 runnable\n'
    dump += "".join(f"\tat {frame}(A.java:1)\n" for frame in frames)
    stuck = analysis.stuck_threads(pm.read_thread_dump(write(f"{dump}\n{dump}")))
    assert list(stuck["at"]) == ["org.apache.ant.Build.step"]


def test_a_regression_in_installed_code_is_charged_to_it(folder):
    def profile(paying):
        stacks = {f"{GUNICORN} {PAYING}": paying, f"{GUNICORN} show@shop/pages": 900}
        return writing.folded({stack(text): weight for text, weight in stacks.items()})

    case = pm.load(folder({"baseline/cpu.folded": profile(100), "cpu.folded": profile(2000)}))
    assert any(each.title.startswith("cart.pay takes") for each in pm.diagnose(case).findings)
    assert "cart.pay" in str(pm.views.hot_code(case))


@pytest.mark.parametrize("printed", [False, True])
def test_cprofile_of_an_installed_module(printed, folder, tmp_path):
    sources = {
        "shop/__init__.py": "",
        "shop/__main__.py": "from shop import cart\ncart.pay()",
        "shop/cart.py": "import carrier\ndef pay():\n  for _ in range(300): carrier.send()",
        "carrier.py": "import time\ndef send():\n  time.sleep(0.001)",
    }
    root = folder({f"site-packages/{name}": text for name, text in sources.items()})
    dump = tmp_path / "run.prof"
    command = [sys.executable, "-B", "-m", "cProfile", "-o", dump, "-m", "shop"]
    subprocess.run(command, cwd=root / "site-packages", check=True)
    if printed:
        with (tmp_path / "run.txt").open("w") as out:
            pstats.Stats(str(dump), stream=out).print_stats().print_callers()
    top = analysis.charges(pm.read_cprofile(out.name if printed else dump)).iloc[0]
    assert (symbols.short(top["caller"]), top["backend"]) == ("cart.pay", "carrier")
