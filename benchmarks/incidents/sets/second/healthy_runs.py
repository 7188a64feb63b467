"""Runs with no fault, each with a trap for a hasty reader."""

from ...harness.case import healthy
from ...harness.cpython import cprofile, py_spy
from ...harness.host import metrics, top
from ...harness.jvm import collapsed_stacks, flight_recording, heap_dump, histograms, thread_dumps
from ...harness.load import traffic
from ...harness.recording import GC_LOG, Recording
from ...harness.window import after


@healthy(
    "page views pile up between shipments and are then freed, and young collections are brief.",
    decoys=["PageView", "SegmentBuffer", "AgentParser", "Beacon truncated", "Shipped a segment"],
)
def clicks(rec: Recording) -> None:
    """Record a sawtooth heap and brisk allocation, with no baseline."""
    app = rec.java("Clickstream.java", "-Xmx128m", "-XX:+UseG1GC", GC_LOG, layout="logback")
    captures = histograms(app, 6, "jmap-{}.txt"), flight_recording(app, "ingest.jfr")
    rec.observe("", 11, traffic(app, "/beacon", 24), *captures)


@healthy(
    "the pool fills to its cap, and more threads wait on the supplier only because traffic rose.",
    decoys=["job-runner", "PaperSupplier", "Spooler", "awaitOperator", "Halftone", "Font not"],
)
def printing(rec: Recording) -> None:
    """Record a growing pool, a monitor that nobody wants and a thread that is always runnable."""
    layout = "%1$tb %1$td %1$tT.%1$tL %2$s {%3$s} %5$s: %6$s"
    app = rec.java("PrintShop.java", layout=layout, log_file="press.log")
    rec.observe("baseline", 5, traffic(app, "/proof", 11), thread_dumps(app, 2))
    rec.observe("incident", 7, traffic(app, "/proof", 28), thread_dumps(app, 4), top(app))


@healthy(
    "key stretching takes nearly all the CPU by design, and the session table is bounded.",
    decoys=["KeyStretcher", "SessionTable", r"\bSession\b", "Second factor"],
)
def vault(rec: Recording) -> None:
    """Record one dominant function and one dominant map, the same in both phases."""
    app = rec.java("Vault.java", "-Xmx96m", layout="log4j", access_log=True)
    rec.observe("baseline", 5, traffic(app, "/unlock", 16), collapsed_stacks(app, "cpu"))
    captures = collapsed_stacks(app, "cpu"), histograms(app, 3), heap_dump(app), metrics(app)
    rec.observe("incident", 7, traffic(app, "/unlock", 12), *captures)


@healthy(
    "release 2.0 renamed the costly function, and a request costs what it did before.",
    decoys=["MenuSolver", r"\bsolve\b", "balance_menu", "Allergen list", "Release 2.0"],
)
def recipes(rec: Recording) -> None:
    """Record a refactoring that a diff of profiles shows as new hot code."""
    app = rec.python("recipes.py", layout="syslog", log_file="kitchen.log", release="1.9")
    rec.observe("baseline", 5, traffic(app, "/plan", 10), cprofile(app))
    app.deploy(release="2.0")
    rec.observe("incident", 8, traffic(app, "/plan", 14), cprofile(app))


@healthy(
    "a scanner's probes are ignored, the sweep delays nobody and failures keep their usual share.",
    decoys=["Ignored probe", "wp-login", "Expiry sweep", "no zone", "/permit", "Applied new"],
)
def parking(rec: Recording) -> None:
    """Record a burst of new warnings after a reload, on one pod of two, in logs alone."""
    layout = "%(asctime)s %(levelname)s [%(name)s] [%(filename)s:%(lineno)d] %(message)s"
    pods = [rec.python("parking.py", source=pod, layout=layout) for pod in ("web-0", "web-1")]
    rec.observe("baseline", 6, *(traffic(pod, "/permit", 22) for pod in pods))
    reload = after(3, lambda _: pods[1].reload(support_hours="8-18"))
    probes = after(5, traffic(pods[1], "/wp-login.php", 20))
    rec.observe("incident", 8, *(traffic(pod, "/permit", 31) for pod in pods), reload, probes)


@healthy(
    "a tenth of gauge readings fail, as they always do, and retries hide that from users.",
    decoys=["Tide lookup", "tide_height", "read_gauge", "modem of gauge", "keel_clearance"],
)
def marina(rec: Recording) -> None:
    """Record a dependency that always fails a little, with wall-clock profiles."""
    tides = rec.python("tides.py", source="tides", layout="logfmt")
    app = rec.python("marina.py", source="marina", layout="python", tides=tides.port)
    for phase, seconds, rate in ("baseline", 6, 27), ("incident", 9, 20):
        captures = py_spy(app, "--idle", name="wall.txt"), metrics(app)
        rec.observe(phase, seconds, traffic(app, "/berth", rate), *captures)
