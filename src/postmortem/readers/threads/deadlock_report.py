"""The JVM's own report of a deadlock. It names owners that a dump without `-l` leaves out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from postmortem.readers.tables import Row
from postmortem.readers.threads import stack_lines
from postmortem.readers.threads.model import Thread

OPENING = re.compile(r"\s*Found \w+ Java-level deadlock")
CLOSING = re.compile(r"\s*Found (?:a total of )?\d+ deadlock")

_NAME = re.compile(r'\s*"(.*)":\s*')
_AWAITED = re.compile(r"(object|ownable synchronizer) (0x[0-9a-f]+), \(?a ([^)]*)\)")
_HOLDER = re.compile(r'which is held by "(.*)"')


@dataclass
class Report:
    """It lists a chain of threads, each waiting for the next, and then their stacks in turn."""

    dump: Row  # the snapshot and the time of the dump that it ends
    chain: list[Thread] = field(default_factory=list)
    stacks: int | None = None  # how many have begun, once the chain is whole

    def read(self, number: int, line: str) -> None:
        name = _NAME.fullmatch(line)
        if "Java stack information" in line:
            self.stacks = 0
        elif self.stacks is not None:
            self.stacks += bool(name)
            if not name and 0 < self.stacks <= len(self.chain):
                stack_lines.read(self.chain[self.stacks - 1], line)
        elif name:
            self.chain.append(Thread(self.dump | {"thread": name[1], "line": number}))
        elif self.chain and (lock := _AWAITED.search(line)):
            state, wait = ("BLOCKED", "monitor") if lock[1] == "object" else ("WAITING", "park")
            self.chain[-1].row["state"] = state
            self.chain[-1].wait_for(f"<{lock[2]}> (a {lock[3]})", wait)
        elif self.chain and (holder := _HOLDER.search(line)):
            self.chain[-1].row["lock_owner"] = holder[1]

    def apply(self, dumped: Sequence[Thread]) -> list[Thread]:
        """Tell the dump's threads their owners, and give those that only the report lists."""
        named = defaultdict(list)
        for thread in dumped:
            named[thread.row["thread"]].append(thread)
        members = [_same(entry, named[entry.row["thread"]]) or entry for entry in self.chain]
        first = {member.row["thread"]: member for member in reversed(members)}
        for at, (entry, member) in enumerate(zip(self.chain, members, strict=True)):
            member.row = entry.row | member.row
            name = entry.row.get("lock_owner")
            following = [each for each in members[at + 1 : at + 2] if each.row["thread"] == name]
            if owner := following[0] if following else first.get(name):
                member.wait_behind(owner)
        return [entry for entry, member in zip(self.chain, members, strict=True) if entry is member]


def _same(entry: Thread, namesakes: Sequence[Thread]) -> Thread | None:
    lock = entry.row.get("waiting_on")
    waiting = (each for each in namesakes if each.row.get("waiting_on") == lock)
    return next(waiting, namesakes[0] if len(namesakes) == 1 else None)
