"""TCP sockets as `ss` and `netstat` list them."""

import re

from postmortem.readers.files import File
from postmortem.readers.printed import printed_lines
from postmortem.readers.tables import Row, Tables

_SS_STATES = "ESTAB|LISTEN|SYN-SENT|SYN-RECV|FIN-WAIT-[12]|TIME-WAIT|CLOSE-WAIT|LAST-ACK|CLOSING"
MARKER = re.compile(
    rf"Recv-Q\s+Send-Q|(?:tcp[46]*|{_SS_STATES})[ \t]+\d+[ \t]+\d+[ \t]+\S+[:.]\w+[ \t]".encode()
)
HINT = ("Recv-Q",)
NO_STATES = "ss leaves out the state when asked for only one; ss -tan lists them all"

_SOCKET = re.compile(
    rf"\s*(?P<protocol>tcp[46]*\s+)?(?:(?P<before>{_SS_STATES}|(?<=\s)UNCONN)\s+)?"
    r"(?P<recv_q>\d+)\s+(?P<send_q>\d+)\s+(?P<local>\S+[:.]\S+)\s+(?P<peer>\S+?[:.][\w*-]+?)"
    r"(?=\s|$|users:)(?:\s+(?P<after>[A-Z][A-ZÇ0-9_]+)\b)?"
)
_MEANT_AS_ONE = re.compile(rf"\s*(?:tcp[46]*|{_SS_STATES})\s+[\dA-Z]")
_HEADER = re.compile(r"Recv-Q|^\s*Proto\s")
_COMMAND = re.compile(r"\bss\s.*\bstate\s+([a-z12-]+)")
# As netstat spells them on Linux in English.
_SPELLING = {
    **dict.fromkeys(("ESTAB", "VERBUNDEN", "ESTABLECIDO", "ESTABELECIDA"), "ESTABLISHED"),
    **dict.fromkeys(("LISTENING", "ESCUCHAR", "OUÇA"), "LISTEN"),
    **dict.fromkeys(("UNCONN", "CLOSED"), "CLOSE"),
    "FIN_WAIT_1": "FIN_WAIT1",
    "FIN_WAIT_2": "FIN_WAIT2",
    "SYN_RCVD": "SYN_RECV",
}


def parse(file: File) -> Tables:
    rows: list[Row] = []
    unread: list[int] = []
    snapshot, header, asked, seen = 0, "", None, set[tuple[str, str]]()
    for number, line in printed_lines(file, MARKER):
        socket = _SOCKET.match(line)
        if socket and (socket["protocol"] or socket["before"] or _lacks_states(header)):
            row, ends = _row(socket, asked), (socket["local"], socket["peer"])
            # With no headers between them, a connection that comes again starts the next list.
            if not header and ends in seen and row["state"] != "LISTEN":
                snapshot, seen = snapshot + 1, set()
            seen.add(ends)
            rows.append(row | {"snapshot": snapshot, "line": number})
        elif _HEADER.search(line):
            snapshot, header = snapshot + 1, line
        elif command := _COMMAND.search(line):
            asked = command[1].upper()
        elif _MEANT_AS_ONE.match(line):
            unread.append(number)
    file.skip(unread, "sockets that are cut or of an unknown layout")
    if not all(row["state"] for row in rows):
        file.note(NO_STATES)
    return {"sockets": rows}


def _lacks_states(header: str) -> bool:
    return header.lstrip().startswith("Recv-Q")


def _row(socket: re.Match[str], asked: str | None) -> Row:
    """`asked` is the state in the command line above the list, if that was saved with it."""
    listens = "LISTEN" if socket["peer"].endswith("*") else None
    state = (socket["before"] or socket["after"] or listens or asked or "").replace("-", "_")
    return {
        "state": _SPELLING.get(state, state) or None,
        "recv_q": int(socket["recv_q"]),
        "send_q": int(socket["send_q"]),
        "local": socket["local"],
        "peer": socket["peer"],
    }
