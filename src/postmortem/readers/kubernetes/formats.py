"""The formats of this folder."""

from postmortem.readers.format import Format

FORMATS: tuple[Format, ...] = ()
