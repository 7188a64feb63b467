"""Faults that burn CPU."""

from ...harness.case import fault
from ...harness.cpython import cprofile, py_spy
from ...harness.host import top
from ...harness.jvm import flight_recording, thread_dumps
from ...harness.load import traffic
from ...harness.recording import Recording


@fault(
    "Release 3.9.0 made LaneFilter.distinct search a list for every lane, which is quadratic.",
    culprit=["LaneFilter"],
    decoys=["RouteRanker", "Fuel surcharge"],
)
def quotes(rec: Recording) -> None:
    """Record a CPU regression, under less traffic than the baseline had."""
    app = rec.java("QuoteService.java", layout="logback", release="3.8.2")
    rec.observe("baseline", 6, traffic(app, "/quote", 45), flight_recording(app))
    app.deploy(release="3.9.0")
    rec.observe("incident", 8, traffic(app, "/quote", 30), flight_recording(app))


@fault(
    "The pattern in _check_byline backtracks exponentially on some reviewers' names.",
    culprit=["check_byline"],
    decoys=["sentiment", "colour profile"],
)
def reviews(rec: Recording) -> None:
    """Record regex backtracking, with no baseline."""
    app = rec.python("reviews.py", layout="python")
    rec.observe("", 10, traffic(app, "/reviews", 18), py_spy(app))


@fault(
    "AssignmentFeed.next polls an empty queue without waiting, so thread bg-2 takes a whole core.",
    culprit=["AssignmentFeed"],
    decoys=["EtaModel", "AdminPort", "Push token", "without accuracy"],
)
def dispatch(rec: Recording) -> None:
    """Record a busy spin, with no baseline and no profile."""
    app = rec.java("DispatchApp.java", layout="log4j", log_file="server.log")
    rec.observe("", 7, traffic(app, "/assign", 25), top(app), thread_dumps(app, 4))


@fault(
    "Release 8.2.0 made _staff_on_duty call _employee_name, a query, once for every shift.",
    culprit=["staff_on_duty", "employee_name"],
    decoys=["overtime_forecast", "Holiday calendar", r"select\.poll|selectors"],
)
def roster(rec: Recording) -> None:
    """Record N+1 queries."""
    app = rec.python("roster.py", layout="logfmt", release="8.1.4")
    rec.observe("baseline", 5, traffic(app, "/week", 28), cprofile(app))
    app.deploy(release="8.2.0")
    rec.observe("incident", 8, traffic(app, "/week", 18), cprofile(app))
