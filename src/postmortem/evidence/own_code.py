"""Whose code is the user's own."""

from typing import TYPE_CHECKING

from postmortem.analysis.processes.ownership import own_code
from postmortem.symbols import Codebase

if TYPE_CHECKING:
    from postmortem.evidence.model import Evidence


def of(evidence: "Evidence") -> Codebase:
    """As the settings name it, or else as the entry points show it."""
    named = Codebase(evidence.settings.app_packages)
    return own_code(evidence.stacks, evidence.threads, evidence.cprofile, code=named)
