"""Rules on a system's state: its sessions, statements, limits and settings."""

from postmortem.diagnosis.rules.state import (
    blocking,
    commands,
    limits,
    settings,
    statements,
    transactions,
)

RULES = (
    blocking.blocked_sessions,
    transactions.open_transactions,
    statements.expensive_statement,
    commands.commands,
    limits.limits,
    settings.settings,
)
