"""TCP sockets as `ss` and `netstat` list them."""

import re

from postmortem.readers.files import File
from postmortem.readers.tables import Row, Tables

MARKER = re.compile(rb"Recv-Q +Send-Q|(?m:^(?:tcp6? +\d+ +\d+ +\S+:\d+ |ESTAB +\d+ +\d+ ))")
HINT = ("Recv-Q",)

_QUEUES_AND_ENDS = (
    r"(?P<recv_q>\d+)\s+(?P<send_q>\d+)\s+(?P<local>\S+[:.]\S+)\s+(?P<peer>\S+[:.]\S+)"
)
_SS = re.compile(rf"(?:tcp\s+)?(?P<state>[A-Z][A-Z0-9-]+)\s+{_QUEUES_AND_ENDS}")
_NETSTAT = re.compile(rf"tcp\w*\s+{_QUEUES_AND_ENDS}\s+(?P<state>[A-Z][A-Z0-9_]+)")
_NETSTAT_SPELLING = {"ESTAB": "ESTABLISHED", "FIN_WAIT_1": "FIN_WAIT1", "FIN_WAIT_2": "FIN_WAIT2"}


def parse(file: File) -> Tables:
    rows: list[Row] = []
    snapshot = 0
    for number, line in file.lines(MARKER):
        snapshot += "Recv-Q" in line
        if socket := _SS.match(line) or _NETSTAT.match(line):
            state = socket["state"].replace("-", "_")
            rows.append(
                socket.groupdict()
                | {name: int(socket[name]) for name in ("recv_q", "send_q")}
                | {
                    "state": _NETSTAT_SPELLING.get(state, state),
                    "snapshot": snapshot,
                    "line": number,
                }
            )
    return {"sockets": rows}
