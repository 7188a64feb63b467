"""Files that hold containers' logs among the state of a cluster, and so are opened as archives.

`kubectl cluster-info dump` marks each log, and in a saved terminal a command comes before it.
"""

import re
from collections.abc import Iterator

from postmortem.readers.files import File

STATE = "cluster.txt"

_DUMP_OPENS = re.compile(
    r'(?:[^\n]{0,200}\n){0,3}?(?:\{\s*"kind": ?"(?:Node|Event|Pod)List"|apiVersion: v1\nitems:'
    r"|==== START logs for )"
)
_STARTS = re.compile(rb"(?m)^==== START logs for container (\S+) of pod \S+/(\S+) ====\n")
_PROMPT = r"^(?:[^\n$#]{0,80}[$#]|[>%+]|❯) (?:kubectl|k|oc) "
_ASKS_FOR_STATE = re.compile(rf"(?m){_PROMPT}.{{0,80}}\b(?:get|describe) ")
_ASKS_FOR_A_LOG = re.compile(rf"(?m){_PROMPT}.{{0,80}}\blogs ")
# A log whose last line has no end runs into the mark.
_MARK = re.compile(
    _STARTS.pattern
    + rb"|==== END logs for container \S+ of pod \S+ ====\n?|"
    + _PROMPT.encode()
    + rb"(.*)\n"
)
_OPTION = re.compile(r" (?:-[ncl]|--(?:namespace|container|context|tail|since))[ =]\S+| -\S+")


def is_dump(file: File) -> bool:
    head = file.head_text
    if _ASKS_FOR_STATE.search(head[:1000]):
        return bool(_ASKS_FOR_A_LOG.search(head))
    return bool(_DUMP_OPENS.match(head)) and any(map(_STARTS.search, file.blocks()))


def pieces(file: File) -> Iterator[tuple[str, bytes]]:
    """Each stretch of the file, with the name of the member that it belongs to."""
    name, commands = STATE, 0
    for block in file.blocks():
        position = 0
        for mark in _MARK.finditer(block):
            yield name, block[position : mark.start()]
            container, pod, command = (part and part.decode() for part in mark.groups())
            commands += bool(command)
            name = f"{pod}/{container}.log" if pod else STATE
            name = _output_of(command, commands) if command else name
            position = mark.end()
        yield name, block[position:]


def _output_of(command: str, number: int) -> str:
    verb, target, *_ = *_OPTION.sub("", f" {command}").split(), "", ""
    if verb != "logs" or not target:
        return f"command-{number}.txt"
    container = re.search(r" (?:-c|--container)[ =](\S+)", command)
    run = "previous" if re.search(r" (?:-p|--previous)\b", command) else "current"
    return f"{target.rpartition('/')[2]}/{f'{container[1]}-' if container else ''}{run}.log"
