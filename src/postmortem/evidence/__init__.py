"""A folder of evidence to tables by phase, run, service and instance."""
