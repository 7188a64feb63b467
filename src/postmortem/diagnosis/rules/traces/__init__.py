"""Rules on traces."""

from postmortem.diagnosis.rules.traces import failing, missing, slow

RULES = (slow.extra_time, slow.repeated_calls, failing.failing_spans, missing.missing_steps)
