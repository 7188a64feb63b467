"""The formats of exports."""

from postmortem.readers.exports import entries, notices
from postmortem.readers.format import Format

# It fills no table by itself: `unwrapping` gives the logs in it, which are read as any others are.
LOGS = Format("log export", (), lambda file: {}, lambda file: bool(entries.export_of(file)))
FORMATS = (Format("alerts or chat", ("notices",), notices.parse, notices.recognises), LOGS)
