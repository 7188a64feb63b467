"""Faults of locks, pools and threads."""

from ...harness.case import fault
from ...harness.host import metrics
from ...harness.jvm import thread_dumps
from ...harness.load import traffic
from ...harness.recording import Recording
from ...harness.window import after


@fault(
    "AuditJournal.append holds its lock while it replicates, so at peak every charge queues on it.",
    culprit=["AuditJournal"],
    decoys=["FraudScore", "settlement-", "Card declined"],
)
def payments(rec: Recording) -> None:
    """Record a convoy on a lock that is not a monitor, on one pod of two."""
    layout = "%1$td.%1$tm.%1$tY %1$tT.%1$tL | %2$s | %3$s | %5$s | %6$s"
    pods = [rec.java("PaymentApi.java", source=pod, layout=layout) for pod in ("pod-a", "pod-b")]
    quiet, busy = pods
    rec.observe("baseline", 5, *(traffic(pod, "/charge", 10) for pod in pods))
    load = traffic(quiet, "/charge", 12), traffic(busy, "/charge", 45)
    rec.observe("incident", 7, *load, *(after(1, thread_dumps(pod)) for pod in pods))


@fault(
    "BinLedger.reserve and PickList.cancel take each other's monitors in opposite orders.",
    culprit=["BinLedger", "PickList"],
    decoys=["WalkPlanner", "Label printer"],
)
def warehouse(rec: Recording) -> None:
    """Record a deadlock, with no baseline."""
    app = rec.java("Warehouse.java", layout="jul", log_file="catalina.out", access_log=True)
    load = traffic(app, "/reserve", 30), after(4, traffic(app, "/cancel", 7))
    rec.observe("", 9, *load, after(5, thread_dumps(app, 2, "threads.{}.tdump")))


@fault(
    "CalendarExport keeps a connection while it sends its pages, so a few exports empty the pool.",
    culprit=["CalendarExport", "Exporting calendar"],
    decoys=["RateCalculator", "RoomRepository", "Currency not supported"],
)
def bookings(rec: Recording) -> None:
    """Record an exhausted pool, whose victims log all the errors."""
    app = rec.java("Bookings.java", layout="logback", log_file="bookings.log")
    rec.observe("baseline", 5, traffic(app, "/rooms", 35), thread_dumps(app, 1), metrics(app))
    load = traffic(app, "/rooms", 26), after(1, traffic(app, "/calendar", 2, timeout_s=1))
    rec.observe("incident", 9, *load, after(3, thread_dumps(app)), metrics(app))


@fault(
    "DeferredDelivery.schedule makes an executor for every event and never shuts it down.",
    culprit=["DeferredDelivery", "deferred-delivery"],
    decoys=["outbound-io", "PayloadSigner", "410 Gone"],
)
def webhooks(rec: Recording) -> None:
    """Record a thread leak beside a large pool that does not grow."""
    app = rec.java("WebhookRelay.java", layout="log4j")
    load = traffic(app, "/send", 20), traffic(app, "/schedule", 25)
    rec.observe("incident", 9, *load, thread_dumps(app, 4, "dump_{}.txt"), metrics(app))
