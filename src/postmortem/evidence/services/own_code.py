"""Whose code is the user's own."""

from typing import TYPE_CHECKING

from postmortem.analysis.processes.ownership import own_code
from postmortem.symbols import Codebase

if TYPE_CHECKING:
    from postmortem.evidence.model import Evidence


def of(evidence: "Evidence") -> Codebase:
    """As the settings name it, or else as its services' entry points show it in any phase."""
    names = ("stacks", "threads", "cprofile")
    tables = [getattr(evidence.whole or evidence, name) for name in names]
    if services := {each for name in names for each in getattr(evidence, name)["service"].unique()}:
        tables = [table[table["service"].isin(services)] for table in tables]
    return own_code(*tables, code=Codebase(evidence.settings.app_packages))
