"""Faults that use up CPU, memory, threads or descriptors."""

from ...harness.case import fault
from ...harness.cpython import cprofile
from ...harness.host import metrics, top
from ...harness.jvm import collapsed_stacks, flight_recording, heap_dump, histograms, thread_dumps
from ...harness.load import traffic
from ...harness.recording import GC_LOG, Recording


@fault(
    "Release 24.11 made ScanKey.hashCode collide, so ScanRegister.accept searches a whole bucket.",
    culprit=["ScanKey", "ScanRegister"],
    decoys=["ChutePlanner", "Barcode unreadable", "Scale not calibrated"],
)
def parcels(rec: Recording) -> None:
    """Record a CPU regression whose time is spent in the JDK's own collections."""
    layout = "%1$tFT%1$tT.%1$tL%1$tz %2$5s 1 --- [%3$15s] %4$-40s : %6$s"
    app = rec.java("SortingHub.java", layout=layout, log_file="hub.log", release="24.10")
    rec.observe("baseline", 6, traffic(app, "/trailer", 26), flight_recording(app, "hub.jfr"))
    app.deploy(release="24.11")
    load = traffic(app, "/trailer", 15)
    rec.observe("incident", 7, load, flight_recording(app, "hub.jfr"), top(app, "top-H.out"))


@fault(
    "With rates_source=file, rate_for calls _load_bands, which reads a file, for every pay line.",
    culprit=["rate_for", "load_bands", "RateTable", "rates_source"],
    decoys=["project_pension", "IBAN", r"select\.poll|selectors"],
)
def payslips(rec: Recording) -> None:
    """Record many small reads, after a restart that logs no change."""
    layout = "%(levelname)-8s %(asctime)s %(name)s:%(lineno)d %(message)s"
    app = rec.python("payslips.py", layout=layout, rates_source="memory")
    rec.observe("baseline", 7, traffic(app, "/payslip", 21), cprofile(app, "payroll.pstats"))
    app.deploy(rates_source="file")
    rec.observe("incident", 5, traffic(app, "/payslip", 15), cprofile(app, "payroll.pstats"))


@fault(
    "Release 5.3.0 tags timers by visitor, so MeterRegistry.timers gains StepTimers without end.",
    culprit=["MeterRegistry", "StepTimer", "MeterId"],
    decoys=["Assortment", r"\bArticle\b", "Wishlist"],
)
def storefront(rec: Recording) -> None:
    """Record unbounded metric labels, which stay smaller than the stable data beside them."""
    flags = "-Xmx128m", "-XX:+UseParallelGC", GC_LOG
    app = rec.java("Storefront.java", *flags, layout="logfmt", release="5.2.6")
    rec.observe("baseline", 5, traffic(app, "/browse", 42), histograms(app, 2, "classes_{}.txt"))
    app.deploy(release="5.3.0")
    captures = histograms(app, 4, "classes_{}.txt"), heap_dump(app, "shop.hprof")
    rec.observe("incident", 9, traffic(app, "/browse", 31), *captures)


@fault(
    "CsvDocument.addRow copies the whole document for each row, so downloads flood the heap.",
    culprit=["CsvDocument", "/download"],
    decoys=["InterestAccrual", "FX fixing", "Mandate has no signatory"],
)
def statements(rec: Recording) -> None:
    """Record allocation pressure from one route, with no profile of the baseline."""
    flags = "-Xmx48m", "-XX:+UseG1GC", GC_LOG
    app = rec.java("Statements.java", *flags, layout="json", log_file="statements.ndjson")
    rec.observe("baseline", 5, traffic(app, "/balance", 34), metrics(app))
    load = traffic(app, "/balance", 27), traffic(app, "/download", 5)
    rec.observe("incident", 7, *load, collapsed_stacks(app, "cpu", "alloc"), metrics(app))


@fault(
    "Release 1.19 makes a RoamingLink for every report, and each leaves a keepAlive thread behind.",
    culprit=["RoamingLink", "keepAlive"],
    decoys=["ocpp-", "LoadBalancing", "RFID tag"],
)
def chargers(rec: Recording) -> None:
    """Record growth in threads whose names say nothing."""
    layout = "[%1$tF %1$tT,%1$tL] %2$s %6$s (%4$s)"
    app = rec.java("ChargePoints.java", layout=layout, log_file="csms.log", release="1.18")
    rec.observe("baseline", 5, traffic(app, "/status", 29), thread_dumps(app, 1, "td{}.out"))
    app.deploy(release="1.19")
    rec.observe("incident", 8, traffic(app, "/status", 17), thread_dumps(app, 3, "td{}.out"))


@fault(
    "_attach_captions keeps a file open for every call, until the process has no descriptors left.",
    culprit=["attach_captions", "(?i)caption feed", "/captions", "Too many open files", "open_fds"],
    decoys=["could not be identified"],
)
def transcripts(rec: Recording) -> None:
    """Record a leak of file descriptors, in logs alone."""
    app = rec.python("transcripts.py", layout="logfmt", log_file="scribe.log")
    load = traffic(app, "/transcript", 23), traffic(app, "/captions", 9), traffic(app, "/vitals", 1)
    rec.observe("incident", 10, *load)
