"""Rules on why a container is not running."""

from postmortem.diagnosis.observations import Rule

RULES: tuple[Rule, ...] = ()
