"""The formats of a host's own tools."""

from postmortem.readers.format import Format
from postmortem.readers.hosts import sockets, status, top
from postmortem.readers.status.recognising import is_a_hosts

# These read their own lines wherever they are, and pass over the rest.
SEARCHED = (
    Format("top output", ("hosts", "processes"), top.parse, marker=top.MARKER, hint=top.HINT),
    Format("socket list", ("sockets",), sockets.parse, marker=sockets.MARKER, hint=sockets.HINT),
)
FORMATS = (
    *SEARCHED,
    Format("host status", status.TABLES, status.parse, is_a_hosts, status.MARKER, status.HINT),
)
