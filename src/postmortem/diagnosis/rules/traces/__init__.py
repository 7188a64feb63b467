"""Rules on traces."""

from postmortem.diagnosis.observations import Rule

RULES: tuple[Rule, ...] = ()
