"""What `kubectl describe` prints, as a tree by its indentation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from postmortem.readers.files import Line

_EVENT = re.compile(r"\s*(?:Normal|Warning|Type|-{4})\s")
_AFTER_A_MESSAGE = re.compile(r"\s+(?:Exit Code|Last State|Ready):\s")


@dataclass
class Entry:
    line: int
    text: str
    children: list["Entry"] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.text.partition(":")[0]

    @property
    def value(self) -> str:
        value = self.text.partition(":")[2].strip()
        return "" if value in ("<none>", "<unset>") else value

    def __getitem__(self, key: str) -> "Entry":
        return next((each for each in self.children if each.key == key), Entry(0, ""))

    def __contains__(self, key: str) -> bool:
        return bool(self[key].line)

    def below(self) -> list["Entry"]:
        """All that is under it, in the file's order."""
        found, pending = [], self.children[::-1]
        while pending:
            found.append(entry := pending.pop())
            pending += entry.children[::-1]
        return found

    def lines(self) -> list[str]:
        """A value that goes on over several."""
        return list(filter(None, [self.value, *(each.text for each in self.below())]))


def of(lines: Sequence[Line]) -> Entry:
    """One object's description."""
    root = Entry(lines[0][0], "")
    path = [(-1, root)]
    for number, text in _with_whole_messages(lines):
        indent = len(text) - len(text.lstrip())
        while path[-1][0] >= indent:
            path.pop()
        path[-1][1].children.append(entry := Entry(number, text.strip()))
        path.append((indent, entry))
    return root


def _with_whole_messages(lines: Sequence[Line]) -> Iterator[Line]:
    """The further lines of a container's or an event's message are printed with no indent."""
    joined: list[tuple[int, list[str]]] = []
    margin = len(lines[0][1]) - len(lines[0][1].lstrip())
    in_message = in_events = False
    for number, text in lines:
        in_message = in_message and not _AFTER_A_MESSAGE.match(text)
        if in_message or (in_events and not _EVENT.match(text)):
            joined[-1][1].append(text[margin:] if text[:margin].isspace() else text)
        elif text.strip():
            joined.append((number, [text]))
            in_message = text[margin:].startswith("      Message:")
            in_events = in_events or text[margin:].rstrip() == "Events:"
    return ((number, "\n".join(texts)) for number, texts in joined)
