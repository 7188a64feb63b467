"""Faults in which requests wait."""

import socket
from contextlib import suppress

from ...harness.case import fault
from ...harness.jvm import thread_dumps
from ...harness.load import traffic
from ...harness.recording import GC_LOG, Recording
from ...harness.service import HOST
from ...harness.window import Window, after
from .layouts import DROPWIZARD, PIPES, SPRING, TOMCAT


@fault(
    "RideCredits.topUp waits for the card terminal under the write lock that every ride needs.",
    culprit=[r"RideCredits\.(topUp|guard)", r"RideCredits\b(?!\.)", "CardTerminal"],
    decoys=["SnowReport", "Pass photo", "Gusts"],
)
def skilifts(rec: Recording) -> None:
    """Record contention on a read-write lock."""
    app = rec.java("SkiLifts.java", layout=SPRING)
    load = traffic(app, "/ride", 34), traffic(app, "/topup", 0.4)
    rec.observe("baseline", 5, *load, thread_dumps(app, 2))
    load = traffic(app, "/ride", 28), traffic(app, "/topup", 5.5)
    rec.observe("incident", 7, *load, thread_dumps(app, 4))


@fault(
    "RunPlan.move and FeedingChart.revise take a monitor and a lock in opposite orders.",
    culprit=["RunPlan", "FeedingChart"],
    decoys=["WalkRota", "Microchip", "Vaccination"],
)
def kennels(rec: Recording) -> None:
    """Record a deadlock between a monitor and a ReentrantLock."""
    app = rec.java("Kennels.java", layout="jul", access_log=True)
    load = traffic(app, "/walks", 23), traffic(app, "/move", 5), after(3, traffic(app, "/diet", 3))
    rec.observe("", 8, *load, thread_dumps(app, 3, "stack_{}.log"))


@fault(
    "DiplomaIssuer.issue keeps its connection while SealDevice.stamp takes seconds.",
    culprit=["DiplomaIssuer", "SealDevice", "/diploma"],
    decoys=["ClashFinder", "office hours", "beyond its seats"],
)
def registrar(rec: Recording) -> None:
    """Record a connection pool that slow holders exhaust."""
    app = rec.java("Registrar.java", layout=TOMCAT, log_file="catalina.out")
    load = traffic(app, "/timetable", 26), after(2, traffic(app, "/diploma", 3.5, timeout_s=4))
    rec.observe("", 9, *load, after(3, thread_dumps(app, 3)))


@fault(
    "The credit bureau stopped answering, and CreditBureauClient.score waits with no timeout "
    "until it has taken every worker.",
    culprit=["CreditBureauClient"],
    decoys=["CommuteTimes", "Floor plan", "Energy certificate"],
)
def lettings(rec: Recording) -> None:
    """Record workers that are stuck on a dependency of which there is no evidence."""
    with socket.create_server((HOST, 0), backlog=64) as bureau:
        bureau.settimeout(0.1)

        def answer(window: Window) -> None:
            while window.remaining_s:
                with suppress(TimeoutError), bureau.accept()[0] as caller:
                    caller.sendall(caller.recv(1))

        port = bureau.getsockname()[1]
        app = rec.java("Lettings.java", layout=DROPWIZARD, access_log=True, bureau=port)
        load = traffic(app, "/search", 30), traffic(app, "/apply", 3)
        rec.observe("baseline", 5, *load, answer, thread_dumps(app, 1))
        load = traffic(app, "/search", 22), traffic(app, "/apply", 4)
        rec.observe("incident", 7, *load, thread_dumps(app, 3))


@fault(
    "The recurring stocktake holds the shelves' monitor, and every order waits until it ends.",
    culprit=["(?i)stocktake", "Shelves"],
    decoys=["Oven temperature", "OvenProbe", "Allergen note", "Delivery bicycle"],
)
def bakery(rec: Recording) -> None:
    """Record a job that stalls requests, beside one that does not and a quiet GC log."""
    app = rec.java("Bakery.java", "-Xmx64m", GC_LOG, layout=PIPES)
    rec.observe("", 12, traffic(app, "/order", 31))
