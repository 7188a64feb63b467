"""Logs to summaries, here or on a cluster, and the tables that those give."""
