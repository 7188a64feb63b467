"""Spans, from the exports of tracing systems."""
