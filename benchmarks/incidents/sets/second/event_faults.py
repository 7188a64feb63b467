"""Faults that one event sets off."""

import time

from ...harness.case import fault
from ...harness.cpython import py_spy
from ...harness.host import rotate
from ...harness.load import traffic
from ...harness.recording import Recording
from ...harness.service import Service
from ...harness.window import Job, Window, after


def _once(service: Service, path: str, delay_s: float) -> Job:
    # A window of one tick holds one request.
    def job(window: Window) -> None:
        traffic(service, path, 1)(Window(window.folder, time.monotonic() + 1))

    return after(delay_s, job)


@fault(
    "Migration 0042_loan_dates renamed a column that renewals still read.",
    culprit=["0042", "loan_dates", "no such column"],
    decoys=["MARC record", "0041_branch_index", "shelf_order"],
)
def lending(rec: Recording) -> None:
    """Record a harmful migration that follows a harmless one, in logs alone."""
    layout = "%(asctime)s [%(process)d] [%(levelname)s] %(name)s | %(message)s"
    app = rec.python("lending.py", layout=layout, log_file="circulation.log")
    migrations = (_once(app, "/admin/migrate", delay_s) for delay_s in (2.5, 7))
    rec.observe("", 11, traffic(app, "/search", 33), traffic(app, "/renew", 8), *migrations)


@fault(
    "The formulary's data licence expired; dispensary and counter fail after it, and more loudly.",
    culprit=["formulary", "licence has expired", "[/_]interactions"],
    decoys=["Safety check unavailable", "fax bounced", "ATC code"],
)
def pharmacy(rec: Recording) -> None:
    """Record three services in two languages, of which the last in the chain fails first."""
    register = rec.python("formulary.py", source="formulary", layout="syslog")
    to_register = f"{register.port}/interactions"
    middle = rec.java("Dispensary.java", source="dispensary", layout="log4j", next=to_register)
    to_middle = f"{middle.port}/prescription"
    counter = rec.java("Dispensary.java", source="counter", layout="json", next=to_middle)
    rec.observe("incident", 10, traffic(counter, "/prescription", 13))


@fault(
    "One order in another encoding fails in _decode_order and is retried for ever, so lag grows.",
    culprit=["Seeking back", "decode_order", "_consume", "can't decode", "/edi"],
    decoys=["VAT number", "sign_receipt"],
)
def fulfilment(rec: Recording) -> None:
    """Record a poison message, while every request succeeds."""
    app = rec.python("fulfilment.py", layout="json", log_file="orders.json")
    rec.observe("baseline", 5, traffic(app, "/order", 19), py_spy(app, name="orders.folded"))
    load = traffic(app, "/order", 27), _once(app, "/edi", 2.5)
    rec.observe("incident", 8, *load, py_spy(app, name="orders.folded"))
    rotate(rec.folder / "incident" / "orders.json", 3)
