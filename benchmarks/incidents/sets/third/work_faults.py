"""Faults in which a service does, or keeps, too much."""

from ...harness.case import fault
from ...harness.cpython import cprofile, py_spy
from ...harness.host import memory_limit, metrics
from ...harness.jvm import collapsed_stacks, flight_recording, histograms, thread_dumps
from ...harness.load import traffic
from ...harness.recording import GC_LOG, Recording
from .layouts import CELERY, LOGURU, PIPES, SPRING, WILDFLY


@fault(
    "Release 6.1.0 made GateKeys.forGate derive its key for every pass instead of keeping it.",
    culprit=["GateKeys", "PassVerifier"],
    decoys=["CrowdModel", "scanned twice", "dirty lens"],
)
def turnstiles(rec: Recording) -> None:
    """Record a CPU regression whose samples end in the JDK's cryptography."""
    app = rec.java("Turnstiles.java", layout=WILDFLY, log_file="server.log", release="6.0.7")
    rec.observe("baseline", 5, traffic(app, "/admit", 32), collapsed_stacks(app, "cpu"))
    app.deploy(release="6.1.0")
    rec.observe("incident", 7, traffic(app, "/admit", 21), collapsed_stacks(app, "cpu"))


@fault(
    "Pedigree.shared_blood recurses without remembering, which is exponential on deep trees.",
    culprit=["shared_blood", "Pedigree", "kinship"],
    decoys=["phonetic_keys", "Parish register", "Baptism"],
)
def genealogy(rec: Recording) -> None:
    """Record a pathological hot path, with no baseline."""
    app = rec.python("genealogy.py", layout=LOGURU)
    load = traffic(app, "/surnames", 24), traffic(app, "/kinship", 9)
    rec.observe("", 8, *load, py_spy(app, "--gil", name="profile.folded"))


@fault(
    "Release 4.4.0 made _tray_labels call _shelf_life, which reads a file, for every packet.",
    culprit=["tray_labels", "shelf_life", "read_species"],
    decoys=["germination_spread", "collecting permit", "Freezer door"],
)
def seedbank(rec: Recording) -> None:
    """Record many small calls."""
    app = rec.python("seedbank.py", layout=CELERY, release="4.3.2")
    rec.observe("baseline", 5, traffic(app, "/tray", 19), cprofile(app, "trays.pstats"))
    app.deploy(release="4.4.0")
    rec.observe("incident", 7, traffic(app, "/tray", 13), cprofile(app, "trays.pstats"))


@fault(
    "CardRef has no equals, so WalletDirectory.byCard gains a list of Stamps with every request.",
    culprit=["CardRef", "WalletDirectory", "byCard", r"\bStamp\b"],
    decoys=[r"\bBranch\b", "BRANCHES", "telemetry is stale", "Coin box"],
)
def laundrette(rec: Recording) -> None:
    """Record a leak that only histograms and the GC log show."""
    app = rec.java("Laundrette.java", "-Xmx80m", "-XX:+UseParallelGC", GC_LOG, layout=PIPES)
    load = traffic(app, "/nearby", 22), traffic(app, "/points", 33)
    rec.observe("", 10, *load, histograms(app, 5, "classes_{}.out"))


@fault(
    "Captures pile up in SpeciesTagger.inbox, which has no bound, until the process is killed.",
    culprit=["SpeciesTagger", r"\bCapture\b", "awaiting tags"],
    decoys=["Exposure", "no GPS fix", "Battery of camera"],
)
def trailcams(rec: Recording) -> None:
    """Record an unbounded queue that ends in out-of-memory kills and restarts."""
    app = rec.java("TrailCameras.java", "-Xms400m", "-Xmn16m", "-XX:+UseSerialGC", layout=SPRING)
    # The histograms come first, because a kill in the middle of one would fail it.
    rec.observe("", 5, traffic(app, "/upload", 38), histograms(app, 4))
    rec.observe("", 11, traffic(app, "/upload", 50), memory_limit(app, 185), metrics(app))


@fault(
    "Release 1.9.0 made ManifestWriter.write copy the whole text for each row that it adds.",
    culprit=["ManifestWriter"],
    decoys=["DegreeDays", "Soil probe", "Frost notice"],
)
def orchard(rec: Recording) -> None:
    """Record allocation pressure."""
    flags = "-Xmx64m", "-XX:+UseSerialGC", GC_LOG
    app = rec.java("Orchard.java", *flags, layout="json", release="1.8.5")
    load = traffic(app, "/manifest", 26), traffic(app, "/ripeness", 20)
    rec.observe("baseline", 5, *load, flight_recording(app))
    app.deploy(release="1.9.0")
    load = traffic(app, "/manifest", 22), traffic(app, "/ripeness", 27)
    rec.observe("incident", 6, *load, flight_recording(app))


@fault(
    "HoldExpiry.arm starts a scheduler for every hold and never shuts it down.",
    culprit=["HoldExpiry", "hold-expiry"],
    decoys=["Geofence", "reactor-http", "outside every zone", "tipped over"],
)
def scooters(rec: Recording) -> None:
    """Record thread growth."""
    app = rec.java("Scooters.java", layout="logfmt")
    load = traffic(app, "/map", 20), traffic(app, "/hold", 27)
    rec.observe("", 9, *load, thread_dumps(app, 4, "threads.{}.tdump"), metrics(app))
