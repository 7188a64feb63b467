"""Runs in which nothing is wrong, though something stands out."""

from ...harness.case import healthy
from ...harness.cpython import cprofile, py_spy
from ...harness.host import metrics
from ...harness.jvm import flight_recording, histograms, thread_dumps
from ...harness.load import traffic
from ...harness.recording import GC_LOG, Recording
from ...harness.window import after
from .layouts import CELERY, DROPWIZARD, GUNICORN, SPRING, TOMCAT


@healthy("a bounded cache fills and then keeps its size.", decoys=["SkyPatches", r"\bStar\b"])
def planetarium(rec: Recording) -> None:
    """Record a warming cache."""
    app = rec.java("Planetarium.java", "-Xmx160m", "-XX:+UseG1GC", GC_LOG, layout=DROPWIZARD)
    rec.observe("", 11, traffic(app, "/sky", 32), histograms(app, 6), metrics(app))


@healthy("more players long-poll, and most workers are idle.", decoys=["QuestionBoard", "bell"])
def pubquiz(rec: Recording) -> None:
    """Record long polls and an idle pool."""
    app = rec.java("PubQuiz.java", layout=TOMCAT)
    load = traffic(app, "/answer", 18), traffic(app, "/poll", 9, timeout_s=4)
    rec.observe("baseline", 5, *load, thread_dumps(app, 2))
    load = traffic(app, "/answer", 27), traffic(app, "/poll", 20, timeout_s=4)
    rec.observe("incident", 7, *load, thread_dumps(app, 4))


@healthy("the mix of requests changes, at the same cost.", decoys=["MountColours", "Glass size"])
def framers(rec: Recording) -> None:
    """Record another mix of traffic."""
    app = rec.java("Framers.java", "-Xmx96m", GC_LOG, layout=SPRING)
    load = traffic(app, "/estimate", 34), traffic(app, "/mount", 6)
    rec.observe("baseline", 5, *load, flight_recording(app))
    load = traffic(app, "/estimate", 11), traffic(app, "/mount", 40)
    rec.observe("incident", 7, *load, flight_recording(app))


@healthy("traffic nearly trebles, and is served as fast.", decoys=["fitting_words", "enumeration"])
def crosswords(rec: Recording) -> None:
    """Record more traffic."""
    app = rec.python("crosswords.py", layout="logfmt")
    rec.observe("baseline", 7, traffic(app, "/hint", 15), py_spy(app), metrics(app))
    rec.observe("incident", 5, traffic(app, "/hint", 42), py_spy(app), metrics(app))


@healthy(
    "a recurring export and a change of settings disturb no request.",
    decoys=["Season export", "weight_unit", "timed out"],
)
def beehives(rec: Recording) -> None:
    """Record a harmless job and a harmless reload on one of two hosts, with logs only."""
    north = rec.python("beehives.py", source="north", layout=GUNICORN, weight_unit="kg")
    south = rec.python("beehives.py", source="south", layout="syslog", weight_unit="kg")
    change = after(5, lambda _: north.reload(weight_unit="lb"))
    rec.observe("", 11, traffic(north, "/weigh", 26), traffic(south, "/weigh", 14), change)


@healthy("a new release makes as many small calls as the last.", decoys=["_stitch", "discontinued"])
def knitting(rec: Recording) -> None:
    """Record a harmless deploy."""
    app = rec.python("knitting.py", layout=CELERY, release="2.6.0")
    rec.observe("baseline", 5, traffic(app, "/pattern", 16), cprofile(app))
    app.deploy(release="2.7.0")
    rec.observe("incident", 8, traffic(app, "/pattern", 25), cprofile(app))
