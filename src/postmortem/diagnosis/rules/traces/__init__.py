"""Rules on traces."""

from postmortem.diagnosis.rules.traces import demand, failing, missing, slow

RULES = (
    slow.extra_time,
    slow.repeated_calls,
    demand.commoner_calls,
    failing.failing_spans,
    missing.missing_steps,
)
