"""What the sections of a workbook share: saying what evidence is missing."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from postmortem.evidence.model import Evidence
from postmortem.tables import declared
from postmortem.views.blocks import (
    Absent,
    Inapplicable,
    Missing,
    Section,
    View,
)

P = ParamSpec("P")
Question = Callable[Concatenate[Evidence, P], View]


def missing(evidence: Evidence, *any_of: str) -> View:
    """How to capture the first of these tables that the evidence's software can give."""
    tables = list(map(declared, any_of))
    for table in tables:
        if capture := table.capture(evidence.software):
            return Missing(table.what, capture)
    makers = dict.fromkeys(name for table in tables for name in table.captures)
    names = ("JVM" if name == "jvm" else name.capitalize() for name in makers)
    return Inapplicable(tables[0].what, " or ".join(names))


def needs(*any_of: str) -> Callable[[Question[P]], Question[P]]:
    """With none of these tables in the incident, the section says how to capture one."""

    def decorate(section: Question[P]) -> Question[P]:
        @wraps(section)
        def guarded(evidence: Evidence, /, *args: P.args, **kwargs: P.kwargs) -> View:
            if any(map(evidence.judged.incident.has, any_of)):
                return section(evidence.judged, *args, **kwargs)
            return missing(evidence, *any_of)

        return guarded

    return decorate


def optional(*sections: View) -> View:
    """Those that have their evidence. If none has, JupyterLab folds the cell and its heading away.

    >>> views.optional(views.heap_growth(case), views.heap_holders(case))
    """
    present = [each for each in sections if not each.lacks_evidence]
    return Section(*present) if present else Absent(sections[0])
