"""Rules on a system's state: its sessions, statements, limits and settings."""

from postmortem.diagnosis.rules.state import (
    blocking,
    caches,
    commands,
    limits,
    settings,
    statements,
    transactions,
    waits,
)

RULES = (
    blocking.blocked_sessions,
    waits.shared_wait,
    transactions.open_transactions,
    statements.expensive_statement,
    commands.commands,
    caches.cache_misses,
    limits.limits,
    settings.settings,
)
