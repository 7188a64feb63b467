"""Runs with no fault, each with something that looks like one."""

from ...harness.case import healthy
from ...harness.cpython import py_spy
from ...harness.host import metrics, rotate, top
from ...harness.jvm import flight_recording, histograms, thread_dumps
from ...harness.load import traffic
from ...harness.recording import GC_LOG, Recording
from ...harness.window import after


@healthy(
    "the gazetteer is most of the live heap, but it does not grow.",
    decoys=["Gazetteer", r"\bPlace\b", "AddressMatcher", "Postcode not recognised"],
)
def addresses(rec: Recording) -> None:
    """Record a large, stable cache, with no baseline."""
    app = rec.java("Geocoder.java", "-Xms384m", "-Xmx384m", "-XX:+UseG1GC", GC_LOG, layout="log4j")
    rec.observe("", 9, traffic(app, "/lookup", 30), histograms(app))


@healthy(
    "the bundle cache fills after a start and then stays level.",
    decoys=["BundleCache", r"\bPhrase\b", "Cache miss", "FuzzyLookup", "No plural rule"],
)
def translations(rec: Recording) -> None:
    """Record a cache that is warming up."""
    app = rec.java("Translations.java", "-Xmx192m", "-XX:+UseG1GC", GC_LOG, layout="logback")
    rec.observe("incident", 12, traffic(app, "/phrase", 35), histograms(app, 6), metrics(app))


@healthy(
    "the waiting threads are idle pools and long polls, which last two seconds by design.",
    decoys=[r"\bRoom\b", "/poll", "attachment-", "EmojiShortcodes", "Read receipt"],
)
def chat(rec: Recording) -> None:
    """Record idle pools and long polls."""
    app = rec.java("ChatGateway.java", layout="json")
    for phase, seconds, rate in ("baseline", 5, 10), ("incident", 7, 16):
        load = traffic(app, "/poll", rate, timeout_s=5), traffic(app, "/say", rate)
        rec.observe(phase, seconds, *load, thread_dumps(app), top(app))


@healthy(
    "traffic doubled, and each request costs what it did before.",
    decoys=["interpolate_grid", "read_station", "no humidity"],
)
def forecast(rec: Recording) -> None:
    """Record twice the traffic."""
    app = rec.python("forecast.py", layout="python", access_log=True)
    rec.observe("baseline", 6, traffic(app, "/outlook", 20), py_spy(app), metrics(app))
    rec.observe("incident", 9, traffic(app, "/outlook", 40), py_spy(app), metrics(app))


@healthy(
    "release 3.8.3 was deployed and behaves as 3.8.2 did.",
    decoys=["RouteRanker", "LaneFilter", "Fuel surcharge", "Started version"],
)
def freight(rec: Recording) -> None:
    """Record a harmless deploy."""
    app = rec.java("QuoteService.java", "-Xmx128m", GC_LOG, layout="jul", release="3.8.2")
    rec.observe("baseline", 7, traffic(app, "/quote", 30), flight_recording(app))
    app.deploy(release="3.8.3")
    rec.observe("incident", 6, traffic(app, "/quote", 42), flight_recording(app))


@healthy(
    "the settings were reloaded, and errors go on at their usual share of requests.",
    decoys=["Applied new settings", "clock_skew_s", "Wrong password", "legacy cipher"],
)
def accounts(rec: Recording) -> None:
    """Record a harmless reload, in logs alone."""
    layout = "[%(asctime)s] <%(levelname).1s> %(name)s :: %(message)s"
    app = rec.python("signin.py", layout=layout, clock_skew_s=30)
    rec.observe("baseline", 5, traffic(app, "/login", 35))
    reload = after(4, lambda _: app.reload(clock_skew_s=20))
    rec.observe("incident", 9, traffic(app, "/login", 50), reload)
    rotate(rec.folder / "incident" / "app.log", 3)
