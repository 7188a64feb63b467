"""Faults in which requests wait: for a lock, a pool or a job."""

from ...harness.case import fault
from ...harness.host import metrics, top
from ...harness.jvm import thread_dumps
from ...harness.load import traffic
from ...harness.recording import GC_LOG, Recording
from ...harness.window import after


@fault(
    "ServiceCredentials.bearer renews its token on every call, inside its monitor.",
    culprit=["ServiceCredentials", "IdentityClient"],
    decoys=["PremiumModel", "letter-writer", "Broker code"],
)
def policies(rec: Recording) -> None:
    """Record a convoy on a monitor beside a larger idle pool, with no baseline."""
    layout = "%1$td-%1$tb-%1$tY %1$tT.%1$tL %2$s [%3$s] %4$s %6$s"
    app = rec.java("PolicyPortal.java", layout=layout, log_file="portal.log")
    dumps = after(2, thread_dumps(app, 3, "portal-{}.jstack"))
    rec.observe("", 8, traffic(app, "/policy", 23), dumps, top(app))


@fault(
    "Escrow.settle holds its monitor and wants BidBook's lock; BidBook.place does the reverse.",
    culprit=["Escrow", "BidBook"],
    decoys=["Valuation", "Provenance scan"],
)
def auctions(rec: Recording) -> None:
    """Record a deadlock of a timer and a request, which also makes the thread count climb."""
    app = rec.java("AuctionHouse.java", layout="logfmt", access_log=True)
    rec.observe("baseline", 5, traffic(app, "/bid", 14), traffic(app, "/lot", 12), metrics(app))
    load = traffic(app, "/bid", 20, timeout_s=1), traffic(app, "/lot", 16)
    rec.observe("incident", 8, *load, after(3, thread_dumps(app, 2, "stack.{}")), metrics(app))


@fault(
    "_merge_tickets returns early without its connection when the target is closed, which drains "
    "the pool.",
    culprit=["merge_tickets", "Merge of ticket", "target is closed", "/merge"],
    decoys=["Avatar of requester", "similar_subjects", "show_ticket"],
)
def helpdesk(rec: Recording) -> None:
    """Record leaked connections, in logs alone."""
    layout = "[%(asctime)s: %(levelname)s/%(threadName)s] %(name)s: %(message)s"
    app = rec.python("helpdesk.py", layout=layout, log_file="desk.log")
    rec.observe("baseline", 5, traffic(app, "/ticket", 30), traffic(app, "/health", 2))
    load = traffic(app, "/ticket", 22), traffic(app, "/health", 2)
    rec.observe("incident", 10, *load, after(1, traffic(app, "/merge", 1.7)))


@fault(
    "GroupItinerary.assemble runs on the pool whose tasks it waits for, so four of them starve it.",
    culprit=["GroupItinerary", "/group"],
    decoys=["Timetable", "Platform not announced"],
)
def journeys(rec: Recording) -> None:
    """Record a pool that waits for itself, which the JVM does not report as a deadlock."""
    app = rec.java("TripPlanner.java", layout="jul", log_file="trips.0.log", access_log=True)
    load = traffic(app, "/journey", 19, timeout_s=1), after(3, traffic(app, "/group", 7, 1))
    rec.observe("incident", 9, *load, after(4, thread_dumps(app, 3, "threaddump-{}.log")))


@fault(
    "Checkpointer compresses the table under the write lock, and every read waits until it ends.",
    culprit=["(?i)checkpoint"],
    decoys=["Lease renewed", "Clan tag"],
)
def rankings(rec: Recording) -> None:
    """Record recurring stalls that the GC log does not explain."""
    layout = "%1$tY/%1$tm/%1$td %1$tT.%1$tL [%2$s] (%3$s) %5$s - %6$s"
    app = rec.java("Leaderboard.java", "-Xmx64m", GC_LOG, layout=layout, access_log=True)
    rec.observe("", 12, traffic(app, "/rank", 28, timeout_s=4), metrics(app, "grafana-export.csv"))
