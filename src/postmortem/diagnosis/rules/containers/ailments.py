"""What the signs of a container or another object mean, by the table in `knowledge`."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from postmortem import wording
from postmortem.analysis.containers import RECENT_S

QUOTED = 150  # characters
_OPTIONAL = re.compile(r"\[([^\]]*)\]")


class Sign(NamedTuple):
    text: str  # a reason and its message
    times: float  # infinite where the container is known to be down
    ago_s: float
    row: Any


@dataclass(frozen=True)
class Ailment:
    """The table's own head says what each of these means."""

    kind: str
    match: str
    subject: str
    title: str
    next_step: str
    examples: Sequence[str]
    source: str
    given: str = ""
    until: str = ""
    fewest: int = 1
    lasts_s: float = RECENT_S
    stage: str = ""
    asks_log: bool = False
    harms: bool = True


class Match(NamedTuple):
    ailment: Ailment
    sign: Sign
    names: Mapping[str, str]  # what the sign names, and else what is known of its object

    def spell(self, template: str) -> str:
        names = defaultdict(str, self.names)

        def if_known(part: re.Match[str]) -> str:
            return part[1] if all(names[name] for name in re.findall(r"{(\w+)}", part[1])) else ""

        return _OPTIONAL.sub(if_known, template).format_map(names)


@cache
def known() -> list[Ailment]:
    text = resources.files("postmortem.knowledge").joinpath("ailments.toml").read_text("utf-8")
    groups = [(group.pop("ailment"), group) for group in tomllib.loads(text)["group"]]
    return [Ailment(**(shared | each)) for entries, shared in groups for each in entries]


def first_match(signs: Sequence[Sign], stage: str, facts: Mapping[str, str]) -> Match | None:
    """`signs` are the oldest first. With no `stage`, only later events can tell what is over."""
    for ailment in known():
        is_at_its_stage = not stage or ailment.stage in ("", stage)
        applies = is_at_its_stage and any(re.search(ailment.given, each.text) for each in signs)
        if applies and (found := _last_sign(ailment, signs)):
            said = found[1].groupdict("").items()
            named = {name: wording.clip(text.strip(), QUOTED) for name, text in said if text}
            return Match(ailment, found[0], {**facts, **named})
    return None


def _last_sign(ailment: Ailment, signs: Sequence[Sign]) -> tuple[Sign, re.Match[str]] | None:
    for sign in reversed(signs):
        if ailment.until and re.search(ailment.until, sign.text):
            break
        counts = sign.times >= ailment.fewest and sign.ago_s <= ailment.lasts_s
        if counts and (found := re.search(ailment.match, sign.text)):
            return sign, found
    return None
