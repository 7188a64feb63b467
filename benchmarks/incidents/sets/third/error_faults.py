"""Faults that show as errors, with logs as the only evidence."""

from ...harness.case import fault
from ...harness.load import traffic
from ...harness.recording import Recording
from ...harness.window import after
from .layouts import CELERY, GUNICORN, WILDFLY


@fault(
    "A reload set courier_label to compact, and _address_label fails for every flat.",
    culprit=["courier_label", "address_label"],
    decoys=["ribbon", "season_banner", "Card message", "Peonies"],
)
def florist(rec: Recording) -> None:
    """Record a bad change of settings, with a harmless one on either side of it."""
    app = rec.python(
        "florist.py", layout=GUNICORN, courier_label="classic", ribbon="red", season_banner="off"
    )
    rec.observe(
        "baseline", 5, traffic(app, "/checkout", 24), after(2, lambda _: app.reload(ribbon="gold"))
    )
    harmful = after(3, lambda _: app.reload(courier_label="compact"))
    harmless = after(6, lambda _: app.reload(season_banner="on"))
    rec.observe("incident", 9, traffic(app, "/checkout", 33), harmful, harmless)


@fault(
    "The cloakroom's spool folder disappeared, so StubSpool.keep fails; ushers and foyer follow.",
    culprit=["(?i)cloakroom", "(?i)spool", "NoSuchFileException", r"/tag\b"],
    decoys=["Rail sensor", "Umbrella stand", "their language", "Hearing loop"],
)
def concerthall(rec: Recording) -> None:
    """Record three services, of which the first to fail logs local time with no zone."""
    cloakroom = rec.java(
        "Cloakroom.java", "-Duser.timezone=Europe/Berlin", source="cloakroom", layout=WILDFLY
    )
    behind, path = cloakroom, "/tag"
    for tier, layout in (("ushers", CELERY), ("foyer", "json")):
        link = {"next_name": behind.source, "next_port": behind.port, "next_path": path}
        behind = rec.python("venue.py", source=tier, layout=layout, tier=tier, **link)
        path = "/arrive"
    spool = cloakroom.home / "spool"
    unmount = after(6, lambda _: spool.rename(spool.with_name("detached")))
    rec.observe("", 11, traffic(behind, path, 22), unmount)
