"""Whose code is the user's own."""

from typing import TYPE_CHECKING

from postmortem.symbols import Codebase

if TYPE_CHECKING:
    from postmortem.evidence.model import Evidence


def of(evidence: "Evidence") -> Codebase:
    return Codebase(evidence.settings.app_packages)
