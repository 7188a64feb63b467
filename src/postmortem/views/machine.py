"""Whether the machine was short of anything."""

from postmortem import wording
from postmortem.analysis import host as host_analysis
from postmortem.diagnosis.rules.host import BUSY_CPU, PEGGED
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Answer, Section, View
from postmortem.views.sections import needs


@needs("processes")
def host(evidence: Evidence) -> View:
    """The host's totals beside its busiest threads, since one pegged thread hides in an average."""
    incident = evidence.incident
    busiest = host_analysis.busiest(incident.processes, incident.threads).head(6)
    chart = charts.ranked(
        "the busiest threads", busiest.set_index("name")[["cpu"]] * 100, "% of one core"
    )
    top, hosts = busiest.iloc[0], incident.hosts.dropna(subset="cpu_busy")
    sentences = []
    if len(hosts):
        busy, free = (
            hosts["cpu_busy"].median(),
            (hosts["available_bytes"] / hosts["memory_bytes"]).median(),
        )
        memory = f", with {wording.percent(free)} of its memory available" if free > 0 else ""
        sentences.append(
            f"The host is {'short of CPU' if busy >= BUSY_CPU else 'not short of CPU'}:"
            f" {wording.percent(busy)} busy{memory}."
        )
    pegged = "is pegged, at" if top["cpu"] >= PEGGED else "is the busiest, at"
    return Section(
        chart,
        Answer(
            " ".join(
                [*sentences, f"{top['name']} {pegged} {wording.percent(top['cpu'])} of a core."]
            )
        ),
    )


@needs("sockets")
def sockets(evidence: Evidence) -> View:
    last = host_analysis.latest(evidence.incident.sockets)
    states = wording.listing(
        (f"{count:,} {state}" for state, count in last["state"].value_counts().items()), 5
    )
    unread = last.loc[last["state"] != "LISTEN", "recv_q"].sum()
    return Answer(
        f"There are {wording.count(len(last), 'socket')}: {states}. {wording.size(unread)} wait to"
        " be read."
    )
