"""`knowledge/settings.toml`, as the readers of configuration use it."""

import re
import tomllib
from collections.abc import Collection
from importlib.resources import files
from typing import NamedTuple


class Directives(NamedTuple):
    telling: frozenset[str] = frozenset()
    sections: frozenset[str] = frozenset()
    keyed: frozenset[str] = frozenset()


_STATED = tomllib.loads(files("postmortem.knowledge").joinpath("settings.toml").read_text("utf-8"))
_DIRECTIVES = [
    Directives(*(frozenset(entry.get(part, "").split()) for part in Directives._fields))
    for entry in _STATED["directives"]
]

IDENTITIES: list[str] = _STATED["identities"].split()
XML_ROOT = re.compile(_STATED["xml_roots"], re.IGNORECASE)
SECRETS = [re.compile(pattern) for pattern in _STATED["secrets"]]


def directives_of(first_words: Collection[str]) -> Directives:
    """Those of the product whose telling directives the file has most of, if it has any."""
    return max([Directives(), *_DIRECTIVES], key=lambda each: len(each.telling & {*first_words}))
