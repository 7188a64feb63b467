"""The formats of a host's own tools that are no plain table."""

from postmortem.readers.format import Format
from postmortem.readers.hosts import sockets, top

FORMATS = (
    Format("top output", ("hosts", "processes"), top.parse, marker=top.MARKER, hint=top.HINT),
    Format("socket list", ("sockets",), sockets.parse, marker=sockets.MARKER, hint=sockets.HINT),
)
