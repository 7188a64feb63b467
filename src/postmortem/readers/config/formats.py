"""Configuration is one format, whose shapes are told apart in `shapes.py`."""

from postmortem.readers import config
from postmortem.readers.format import Format

FORMATS = (Format("configuration", ("config",), config.parse, config.recognises),)
