"""Whose code is the user's own."""

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from postmortem.analysis.processes.ownership import own_code
from postmortem.symbols import Codebase

if TYPE_CHECKING:
    from postmortem.evidence.model import Evidence


_TABLES = ("stacks", "threads", "cprofile")
# Every phase and run of the same services has the same answer.
_KNOWN: WeakKeyDictionary["Evidence", dict[frozenset[str], Codebase]] = WeakKeyDictionary()


def of(evidence: "Evidence") -> Codebase:
    """As the settings name it, or else as its services' entry points show it in any phase."""
    whole = evidence.whole or evidence
    services = frozenset[str]().union(*(getattr(evidence, e)["service"].unique() for e in _TABLES))
    if services not in (known := _KNOWN.setdefault(whole, {})):
        tables = [getattr(whole, name) for name in _TABLES]
        own = [table[table["service"].isin(services)] for table in tables] if services else tables
        known[services] = own_code(*own, code=Codebase(evidence.settings.app_packages))
    return known[services]
