"""The formats of traces."""

from postmortem.readers.format import Format

FORMATS: tuple[Format, ...] = ()
