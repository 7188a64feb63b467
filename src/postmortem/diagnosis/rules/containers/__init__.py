"""Rules on why a container is not running."""

from postmortem.diagnosis.rules.containers import rollouts, unwell

RULES = (unwell.not_running, unwell.warnings, rollouts.rollouts)
