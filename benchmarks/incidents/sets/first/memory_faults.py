"""Faults of memory and garbage collection."""

from ...harness.case import fault
from ...harness.host import memory_limit, metrics
from ...harness.jvm import collapsed_stacks, flight_recording, heap_dump, histograms
from ...harness.load import traffic
from ...harness.recording import GC_LOG, Recording
from ...harness.window import after


@fault(
    "Resumed InboxSubscriptions stay in Topic.subscribers for ever, with their PendingNotices.",
    culprit=["InboxSubscription", "PendingNotice", r"Topic\.subscribers"],
    decoys=["MessageTemplate", "TEMPLATES", "Badge count"],
)
def notifications(rec: Recording) -> None:
    """Record a memory leak beside a large table that does not grow."""
    app = rec.java("Notifications.java", "-Xmx96m", "-XX:+UseG1GC", GC_LOG, layout="json")
    load = traffic(app, "/inbox", 25), traffic(app, "/resume", 40)
    rec.observe("", 10, *load, histograms(app, 5), heap_dump(app))


@fault(
    "Release 2.14.0 made FrameEncoder.encode allocate a 64 KB buffer for every reading.",
    culprit=["FrameEncoder"],
    decoys=["OutlierScreen", "clock is ahead", "Unknown firmware"],
)
def meters(rec: Recording) -> None:
    """Record an allocation storm."""
    flags = "-Xmx96m", "-XX:+UseParallelGC", GC_LOG
    app = rec.java("Collector.java", *flags, layout="logfmt", release="2.13.1")
    rec.observe("baseline", 5, traffic(app, "/batch", 35), collapsed_stacks(app, "cpu", "alloc"))
    app.deploy(release="2.14.0")
    rec.observe("incident", 7, traffic(app, "/batch", 45), collapsed_stacks(app, "cpu", "alloc"))


@fault(
    "SegmentReader.release calls System.gc() after every restore, which stops all requests.",
    culprit=["SegmentReader", r"System\.gc"],
    decoys=["TitleIndex", "Preview missing"],
)
def archive(rec: Recording) -> None:
    """Record explicit collections, whose caller only the JFR file names."""
    app = rec.java("ArchiveServer.java", "-Xmx256m", "-XX:+UseG1GC", GC_LOG, layout="jul")
    rec.observe("baseline", 5, traffic(app, "/find", 40))
    load = traffic(app, "/find", 30), traffic(app, "/restore", 4)
    rec.observe("incident", 8, *load, flight_recording(app))


@fault(
    "A restart cut the heap from 256 to 58 MB, barely above the unchanged live data, so full "
    "collections run several times a second.",
    culprit=["Xmx", "(?i)max(imum)? heap", "(?i)heap.{0,40}(too small|undersized)"],
    decoys=["AddressMatcher", "Postcode not recognised"],
)
def geocoder(rec: Recording) -> None:
    """Record a heap that is too small, with no leak."""
    collector = "-XX:+UseSerialGC", GC_LOG
    app = rec.java("Geocoder.java", "-Xms256m", "-Xmx256m", *collector, access_log=True)
    rec.observe("baseline", 6, traffic(app, "/lookup", 50), metrics(app))
    app.deploy(["-Xmx58m", *collector])
    rec.observe("incident", 8, traffic(app, "/lookup", 42), metrics(app), histograms(app, 3))


@fault(
    "Building a contact sheet decodes a whole album into memory, so the process is killed at its "
    "limit and restarted each time.",
    culprit=["(?i)contact.sheet", "/sheet"],
    decoys=["EXIF block", "/thumbnail"],
)
def gallery(rec: Recording) -> None:
    """Record out-of-memory kills and restarts."""
    app = rec.python("gallery.py", layout="python", access_log=True)
    load = traffic(app, "/thumbnail", 30), after(3, traffic(app, "/sheet", 0.33, timeout_s=5))
    rec.observe("", 12, *load, memory_limit(app, 200), metrics(app))
