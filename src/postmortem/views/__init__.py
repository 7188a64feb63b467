"""Tables and findings as figures and widgets. Each function answers one question of a workbook."""

import sys
from typing import Any

from postmortem.diagnosis.model import Diagnosis, Finding
from postmortem.evidence.model import Evidence
from postmortem.views import charts
from postmortem.views.blocks import Answer, Note, Section, Table, View
from postmortem.views.logs import patterns
from postmortem.views.machine import host, sockets
from postmortem.views.narrative.actions import actions
from postmortem.views.narrative.appendix import appendix, inventory
from postmortem.views.narrative.chain import chain
from postmortem.views.narrative.fix import fix
from postmortem.views.narrative.ledger import cards, contributing, not_checked, ruled_out
from postmortem.views.narrative.summary import summary
from postmortem.views.narrative.timeline import timeline
from postmortem.views.processes.memory import gc_pauses, heap_growth, heap_holders
from postmortem.views.processes.profiles import all_profiles, commits, hot_code, ranked_commits
from postmortem.views.processes.threads import waits
from postmortem.views.requests import harmed_requests
from postmortem.views.sections import needs, optional
from postmortem.views.series import metric_series
from postmortem.views.state.containers import containers
from postmortem.views.state.databases import session_waits, top_statements
from postmortem.views.state.resources import limits
from postmortem.views.state.services import service_map
from postmortem.views.state.settings import config_diff
from postmortem.views.studies.complexity import pairwise_what_if, scaling
from postmortem.views.studies.queues import load_or_service, queue_what_if
from postmortem.views.studies.remedies import blind_spot_what_if, memory_what_if, remedies_what_if
from postmortem.views.studies.script import backends, round_trips
from postmortem.views.studies.spark import stages, usual_suspects
from postmortem.views.studies.variants import shortcut, steps
from postmortem.views.telling.findings import Card
from postmortem.views.traces.examples import span_flames, waterfall
from postmortem.views.widgets.explorer import LogExplorer
from postmortem.views.widgets.flame import flamegraph
from postmortem.views.widgets.what_if import Slider, WhatIf

__all__ = [
    "Answer",
    "LogExplorer",
    "Note",
    "Section",
    "Slider",
    "Table",
    "View",
    "WhatIf",
    "actions",
    "all_profiles",
    "appendix",
    "backends",
    "blind_spot_what_if",
    "cards",
    "chain",
    "commits",
    "config_diff",
    "containers",
    "contributing",
    "fix",
    "flamegraph",
    "gc_pauses",
    "harmed_requests",
    "heap_growth",
    "heap_holders",
    "host",
    "hot_code",
    "inventory",
    "limits",
    "load_or_service",
    "memory_what_if",
    "metric_series",
    "needs",
    "not_checked",
    "optional",
    "pairwise_what_if",
    "patterns",
    "queue_what_if",
    "ranked_commits",
    "remedies_what_if",
    "round_trips",
    "ruled_out",
    "scaling",
    "service_map",
    "session_waits",
    "shortcut",
    "sockets",
    "span_flames",
    "stages",
    "steps",
    "summary",
    "timeline",
    "top_statements",
    "usual_suspects",
    "waits",
    "waterfall",
]


def register(shell: Any) -> None:
    """Let the types of the layers below display well, without their importing upward."""
    formatter = shell.display_formatter.ipython_display_formatter
    formatter.for_type(Evidence, lambda evidence: inventory(evidence).show())
    formatter.for_type(
        Diagnosis, lambda diagnosis: Section(cards(diagnosis), ruled_out(diagnosis)).show()
    )
    formatter.for_type(Finding, lambda finding: Card(finding).show())
    charts.plot_with_plotly()


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    register(_shell)
