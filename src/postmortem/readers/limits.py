"""Limits on input, each set well above what an incident produces."""

LINE_BYTES = 16 * 2**20
EVENT_BYTES = 64 * 2**20  # a log event is cut in two past this, so that a chunk stays bounded
DOCUMENT_BYTES = 2**30  # formats that are parsed whole: JSON, SVG, HTML, JFR, pprof, pstats
STACK_DEPTH = 100_000
STACK_FRAMES = 200_000_000  # in all the stacks that one picture of a flame graph expands to
JSON_DEPTH = 200
UNPACKED_BYTES = 64 * 2**30
ARCHIVE_MEMBERS = 50_000
ARCHIVE_DEPTH = 5
