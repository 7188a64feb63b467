"""Hide the secrets among settings, and tell quotes which of the file's lines hold them."""

import re
from collections.abc import Sequence

from postmortem.masking import MASK, mask_values
from postmortem.readers.config import vocabulary
from postmortem.readers.config.tree import Leaf
from postmortem.readers.files import File

_LONGEST_LINE = 4000  # one that is longer is hidden whole, and not once for each of its secrets


def masked(leaves: Sequence[Leaf], lines: Sequence[str], file: File) -> list[Leaf]:
    keys, values = [leaf.key for leaf in leaves], [leaf.value for leaf in leaves]
    shown = map(_shown, leaves, mask_values(keys, values), mask_values(keys, ["x"] * len(keys)))
    hidden = _with_their_aliases(
        [leaf._replace(value=value) for leaf, value in zip(leaves, shown, strict=True)]
    )
    file.learn(keys, values, (leaf.value for leaf in hidden))
    edited: dict[int, str] = {}
    for leaf, value in zip(leaves, (each.value for each in hidden), strict=True):
        if value != leaf.value:
            _edit(edited, lines, leaf, value)
    file.secrets |= {
        written: text.strip() for at, text in edited.items() if (written := lines[at].strip())
    }
    return hidden


def _with_their_aliases(leaves: Sequence[Leaf]) -> list[Leaf]:
    """A value that YAML repeats under several keys is a secret if any of them says so."""
    hidden = {leaf.node.anchor for leaf in leaves if leaf.value == MASK} - {None}
    return [leaf._replace(value=MASK) if leaf.node.anchor in hidden else leaf for leaf in leaves]


def _shown(leaf: Leaf, by_shape: str, by_key: str) -> str:
    """Under a secret's name, what reads as code is no secret, but may quote one as a default."""
    if by_key == MASK and re.search("[\"']", leaf.value):
        return MASK
    stated, start = f"{leaf.key}={by_shape}", len(leaf.key) + 1
    cuts = [
        max(start, found.end()) for each in vocabulary.SECRETS if (found := each.search(stated))
    ]
    return stated[start : min(cuts)] + MASK if cuts and by_shape else by_shape


def _edit(edited: dict[int, str], lines: Sequence[str], leaf: Leaf, shown: str) -> None:
    """A value that is not written as it reads, for its escapes or its length, goes whole."""
    first = leaf.node.line - 1
    line = edited.get(first, lines[first])
    name = leaf.node.name.rpartition(".")[2].rpartition(" ")[2]
    named = re.search(rf"{re.escape(name)}[\"']?\s*[=:>]?\s*", line[:_LONGEST_LINE])
    before, rest = (line[: named.end()], line[named.end() :]) if named else ("", line)
    if len(line) <= _LONGEST_LINE and leaf.value in rest:
        edited[first] = before + rest.replace(leaf.value, shown)
    else:
        edited[first] = before + MASK if len(line) <= _LONGEST_LINE else MASK
        edited |= dict.fromkeys(range(first + 1, min(leaf.node.last_line, len(lines))), MASK)
